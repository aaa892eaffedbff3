"""Alarms gathered into falls, each with the window in which it began."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from shiftgauge.core.arrays import Floats
from shiftgauge.monitor import History, Window
from shiftgauge.reporting import words
from shiftgauge.reporting.monitors.figures import interval_of, metric_of, source_value

_MOST_ALARMS = 30


@dataclass(frozen=True)
class Fall:
    began: Window
    """A test needs time to be sure, so this can be before the first alarm."""
    alarms: tuple[Window, ...]
    from_the_start: bool
    """Whether no earlier window has an estimate."""

    @property
    def sentence(self) -> str:
        first = self.alarms[0]
        began = f"The fall began {when(self.began)}{' or earlier' * self.from_the_start}"
        if self.began is first:
            return f"{began}."
        return f"{began}, judging by the estimates, and first raised an alarm {when(first)}."


def when(window: Window) -> str:
    """Gives "on 2024-03-04", "in 2024-W10 (from 2024-03-04)" or "in “batch 7”"."""
    if window.start is None:
        return f"in {words.quoted(window.name)}"
    day = window.start[:10]
    if window.name == day:
        return f"on {day}"
    return f"in {window.name}" + f" (from {day})" * (day not in window.name)


def falls_of(history: History) -> list[Fall]:
    """Oldest first. Alarms come and go near the limit, so a fall lasts until half of it is made up."""
    metric, windows = metric_of(history), [window for window in history.windows if window.metrics]
    found = [interval_of(history, window) for window in windows]
    source = metric.goodness(source_value(history))
    values = np.array([metric.goodness(one.value) if one else np.nan for one in found])
    # A metric with no value, such as the precision of a model that flags nothing, is as bad as can be.
    values[np.isnan(values)] = min(np.nanmin(values, initial=source), source - abs(source))
    weights = np.array([window.rows for window in windows], dtype=float)
    alarms = [place for place, window in enumerate(windows) if window.alarm]
    falls, free = [], 0
    while alarms:
        first = alarms[0]
        usual = np.median(values[free:first]) if free < first else source
        halfway = (usual + values[first]) / 2
        later = range(first + 1, len(windows))
        end = next((at for at in later if not windows[at].alarm and values[at] >= halfway), len(windows))
        span = slice(free, first + 1)
        began = free + _step(values[span], weights[span], history.settings.tolerance)
        falls.append(Fall(windows[began], tuple(windows[at] for at in alarms if at < end), began == 0))
        alarms, free = [at for at in alarms if at >= end], end
    return falls


def latest_alarms(falls: Sequence[Fall]) -> list[tuple[Fall, tuple[Window, ...]]]:
    """As many as a page lists, under their falls, with the latest first."""
    listed, room = [], _MOST_ALARMS
    for fall in reversed(falls):
        if room > 0:
            listed.append((fall, fall.alarms[::-1][:room]))
        room -= len(fall.alarms)
    return listed


def _step(values: Floats, weights: Floats, tolerance: float) -> int:
    """Where one step down fits best, by least squares. The last value is the first alarm's."""
    last = len(values) - 1
    if last < 2:
        return last
    rows, sums = np.cumsum(weights)[:-1], np.cumsum(weights * values)[:-1]
    before, after = sums / rows, (weights @ values - sums) / (weights.sum() - rows)
    step = int(np.argmax((before - after) * np.sqrt(rows * (weights.sum() - rows)))) + 1
    # The windows before the alarm must be low themselves, and not only beside it.
    low = (
        step < last
        and before[step - 1] - np.average(values[step:last], weights=weights[step:last]) > tolerance
    )
    return step if low else last
