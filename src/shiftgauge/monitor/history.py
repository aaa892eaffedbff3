"""What a monitor has found, as users and reports read it."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Literal, Self, TypeAlias

from shiftgauge.core.notices import Notice
from shiftgauge.estimation.verdicts import Verdict
from shiftgauge.monitor import storage
from shiftgauge.monitor.changes import Change
from shiftgauge.monitor.closing import name_for
from shiftgauge.monitor.periods import start_of
from shiftgauge.monitor.settings import Settings
from shiftgauge.monitor.significance import Reason, least_fall
from shiftgauge.monitor.state import Closed, State, Tally
from shiftgauge.storage.files import PathLike
from shiftgauge.storage.records import Record

Status: TypeAlias = Literal["alarm", "no alarm", "no data", "too small", "open"]

_WORDS: dict[Reason, str] = {
    "confidence": "the model is less confident than any class shares explain",
    "scores": "the scores are unlike any mix of the source's classes",
    "class_shares": "the rows have moved to classes that the model finds harder",
    "decisions": "the model gives the classes in other shares than on the source",
    "labels": "the labels show a fall",
}
_WINDOWS_SHOWN, _CHANGES_SHOWN = 24, 6


class Window(Record):
    number: int
    name: str
    start: str | None
    end: str | None
    """For windows by time, in ISO 8601. The end is not included."""
    status: Status
    rows: int
    late_rows: int
    """Rows that came after the window had closed. They are not among `rows`."""
    accuracy: float | None = None
    low: float | None = None
    high: float | None = None
    """The leaflet's estimate and empirical interval."""
    verdict: Verdict | None = None
    labelled: int
    realised: float | None
    """The accuracy on the rows that have a label so far."""
    reasons: tuple[Reason, ...] = ()
    """Why there is an alarm."""
    moved: tuple[Change, ...] = ()
    warnings: tuple[Notice, ...] = ()

    @property
    def alarm(self) -> bool:
        return self.status == "alarm"

    @property
    def message(self) -> str | None:
        if not self.alarm:
            return None
        moved = f" What moved: {', '.join(map(str, self.moved[:_CHANGES_SHOWN]))}." if self.moved else ""
        return f"Alarm in {self.name}: {'; '.join(_WORDS[reason] for reason in self.reasons)}.{moved}"

    def to_dict(self) -> dict[str, Any]:
        return {**self.model_dump(mode="json"), "alarm": self.alarm, "message": self.message}


@dataclass(frozen=True)
class Update:
    """What one call did."""

    windows: tuple[Window, ...]
    """The windows that it closed, or whose alarm its labels raised or withdrew."""
    warnings: tuple[Notice, ...] = ()
    rows: range = range(0)
    """The numbers of a batch's rows, by which labels can name them."""

    @property
    def alarms(self) -> tuple[Window, ...]:
        return tuple(window for window in self.windows if window.alarm)


class History(Record):
    classes: tuple[str, ...]
    source_accuracy: float
    settings: Settings
    late_rows: int
    """All the rows that came too late, including those from before the first window."""
    windows: tuple[Window, ...]

    @classmethod
    def of(cls, state: State) -> Self:
        return cls(
            classes=state.source.classes,
            source_accuracy=state.source.accuracy,
            settings=state.settings,
            late_rows=sum(tally.late for tally in state.tallies.values()),
            windows=tuple(
                window_of(state, place, window) for place, window in enumerate(_every_window(state))
            ),
        )

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """The history in a monitor's file. It needs no leaflet."""
        return cls.of(storage.read(path))

    @property
    def alarms(self) -> tuple[Window, ...]:
        return tuple(window for window in self.windows if window.alarm)

    @property
    def alarming(self) -> bool:
        """Whether the latest estimated window has an alarm. A window with no data does not clear one."""
        estimated = [window for window in self.windows if window.accuracy is not None]
        return bool(estimated) and estimated[-1].alarm

    def to_dict(self) -> dict[str, Any]:
        fields = self.model_dump(mode="json", exclude={"windows"})
        return {**fields, "alarming": self.alarming, "windows": [window.to_dict() for window in self.windows]}

    def _repr_html_(self) -> str:
        # A notebook calls this. The report is a later layer, so it is looked up only then.
        return str(import_module("shiftgauge.reporting.notebook").result_html(history=self))

    def __str__(self) -> str:
        shown, settings = self.windows[-_WINDOWS_SHOWN:], self.settings
        heading = (
            f"Source accuracy {self.source_accuracy:.1%}. Alarms in {len(self.alarms):,} of "
            f"{len(self.windows):,} windows "
            f"(false-alarm rate {100 * settings.false_alarm_rate:g}% over the whole run)."
        )
        titles = [
            "window",
            "rows",
            "estimate",
            f"{100 * settings.level:g}% (empirical)",
            "realised",
            "status",
        ]
        messages = [window.message for window in self.alarms[-3:] if window.message]
        warnings = [f"Warning in {window.name}: {notice}" for window in shown for notice in window.warnings]
        return "\n".join([heading, *_aligned([titles, *map(_cells, shown)]), *messages, *warnings[-3:]])


def _cells(window: Window) -> list[str]:
    estimated = window.accuracy is not None
    return [
        window.name,
        f"{window.rows:,}" + (f" (+{window.late_rows:,} late)" if window.late_rows else ""),
        f"{window.accuracy:.1%}" if estimated else "-",
        f"{window.low:.1%} to {window.high:.1%}" if estimated else "-",
        f"{window.realised:.1%} of {window.labelled:,}" if window.labelled else "-",
        window.status + (f"; {window.verdict}" if window.verdict else ""),
    ]


def _aligned(lines: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return ["  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]


def _every_window(state: State) -> list[Closed]:
    """The closed windows, and then the open ones as they stand."""
    start = min(state.pending, default=0) if state.first_open is None else state.first_open
    held = [(key, state.pending.get(key)) for key in range(start, max(state.pending, default=start - 1) + 1)]
    return [
        *state.closed,
        *(
            Closed(
                key=key, name=name_for(key, rows, state.settings), rows=rows.rows if rows else 0, finding=None
            )
            for key, rows in held
        ),
    ]


def window_of(state: State, place: int, window: Closed) -> Window:
    settings, tally = state.settings, state.tallies.get(window.key, Tally())
    found: dict[str, Any] = {"status": "too small" if window.rows else "no data"}
    if place >= len(state.closed):
        found = {"status": "open"}
    elif window.finding:
        reasons = window.finding.reasons + (("labels",) if _labels_fell(state, window, tally) else ())
        found = {**dict(window.finding), "reasons": reasons, "status": "alarm" if reasons else "no alarm"}
        del found["risk"]
    return Window(
        number=place,
        name=window.name,
        start=start_of(window.key, settings) if settings.by_time else None,
        end=start_of(window.key + 1, settings) if settings.by_time else None,
        rows=window.rows,
        late_rows=tally.late,
        labelled=tally.labelled,
        realised=tally.right / tally.labelled if tally.labelled else None,
        **found,
    )


def _labels_fell(state: State, window: Closed, tally: Tally) -> bool:
    """Rows without a label count as right, so neither the labels' order nor looking often can mislead."""
    assert window.finding is not None
    source, at_best = state.source, 1 - (tally.labelled - tally.right) / window.rows
    rows = window.rows * source.independent_rows / source.rows
    fall = least_fall(source.accuracy, source.independent_rows, at_best, rows, window.finding.risk)
    return fall > state.settings.tolerance


def changed_windows(before: State, after: State) -> tuple[Window, ...]:
    start = after.closed[0].key if after.closed else 0
    touched = [key - start for key, tally in after.tallies.items() if tally is not before.tallies.get(key)]
    older = [(place, after.closed[place]) for place in sorted(touched) if 0 <= place < len(before.closed)]
    turned = [old for old in older if window_of(before, *old).alarm != window_of(after, *old).alarm]
    newly_closed = enumerate(after.closed[len(before.closed) :], len(before.closed))
    return tuple(window_of(after, *window) for window in (*turned, *newly_closed))
