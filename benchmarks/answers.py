"""Estimates from language models' answers alone, with a stated, voted or token confidence or with none.

    python -m benchmarks.answers [--draws 2] [--families exams,relevance]

The pools are read from `../shared/judges`, or from `$SHIFTGAUGE_JUDGES`. A leaflet is fitted on up to 1,000
rows of one pool and read on up to 1,000 of another. Where a task has one pool, the target is its other half,
as it is and resampled to other class shares.
"""

import argparse
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import binomtest

import shiftgauge as sg
from benchmarks.judges import ROOT

LEVEL, LABELS, ROWS, RESAMPLED = 0.9, 25, 1000, 4
OPTIONS = np.array(list("ABCD"))


class Side(NamedTuple):
    predictions: sg.Predictions
    labels: np.ndarray

    def take(self, rows):
        return Side(self.predictions.take(rows), self.labels[rows])

    @property
    def right(self):
        places = np.array([self.predictions.classes.index(label) for label in self.labels])
        return self.predictions.decisions == places


def tables(family):
    return [pd.read_parquet(file) for file in sorted((ROOT / family).glob("*.parquet"))]


def models(table, prefix):
    return [name.removeprefix(prefix) for name in table if name.startswith(prefix)]


def side(table, answers, confidence=None):
    labels = table.label.astype(str).to_numpy(dtype=object)
    return Side(sg.Predictions(decisions=answers, confidence=confidence, classes=sorted(set(labels))), labels)


def across(sides) -> Iterator[tuple[Side, list[Side]]]:
    for place, source in enumerate(sides):
        yield source, sides[:place] + sides[place + 1 :]


def halves(whole, rng) -> tuple[Side, list[Side]]:
    first, second = (
        whole.take(rows[:ROWS]) for rows in np.array_split(rng.permutation(len(whole.labels)), 2)
    )
    targets, (_, places) = [second], np.unique(second.labels, return_inverse=True)
    for _ in range(RESAMPLED):
        weights = rng.gamma(2, size=places.max() + 1)[places]
        targets.append(second.take(rng.choice(len(places), len(places), p=weights / weights.sum())))
    return first, targets


def some(table, rng):
    return table.iloc[rng.permutation(len(table))[:ROWS]]


def exams(rng):
    """The files say only whether an answer was right, so it and its label get letters at random."""

    def lettered(table, model):
        truth = rng.integers(4, size=len(table))
        answers = (truth + (1 - table[f"right_{model}"].to_numpy()) * rng.integers(1, 4, len(table))) % 4
        return side(table.assign(label=OPTIONS[truth]), OPTIONS[answers], table[f"confidence_{model}"])

    pools = [some(table, rng) for table in tables("exams")]
    for model in models(pools[0], "right_"):
        yield from across([lettered(table, model) for table in pools])


def relevance(rng):
    pools = [some(table, rng) for table in tables("relevance")]
    for model in models(pools[0], "answer_"):
        yield from across([side(t, t[f"answer_{model}"], t[f"confidence_{model}"].fillna(0)) for t in pools])


def stated(rng):
    for table in tables("stated"):
        for _ in range(3):
            yield halves(side(table, table.answer_gpt, table.confidence_gpt.fillna(0)), rng)


def votes(rng):
    """The six models of `annotation`, as one that votes."""
    for table in tables("annotation"):
        for _ in range(2):
            yield halves(side(table, table.filter(like="answer_")), rng)


def bare(rng):
    """One model of `annotation`, with no score."""
    for table in tables("annotation"):
        yield halves(side(table, table[f"answer_{rng.choice(models(table, 'answer_'))}"]), rng)


FAMILIES = {family.__name__: family for family in (exams, relevance, stated, votes, bare)}


def measured(family, draws):
    rng = np.random.default_rng(0)
    for source, targets in FAMILIES[family](rng):
        leaflet = sg.fit_predictions(*source, budget=5)
        for target in targets:
            right, free = target.right, leaflet.estimate_predictions(target.predictions, level=LEVEL)
            yield family, "no labels", right.mean(), free.value, free.low, free.high
            for _ in range(draws):
                rows = rng.choice(len(right), LABELS, replace=False)
                labels = dict(zip(rows.tolist(), target.labels[rows], strict=True))
                found = leaflet.estimate_predictions(target.predictions, labels=labels, level=LEVEL)
                yield family, f"{LABELS} labels", right.mean(), found.value, found.low, found.high
                alone = binomtest(int(right[rows].sum()), LABELS).proportion_ci(LEVEL, "wilson")
                yield family, "those alone", right.mean(), right[rows].mean(), *alone


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=2)
    parser.add_argument("--families", default=",".join(FAMILIES))
    options = parser.parse_args()
    rows = [row for family in options.families.split(",") for row in measured(family, options.draws)]
    found = pd.DataFrame(rows, columns=["family", "evidence", "truth", "value", "low", "high"])
    miss = (found.low - found.truth).clip(lower=0) + (found.truth - found.high).clip(lower=0)
    found = found.assign(
        error=abs(found.value - found.truth), covered=miss == 0, width=found.high - found.low
    )
    grouped = found.assign(score=found.width + 2 / (1 - LEVEL) * miss).groupby(
        ["family", "evidence"], sort=False
    )
    table = 100 * grouped[["error", "covered", "width", "score"]].mean()
    print(table.assign(runs=grouped.size()).round(1).to_string())


if __name__ == "__main__":
    main()
