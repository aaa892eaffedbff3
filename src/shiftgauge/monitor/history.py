"""What a monitor has found, as users and reports read it."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

from shiftgauge.core.errors import InputError, listed
from shiftgauge.core.notebook import ShownInNotebooks
from shiftgauge.core.notices import Notice
from shiftgauge.core.predictions import TaskName
from shiftgauge.estimation.question import claims_of
from shiftgauge.estimation.verdicts import Claim, decide, worded
from shiftgauge.monitor import storage
from shiftgauge.monitor.closing import name_for
from shiftgauge.monitor.settings import Settings
from shiftgauge.monitor.shortfalls import REACH
from shiftgauge.monitor.state import Closed, State
from shiftgauge.monitor.windows import Window, from_labels, reasons_at, window_of, words_of
from shiftgauge.storage.files import PathLike
from shiftgauge.storage.records import Record
from shiftgauge.tasks.base import Metric, general_metric, task_named

_WINDOWS_SHOWN = 24
_LABELS_STAND = 24
"""For this many labelled windows, unless later labels clear them."""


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
    task: TaskName
    classes: tuple[str, ...]
    metric: str
    """What the verdicts and the alarms are about."""
    source_accuracy: float | None
    source_metrics: dict[str, float]
    """On the leaflet's labelled rows, by full name: the headline metric, and those of the alarms."""
    settings: Settings
    late_rows: int
    """All the rows that came too late, including those from before the first window."""
    windows: tuple[Window, ...]

    @classmethod
    def of(cls, state: State) -> Self:
        """The state's estimates must be up to date."""
        source = state.source
        values = {state.task.headline.full_name: source.value}
        values |= {name: found.value for name, found in source.measured.items()}
        return cls(
            task=source.task,
            classes=source.classes,
            metric=state.metric().name,
            source_accuracy=values.get("accuracy"),
            source_metrics=values,
            settings=state.settings,
            late_rows=sum(tally.late for tally in state.tallies.values()),
            windows=windows_at(state),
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
        estimated = [window for window in self.windows if window.metrics]
        return bool(estimated) and estimated[-1].alarm

    def to_dict(self) -> dict[str, Any]:
        fields = self.model_dump(mode="json", exclude={"windows"})
        return {**fields, "alarming": self.alarming, "windows": [window.to_dict() for window in self.windows]}

    def __str__(self) -> str:
        shown, settings = self.windows[-_WINDOWS_SHOWN:], self.settings
        metric = metric_of(self)
        heading = (
            f"Source {words_of(metric)} {metric.shown(self.source_metrics[metric.full_name])}. "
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
        latest = {
            notice.code: f"Warning in {window.name}: {notice}"
            for window in shown
            for notice in window.warnings
        }
        return "\n".join([heading, *table, *messages, *reservations, *list(latest.values())[-3:]])


def metric_of(history: History) -> Metric:
    return task_named(history.task).metric(history.metric, history.classes)


def _cells(window: Window) -> list[str]:
    found = window.metrics[window.metric].interval if window.metrics else None
    value, low, high = map(general_metric(window.metric).shown, found) if found else "---"
    return [
        window.name,
        f"{window.rows:,}" + (f" (+{window.late_rows:,} late)" if window.late_rows else ""),
        "no value" if window.metrics and not found else value,
        "-" if not found else "exact" if is_exact(window) else f"{low} to {high}",
        from_labels(window) if window.labelled else "-",
        window.status + (f"; {worded(window.verdict, window.reservations)}" if window.verdict else ""),
    ]


def is_exact(window: Window) -> bool:
    """Whether the labels settle the watched metric, as those of all flagged rows do a precision."""
    found = window.realised_metrics.get(window.metric)
    return found is not None and found.low == found.high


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


def key_of(state: State, window: str | int | None) -> int:
    """Of the window with this name or number, or else of the latest that has rows."""
    every = _every_window(state)
    if window is None:
        keys = [one.key for one in every if one.rows]
    else:
        keys = [one.key for one in every if one.name == str(window)]
        keys = keys or [one.key for place, one in enumerate(every) if str(place) == str(window)]
    if not keys:
        named = "with rows" if window is None else repr(window)
        latest = f"The latest are {listed(one.name for one in every[-3:])}" if every else "Add a batch first"
        raise InputError(f"The monitor has no window {named}. {latest}.")
    return keys[-1]


def windows_at(state: State, places: Iterable[int] | None = None) -> tuple[Window, ...]:
    """With their verdicts. The state's estimates must be up to date."""
    every, require, metric = _every_window(state), state.settings.require, state.metric()
    labelled = [place for place, window in enumerate(state.closed) if state.tally(window.key).labelled]

    @cache
    def plain(place: int) -> Window:
        return window_of(state, place, every[place])

    def objections(window: Window) -> Iterator[str]:
        yield from filter(None, [window.message])
        end = bisect_right(labelled, window.number)
        bad = _standing(list(map(plain, labelled[max(end - _LABELS_STAND, 0) : end])), metric, require)
        if bad and not (bad is window and window.fallen):
            yield _objection(bad, metric)
        if not is_exact(window) and (
            broken := [one.name for one in window.causes if one.broken and one.share != 0]
        ):
            yield f"The feed of {listed(broken)} looks broken, so the scores may mislead."

    def judged(window: Window) -> Window:
        if require is None or not window.metrics:
            return window
        claims = claims_of(window.metrics[window.metric], is_exact(window))
        decision = decide(metric, claims, require, objections=objections(window))
        return window.model_copy(update={"verdict": decision.verdict, "reservations": decision.reservations})

    return tuple(judged(plain(place)) for place in (range(len(every)) if places is None else places))


def bad_labels(history: History, require: float | None) -> Iterator[str]:
    """A sentence on labels that raise an alarm or miss the requirement, if any still stand."""
    labelled, metric = [window for window in history.windows if window.labelled], metric_of(history)
    if bad := _standing(labelled[-_LABELS_STAND:], metric, require):
        yield _objection(bad, metric)


def _standing(labelled: Sequence[Window], watched: Metric, require: float | None) -> Window | None:
    """Labels come late, so bad ones stand until a later window with labels is clearly better."""
    reached: dict[str, float] = {}
    for window in reversed(labelled):
        found = {
            name: ends
            for name, one in (window.metrics or window.realised_metrics).items()
            if (ends := one.interval)
        }
        faults = window.fallen or ((watched.full_name,) if _misses(window, watched, require) else ())
        for name in faults:
            value = general_metric(name).goodness(found[name].value) if name in found else math.inf
            if reached.get(name, -math.inf) <= value:
                return window
        for name, ends in () if faults else found.items():
            worst = general_metric(name).worst_and_best(ends.low, ends.high)[0]
            reached[name] = max(reached.get(name, -math.inf), worst)
    return None


def _misses(window: Window, metric: Metric, require: float | None) -> bool:
    claims = (
        claims_of(window.realised_metrics[window.metric], False)
        if window.metric in window.realised_metrics
        else []
    )
    if metric.kind == "accuracy" and window.realised_low is not None and window.realised_high is not None:
        claims = [Claim(window.realised_low, window.realised_high)]
    return decide(metric, claims, require).verdict == "reject"


def _objection(window: Window, watched: Metric) -> str:
    fault = "raise an alarm" if window.fallen else "miss the requirement"
    name = next(iter(window.fallen), watched.full_name)
    if name not in window.realised_metrics:
        return f"The labels of {window.name!r} {fault}, even if all its other rows are right."
    words = words_of(watched) if name == watched.full_name else general_metric(name).title
    return f"The labels of {window.name!r} {fault}: the {words} is {from_labels(window, name)}."


def changed_places(before: State, after: State) -> list[int]:
    """Of the windows whose alarm was raised or withdrawn, and then of those that have closed."""
    start = after.closed[0].key if after.closed else 0
    touched = [key - start for key, tally in after.tallies.items() if tally is not before.tallies.get(key)]
    turned = [
        place
        for place in sorted({first + later for first in touched for later in range(REACH)})
        if 0 <= place < len(before.closed)
        and bool(reasons_at(before, place)) != bool(reasons_at(after, place))
    ]
    return [*turned, *range(len(before.closed), len(after.closed))]
