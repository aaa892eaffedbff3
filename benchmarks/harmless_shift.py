"""The estimate where nothing has gone wrong: no shift at all, and a change of class shares alone.

python -m benchmarks.harmless_shift
"""

import numpy as np
import pandas as pd

import shiftgauge as sg
from benchmarks.cases import ROOT, cases
from benchmarks.tables import by_family, show
from shiftgauge.core.sampling import with_shares
from shiftgauge.data import take

_RUNS = 100
_DRAWS = 8
# The stress tests matter little when the scores show no drift, so a few are enough.
_BUDGET = 10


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
    """Each model is fitted on half its source rows. The rest are resampled to shares from a Dirichlet(2)."""
    for case in cases():
        rng, source = np.random.default_rng(0), case.domain(case.source)
        (x, y), (fitted, held_out) = (
            case.rows(case.source),
            np.array_split(rng.permutation(len(source.labels)), 2),
        )
        leaflet = sg.fit(case.models[0], take(x, fitted), y[fitted], budget=_BUDGET)
        for _ in range(_DRAWS):
            shares = rng.dirichlet(np.full(len(leaflet.classes), 2.0))
            new = source.take(held_out[with_shares(source.labels[held_out], shares, len(held_out), rng)])
            yield _record(case.family, leaflet.estimate_predictions(new.given("model")), new.accuracy)


if __name__ == "__main__":
    show(f"No shift, {_RUNS} runs each", by_family(pd.DataFrame(no_shift())).iterrows())
    scores = by_family(pd.DataFrame(class_shares_alone()))
    show("Class shares alone", [*scores.iterrows(), ("mean", scores.mean())])
