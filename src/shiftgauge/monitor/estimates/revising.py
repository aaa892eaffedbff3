"""Bringing the closed windows' estimates up to date with the labels.

An estimate depends only on what is stored of its window and of some earlier ones, so it is the same
whenever it is worked out, and in whatever order the labels came.
"""

from collections import deque
from collections.abc import Sequence
from itertools import takewhile

import numpy as np
from scipy.special import betaincinv, expit

from shiftgauge.monitor.estimates.cells import Counts, Scored
from shiftgauge.monitor.estimates.recalibration import LESSONS, Lesson, recalibrated
from shiftgauge.monitor.ledger import NO_WINDOW
from shiftgauge.monitor.state import Closed, Finding, Revision, State, Tally
from shiftgauge.tasks.belief import Interval
from shiftgauge.tasks.classification.cells import Known
from shiftgauge.tasks.classification.outcomes import Outcomes
from shiftgauge.tasks.classification.outlook import Outlook

_MOST_LABELS_JOINED = 200_000
# Labels are one-sided if this many of another kind were to be expected, and none came.
_EXPECTED_OTHERWISE = 10


def revised(state: State) -> State:
    """Work out again each window that has changed, or that learns from one that has."""
    if not state.stale:
        return state
    closed, lessons, changed = list(state.closed), deque[Lesson](maxlen=LESSONS), set(state.stale)
    owed = 0
    for place, window in enumerate(closed):
        if not window.finding or not window.finding.scored:
            continue
        finding, tally = window.finding, state.tally(window.key)
        if owed or window.key in changed:
            finding = finding.model_copy(update={"revision": _revision(state, window, lessons)})
            closed[place] = window.model_copy(update={"finding": finding})
        if _teaches(finding, tally):
            lessons.append(Lesson(window.key, window.finding.scored, tally.labels, tally.worth))
            owed = max(owed - 1, 0)
        owed = LESSONS if window.key in changed else owed
    return state.but(closed=tuple(closed), stale=())


def _teaches(finding: Finding, tally: Tally) -> bool:
    return bool(tally.labelled and finding.revision and not finding.revision.one_sided)


def _revision(state: State, window: Closed, lessons: Sequence[Lesson]) -> Revision:
    assert window.finding and window.finding.scored
    scored, tally, level = window.finding.scored, state.tally(window.key), state.settings.level
    if tally.labelled == window.rows:
        return Revision(accuracy=Interval(*[tally.right / window.rows] * 3))
    outlook = recalibrated(window.key, scored, lessons)
    one_sided = _is_one_sided(scored, outlook, tally)
    if tally.labelled and not one_sided:
        outcomes = _joined(scored, outlook, tally)
        found = _possible(
            Interval(*outcomes.intervals([state.metric], level)[0].tolist()), tally, window.rows
        )
    else:
        found = beside_labels(outlook.belief.interval(level), tally, window.rows, level)
    earlier = sum(int(lesson.labels.counts.sum()) for lesson in lessons)
    return Revision(accuracy=found, earlier_labels=earlier, one_sided=one_sided)


def _is_one_sided(scored: Scored, outlook: Outlook, tally: Tally) -> bool:
    """Whether rows seem to be labelled because they were wrong, or because they have one class."""
    if not tally.labelled:
        return False
    (cells, labels), counts = scored.known(tally.labels), tally.labels.counts
    right = expit(outlook.cells.odds[cells])
    if not tally.right and counts @ right >= _EXPECTED_OTHERWISE:
        return True
    same = np.where(
        labels == outlook.cells.decisions[cells], right, (1 - right) * outlook.cells.wrong[cells, labels]
    )
    return bool(np.ptp(labels) == 0 and counts @ (1 - same) >= _EXPECTED_OTHERWISE)


def _joined(scored: Scored, outlook: Outlook, tally: Tally) -> Outcomes:
    """With very many labels, an evenly thinned window stands for the whole."""
    (cells, labels), step = scored.known(tally.labels), max(tally.labelled / _MOST_LABELS_JOINED, 1)
    taken = np.searchsorted(tally.labels.counts.cumsum(), np.arange(step / 2, tally.labelled, step))
    thinned = outlook.cells.model_copy(update={"sizes": outlook.cells.sizes / step})
    smaller = outlook.model_copy(update={"cells": thinned, "crowding": max(outlook.crowding / step, 1)})
    return smaller.given(Known(cells[taken], labels[taken]), tally.worth)


def beside_labels(believed: Interval, tally: Tally, rows: int, level: float) -> Interval:
    """For labels that cannot be joined in. Where they and the belief disagree, either may be right."""
    if not tally.labelled:
        return believed
    value, low, high = believed
    least, most = sampled_ends(tally, level)
    if most < low or high < least:
        low, high = min(low, least), max(high, most)
    return _possible(Interval(value, low, high), tally, rows)


def realised_ends(tally: Tally, rows: int, level: float) -> tuple[float, float]:
    """What the labels alone say of the window's accuracy."""
    return _possible(Interval(0, *(sampled_ends(tally, level) if tally.even else (0, 1))), tally, rows)[1:]


def sampled_ends(tally: Tally, level: float) -> tuple[float, float]:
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
        if lessons < LESSONS and _teaches(window.finding, state.tally(window.key)):
            lessons += 1
            continue
        closed[place] = window.model_copy(
            update={"finding": window.finding.model_copy(update={"scored": None})}
        )
        if window.key in tallies:
            tallies[window.key] = tallies[window.key].model_copy(update={"labels": Counts.none()})
    return state.but(closed=tuple(closed), tallies=tallies)
