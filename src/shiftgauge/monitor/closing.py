"""Closing windows: the estimate, the tests for an alarm, and what moved."""

import numpy as np

from shiftgauge.core.errors import InputError
from shiftgauge.leaflet.leaflet import Leaflet, contents_of
from shiftgauge.monitor.changes import changes_in
from shiftgauge.monitor.pending import Pending
from shiftgauge.monitor.periods import period_name
from shiftgauge.monitor.settings import Settings
from shiftgauge.monitor.significance import SPANS, Baseline, Reason, risk_of
from shiftgauge.monitor.state import Closed, Finding, State

_MOST_CLOSED_AT_ONCE = 200_000
_SAME_IN_EVERY_WINDOW = ("signals_left_out", "uncalibrated_interval", "level_unsupported")


def name_for(key: int, pending: Pending | None, settings: Settings) -> str:
    if pending is None or settings.by_time:
        return period_name(key, settings)
    return f"rows {pending.first_row}-{pending.last_row}"


def close_before(state: State, leaflet: Leaflet, end: int) -> State:
    """Close every window with a key below `end`, including those that no row fell in."""
    start = min(state.pending, default=end) if state.first_open is None else state.first_open
    if end - start > _MOST_CLOSED_AT_ONCE:
        raise InputError(f"That would close {end - start:,} windows. Check the time, or use longer windows.")
    closed = []
    for key in range(start, end):
        pending = state.pending.get(key)
        state, finding = _examined(state, leaflet, pending)
        name, rows = name_for(key, pending, state.settings), pending.rows if pending else 0
        closed.append(Closed(key=key, name=name, rows=rows, finding=finding))
    left = {key: pending for key, pending in state.pending.items() if key >= end}
    return state.but(closed=(*state.closed, *closed), pending=left) if closed else state


def close_batch(state: State, leaflet: Leaflet, name: str) -> State:
    key = len(state.closed)
    pending = state.pending.get(key)
    state, finding = _examined(state, leaflet, pending)
    window = Closed(key=key, name=name, rows=pending.rows if pending else 0, finding=finding)
    return state.but(closed=(*state.closed, window), pending={})


def _examined(state: State, leaflet: Leaflet, pending: Pending | None) -> tuple[State, Finding | None]:
    settings = state.settings
    if pending is None or pending.rows < settings.min_rows:
        return state, None
    predictions = pending.predictions(leaflet.classes)
    shares = contents_of(leaflet).reference.shares if settings.steady_shares else None
    estimate = leaflet.estimate_predictions(
        predictions, level=settings.level, require=settings.require, class_shares=shares
    )
    # The plain change in confidence counts too, so that one stray estimate cannot silence an alarm.
    fell = min(estimate.accuracy, estimate.signals["doc"]) < leaflet.source_accuracy - settings.tolerance
    streak = (*state.low_streak, tuple(pending.cells.tolist()))[-max(SPANS) :] if fell else ()
    risk = risk_of(state.tests, settings.false_alarm_rate)
    finding = Finding(
        accuracy=estimate.accuracy,
        low=estimate.low,
        high=estimate.high,
        verdict=estimate.verdict,
        risk=risk,
        reasons=reasons_for(
            Baseline.of(contents_of(leaflet)), streak, settings.tolerance, risk, settings.steady_shares
        ),
        moved=tuple(changes_in(contents_of(leaflet), predictions, pending.columns)),
        warnings=tuple(
            notice
            for notice in estimate.warnings
            if notice.code not in _SAME_IN_EVERY_WINDOW and notice not in leaflet.warnings
        ),
    )
    return state.but(tests=state.tests + 1, low_streak=streak), finding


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
