"""The shapes of a small chart of one monitor. A page of hundreds would be slow and large from matplotlib."""

from dataclasses import dataclass
from itertools import groupby
from typing import Self

from shiftgauge.reporting.monitors.figures import interval_of
from shiftgauge.reporting.monitors.standing import WINDOWS_SHOWN, Standing

WIDTH, HEIGHT, _MARGIN = 300, 72, 6
# Without a least range, the noise of a steady model would look like a collapse.
_LEAST_RANGE = 0.1


@dataclass(frozen=True)
class Trend:
    first: str
    last: str
    """The windows at its ends."""
    least: float
    most: float
    step: float
    runs: list[list[tuple[float, float, float, float]]]
    """Of windows with an estimate: x, and the heights of the value and of its two ends."""
    alarms: list[tuple[float, float]]
    source: float
    required: float | None

    @classmethod
    def of(cls, standing: Standing) -> Self | None:
        history, metric, require = standing.history, standing.metric, standing.history.settings.require
        windows = [window for window in history.windows if window.status != "open"][-WINDOWS_SHOWN:]
        intervals = [interval_of(history, window) for window in windows]
        if not any(intervals):
            return None
        values = [standing.on_source, *(end for found in intervals if found for end in found)]
        values += [] if require is None else [require]
        most = max(values)
        least = min(*values, most - _LEAST_RANGE * (1 if metric.is_share else abs(most) or 1))
        if least < metric.bounds[0]:
            least, most = metric.bounds[0], most + metric.bounds[0] - least
        step = WIDTH / len(windows)

        def y(value: float) -> float:
            return round(_MARGIN + (HEIGHT - 2 * _MARGIN) * (most - value) / (most - least), 1)

        points = [
            (round((place + 0.5) * step, 1), y(found.value), y(found.low), y(found.high)) if found else None
            for place, found in enumerate(intervals)
        ]
        return cls(
            first=windows[0].name,
            last=windows[-1].name,
            least=least,
            most=most,
            step=round(step, 1),
            runs=[[point for point in run if point] for known, run in groupby(points, bool) if known],
            alarms=[
                point[:2] for point, window in zip(points, windows, strict=True) if point and window.alarm
            ],
            source=y(standing.on_source),
            required=None if require is None else y(require),
        )
