"""The monitor's false alarms and detections for a regression and a tagger, in seeded simulation.

    python -m benchmarks.monitor_tasks [tests] [whole] [falls]

Every run draws its own 1,000 labelled rows and fits its own leaflet. A window has 1,000 rows.
"""

import sys
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

import shiftgauge as sg
from shiftgauge.monitor.alarms import SPANS, least_fall, pooled, risk_of

TAGS, SHARES = ["news", "sport", "food", "law"], np.array([0.4, 0.25, 0.1, 0.04])


def values(rng, rows=1000, worse=1.0, moved=0.0, tail=30):
    """Errors grow with the prediction. `worse` multiplies them unseen, and `moved` raises the predictions."""
    predicted = np.exp(rng.normal(3 + moved, 0.4, rows))
    return sg.Predictions(values=predicted), predicted * (1 + 0.1 * worse * rng.standard_t(tail, rows))


def with_inputs(rng, rows=1000):
    inputs = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["a", "b", "c"])
    predicted = inputs["a"].to_numpy()
    return sg.Predictions(values=predicted, inputs=inputs), predicted + rng.normal(0, np.exp(inputs["b"] / 2))


def tags(rng, rows=1000, worse=1.0, moved=0.0):
    """A row's tags fail together. `worse` flips labels unseen, and `moved` weakens the evidence."""
    truths, signal = rng.random((rows, len(TAGS))) < SHARES, 2.5 * (1 - moved)
    evidence = (
        signal * (truths - 0.5) + 0.8 * rng.normal(size=truths.shape) + 0.6 * rng.normal(size=(rows, 1))
    )
    scores = expit(signal * evidence + np.log(SHARES / (1 - SHARES)))
    truths = np.where(rng.random((rows, 1)) < 1 - 1 / worse, rng.permutation(truths), truths)
    return sg.Predictions(probabilities=scores, classes=TAGS, task="multilabel"), truths


CASES = [
    *((values, metric) for metric in ("mae", "rmse", "bias", "r2", "within:10%")),
    *((partial(values, tail=2.5), metric) for metric in ("mae", "rmse")),
    (with_inputs, "mae"),
    *((tags, metric) for metric in ("micro_f1", "hamming_loss", "exact_match", "recall:law")),
]


def started(world, rng, **settings):
    return sg.Monitor(sg.fit_predictions(*world(rng), budget=5, progress=False), **settings)


def either_rejects(world, metric, seed, windows=30):
    """Whether either test ever rejects, with no tolerance, and as if every estimate had fallen."""
    rng, counts, measured = np.random.default_rng(seed), [], []
    watcher = started(world, rng, metric=metric)._watcher
    for number in range(windows):
        predictions, truths = world(rng)
        truths, risk = watcher.contents.task.read(truths, predictions)[0], risk_of(number, 0.05)
        counts.append(
            watcher.counts(predictions, watcher._watching.extras(watcher.contents.reference, predictions))
        )
        measured.append(watcher._measured(watcher.metric, predictions, truths, 1))
        pools = (pooled(measured[-span:]) for span in SPANS if span <= len(measured))
        falls = (
            least_fall(watcher.metric, watcher.on_source[metric], pool, risk / len(SPANS)) for pool in pools
        )
        if watcher.reasons(counts, risk) or max(falls) > 0:
            return True
    return False


def first_alarm(world, seed, changes, labelled=1000, **settings):
    """The window, from 1, whose rows or labels raise the first alarm."""
    rng = np.random.default_rng(seed)
    monitor = started(world, rng, **settings)
    for number, change in enumerate(changes, start=1):
        predictions, truths = world(rng, **change)
        update = monitor.add_predictions(predictions)
        if update.alarms or monitor.label(truths[:labelled], rows=update.rows[:labelled]).alarms:
            return number
    return None


def name_of(world):
    return getattr(world, "__name__", "heavy tails")


def show_tests(runs=20):
    for world, metric in CASES:
        count = sum(either_rejects(world, metric, seed) for seed in range(runs))
        print(f"{name_of(world)}, {metric}: {count} of {runs} runs of 30 windows", flush=True)


def show_whole(runs=20):
    for world in (values, tags):
        found = [first_alarm(world, seed, [{}] * 10, 200, random_labels=True) for seed in range(runs)]
        print(f"{name_of(world)}: {runs - found.count(None)} of {runs} runs of 10 windows", flush=True)


def show_falls(runs=10):
    plans = [({"worse": 1.5}, 1000, False), ({"worse": 2}, 200, True), ({"moved": 0.4}, 0, False)]
    for world in (values, tags):
        for change, labelled, at_random in plans:
            found = [
                first_alarm(world, seed, [change] * 2, labelled, random_labels=at_random)
                for seed in range(runs)
            ]
            caught = f"{found.count(1)} at once, {found.count(None)} missed, of {runs}"
            print(f"{name_of(world)}, {change}, {labelled} labels: {caught}", flush=True)


if __name__ == "__main__":
    parts = {"tests": show_tests, "whole": show_whole, "falls": show_falls}
    for part in sys.argv[1:] or parts:
        parts[part]()
