"""What labels say of one model's lead over another. Only the rows on which the two disagree count."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, softmax, stdtrit

from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.tasks.belief import Interval
from shiftgauge.tasks.labelled import worth_of

_TAIL, _GRID = 3, 161
# The largest variance that a gain can have counts for as much as this many labels.
_PRIOR_LABELS = 4


class Span(Interval):
    def __neg__(self) -> "Span":
        return Span(0 - self.value, 0 - self.high, 0 - self.low)

    def at(self, value: float) -> "Span":
        """With another value, and stretched to hold it."""
        return Span(value, min(self.low, value), max(self.high, value))

    def within(self, least: float, most: float) -> "Span":
        """Cut to surer bounds. If it lies wholly outside them, they take its place."""
        value, low, high = np.clip(self, least, most).tolist()
        return Span(value, least, most) if self.high < least or self.low > most else Span(value, low, high)


@dataclass(frozen=True)
class Disputes:
    """Rows on which two models disagree. A row's gain runs from −1 to 1, where the first wins all it can."""

    kinds: Ints
    """The same number for rows that are disputed alike."""
    expected: Floats
    """Each row's gain, by the scores alone."""
    gains: Floats
    """Each row's true gain, and NaN without a label."""
    groups: Ints
    stakes: Floats
    """How much each row counts."""

    def open_gain(self, below: float, above: float, count: float, level: float) -> Span:
        """The mean gain of the rows that have no label, which count as `count` equal ones.

        Gains miss what is expected by an offset for all the rows, one for each kind, and noise. The first has
        a Student prior that reaches `below` and `above` at this level. The second keeps labels of one kind,
        such as a model's flagged rows, from speaking surely for the others.
        """
        seen, kinds = ~np.isnan(self.gains), np.unique(self.kinds, return_inverse=True)[1]
        rest = seen if seen.all() else ~seen
        shares = np.bincount(kinds[rest], self.stakes[rest], kinds.max() + 1) / self.stakes[rest].sum()
        centre, grid = (
            float(np.average(self.expected[rest], weights=self.stakes[rest])),
            np.linspace(-1, 1, _GRID),
        )
        scales = np.where(grid < centre, below, above) / stdtrit(_TAIL, (1 + level) / 2) + 1 / _GRID
        log_prior = -(_TAIL + 1) / 2 * np.log1p(((grid - centre) / scales) ** 2 / _TAIL) - np.log(scales)

        misses, stakes = (self.gains - self.expected)[seen], self.stakes[seen] / self.stakes[seen].max()
        worth = worth_of(np.flatnonzero(seen), [self.expected, kinds.astype(float)], [], np.ones(len(seen)))
        scatter = (misses - np.average(misses, weights=stakes)) * stakes / np.sqrt(np.mean(stakes**2))
        noise = _variance(scatter, self.groups[seen]) / worth
        labelled, places = np.unique(kinds[seen], return_inverse=True)
        totals = np.bincount(places, stakes)
        counts = totals**2 / np.bincount(places, stakes**2)
        strays, stray_chances = _strays((below + above) / 2)
        # By (stray, offset, kind) from here on.
        gaps = np.bincount(places, stakes * misses) / totals - (grid - centre)[:, None]
        doubts = strays + noise / counts
        log_fit = -(gaps**2 / doubts + np.log(doubts)).sum(axis=2) / 2
        weights = softmax(log_fit + log_prior + np.log(stray_chances)[:, None])
        means = grid + (strays / doubts * gaps) @ shares[labelled]
        variances = (
            strays[..., 0] * (shares @ shares - (strays / doubts) @ shares[labelled] ** 2) + noise / count
        )

        below_grid = (weights * ndtr((grid[:, None, None] - means) / np.sqrt(variances))).sum(axis=(1, 2))
        chances = np.array([0.5, (1 - level) / 2, (1 + level) / 2])
        return Span(*np.interp(chances, below_grid, grid).tolist())


def equal_rows(stakes: Floats) -> float:
    """How many equal rows these are worth, by Kish's formula."""
    return float(1 / ((stakes / stakes.sum()) ** 2).sum())


def _strays(reach: float) -> tuple[Floats, Floats]:
    """Variances that the kinds' offsets may have, and their chances. Calm scores make a wild one rare."""
    wild = np.clip(reach / 2, 0.04, 0.3)
    deviations = np.array([0.2 * min(reach, 1), 0.5 * min(reach, 1), 0.8])
    return deviations[:, None, None] ** 2, np.array([(1 - wild) / 2, (1 - wild) / 2, wild])


def _variance(misses: Floats, groups: Ints) -> float:
    """Of one label, raised as far as the labels of one group are alike."""
    sums = np.bincount(np.unique(groups, return_inverse=True)[1], misses)
    size = len(misses) / len(sums)
    return float((sums @ sums / size + _PRIOR_LABELS * size) / (len(sums) - 1 + _PRIOR_LABELS))
