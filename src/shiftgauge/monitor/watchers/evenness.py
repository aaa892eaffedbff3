"""How far a window's labelled rows are from a random sample of it."""

import numpy as np
from scipy.special import bdtrc

from shiftgauge.core.classes import NO_ANSWER
from shiftgauge.monitor.ledger import Page
from shiftgauge.tasks.labelled import worth_of

_UNEVEN_BY_LUCK = 1e-4


def worth_in(page: Page) -> float:
    """How much of an independent row each label is."""
    rows = np.flatnonzero(page.labelled)
    if len(rows) in (0, len(page)):
        return 1.0
    decisions = page.decisions - NO_ANSWER
    commonest = decisions == np.bincount(decisions[rows]).argmax()
    return worth_of(rows, (page.bands.astype(float), commonest.astype(float)), [], np.ones(len(page)))


def is_even(page: Page) -> bool:
    """Whether the labels crowd into no decision, and at neither end of the bands, beyond luck."""
    count = int(page.labelled.sum())
    if count in (0, len(page)):
        return True
    middle, decisions = np.median(page.bands), page.decisions - NO_ANSWER
    sizes, found = (
        np.append(
            np.bincount(decisions[some], minlength=decisions.max() + 1),
            [(page.bands[some] < middle).sum(), (page.bands[some] > middle).sum()],
        )
        for some in (slice(None), page.labelled)
    )
    chances = bdtrc(found - 1, count, sizes / len(page))
    return bool(chances.min() * np.count_nonzero(sizes) > _UNEVEN_BY_LUCK)
