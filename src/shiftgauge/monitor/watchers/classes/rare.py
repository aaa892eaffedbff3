"""Rare classes: a model that stops flagging one, and a sample of the rows that it did not flag."""

from collections.abc import Mapping

import numpy as np
from pandas.util import hash_array
from scipy.special import betainc, gammaincinv

from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.monitor.alarms import Measured
from shiftgauge.monitor.ledger import Page
from shiftgauge.monitor.watchers.classes.cells import middles_of
from shiftgauge.tasks.belief import Interval

# A class is rare below this part of an even share, and has stopped below this part of its flags.
_RARE, _STOPPED = 0.4, 0.5
# A broken model misses rows that it scores low, so this part of a draw is spread evenly.
_EVENLY = 0.5
FEWEST_DRAWN = 10


def rare_among(counts: Ints) -> list[int]:
    """From the rarest up. A class that may be rare only by the luck of a small source is not."""
    rare = (counts > 0) & (counts + 2 * np.sqrt(counts + 1) < _RARE * counts.mean())
    return [place for place in np.argsort(counts, kind="stable").tolist() if rare[place]]


def droughts_after(
    earlier: Mapping[int, tuple[int, int]], decided: Floats, usual: Mapping[int, float]
) -> dict[int, tuple[int, int]]:
    """`usual` has each rare class's share of the source's decisions."""
    rows, found = int(decided.sum()), {}
    for place, share in usual.items():
        flags, seen = earlier.get(place, (0, 0))
        if decided[place] < _STOPPED * share * rows:
            found[place] = flags + int(decided[place]), seen + rows
    return found


def chance_of_drought(flags: float, rows: float, source_flags: float, source_rows: float) -> float:
    """Of so few flags, if the rate were still half the source's: an exact test of two Poisson counts."""
    return float(betainc(source_flags, flags + 1, source_rows / (source_rows + _STOPPED * rows)))


class Draw:
    """The unflagged rows in a random order that favours high scores: Duffield's priority sampling.

    The order depends only on the rows, so nothing is stored, and any start of it is a valid sample.
    """

    def __init__(self, page: Page, place: int, classes: int) -> None:
        self._page, self._place = page, place
        lines = np.flatnonzero(page.decisions != place)
        roots = np.sqrt(1 - middles_of(page.bands[lines].astype(int), classes))
        sizes = _EVENLY + (1 - _EVENLY) * roots / (roots.mean() if len(roots) else 1)
        # Hashed twice, since the rows that hash lowest are the sample that the estimate reads.
        turns = hash_array(hash_array(page.numbers[lines] + 1)) / 2.0**64 / sizes
        order = np.argsort(turns)
        self.lines, self._sizes, self._turns = lines[order], sizes[order], turns[order]

    def recall(self, level: float, worth: float) -> tuple[Interval, Measured] | None:
        """None until every flagged row, and the first rows of the order, have their labels."""
        page, count = self._page, int(np.append(self._page.labelled[self.lines], False).argmin())
        flagged = page.decisions == self._place
        if (
            page.truths is None
            or not FEWEST_DRAWN <= count < len(self.lines)
            or not page.labelled[flagged].all()
        ):
            return None
        weights = 1 / np.minimum(self._sizes * self._turns[count], 1)
        found = weights[:count][page.truths[self.lines[:count]] == self._place]
        hits, heaviest = float((page.truths[flagged] == self._place).sum()), weights.max()
        missed, squares, known = found.sum(), found @ found, (page.truths[self.lines] == self._place)
        if hits + missed == 0:
            return None
        # Fay and Feuer's interval for a weighted sum of counts, within what the labels leave possible.
        ends = (
            _gamma(missed + heaviest, squares + heaviest**2, (1 + level) / 2),
            _gamma(missed, squares, (1 - level) / 2),
        )
        least = (known & page.labelled[self.lines]).sum()
        sizes = np.clip([missed, *ends], least, least + (~page.labelled).sum())
        interval = Interval(*(hits / np.maximum(hits + sizes, 1e-9)).tolist())
        trials = (hits + missed + heaviest) ** 2 / (hits + squares + heaviest**2) - 1
        return interval, Measured(interval.value, len(page) * worth, float(max(trials, 1e-3) * worth))


def _gamma(mean: float, variance: float, chance: float) -> float:
    return float(gammaincinv(mean**2 / variance, chance) * variance / mean) if mean else 0.0
