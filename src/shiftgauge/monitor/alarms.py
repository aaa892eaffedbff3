"""The false-alarm rate as it is spent over time, and the test of a window's labels against the source's.

The source's noise is the same in every window, so the windows' risks are added up, which needs no
independence between them.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from scipy.special import betaincinv, ndtri

from shiftgauge.tasks.base import Metric
from shiftgauge.tasks.belief import Interval

Reason: TypeAlias = Literal[
    "confidence", "scores", "class_shares", "decisions", "flags", "answers", "outputs", "labels"
]

SPANS = (1, 2, 4)
"""How many of the latest windows are pooled for a test."""
_HALF_SPENT_AFTER = 100
_PARTS = 4
"""The labels have one, and the tests of the model's outputs share the others."""


def risk_of(test_number: int, false_alarm_rate: float) -> float:
    """One part's risk in the n-th estimated window, from 0. Over all time the parts sum to the rate."""
    place = _HALF_SPENT_AFTER + test_number
    return false_alarm_rate * _HALF_SPENT_AFTER / (place * (place + 1)) / _PARTS


class Measured(NamedTuple):
    """A metric on labelled rows, and its noise as a measure of the stream that they came from."""

    value: float
    rows: float
    """Independent ones."""
    trials: float = 0.0
    """For a share: how many tosses of a coin would be as precise."""
    spread: float = 0.0
    """For any other metric: its deviation, times the root of `rows`."""

    def interval(self, metric: Metric, level: float) -> Interval:
        risk = (1 - level) / 2
        if is_proportion(metric):
            high = 1 - exact_low(1 - self.value, self.trials, risk)
            return Interval(self.value, exact_low(self.value, self.trials, risk), high)
        reach, (least, most) = float(-ndtri(risk) * self.spread / np.sqrt(self.rows)), metric.bounds
        return Interval(self.value, max(self.value - reach, least), min(self.value + reach, most))


def is_proportion(metric: Metric) -> bool:
    return metric.bounds == (0, 1)


def pooled(parts: Sequence[Measured]) -> Measured:
    values, rows, trials, spreads = np.array(parts).T
    value = np.average(values, weights=trials if trials.any() else rows)
    return Measured(*map(float, (value, rows.sum(), trials.sum(), np.sqrt(spreads**2 @ rows / rows.sum()))))


def least_fall(metric: Metric, source: Measured, window: Measured, risk: float) -> float:
    """A lower bound on how much worse the window is, from each side's own bound.

    Had nothing changed, a source row would be as noisy as a window's. That stands in where one side's
    noise is not known, or where the source happened to miss a heavy tail.
    """
    window = window._replace(trials=window.trials or source.trials * window.rows / source.rows)
    source = source._replace(
        trials=source.trials or window.trials * source.rows / window.rows,
        spread=max(source.spread, window.spread),
    )
    worst = metric.worst_and_best(*source.interval(metric, 1 - 2 * risk)[1:])[0]
    best = metric.worst_and_best(*window.interval(metric, 1 - 2 * risk)[1:])[1]
    before, now = metric.goodness(source.value), metric.goodness(window.value)
    return float(before - now - np.hypot(before - worst, best - now))


def exact_low(share: float, trials: float, risk: float) -> float:
    """Clopper and Pearson's bound."""
    return (
        float(betaincinv(share * trials, max(1 - share, 0) * trials + 1, risk)) if share * trials > 0 else 0.0
    )
