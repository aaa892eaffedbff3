"""How the monitor learns from late labels, on the families whose targets follow each other in time.

    python -m benchmarks.monitor_labels [habits] [periods] [few] [sudden]

Each period is one window. It is scored before its own labels come, and with those of every earlier period.
The estimator's coefficients and the recalibration's habits are both chosen without the family that is scored.
"""

import sys
from contextlib import contextmanager
from functools import cache
from itertools import product
from unittest import mock

import numpy as np
import pandas as pd
from sklearn.isotonic import IsotonicRegression

import shiftgauge as sg
from benchmarks import cases as severe
from benchmarks import everyday
from benchmarks.learn import left_out_coefficients
from benchmarks.readings import quick_leaflet
from benchmarks.tables import by_family, show
from shiftgauge.monitor.watchers.classes import recalibration
from shiftgauge.monitor.watchers.classes.recalibration import Habits, Lesson

CANDIDATES = [Habits(*values) for values in product((0.008, 0.015, 0.03), (0, 2, 6), (0.1, 0.2), (0.8, 1.1))]
SEVERE = ("electricity", "gas")


@cache
def streams():
    found = [case for case in everyday.cases() if case.ordered]
    return found + [case for case in severe.cases(SEVERE) if case.source in ("period1", "batch1")]


def periods(case):
    return sorted(case.domains, key=lambda one: one.name) if case.family in SEVERE else case.domains


def every_row(case, period, rng):
    return np.arange(len(period.labels))


def at_random(count):
    return lambda case, period, rng: rng.permutation(len(period.labels))[:count]


def flagged(case, period, rng):
    return np.flatnonzero(period.predictions.decisions == period.predictions.classes.index(str(case.rare)))


def watched(case, chosen, seed=0):
    """The monitor after the whole stream, and each window as it was when it closed."""
    monitor, rng, closed = sg.Monitor(case.logged_leaflet), np.random.default_rng(seed), []
    for period in periods(case):
        update, rows = monitor.add_predictions(period.given("scores")), chosen(case, period, rng)
        monitor.label(period.names[rows], rows=update.rows.start + rows)
        closed += update.windows
    return monitor, closed


def lines(case, found):
    return [
        {
            "family": case.family,
            "truth": period.accuracy,
            "first": period is periods(case)[0],
            **dict(zip(("value", "low", "high"), ends, strict=False)),
        }
        for period, ends in zip(periods(case), found, strict=True)
    ]


def ends_of(windows):
    return [(window.accuracy, window.low, window.high) for window in windows]


@cache
def losses():
    """Of each candidate in each family: the weighted interval score, which counts both error and interval."""
    found = {habits: [] for habits in CANDIDATES}
    for case in streams():
        with left_out_coefficients(case.family):
            state = watched(case, every_row)[0]._state
        lessons = [
            Lesson(one.key, one.finding.scored, state.tally(one.key).labels, 1) for one in state.closed
        ]
        for habits in CANDIDATES:
            with mock.patch.object(recalibration, "HABITS", habits):
                outlooks = [
                    recalibration.recalibrated(one.key, one.scored, lessons[: one.key]) for one in lessons
                ]
            found[habits] += lines(case, [outlook.belief.interval(0.9) for outlook in outlooks])
    scores = [by_family(pd.DataFrame(rows)) for rows in found.values()]
    return pd.concat([one["MAE"] + 0.1 * one["Interval score"] for one in scores], axis=1)


def best_habits(left_out=""):
    return CANDIDATES[losses().drop(index=left_out, errors="ignore").mean().argmin()]


@contextmanager
def without(family):
    with mock.patch.object(recalibration, "HABITS", best_habits(family)), left_out_coefficients(family):
        yield


def isotonic(before, now):
    """For two classes, a rising map from the score to the class. For more, from confidence to being right."""
    curve, binary = IsotonicRegression(out_of_bounds="clip"), len(now.predictions.classes) == 2
    if binary:
        curve.fit(before.predictions.probabilities[:, 1], before.labels == 1)
        chances = curve.predict(now.predictions.probabilities[:, 1])
        return np.where(now.predictions.decisions == 1, chances, 1 - chances).mean()
    curve.fit(before.predictions.probabilities.max(axis=1), before.labels == before.predictions.decisions)
    return curve.predict(now.predictions.probabilities.max(axis=1)).mean()


def show_periods():
    found = {}
    for case in streams():
        now = periods(case)
        pairs = list(zip([case.domain(case.source), *now], now, strict=False))
        with without(case.family):
            methods = {
                "No recalibration": ends_of(watched(case, at_random(0))[1]),
                "The last period's accuracy": [[before.accuracy] for before, _ in pairs],
                "Isotonic recalibration on the last period": [[isotonic(*pair)] for pair in pairs],
                "The monitor": ends_of(watched(case, every_row)[1]),
            }
        for name, ends in methods.items():
            found.setdefault(name, []).extend(lines(case, ends))
    scores = {name: by_family(pd.DataFrame(rows)) for name, rows in found.items()}
    show("Everyday families", {name: one.drop(list(SEVERE)).mean() for name, one in scores.items()})
    later = {
        name: pd.DataFrame(rows).query(f"not first and family not in {SEVERE}")
        for name, rows in found.items()
    }
    show("Without each stream's first period", {name: by_family(one).mean() for name, one in later.items()})
    show("Electricity and gas", {name: one.loc[list(SEVERE)].mean() for name, one in scores.items()})
    show("The monitor, by family", scores["The monitor"].iterrows())


def show_few():
    ordered = [case for case in streams() if case.family not in SEVERE]
    rare = [case for case in ordered if case.rare is not None]
    plans = [(f"{count} at random", ordered, at_random(count), 2) for count in (5, 25, 100)]
    plans += [("With a rare class: none", rare, at_random(0), 1), ("Its flagged rows", rare, flagged, 1)]
    before, after = {}, {}
    for name, cases, chosen, seeds in plans:
        early, late = [], []
        for case, seed in product(cases, range(seeds)):
            with without(case.family):
                monitor, closed = watched(case, chosen, seed)
                early += lines(case, ends_of(closed))
                late += lines(case, ends_of(monitor.history.windows))
        before[name], after[name] = (by_family(pd.DataFrame(rows)).mean() for rows in (early, late))
    show("Before the period's own labels", before, "Labels a period")
    show("With them", after, "Labels a period")


def show_sudden():
    """A third of a source fits the leaflet, two thirds are calm labelled windows, and then a target comes."""
    found = {"No recalibration": [], "The monitor": []}
    for case in severe.cases():
        source = case.domain(case.source)
        fitted, *calm = map(
            source.take, np.array_split(np.random.default_rng(0).permutation(len(source.labels)), 3)
        )
        leaflet = quick_leaflet(fitted)
        for target, (name, earlier) in product(case.domains[:2], zip(found, ([], calm), strict=True)):
            with without(case.family):
                monitor = sg.Monitor(leaflet)
                for part in earlier:
                    monitor.add_predictions(part.given("scores"), labels=part.names)
                [(value, low, high)] = ends_of(monitor.add_predictions(target.given("scores")).windows)
            found[name].append(
                {"family": case.family, "truth": target.accuracy, "value": value, "low": low, "high": high}
            )
    show(
        "A sudden severe shift", {name: by_family(pd.DataFrame(rows)).mean() for name, rows in found.items()}
    )


if __name__ == "__main__":
    parts = {
        "habits": lambda: print(f"Best: {best_habits()}. Shipped: {recalibration.HABITS}."),
        "periods": show_periods,
        "few": show_few,
        "sudden": show_sudden,
    }
    for part in sys.argv[1:] or parts:
        parts[part]()
