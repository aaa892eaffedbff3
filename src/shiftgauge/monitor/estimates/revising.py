"""Bringing the closed windows' estimates up to date with the labels.

An estimate depends only on what is stored of its window and of some earlier ones, so it is the same
whenever it is worked out, and in whatever order the labels came.
"""

from collections import deque
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

import numpy as np
from scipy.special import betaincinv, log_expit

from shiftgauge.monitor.estimates.cells import Counts, Scored, without_decisions
from shiftgauge.monitor.estimates.recalibration import LESSONS, Lesson, recalibrated
from shiftgauge.monitor.ledger import NO_WINDOW
from shiftgauge.monitor.state import Closed, Revision, State, Tally
from shiftgauge.tasks.belief import Interval
from shiftgauge.tasks.classification.cells import Known
from shiftgauge.tasks.classification.outcomes import Outcomes
from shiftgauge.tasks.classification.outlook import Outlook

_MOST_LABELS_JOINED = 200_000
# Labels that are all of one kind are doubted if random rows would be so less than once in a million times.
_SURPRISE = -np.log(1e-6)


def revised(state: State) -> State:
    """Work out again each window that has changed, or that learns from one that has."""
    if not state.stale:
        return state
    closed, changed, owed = list(state.closed), set(state.stale), 0
    lessons = deque[Lesson](maxlen=LESSONS)
    for place, window in enumerate(closed):
        if not window.finding or not window.finding.scored:
            continue
        if owed or window.key in changed:
            closed[place] = _with(window, revision=_revision(state, window, window.finding.scored, lessons))
        if lesson := _lesson(state, closed[place]):
            lessons.append(lesson)
            owed = max(owed - 1, 0)
        owed = LESSONS if window.key in changed else owed
    return state.but(closed=tuple(closed), stale=())


def _with(window: Closed, **changes: Any) -> Closed:
    assert window.finding
    return window.model_copy(update={"finding": window.finding.model_copy(update=changes)})


def _lesson(state: State, window: Closed) -> Lesson | None:
    finding, tally = window.finding, state.tally(window.key)
    if not (tally.labelled and finding and finding.scored and finding.revision):
        return None
    aside = finding.revision.set_aside
    labels = without_decisions(tally.labels, aside) if aside else tally.labels
    return Lesson(window.key, finding.scored, labels, tally.worth) if len(labels.codes) else None


def _revision(state: State, window: Closed, scored: Scored, lessons: Sequence[Lesson]) -> Revision:
    tally, level = state.tally(window.key), state.settings.level
    if tally.labelled == window.rows:
        return Revision(accuracy=Interval(*[tally.right / window.rows] * 3))
    outlook = recalibrated(window.key, scored, lessons)
    aside = _chosen_by_truth(scored, outlook, tally)
    labels = without_decisions(tally.labels, aside)
    if len(labels.codes):
        outcomes = _joined(scored, outlook, labels, tally.worth)
        found = Interval(*outcomes.intervals([state.metric], level)[0].tolist())
    else:
        found = outlook.belief.interval(level)
    return Revision(
        accuracy=beside_labels(found, tally, window.rows, level)
        if aside
        else _possible(found, tally, window.rows),
        earlier_labels=sum(int(lesson.labels.counts.sum()) for lesson in lessons),
        set_aside=aside,
    )


def _chosen_by_truth(scored: Scored, outlook: Outlook, tally: Tally) -> tuple[int, ...]:
    """The decisions whose rows seem to get a label because they were wrong, or because of their class."""
    if not tally.labelled:
        return ()
    (places, labels), counts, cells = scored.known(tally.labels), tally.labels.counts, outlook.cells
    decisions, odds, classes = cells.decisions[places], cells.odds[places], cells.wrong.shape[1]
    right = labels == decisions
    surprises = -counts * np.where(right, log_expit(odds), log_expit(-odds))
    labelled, hits, surprise = (
        np.bincount(decisions, one, classes) for one in (counts, counts * right, surprises)
    )
    if surprises.sum() > _SURPRISE and not (right.any() and np.ptp(labels)):
        doubted = labelled > 0
    else:  # In a random sample, one decision may simply have gone wrong.
        doubted = (hits == 0) & (surprise > _SURPRISE) & (not tally.even)
    return tuple(
        np.flatnonzero(doubted & (labelled < np.bincount(cells.decisions, cells.sizes, classes))).tolist()
    )


def _joined(scored: Scored, outlook: Outlook, labels: Counts, worth: float) -> Outcomes:
    """With very many labels, an evenly thinned window stands for the whole."""
    (cells, numbers), count = scored.known(labels), labels.counts.sum()
    step = max(count / _MOST_LABELS_JOINED, 1)
    taken = np.searchsorted(labels.counts.cumsum(), np.arange(step / 2, count, step))
    thinned = outlook.cells.model_copy(update={"sizes": outlook.cells.sizes / step})
    smaller = outlook.model_copy(update={"cells": thinned, "crowding": max(outlook.crowding / step, 1)})
    return smaller.given(Known(cells[taken], numbers[taken]), worth)


def beside_labels(believed: Interval, tally: Tally, rows: int, level: float) -> Interval:
    """For labels that cannot be joined in. Where they and the belief disagree, either may be right."""
    if not tally.labelled:
        return believed
    value, low, high = believed
    least, most = realised_ends(tally, rows, level)
    if most < low or high < least:
        low, high = min(low, least), max(high, most)
    return _possible(Interval(value, low, high), tally, rows)


def realised_ends(tally: Tally, rows: int, level: float) -> tuple[float, float]:
    """What the labels alone say of the window's accuracy."""
    low, high = _sampled_ends(tally, level) if tally.even else (0, 1)
    return _possible(Interval(low, low, high), tally, rows)[1:]


def _sampled_ends(tally: Tally, level: float) -> tuple[float, float]:
    """Clopper and Pearson's interval, as if the labels were of random rows."""
    right, wrong = tally.right * tally.worth, (tally.labelled - tally.right) * tally.worth
    low, short = (
        float(betaincinv(count, others + 1, (1 - level) / 2)) if count else 0.0
        for count, others in ((right, wrong), (wrong, right))
    )
    return low, 1 - short


def _possible(interval: Interval, tally: Tally, rows: int) -> Interval:
    least, most = tally.right / rows, (tally.right + rows - tally.labelled) / rows
    return Interval(*(min(max(end, least), most) for end in interval))


def settled(state: State) -> State:
    """Forget the cells of the windows that no label can reach, once no other window learns from them."""
    state, keys = revised(state), state.ledger.keys
    first = keys[keys != NO_WINDOW].min(initial=np.iinfo(np.int64).max)
    closed, tallies, lessons = list(state.closed), dict(state.tallies), 0
    for place, window in reversed(list(enumerate(takewhile(lambda one: one.key < first, closed)))):
        if not window.finding or not window.finding.scored:
            continue
        if lessons < LESSONS and _lesson(state, window):
            lessons += 1
            continue
        closed[place] = _with(window, scored=None)
        if window.key in tallies:
            tallies[window.key] = tallies[window.key].model_copy(update={"labels": Counts.none()})
    return state.but(closed=tuple(closed), tallies=tallies)
