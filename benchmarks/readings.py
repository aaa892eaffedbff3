"""The explanations of every pair of both benchmarks, under every tier of evidence, as one cached table.

Beside each target as it is ("real"), the same tables give further pairs, which stay with their family.
Delete `.cache/readings` after changing a signal.
"""

import zlib
from dataclasses import asdict, fields

import numpy as np
import pandas as pd

import shiftgauge as sg
from benchmarks import cases as severe
from benchmarks import everyday
from benchmarks.cases import CACHE
from shiftgauge.core.sampling import with_shares
from shiftgauge.leaflet.leaflet import contents_of
from shiftgauge.stress.budget import FEWEST_TESTS, budget_of
from shiftgauge.tasks.classification.estimator.assessment import ClassAssessment
from shiftgauge.tasks.classification.estimator.evidence import Evidence
from shiftgauge.tasks.classification.estimator.explanations import Explanations, explanations_of

TITLES = {
    "scores": "Logged scores",
    "model": "The model",
    "pair": "The model and a second one",
    "scores+shares": "Logged scores and the class shares",
    "model+shares": "The model and the class shares",
    "pair+shares": "Both models and the class shares",
}
_LOGS = ("scores", "scores+shares")


def cases(families=None):
    return everyday.cases(families) + severe.cases(families)


def assess(case, domain, tier, leaflet=None, **more):
    """The product's own reading of a target. Its labels only give the class shares, where those are known."""
    base, known, _ = tier.partition("+")
    leaflet = leaflet or (case.logged_leaflet if base == "scores" else case.leaflet)
    return ClassAssessment(contents_of(leaflet), domain.given(base), domain.shares if known else None, **more)


def quick_leaflet(source):
    """A log's stress tests do not enter the default estimate, so the fewest will do."""
    return sg.fit_predictions(source.given("scores"), source.names, budget=FEWEST_TESTS, progress=False)


def _pairs(case):
    """Each as its variant, its leaflet if not the case's own, its target, and the tiers to read it in."""
    rng = np.random.default_rng(zlib.crc32(f"{case.family} {case.source}".encode()))
    source = case.domain(case.source)
    one_half, other_half = np.array_split(rng.permutation(len(source.labels)), 2)
    yield "no shift", quick_leaflet(source.take(one_half)), source.take(other_half), _LOGS
    small = quick_leaflet(source.take(one_half[:200]))
    for target in case.domains:
        count, known = len(target.labels), target.take(target.labels >= 0)
        shares = known.shares * rng.gamma(3, size=len(known.shares))
        yield "real", None, target, TITLES
        yield "few rows", None, target.take(rng.permutation(count)[:60]), _LOGS
        yield "small source", small, target, ["scores"]
        yield "other shares", None, known.take(with_shares(known.labels, shares, count // 2, rng)), _LOGS
    for _, (other_source, *targets) in case.other_kinds():
        leaflet = quick_leaflet(other_source)
        yield from (("other model", leaflet, target, _LOGS) for target in targets)
    if len(source.shares) == 2:
        rule = int(source.shares.argmin()), 0.5 if getattr(case, "threshold", None) else 0.3
        leaflet = quick_leaflet(source.flagging(*rule))
        yield from (("other threshold", leaflet, one.flagging(*rule), ["scores"]) for one in case.domains)


def _rows(case):
    for variant, leaflet, domain, tiers in _pairs(case):
        for tier in tiers:
            assessment = assess(case, domain, tier, leaflet)
            evidence, (least, most) = assessment.evidence, assessment.bounds
            yield {
                **{name: getattr(case, name) for name in ("benchmark", "family", "source")},
                "target": domain.name,
                "variant": variant,
                "tier": tier,
                "truth": domain.accuracy,
                "blind": assessment.is_blind,
                "stuck": assessment.is_stuck,
                "least": least,
                "most": most,
                **{f"signal {name}": value for name, value in evidence.signals.items()},
                **{f"source {name}": evidence.source_signals[name] for name in evidence.signals},
                **asdict(assessment.explanations),
            }


def readings_of(case):
    path = CACHE / "readings" / f"{case.family}-{case.source}.parquet"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        pd.DataFrame(_rows(case)).to_parquet(path)
    return pd.read_parquet(path)


def readings(families=None):
    return pd.concat(map(readings_of, cases(families)), ignore_index=True)


def under_default_budget(table):
    """With the corrections that a default fit's stress tests give, in place of those of all 120."""
    table = table.copy()
    for case in cases():
        own = table[(table.family == case.family) & (table.source == case.source)]
        contents = contents_of(case.leaflet)
        for tier in ("model", "pair"):
            tests = default_tests(contents.tests, tier == "pair")
            for place, row in own[own.tier == tier].iterrows():
                found = {name: row[f"signal {name}"] for name in contents.source.signals}
                signals = {name: value for name, value in found.items() if not np.isnan(value)}
                sizes = len(contents.classes), row.source_rows, row.rows
                known = row.source_accuracy, contents.source.signals, tests, signals, *sizes, True, row.skill
                table.loc[place, "correction"] = explanations_of(Evidence(*known)).correction
    return table


def default_tests(tests, second_model):
    """Each shift's test is followed by its twin in other class shares."""
    shifts = len({name for test in tests for name, _ in test.steps})
    count = budget_of("default").for_model(shifts, second_model).tests
    kept = (
        (test, {name: value for name, value in test.signals.items() if name != "invariance"})
        for test in tests[: 2 * count]
    )
    return [test.model_copy(update={"signals": signals}) for test, signals in kept]


def explanations_in(table):
    """The table's rows as one `Explanations` of arrays."""
    return Explanations(**{field.name: table[field.name].to_numpy() for field in fields(Explanations)})
