"""Closing windows: the estimate, the tests for an alarm, and what moved."""

import numpy as np

from shiftgauge.core.errors import InputError
from shiftgauge.core.notices import Notice
from shiftgauge.leaflet.contents import LeafletContents
from shiftgauge.monitor.changes import changes_in
from shiftgauge.monitor.estimates.cells import Scored
from shiftgauge.monitor.estimates.revising import settled
from shiftgauge.monitor.labelling import weighed
from shiftgauge.monitor.pending import Pending
from shiftgauge.monitor.periods import period_name
from shiftgauge.monitor.settings import Settings
from shiftgauge.monitor.significance import SPANS, Baseline, Reason, risk_of
from shiftgauge.monitor.state import Closed, Finding, State
from shiftgauge.tasks.classification.estimator.assessment import ClassAssessment

_MOST_CLOSED_AT_ONCE = 200_000
_SAME_IN_EVERY_WINDOW = ("signals_left_out", "uncalibrated_interval", "level_unsupported")


def name_for(key: int, pending: Pending | None, settings: Settings) -> str:
    if pending is None or settings.by_time:
        return period_name(key, settings)
    return f"rows {pending.first_row}-{pending.last_row}"


def close_before(state: State, contents: LeafletContents, end: int) -> State:
    """Close every window with a key below `end`, including those that no row fell in."""
    start = min(state.pending, default=end) if state.first_open is None else state.first_open
    if end - start > _MOST_CLOSED_AT_ONCE:
        raise InputError(f"That would close {end - start:,} windows. Check the time, or use longer windows.")
    return _closed(state, contents, range(start, end))


def close_batch(state: State, contents: LeafletContents, name: str) -> State:
    return _closed(state, contents, range(len(state.closed), len(state.closed) + 1), name)


def _closed(state: State, contents: LeafletContents, keys: range, name: str | None = None) -> State:
    if not keys:
        return state
    closed = []
    for key in keys:
        pending = state.pending.get(key)
        state, finding = _examined(weighed(state, key), contents, pending)
        named, rows = name or name_for(key, pending, state.settings), pending.rows if pending else 0
        closed.append(Closed(key=key, name=named, rows=rows, finding=finding))
    left = {key: pending for key, pending in state.pending.items() if key not in keys}
    return settled(state.but(closed=(*state.closed, *closed), pending=left, stale=(*state.stale, *keys)))


def _examined(
    state: State, contents: LeafletContents, pending: Pending | None
) -> tuple[State, Finding | None]:
    settings = state.settings
    if pending is None or pending.rows < settings.min_rows:
        return state, None
    predictions = contents.deciding.applied(pending.predictions(contents.classes))
    shares = contents.reference.shares if settings.steady_shares else None
    assessment = ClassAssessment(contents, predictions, shares, total=pending.rows)
    accuracy, low, high = assessment.belief(settings.level).interval(settings.level)
    # The plain change in confidence counts too, so that one stray estimate cannot silence an alarm.
    fell = min(accuracy, assessment.evidence.signals["doc"]) < state.source.accuracy - settings.tolerance
    streak = (*state.low_streak, tuple(pending.cells.tolist()))[-max(SPANS) :] if fell else ()
    risk = risk_of(state.tests, settings.false_alarm_rate)
    finding = Finding(
        accuracy=accuracy,
        low=low,
        high=high,
        risk=risk,
        reasons=reasons_for(Baseline.of(contents), streak, settings.tolerance, risk, settings.steady_shares),
        moved=tuple(changes_in(contents, assessment.reading, pending.columns)),
        warnings=_warnings(assessment, contents, settings.level),
        scored=Scored.of(assessment, pending.census, settings.level) if pending.census else None,
    )
    return state.but(tests=state.tests + 1, low_streak=streak), finding


def _warnings(assessment: ClassAssessment, contents: LeafletContents, level: float) -> tuple[Notice, ...]:
    notices = (
        *assessment.data_notices(),
        *assessment.method_notices(level),
        *contents.deciding.notices(assessment.predictions),
    )
    return tuple(notice for notice in notices if notice.code not in _SAME_IN_EVERY_WINDOW)


def reasons_for(
    baseline: Baseline,
    streak: tuple[tuple[int, ...], ...],
    tolerance: float,
    risk: float,
    steady: bool = False,
) -> tuple[Reason, ...]:
    """The tests that reject, on the last window of the streak alone or pooled with those before it."""
    pools = [np.sum(streak[-span:], axis=0) for span in SPANS if span <= len(streak)]
    tests = [test for cells in pools for test in baseline.p_values(cells, tolerance, steady).items()]
    return tuple(dict.fromkeys(reason for reason, chance in tests if chance < risk / len(SPANS)))
