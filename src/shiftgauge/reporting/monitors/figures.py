"""A history's numbers in the metric that the monitor watches, which no other module here need know."""

from shiftgauge.monitor import History, Window
from shiftgauge.monitor.history import is_exact, metric_of
from shiftgauge.tasks.belief import Interval

__all__ = ["estimated", "interval_of", "is_exact", "metric_of", "realised_of", "source_value"]


def source_value(history: History) -> float:
    return history.source_metrics[metric_of(history).full_name]


def interval_of(history: History, window: Window) -> Interval | None:
    return window.metrics[history.metric].interval if window.metrics else None


def realised_of(history: History, window: Window) -> Interval | None:
    """What the labels alone say."""
    found = window.realised_metrics.get(history.metric)
    return found.interval if found else None


def estimated(history: History) -> list[tuple[Window, Interval]]:
    """Without the windows in which the metric has no value."""
    return [(window, found) for window in history.windows if (found := interval_of(history, window))]
