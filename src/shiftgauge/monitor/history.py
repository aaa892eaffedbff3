"""What a monitor has found, as users and reports read it."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, Self, TypeAlias

from shiftgauge.core.notebook import ShownInNotebooks
from shiftgauge.core.notices import Notice
from shiftgauge.estimation.verdicts import Claim, Verdict, decide, worded
from shiftgauge.monitor import storage
from shiftgauge.monitor.changes import Change
from shiftgauge.monitor.closing import name_for
from shiftgauge.monitor.estimates.recalibration import LESSONS
from shiftgauge.monitor.estimates.revising import beside_labels, realised_ends, revised
from shiftgauge.monitor.periods import start_of
from shiftgauge.monitor.settings import Settings
from shiftgauge.monitor.significance import Reason, least_fall
from shiftgauge.monitor.state import Closed, Finding, Revision, State
from shiftgauge.storage.files import PathLike
from shiftgauge.storage.records import Record
from shiftgauge.tasks import CLASSIFICATION
from shiftgauge.tasks.belief import Interval

Status: TypeAlias = Literal["alarm", "no alarm", "no data", "too small", "open"]

_WORDS: dict[Reason, str] = {
    "confidence": "the model is less confident than any class shares explain",
    "scores": "the scores are unlike any mix of the source's classes",
    "class_shares": "the rows have moved to classes that the model finds harder",
    "decisions": "the model gives the classes in other shares than on the source",
    "labels": "the labels show a fall",
}
_METRIC = CLASSIFICATION.headline
_WINDOWS_SHOWN, _CHANGES_SHOWN = 24, 6
_ONE_SIDED = Notice(
    "labels_one_sided",
    "The labels of some decisions are all mistakes, or all of one class. If rows get a label for that "
    "reason, they say little of the others, so they are set aside. Give the other rows' labels too.",
)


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
    """The estimate and its empirical interval, from the scores and from all the labels so far."""
    verdict: Verdict | None = None
    reservations: tuple[str, ...] = ()
    """Sentences that qualify a "deploy"."""
    labelled: int
    earlier_labels: int = 0
    """How many labels of earlier windows have recalibrated the estimate."""
    realised: float | None = None
    """The accuracy on the rows that have a label so far."""
    realised_low: float | None = None
    realised_high: float | None = None
    """Where those labels alone put the accuracy of the whole window."""
    reasons: tuple[Reason, ...] = ()
    """Why there is an alarm."""
    moved: tuple[Change, ...] = ()
    warnings: tuple[Notice, ...] = ()

    @property
    def alarm(self) -> bool:
        return self.status == "alarm"

    @property
    def exact(self) -> bool:
        """Whether every row has a label."""
        return self.labelled == self.rows > 0

    @property
    def message(self) -> str | None:
        if not self.alarm:
            return None
        moved = f" What moved: {', '.join(map(str, self.moved[:_CHANGES_SHOWN]))}." if self.moved else ""
        return f"Alarm in {self.name}: {'; '.join(_WORDS[reason] for reason in self.reasons)}.{moved}"

    def to_dict(self) -> dict[str, Any]:
        return {
            **self.model_dump(mode="json"),
            "alarm": self.alarm,
            "exact": self.exact,
            "message": self.message,
        }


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


class History(Record, ShownInNotebooks):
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
            windows=windows_at(revised(state)),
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

    def __str__(self) -> str:
        shown, settings = self.windows[-_WINDOWS_SHOWN:], self.settings
        heading = (
            f"Source {_METRIC.title} {_METRIC.shown(self.source_accuracy)}. "
            f"Alarms in {len(self.alarms):,} of {len(self.windows):,} windows "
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
        table = _aligned([titles, *map(_cells, shown)])
        messages = [window.message for window in self.alarms[-3:] if window.message]
        reservations = [
            f"Reservation in {window.name}: {sentence}"
            for window in [window for window in shown if window.verdict][-1:]
            for sentence in window.reservations
            if sentence not in messages
        ]
        warnings = [f"Warning in {window.name}: {notice}" for window in shown for notice in window.warnings]
        return "\n".join([heading, *table, *messages, *reservations, *warnings[-3:]])


def _cells(window: Window) -> list[str]:
    estimated = window.accuracy is not None
    return [
        window.name,
        f"{window.rows:,}" + (f" (+{window.late_rows:,} late)" if window.late_rows else ""),
        _span(window.accuracy),
        "exact" if estimated and window.exact else _span(window.low, window.high),
        from_labels(window) if window.labelled else "-",
        window.status + (f"; {worded(window.verdict, window.reservations)}" if window.verdict else ""),
    ]


def _span(*ends: float | None) -> str:
    return " to ".join(_METRIC.shown(end) for end in ends if end is not None) or "-"


def from_labels(window: Window) -> str:
    realised, ends = _span(window.realised), _span(window.realised_low, window.realised_high)
    if window.exact:
        return f"{realised} of all {window.rows:,} rows"
    return f"{realised} of {window.labelled:,} label{'s' * (window.labelled > 1)} ({ends})"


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


def windows_at(state: State, places: Iterable[int] | None = None) -> tuple[Window, ...]:
    """With their verdicts. The state's estimates must be up to date."""
    every, require = _every_window(state), state.settings.require
    labelled = [place for place, window in enumerate(state.closed) if state.tally(window.key).labelled]

    @cache
    def plain(place: int) -> Window:
        return _window_of(state, place, every[place])

    def objections(window: Window) -> Iterator[str]:
        yield from filter(None, [window.message])
        end = bisect_right(labelled, window.number)
        bad = _standing(list(map(plain, labelled[max(end - LESSONS, 0) : end])), require)
        if bad and not (bad is window and "labels" in window.reasons):
            yield _objection(bad)

    def judged(window: Window) -> Window:
        if require is None or window.low is None or window.high is None:
            return window
        claim = Claim(window.low, window.high, "exact" if window.exact else "empirical")
        decision = decide(_METRIC, [claim], require, objections=objections(window))
        return window.model_copy(update={"verdict": decision.verdict, "reservations": decision.reservations})

    return tuple(judged(plain(place)) for place in (range(len(every)) if places is None else places))


def bad_labels(history: History, require: float | None) -> Iterator[str]:
    """A sentence on labels that raise an alarm or miss the requirement, if any still stand."""
    if bad := _standing([window for window in history.windows if window.labelled][-LESSONS:], require):
        yield _objection(bad)


def _standing(labelled: Sequence[Window], require: float | None) -> Window | None:
    """Labels come late, so bad ones stand until a later window with labels is clearly better."""
    reached = -math.inf
    for window in reversed(labelled):
        value, low, high = window.realised, window.realised_low, window.realised_high
        assert value is not None and low is not None and high is not None
        if (
            "labels" not in window.reasons
            and decide(_METRIC, [Claim(low, high)], require).verdict != "reject"
        ):
            reached = max(reached, _METRIC.goodness(low if window.low is None else window.low))
        elif reached <= _METRIC.goodness(value if window.accuracy is None else window.accuracy):
            return window
    return None


def _objection(window: Window) -> str:
    fault = "raise an alarm" if "labels" in window.reasons else "miss the requirement"
    return f"The labels of {window.name!r} {fault}: the {_METRIC.title} is {from_labels(window)}."


def _window_of(state: State, place: int, window: Closed) -> Window:
    settings, tally = state.settings, state.tally(window.key)
    found: dict[str, Any] = {"status": "too small" if window.rows else "no data"}
    if place >= len(state.closed):
        found = {"status": "open"}
    elif window.finding:
        found = _estimated(state, window, window.finding)
    if tally.labelled:
        low, high = realised_ends(tally, window.rows, settings.level)
        found |= {"realised": tally.right / tally.labelled, "realised_low": low, "realised_high": high}
    return Window(
        number=place,
        name=window.name,
        start=start_of(window.key, settings) if settings.by_time else None,
        end=start_of(window.key + 1, settings) if settings.by_time else None,
        rows=window.rows,
        late_rows=tally.late,
        labelled=tally.labelled,
        **found,
    )


def _estimated(state: State, window: Closed, finding: Finding) -> dict[str, Any]:
    believed, reasons = Interval(finding.accuracy, finding.low, finding.high), _reasons(state, window)
    revision = finding.revision or Revision(
        accuracy=beside_labels(believed, state.tally(window.key), window.rows, state.settings.level)
    )
    return {
        **dict(zip(("accuracy", "low", "high"), revision.accuracy, strict=True)),
        "earlier_labels": revision.earlier_labels,
        "status": "alarm" if reasons else "no alarm",
        "reasons": reasons,
        "moved": finding.moved,
        "warnings": finding.warnings + (_ONE_SIDED,) * bool(revision.set_aside),
    }


def _reasons(state: State, window: Closed) -> tuple[Reason, ...]:
    """Rows without a label count as right, so neither the labels' order nor looking often can mislead."""
    source, tally = state.source, state.tally(window.key)
    if window.finding is None or not tally.labelled:
        return window.finding.reasons if window.finding else ()
    at_best = 1 - (tally.labelled - tally.right) / window.rows
    rows = window.rows * source.independent_rows / source.rows
    fall = least_fall(source.accuracy, source.independent_rows, at_best, rows, window.finding.risk)
    return window.finding.reasons + (("labels",) if fall > state.settings.tolerance else ())


def changed_places(before: State, after: State) -> list[int]:
    """Of the windows whose alarm was raised or withdrawn, and then of those that have closed."""
    start = after.closed[0].key if after.closed else 0
    touched = [key - start for key, tally in after.tallies.items() if tally is not before.tallies.get(key)]
    turned = [
        place
        for place in sorted(touched)
        if 0 <= place < len(before.closed)
        and bool(_reasons(before, before.closed[place])) != bool(_reasons(after, after.closed[place]))
    ]
    return [*turned, *range(len(before.closed), len(after.closed))]
