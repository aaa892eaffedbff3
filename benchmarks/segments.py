"""How segment estimates fare on two kinds of segment, made from the logs of both benchmarks.

    python -m benchmarks.segments [FAMILY ...]

"Sites" joins 400 rows of each of a source's targets, and each target is a segment. "Class shares" splits
the first two targets in three, by chances that are drawn for each class from a flat Dirichlet distribution.
Each family is scored with the coefficients learned from the others.
"""

import sys

import numpy as np
import pandas as pd

from benchmarks.learn import left_out_coefficients
from benchmarks.readings import cases
from benchmarks.tables import by_family, show
from shiftgauge.core.predictions import concatenate

_SITE_ROWS, _PARTS = 400, 3


def splits(case):
    rng = np.random.default_rng(0)
    sites = [domain.take(rng.permutation(len(domain.labels))[:_SITE_ROWS]) for domain in case.domains]
    labels = np.concatenate([site.labels for site in sites])
    numbers = np.repeat(np.arange(len(sites)), [len(site.labels) for site in sites])
    yield "Sites", concatenate([site.predictions for site in sites]), labels, numbers
    for domain in case.domains[:2]:
        chances = rng.dirichlet(np.ones(_PARTS), len(domain.shares)).cumsum(axis=1)
        parts = (rng.random((len(domain.labels), 1)) > chances[domain.labels]).sum(axis=1)
        yield "Class shares", domain.predictions, domain.labels, parts


def _rows(case):
    for kind, predictions, labels, numbers in splits(case):
        for segment in case.logged_leaflet.estimate_predictions(
            predictions._with(second=None, features=None, views=None), segments=numbers
        ).segments:
            if segment.accuracy is not None:
                truth = (predictions.decisions == labels)[numbers == int(segment.name)].mean()
                yield (
                    f"{kind}, {case.benchmark}",
                    case.family,
                    truth,
                    segment.accuracy,
                    segment.low,
                    segment.high,
                )


def main(families):
    rows = []
    for case in cases(families):
        with left_out_coefficients(case.family):
            rows += _rows(case)
    table = pd.DataFrame(rows, columns=["kind", "family", "truth", "value", "low", "high"])
    show("Segments", {kind: by_family(part).mean() for kind, part in table.groupby("kind", sort=False)})


if __name__ == "__main__":
    main(sys.argv[1:])
