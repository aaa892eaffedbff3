"""The monitor's false alarms and detections, in seeded simulation.

    python -m benchmarks.monitor_alarms [tests] [whole] [falls] [steady]

Every run draws its own labelled source and fits its own leaflet, so the source's noise is counted.
"""

import sys
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.optimize import brentq

import shiftgauge as sg
from shiftgauge.leaflet.leaflet import contents_of
from shiftgauge.monitor.alarms import SPANS, risk_of
from shiftgauge.monitor.watchers.classes.significance import Baseline, cell_counts

WINDOWS, RATE, TOLERANCE = 100, 0.05, 0.02
RULE = "|---|---|---|---|---|"


@dataclass(frozen=True)
class World:
    """A row's evidence is normal noise, plus `signal` for its class. Calibrated if `scale` equals it."""

    classes: int
    signal: float = 1.0
    scale: float = 1.0
    bias: float = 0.0

    @classmethod
    def calibrated(cls, classes, accuracy=0.85):
        return cls(classes).tuned(accuracy, "signal", "scale")

    def tuned(self, accuracy, *fields):
        def changed(value):
            return replace(self, **dict.fromkeys(fields, value))

        def excess(value):
            logits, labels = changed(value).logits(40_000, np.random.default_rng(0))
            return (logits.argmax(axis=1) == labels).mean() - accuracy

        return changed(brentq(excess, 0, 10, xtol=1e-3))

    def logits(self, rows, rng, shares=None):
        labels = rng.choice(self.classes, rows, p=shares)
        evidence = rng.standard_normal((rows, self.classes))
        evidence[np.arange(rows), labels] += self.signal
        evidence[:, 0] += self.bias
        return self.scale * evidence, labels

    def draw(self, rows, rng, shares=None):
        logits, labels = self.logits(rows, rng, shares)
        return sg.Predictions(logits=logits), labels

    def leaflet(self, rows, rng, budget=10):
        return sg.fit_predictions(*self.draw(rows, rng), budget=budget, progress=False)

    def shares(self, rng, moving):
        """The classes are equally hard, so any shares give the same accuracy."""
        return rng.dirichlet(np.ones(self.classes)) if moving else None


def scores_reject(world, source_rows, rows, moving, seed, steady=False):
    """Whether any test on the scores ever rejects, as if every window seemed past the tolerance."""
    rng = np.random.default_rng(seed)
    contents = contents_of(world.leaflet(source_rows, rng, budget=5))
    baseline, streak = Baseline.of(contents), ()
    for number in range(WINDOWS):
        logits, _ = world.logits(rows, rng, world.shares(rng, moving))
        streak = (*streak, cell_counts(contents, logits))[-max(SPANS) :]
        if baseline.reasons(streak, TOLERANCE, risk_of(number, RATE), steady):
            return True
    return False


LABELLED = {
    "none": lambda predictions, labels: labels < 0,
    "every row": lambda predictions, labels: labels >= 0,
    "the mistakes, and one row in ten": lambda predictions, labels: (
        (predictions.decisions != labels) | (np.arange(len(labels)) % 10 == 0)
    ),
}


def false_alarm(world, source_rows, rows, moving, seed, labelled="every row"):
    """Whether the whole monitor ever shows an alarm, if each window's labels come after it has closed."""
    rng = np.random.default_rng(seed)
    monitor = sg.Monitor(world.leaflet(source_rows, rng), window=rows, keep_rows=rows)
    for _ in range(WINDOWS):
        predictions, labels = world.draw(rows, rng, world.shares(rng, moving))
        update, chosen = (
            monitor.add_predictions(predictions),
            np.flatnonzero(LABELLED[labelled](predictions, labels)),
        )
        if update.alarms or monitor.label(labels[chosen], rows=update.rows.start + chosen).alarms:
            return True
    return False


def windows_to_alarm(world, fallen, source_rows, seed, before=WINDOWS - 2, budget=10, steady=False):
    """1 or 2, or None for a miss. The fall comes at the end of the run, where the tests are strictest."""
    rng = np.random.default_rng(seed)
    monitor = sg.Monitor(world.leaflet(source_rows, rng, budget), window=1000, steady_shares=steady)
    # Calm windows leave nothing behind but the risk that they have spent.
    monitor._state = monitor._state.but(tests=before)
    return next((n for n in (1, 2) if monitor.add_predictions(fallen.draw(1000, rng)[0]).alarms), None)


def falls_of(world):
    return {
        "harder rows, still calibrated": world.tuned(0.75, "signal", "scale"),
        "weaker evidence, now overconfident": world.tuned(0.75, "signal"),
        "a bias towards one class": world.tuned(0.75, "bias"),
    }


def show_false_alarms(run, runs, settings):
    print("\n| Classes | Source rows | Window rows | Class shares | Runs with a false alarm |\n" + RULE)
    for classes, source_rows, rows, moving in settings:
        world = World.calibrated(classes)
        count = sum(run(world, source_rows, rows, moving, seed) for seed in range(runs))
        shares = "new in each window" if moving else "fixed"
        print(f"| {classes} | {source_rows:,} | {rows:,} | {shares} | {count} of {runs} |", flush=True)


def show_falls(sizes, runs=20, steady=False):
    print("\n| Classes | Source rows | Fall from 85% to 75% | First window | Within two |\n" + RULE)
    for classes, source_rows in sizes:
        world = World.calibrated(classes)
        for name, fallen in falls_of(world).items():
            delays = [
                windows_to_alarm(world, fallen, source_rows, seed, steady=steady) for seed in range(runs)
            ]
            caught = f"{delays.count(1)} | {runs - delays.count(None)} of {runs}"
            print(f"| {classes} | {source_rows:,} | {name} | {caught} |", flush=True)


if __name__ == "__main__":
    parts = sys.argv[1:] or ["tests", "whole", "falls", "steady"]
    if "tests" in parts:
        grid = [(2, 1000, 1000, False), (2, 1000, 1000, True), (2, 200, 5000, True), (2, 5000, 50, True)]
        show_false_alarms(scores_reject, 100, [*grid, (10, 1000, 1000, True)])
    if "whole" in parts:
        for labelled in LABELLED:
            print(f"\nThe whole monitor, with labels for: {labelled}")
            grid = [(2, 1000, 1000, False), (3, 1000, 1000, True)]
            show_false_alarms(partial(false_alarm, labelled=labelled), 10 if labelled == "none" else 3, grid)
    if "falls" in parts:
        show_falls([(2, 1000), (2, 5000), (10, 1000), (10, 5000)])
    if "steady" in parts:
        print("\nWith steady_shares=True:")
        grid = [(2, 1000, 1000, False), (10, 200, 5000, False), (10, 1000, 50, False)]
        show_false_alarms(partial(scores_reject, steady=True), 100, grid)
        show_falls([(10, 1000)], steady=True)
