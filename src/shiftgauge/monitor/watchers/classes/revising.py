"""Bringing the closed windows' estimates up to date with the labels.

An estimate depends only on what is stored of its window and of some earlier ones, so it is the same
whenever it is worked out, and in whatever order the labels came.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import takewhile
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import log_expit

from shiftgauge.core.arrays import Ints
from shiftgauge.core.classes import decision_counts
from shiftgauge.monitor.ledger import Page
from shiftgauge.monitor.pending import Counts
from shiftgauge.monitor.state import Closed, Estimates, Finding, Revision, State, Tally
from shiftgauge.monitor.watchers.base import estimates_of
from shiftgauge.monitor.watchers.classes.accuracy import beside_labels, possible
from shiftgauge.monitor.watchers.classes.cells import Scored, codes_of, without_decisions
from shiftgauge.monitor.watchers.classes.recalibration import LESSONS, Lesson, recalibrated
from shiftgauge.tasks.belief import Interval
from shiftgauge.tasks.classification.cells import Known
from shiftgauge.tasks.classification.outcomes import Outcomes
from shiftgauge.tasks.classification.outlook import Outlook
from shiftgauge.tasks.classification.rows import RowModel
from shiftgauge.tasks.classification.signals import Reading

if TYPE_CHECKING:
    from shiftgauge.monitor.watchers.classes.watcher import CellWatcher

_MOST_LABELS_JOINED = 200_000
# Labels that are all of one kind are doubted if random rows would be so less than once in a million times.
_SURPRISE = -np.log(1e-6)


def revised(state: State, watcher: "CellWatcher") -> State:
    """Work out again each window that has changed, or that learns from one that has."""
    if not state.stale:
        return state
    closed, changed, owed = list(state.closed), set(state.stale), 0
    lessons = deque[Lesson](maxlen=LESSONS)
    for place, window in enumerate(closed):
        if not (finding := window.finding):
            continue
        if not finding.scored:
            closed[place] = bounded(state, window) if window.key in changed else window
            continue
        if owed or window.key in changed:
            closed[place] = window.found(revision=_revision(state, watcher, window, finding, lessons))
        if lesson := _lesson(state, closed[place]):
            lessons.append(lesson)
            owed = max(owed - 1, 0)
        owed = LESSONS if window.key in changed else owed
    return state.but(closed=tuple(closed), stale=())


def bounded(state: State, window: Closed) -> Closed:
    """For a window that took rows in format 1, which kept too little to join its labels in."""
    if not window.finding or not (tally := state.tally(window.key)).labelled:
        return window
    believed = window.finding.metrics["accuracy"]
    assert isinstance(believed, Interval)
    found = beside_labels(believed, tally, window.rows, state.settings.level)
    return window.found(revision=Revision(metrics=window.finding.metrics | {"accuracy": found}))


def _lesson(state: State, window: Closed) -> Lesson | None:
    finding, tally = window.finding, state.tally(window.key)
    if not (tally.labelled and finding and finding.scored and finding.revision):
        return None
    aside = finding.revision.set_aside
    labels = without_decisions(tally.labels, aside) if aside else tally.labels
    return Lesson(window.key, finding.scored, labels, tally.worth) if len(labels.codes) else None


def _revision(
    state: State, watcher: "CellWatcher", window: Closed, finding: Finding, lessons: Sequence[Lesson]
) -> Revision | None:
    tally, level, scored = state.tally(window.key), state.settings.level, finding.scored
    if not (tally.labelled or lessons or watcher.is_weighted) or not scored:
        return None
    if tally.labelled == window.rows:
        exact = {one.full_name: tally.shown.get(one.full_name, one.undefined) for one in watcher.metrics}
        if watcher.reads_rows and watcher.whole_page(state, window.key) is None:
            exact[watcher.metric.full_name] = finding.metrics[watcher.metric.full_name]
        return Revision(metrics=exact)
    outlook = recalibrated(window.key, scored, lessons)
    aside = _chosen_by_truth(scored, outlook, tally)
    labels, page = without_decisions(tally.labels, aside), watcher.whole_page(state, window.key)
    found: Estimates = {}
    if len(labels.codes) or len(watcher.metrics) > 1:
        if page is None:
            outcomes = _joined(watcher, scored, outlook, labels, tally.worth)
        else:
            outcomes = _row_by_row(watcher, scored, outlook, page, aside, tally.worth)
        found = estimates_of(watcher.metrics, outcomes.intervals(watcher.metrics, level))
    if watcher.reads_rows and page is None:  # The window was too large to keep.
        found[watcher.metric.full_name] = finding.metrics[watcher.metric.full_name]
    accuracy = found["accuracy"] if len(labels.codes) else outlook.belief.interval(level)
    assert isinstance(accuracy, Interval)
    found["accuracy"] = (
        beside_labels(accuracy, tally, window.rows, level)
        if aside
        else possible(accuracy, tally, window.rows)
    )
    for name, shown in tally.shown.items():
        found[name] = _reconciled(found[name], shown) if name != "accuracy" else found[name]
    earlier = sum(int(lesson.labels.counts.sum()) for lesson in lessons)
    return Revision(metrics=found, earlier_labels=earlier, set_aside=aside)


def _reconciled(believed: Interval | str, shown: Interval) -> Interval:
    """Where the labels alone rule the estimate out, either may be right."""
    if isinstance(believed, str) or shown.low == shown.high:
        return shown
    if shown.high < believed.low or believed.high < shown.low:
        return Interval(believed.value, min(believed.low, shown.low), max(believed.high, shown.high))
    return believed


def _chosen_by_truth(scored: Scored, outlook: Outlook, tally: Tally) -> tuple[int, ...]:
    """The decisions whose rows seem to get a label because they were wrong, or because of their class."""
    if not tally.labelled:
        return ()
    (places, labels), counts, cells = scored.known(tally.labels), tally.labels.counts, outlook.cells
    decisions, odds, classes = cells.decisions[places], cells.odds[places], cells.wrong.shape[1]
    right = labels == decisions
    surprises = -counts * np.where(right, log_expit(odds), log_expit(-odds))
    labelled, hits, surprise = (
        decision_counts(decisions, classes, one) for one in (counts, counts * right, surprises)
    )
    if surprises.sum() > _SURPRISE and not (right.any() and np.ptp(labels)):
        doubted = labelled > 0
    else:  # In a random sample, one decision may simply have gone wrong.
        doubted = (hits == 0) & (surprise > _SURPRISE) & (not tally.even)
    return tuple(
        np.flatnonzero(doubted & (labelled < decision_counts(cells.decisions, classes, cells.sizes))).tolist()
    )


def _joined(
    watcher: "CellWatcher", scored: Scored, outlook: Outlook, labels: Counts, worth: float
) -> Outcomes:
    """With very many labels, an evenly thinned window stands for the whole."""
    (cells, numbers), count = scored.known(labels), labels.counts.sum()
    step = max(count / _MOST_LABELS_JOINED, 1)
    taken = np.searchsorted(labels.counts.cumsum(), np.arange(step / 2, count, step))
    thinned = outlook.cells.model_copy(update={"sizes": outlook.cells.sizes / step})
    smaller = outlook.model_copy(update={"cells": thinned, "crowding": max(outlook.crowding / step, 1)})
    return replace(smaller.given(Known(cells[taken], numbers[taken]), worth), costs=watcher.costs)


@dataclass(frozen=True)
class _InStoredCells(RowModel):
    stored: Ints = field(kw_only=True)

    @cached_property
    def places(self) -> Ints:
        return self.stored


def _row_by_row(
    watcher: "CellWatcher", scored: Scored, outlook: Outlook, page: Page, aside: Sequence[int], worth: float
) -> Outcomes:
    """For a metric that depends on which of a cell's rows have a class."""
    predictions, ones = watcher.predictions_in(page), np.ones(len(page))
    reading = Reading(watcher.contents.reference, predictions)
    rows = np.flatnonzero(page.labelled & ~np.isin(page.decisions, aside))
    model = _InStoredCells(
        predictions,
        reading.calibrated,
        reading.chosen(reading.calibrated),
        ones.astype(bool),
        ones,
        rows,
        rows if page.truths is None else page.truths[rows].astype(np.intp),
        **watcher.options(page.outputs),
        stored=np.searchsorted(scored.codes, codes_of(page.decisions, page.bands)),
    )
    return model.outcomes(outlook, worth, watcher.costs)


def settled(state: State, watcher: "CellWatcher") -> State:
    """Forget the cells of the windows that no label can reach, once no other window learns from them."""
    state = revised(state, watcher)
    first = min(state.ledger.keys, default=np.inf)
    closed, tallies, lessons = list(state.closed), dict(state.tallies), 0
    for place, window in reversed(list(enumerate(takewhile(lambda one: one.key < first, closed)))):
        if not window.finding or not window.finding.scored:
            continue
        if lessons < LESSONS and _lesson(state, window):
            lessons += 1
            continue
        closed[place] = window.found(scored=None)
        if window.key in tallies:
            tallies[window.key] = tallies[window.key].but(labels=Counts.none())
    return state.but(closed=tuple(closed), tallies=tallies)
