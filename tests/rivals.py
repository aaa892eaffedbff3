"""Simulated pairs of close rivals, on the source and after a shift that their outputs do not show."""

import numpy as np
from sklearn.metrics import f1_score

import shiftgauge as sg
from tests.tagging import log_of, tagged


def regressions(rng, rows, shift=0.0):
    """Two logs, the truths, and each model's goodness. A few rows have most of the disagreement."""
    signal, scale = 10 * rng.standard_normal(rows), np.exp(rng.normal(0, 0.6, rows))
    truths = signal + shift * rng.normal(0, 1) + scale * rng.standard_t(4, rows)
    slips = [rng.standard_t(3, rows) * scale * np.exp(shift * rng.normal(0, 0.2)) / 2 for _ in "ab"]
    values = signal + slips[0] + 0.2, signal + slips[1] - 0.2
    return (
        [sg.Predictions(values=one) for one in values],
        truths,
        [-abs(one - truths).mean() for one in values],
    )


def taggers(rng, rows, shift=0.0):
    """The same for two taggers, of which the first gives more tags."""
    odds, truths = tagged(rng, rows, 3, lean=shift * rng.normal(0, 0.7))
    noises = [rng.standard_normal(odds.shape) * np.exp(shift * rng.normal(0, 0.2)) for _ in "ab"]
    logs = [log_of(odds + noise, thresholds=cut) for noise, cut in zip(noises, (0.25, 0.55), strict=True)]
    return logs, truths, [f1_score(truths, log.decisions, average="micro") for log in logs]


def leaflets_of(world, rng, rows=1000):
    logs, truths, _ = world(rng, rows)
    return [sg.fit_predictions(log, truths) for log in logs]


def compared(leaflets, logs, **options):
    return sg.compare(dict(zip("ab", zip(leaflets, logs, strict=True), strict=True)), **options)


def true_lead(pair, goodness):
    return goodness["ab".index(pair.first)] - goodness["ab".index(pair.second)]
