"""The area under the ROC curve that a posterior leads one to expect."""

import numpy as np

from shiftgauge.core.arrays import Floats
from shiftgauge.core.sampling import at_most

# Ranking is the slowest step of an estimate's metrics, so very large inputs are sampled.
_MOST_SCORES = 2_000_000


class Ranking:
    def __init__(self, scores: Floats, seed: int) -> None:
        from scipy.stats import rankdata  # Slow to import, and a report has no use for it.

        self.rows = at_most(len(scores), _MOST_SCORES // scores.shape[1], seed)
        self._below = rankdata(scores[self.rows], axis=0) - 0.5

    def areas(self, posterior: Floats) -> Floats:
        """Each class against the rest: the Mann-Whitney statistic, with every row part positive."""
        weights = posterior[self.rows]
        positives = weights.sum(axis=0)
        # A row cannot be both the positive and the negative of a pair.
        own_pairs = positives - np.einsum("ij,ij->j", weights, weights)
        ordered = np.einsum("ij,ij->j", weights, self._below) - (positives**2 + own_pairs) / 2
        pairs = positives * (len(weights) - positives) - own_pairs
        return np.asarray(np.clip(ordered / np.maximum(pairs, 1e-12), 0, 1))


def area_variance(areas: Floats, shares: Floats, rows: float) -> Floats:
    """The sampling variance of each area, by Hanley and McNeil's approximation."""
    positives, negatives = np.maximum(shares * rows, 1), np.maximum((1 - shares) * rows, 1)
    fewer = np.minimum(positives, negatives)
    area = (areas * fewer + 0.5) / (fewer + 1)
    shared = (positives - 1) * (1 - area) / (2 - area) + (negatives - 1) * area / (1 + area)
    return np.asarray(area * (1 - area) * (1 + shared) / (positives * negatives))
