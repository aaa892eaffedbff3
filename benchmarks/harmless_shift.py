"""The estimate where nothing has gone wrong: no shift at all, and a change of class shares alone.

python -m benchmarks.harmless_shift
"""

import numpy as np
import pandas as pd

import shiftgauge as sg
from benchmarks.cases import ROOT
from benchmarks.learn import left_out_coefficients
from benchmarks.readings import cases, quick_leaflet
from benchmarks.tables import by_family, show
from shiftgauge.core.sampling import with_shares

_RUNS = 40
_DRAWS = 4
# A log's stress tests do not enter the estimate.
_BUDGET = 5


def _record(family, result, truth):
    return {
        "family": family,
        "truth": truth,
        "value": result.accuracy,
        "low": result.low,
        "high": result.high,
    }


def _census(rng, rows, log):
    drawn = log.iloc[rng.choice(len(log), rows, replace=False)]
    return drawn.predicted_probability.to_numpy(), drawn.label.to_numpy()


def _gaussians(rng, rows, classes, separation):
    labels = rng.integers(classes, size=rows)
    scores = np.exp(
        separation * (separation * np.eye(classes)[labels] + rng.standard_normal((rows, classes)))
    )
    return scores / scores.sum(axis=1, keepdims=True), labels


def no_shift():
    """800 labelled rows and 8,000 new ones from one population."""
    log = pd.read_parquet(ROOT / "logged" / "ma2015.parquet")
    populations = {
        "The 2015 census log": lambda rng: _census(rng, 8800, log),
        "Simulated, 2 classes, 69% right": lambda rng: _gaussians(rng, 8800, 2, 0.7),
        "Simulated, 10 classes, 81% right": lambda rng: _gaussians(rng, 8800, 10, 2.5),
    }
    for name, draw in populations.items():
        for seed in range(_RUNS):
            scores, labels = draw(np.random.default_rng(seed))
            leaflet = sg.fit_predictions(
                sg.Predictions(probabilities=scores[:800]), labels[:800], budget=_BUDGET
            )
            new = sg.Predictions(probabilities=scores[800:])
            yield _record(name, leaflet.estimate_predictions(new), (new.decisions == labels[800:]).mean())


def class_shares_alone():
    """Each leaflet is fitted on half a source's log. In the rest, each class's share is scaled at random."""
    for case in cases():
        rng, source = np.random.default_rng(0), case.domain(case.source)
        source = source.take(source.labels >= 0)
        fitted, held_out = map(source.take, np.array_split(rng.permutation(len(source.labels)), 2))
        leaflet = quick_leaflet(fitted)
        for _ in range(_DRAWS):
            shares = held_out.shares * rng.gamma(2, size=len(leaflet.classes))
            new = held_out.take(with_shares(held_out.labels, shares, len(held_out.labels), rng))
            with left_out_coefficients(case.family):
                result = leaflet.estimate_predictions(new.given("scores"))
            yield {"benchmark": case.benchmark} | _record(case.family, result, new.accuracy)


if __name__ == "__main__":
    show(f"No shift, {_RUNS} runs each", by_family(pd.DataFrame(no_shift())).iterrows())
    table = pd.DataFrame(class_shares_alone()).groupby("benchmark")
    show("Class shares alone", {benchmark: by_family(rows).mean() for benchmark, rows in table})
