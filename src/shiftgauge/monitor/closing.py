"""Closing windows: the estimate, the tests for an alarm, and what moved."""

from shiftgauge.causes import causes_of
from shiftgauge.core.errors import InputError
from shiftgauge.core.notices import Notice
from shiftgauge.monitor.alarms import SPANS, risk_of
from shiftgauge.monitor.changes import column_changes
from shiftgauge.monitor.labelling import weighed
from shiftgauge.monitor.pending import Pending
from shiftgauge.monitor.periods import period_name
from shiftgauge.monitor.settings import Settings
from shiftgauge.monitor.state import Closed, Finding, State
from shiftgauge.monitor.watchers.base import Watcher
from shiftgauge.tasks.assessment import Assessment

_CAUSES_KEPT = 5
_MOST_CLOSED_AT_ONCE = 200_000
_SAME_IN_EVERY_WINDOW = ("signals_left_out", "uncalibrated_interval", "level_unsupported")


def name_for(key: int, pending: Pending | None, settings: Settings) -> str:
    if pending is None or settings.by_time:
        return period_name(key, settings)
    return f"rows {pending.first_row}-{pending.last_row}"


def close_before(state: State, watcher: Watcher, end: int) -> State:
    """Close every window with a key below `end`, including those that no row fell in."""
    start = min(state.pending, default=end) if state.first_open is None else state.first_open
    if end - start > _MOST_CLOSED_AT_ONCE:
        raise InputError(f"That would close {end - start:,} windows. Check the time, or use longer windows.")
    return _closed(state, watcher, range(start, end))


def close_batch(state: State, watcher: Watcher, name: str) -> State:
    return _closed(state, watcher, range(len(state.closed), len(state.closed) + 1), name)


def _closed(state: State, watcher: Watcher, keys: range, name: str | None = None) -> State:
    if not keys:
        return state
    closed = []
    for key in keys:
        pending = state.pending.get(key)
        state, finding = _examined(weighed(state, watcher, [key]), watcher, pending)
        named, rows = name or name_for(key, pending, state.settings), pending.rows if pending else 0
        closed.append(Closed(key=key, name=named, rows=rows, finding=finding))
    left = {key: pending for key, pending in state.pending.items() if key not in keys}
    state = state.but(closed=(*state.closed, *closed), pending=left, stale=(*state.stale, *keys))
    return watcher.settled(state)


def _examined(state: State, watcher: Watcher, pending: Pending | None) -> tuple[State, Finding | None]:
    settings, contents = state.settings, watcher.contents
    if pending is None or pending.rows < settings.min_rows:
        return state, None
    predictions = contents.deciding.applied(pending.predictions(contents))
    assessment = watcher.assessed(predictions, pending.rows, **watcher.options(pending.sample))
    estimates, risk = watcher.estimates(assessment), risk_of(state.tests, settings.false_alarm_rate)
    causes = causes_of(assessment, watcher.known_inputs, pending.inputs)[:_CAUSES_KEPT]
    # A model can be sure of itself on broken rows, so their outputs are tested whatever the estimate.
    fell = watcher.seems_fallen(assessment, estimates) or any(one.broken and one.share != 0 for one in causes)
    streak = (*state.low_streak, tuple(pending.cells.tolist()))[-max(SPANS) :] if fell else ()
    finding = Finding(
        metrics=estimates,
        risk=risk,
        reasons=watcher.reasons(streak, risk) if streak else (),
        moved=tuple(column_changes(contents, pending.columns)),
        causes=causes,
        warnings=_warnings(assessment, watcher),
    )
    return watcher.completed(
        state.but(tests=state.tests + 1, low_streak=streak), finding, assessment, pending
    )


def _warnings(assessment: Assessment, watcher: Watcher) -> tuple[Notice, ...]:
    notices = (
        *watcher.notices(),
        *assessment.data_notices(),
        *assessment.method_notices(watcher.settings.level),
        *watcher.contents.deciding.notices(assessment.predictions),
    )
    return tuple(notice for notice in notices if notice.code not in _SAME_IN_EVERY_WINDOW)
