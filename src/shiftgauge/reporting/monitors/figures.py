"""A history's numbers in the metric that the monitor watches, which no other module here need know."""

from shiftgauge.monitor import History, Window
from shiftgauge.tasks import CLASSIFICATION, Metric
from shiftgauge.tasks.belief import Interval


def metric_of(history: History) -> Metric:
    return CLASSIFICATION.headline


def source_value(history: History) -> float:
    return history.source_accuracy


def interval_of(history: History, window: Window) -> Interval | None:
    if window.accuracy is None or window.low is None or window.high is None:
        return None
    return Interval(window.accuracy, window.low, window.high)


def estimated(history: History) -> list[tuple[Window, Interval]]:
    return [(window, found) for window in history.windows if (found := interval_of(history, window))]
