"""The three experiments of the thesis's chapter 8, on the natural-shift benchmark, at its level of 0.99.

    python -m benchmarks.thesis_experiments

8.5 needs five shifts at all five severities. To keep that affordable it uses the digit models.
"""

from typing import get_args

import numpy as np
import pandas as pd

import shiftgauge as sg
from benchmarks.cases import cases
from benchmarks.readings import assess
from benchmarks.tables import by_family, show, with_error
from shiftgauge.core.sampling import with_shares
from shiftgauge.tasks.classification.estimator import thesis

LEVEL = 0.99
_DEEP_FAMILIES = ("digits",)
_CHOICES = 5


def _row(case, domain, interval):
    return {"family": case.family, "truth": domain.accuracy, **interval._asdict()}


def _summary(rows):
    return with_error(by_family(pd.DataFrame(rows), LEVEL))


def distances(pairs):
    for distance in get_args(thesis.Distance):
        yield (
            distance,
            _summary(
                _row(case, domain, thesis.estimate(evidence, LEVEL, distance, 0))
                for case, domain, evidence in pairs
            ),
        )


def rebalanced(pairs):
    """Resampling a target to the source's class shares takes its labels, so this is only an experiment."""
    rng = np.random.default_rng(0)
    for case, domain, _ in pairs:
        shares = case.domain(case.source).shares
        balanced = domain.take(with_shares(domain.labels, shares, len(domain.labels), rng))
        yield _row(case, balanced, thesis.estimate(assess(case, balanced, "pair").evidence, LEVEL, "gde", 0))


def _deep_leaflet(case):
    """Fitted with a budget that reaches every severity of every shift."""
    budget = 7 * len(sg.shifts.names(case.modality))
    first, second = case.models
    return case.cached_leaflet(
        "deep", lambda: sg.fit(first, *case.rows(case.source), second_model=second, budget=budget)
    )


def breadth_and_depth(pairs):
    """As many tests each way: 25 shifts at severity 3, or 5 at every severity."""
    rows = {"Many shifts": [], "Five shifts, five severities": []}
    for case in cases(_DEEP_FAMILIES):
        singles = [
            test
            for test in _deep_leaflet(case)._contents.tests
            if test.kind == "shift" and len(test.steps) == 1
        ]
        for seed in range(_CHOICES):
            names = list(
                np.random.default_rng(seed).permutation(sorted({test.steps[0][0] for test in singles}))
            )
            many = [test for test in singles if test.steps[0][0] in names[:25] and test.steps[0][1] == 3]
            deep = [test for test in singles if test.steps[0][0] in names[:5]]
            for scored, tests in zip(rows.values(), (many, deep), strict=True):
                scored += [
                    _row(case, domain, thesis.estimate_from(tests, evidence, LEVEL, "gde", seed))
                    for other, domain, evidence in pairs
                    if other == case
                ]
    return {name: _summary(scored) for name, scored in rows.items()}


if __name__ == "__main__":
    pairs = [
        (case, domain, assess(case, domain, "pair").evidence) for case in cases() for domain in case.domains
    ]
    found = dict(distances(pairs))
    show("8.3: the four distances", found, "Distance")
    show(
        "8.4: rebalancing, with GDE",
        {"As they are": found["gde"], "Rebalanced": _summary(rebalanced(pairs))},
        "Targets",
    )
    show("8.5: many shifts or many severities, with GDE", breadth_and_depth(pairs), "Stress tests")
