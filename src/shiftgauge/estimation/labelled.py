"""The new rows that have a label, and how much those labels are worth."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from shiftgauge.core.arrays import Bools, Floats, Ints
from shiftgauge.inference.grouping import correlation

_STRETCHES = 20
# Rows of one group share at least this much of their errors, even where their scores do not show it.
_LEAST_ALIKE = 0.02


class Labelled(NamedTuple):
    rows: Ints
    """Places among the predictions, in order."""
    labels: Ints
    """Class numbers, or UNKNOWN."""

    @classmethod
    def none(cls) -> "Labelled":
        return cls(np.zeros(0, dtype=np.intp), np.zeros(0, dtype=np.intp))

    def among(self, rows: Ints | Bools, count: int) -> "Labelled":
        """Those among some of `count` rows, numbered by their places there."""
        chosen = np.arange(count)[rows]
        inside = np.isin(self.rows, chosen)
        return Labelled(np.searchsorted(chosen, self.rows[inside]), self.labels[inside])


def worth_of(rows: Ints, traits: Iterable[Floats], groupings: Iterable[Ints], sizes: Floats) -> float:
    """Labels that crowd into a few groups, or into one stretch of a sorted file, say less of the others.

    This is Kish's design effect, for whatever crowding there is beyond that of a random sample. How alike
    the rows of a group are is read from `traits`, such as their confidences.
    """
    traits = [trait for trait in traits if np.ptp(trait)]
    stretches = (np.cumsum(sizes) - sizes / 2) * _STRETCHES // sizes.sum()
    effects = [1.0]
    for groups, least in [(stretches.astype(np.intp), 0.0), *((one, _LEAST_ALIKE) for one in groupings)]:
        shares = np.bincount(groups, sizes) / sizes.sum()
        gaps = np.bincount(groups[rows], minlength=len(shares)) - len(rows) * shares
        crowding = gaps @ gaps / len(rows) - (1 - shares @ shares)
        effects.append(1 + crowding * max([least, *(correlation(trait, groups) for trait in traits)]))
    return float(1 / max(effects))
