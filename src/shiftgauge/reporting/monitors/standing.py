"""How one monitor stands now."""

from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, TypeAlias, get_args

from shiftgauge.core.errors import InputError
from shiftgauge.monitor import History, Window
from shiftgauge.monitor.history import bad_labels
from shiftgauge.reporting import words
from shiftgauge.reporting.monitors.falls import Fall, falls_of, when
from shiftgauge.reporting.monitors.figures import estimated, interval_of, metric_of, source_value
from shiftgauge.tasks import Metric
from shiftgauge.tasks.belief import Interval

Status: TypeAlias = Literal[
    "alarm", "reject", "bad labels", "unreadable", "quiet", "no estimate", "label", "warning", "no alarm"
]
"""The worst first."""

WINDOWS_SHOWN = 60
_QUIET_WITHOUT_TIMES = timedelta(days=7)
_UNKNOWN_IF_UNREADABLE = (
    *("quiet", "metric", "source", "require", "latest", "trend"),
    *("alarms", "last_alarm", "reservations", "warnings", "causes"),
)


@dataclass(frozen=True)
class Unreadable:
    name: str
    path: Path
    error: str
    status: Status = "unreadable"
    quiet: None = None
    loss: float = 0.0

    def to_dict(self) -> dict[str, Any]:
        known = {"name": self.name, "path": str(self.path), "status": self.status, "error": self.error}
        return known | dict.fromkeys(_UNKNOWN_IF_UNREADABLE)


@dataclass(frozen=True)
class Standing:
    name: str
    path: Path
    history: History
    quiet: str | None
    """What shows that it has gone quiet."""

    @property
    def metric(self) -> Metric:
        return metric_of(self.history)

    @property
    def on_source(self) -> float:
        return source_value(self.history)

    @cached_property
    def latest(self) -> tuple[Window, Interval] | None:
        """None too if the metric has no value in the last window."""
        found = self.last and interval_of(self.history, self.last)
        return (self.last, found) if self.last and found else None

    @cached_property
    def last(self) -> Window | None:
        """The latest estimated window."""
        return next((window for window in reversed(self.history.windows) if window.metrics), None)

    @property
    def causes(self) -> list[str]:
        """Of the last window, beyond what its alarm says."""
        said = (self.last and self.last.message) or ""
        return [one.message for one in self.last.causes if one.message not in said] if self.last else []

    @cached_property
    def fall(self) -> Fall | None:
        """That of the last alarm."""
        return next(reversed(falls_of(self.history)), None)

    @cached_property
    def bad_labels(self) -> list[str]:
        return list(bad_labels(self.history, self.history.settings.require))

    @property
    def reservations(self) -> list[str]:
        """Beyond the alarm, which is shown anyway."""
        own = self.last.reservations if self.last else ()
        said = self.fall.alarms[-1].message if self.fall else None
        return [sentence for sentence in dict.fromkeys([*self.bad_labels, *own]) if sentence != said]

    @property
    def warnings(self) -> list[str]:
        return [notice.message for notice in self.last.warnings] if self.last else []

    @cached_property
    def status(self) -> Status:
        verdict = self.last.verdict if self.last else None
        holds: dict[Status, object] = {
            "alarm": self.history.alarming,
            "reject": verdict == "reject",
            "bad labels": self.bad_labels,
            "quiet": self.quiet,
            "no estimate": self.last is None,
            "label": verdict == "label",
            "warning": self.reservations
            or self.warnings
            or (self.last and any(one.broken for one in self.last.causes)),
        }
        return next((status for status in get_args(Status) if holds.get(status)), "no alarm")

    @property
    def loss(self) -> float:
        """As a share of the source's value, so that different metrics can be ranked."""
        if self.latest is None:
            return float(self.last is not None)
        before, now = map(self.metric.goodness, (self.on_source, self.latest[1].value))
        return float((before - now) / (abs(before) or 1))

    def to_dict(self) -> dict[str, Any]:
        trend = [_point(*pair) for pair in estimated(self.history)[-WINDOWS_SHOWN:]]
        return {
            "name": self.name,
            "path": str(self.path),
            "status": self.status,
            "error": None,
            "quiet": self.quiet is not None,
            "metric": self.metric.name,
            "source": self.on_source,
            "require": self.history.settings.require,
            "latest": self.latest and _point(*self.latest),
            "trend": trend,
            "alarms": len(self.history.alarms),
            "last_alarm": self.fall and _last_alarm(self.fall),
            "reservations": self.reservations,
            "warnings": self.warnings,
            "causes": [asdict(cause) for cause in self.last.causes] if self.last else [],
        }


def _point(window: Window, found: Interval) -> dict[str, Any]:
    return {"window": window.name, **found._asdict(), "verdict": window.verdict, "alarm": window.alarm}


def _last_alarm(fall: Fall) -> dict[str, Any]:
    last = fall.alarms[-1]
    return {"window": last.name, "message": last.message, "fall_began": fall.began.name}


def standing_of(path: Path, name: str, now: datetime, quiet_after: timedelta | None) -> Standing | Unreadable:
    try:
        if not path.is_file():
            fault = "holds no monitor, or cannot be listed" if path.is_dir() else "is missing"
            return Unreadable(name, path, f"{path} {fault}. Check the path.")
        history, written = History.load(path), datetime.fromtimestamp(path.stat().st_mtime, UTC)
    except (InputError, OSError) as error:
        return Unreadable(name, path, str(error))
    return Standing(name, path, history, _silence(history, written, now, quiet_after))


def _silence(history: History, written: datetime, now: datetime, allowed: timedelta | None) -> str | None:
    """A job that still runs on a dead feed keeps its file fresh, so the rows' own times come first."""
    last = next((window for window in reversed(history.windows) if window.rows), None)
    if last and last.start and last.end:
        start, end = map(datetime.fromisoformat, (last.start, last.end))
        # A job that reads yesterday's rows is a whole window behind just before it runs.
        if now - end > (allowed or 2 * (end - start)):
            return f"Its last rows were {when(last)}, {_ago(now - end)}."
    elif now - written > (allowed or _QUIET_WITHOUT_TIMES):
        return f"Its file last changed on {written:%Y-%m-%d}, {_ago(now - written)}."
    if allowed is None and history.windows and history.windows[-1].status == "no data":
        return f"It had no rows {when(history.windows[-1])}."
    return None


def _ago(time: timedelta) -> str:
    count, unit = (time.days, "day") if time.days > 1 else (time // timedelta(hours=1), "hour")
    return f"{words.counted(count, unit)} ago"
