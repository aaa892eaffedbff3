"""How many rows of a class lie above each threshold on its score, in each plausible outcome."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.core.predictions import Predictions

_COARSE_STEPS = 64


def log_odds_of(predictions: Predictions, place: int) -> Floats:
    """In the order of the class's probability, which single precision would not keep near 1."""
    logs = predictions.log_probabilities[:, place]
    return np.asarray(logs - np.log(-np.expm1(np.minimum(logs, -1e-300))))


class Curve(NamedTuple):
    """From the highest threshold down."""

    flagged: Floats
    """The rows at or above each threshold."""
    hits: Floats
    """(outcomes, thresholds): those of them that have the class."""
    unsure: Floats
    """The variance of the hits that each threshold adds, where those are only expected."""
    gap: float = 0.0
    """What such a curve is known to miss of the average precision."""


@dataclass(frozen=True)
class RankedRows:
    scores: Floats
    """For one class."""
    sizes: Floats
    chances: Floats
    """That each row has the class, which is 0 or 1 if it is labelled."""
    cells: Ints
    """Each row's cell, or −1 if it is labelled."""
    gap: float = 0.0

    @cached_property
    def _steps(self) -> Ints:
        # Scores that differ only by the rounding of a sum are tied.
        return np.unique(-self.scores.astype(np.float32), return_inverse=True)[1]

    @cached_property
    def expected(self) -> Curve:
        """Over every distinct score."""
        steps, masses = self._steps, self.sizes * self.chances
        flagged, hits = np.bincount(steps, self.sizes).cumsum(), np.bincount(steps, masses).cumsum()
        unsure = np.bincount(steps, masses * (1 - self.chances)).astype(float)
        return Curve(flagged, hits[None], unsure, self.gap)

    def curves(self, by_cell: Floats) -> tuple[Curve, Curve]:
        """The expected curve over every distinct score, and a coarse one for each outcome.

        `by_cell` has, for each outcome, each cell's unlabelled rows of the class.
        """
        fine, steps, masses = self.expected, self._steps, self.sizes * self.chances
        flagged, [hits] = fine.flagged, fine.hits
        # Thresholds lie closer together where the class's rows do.
        progress = (flagged / flagged[-1] + 3 * hits / (hits[-1] + 1e-12)) / 4
        bins = np.unique(np.ceil(progress * _COARSE_STEPS), return_inverse=True)[1][steps]
        free, count = self.cells >= 0, bins.max() + 1
        where = self.cells[free], bins[free]
        shares = sparse.coo_array((masses[free] + 1e-12, where), (by_cell.shape[1], count)).toarray()
        added = by_cell @ (shares / (shares.sum(axis=1, keepdims=True) + 1e-300))
        added += np.bincount(bins[~free], masses[~free], count)
        above = np.bincount(bins, self.sizes).cumsum()
        return fine, Curve(above, added.cumsum(axis=1).clip(0, above), np.zeros(count))
