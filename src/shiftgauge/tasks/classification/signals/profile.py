"""How each class's scores look in the source, to test whether new scores are only another mix of them."""

from typing import NamedTuple

import numpy as np

from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.storage.arrays import Array
from shiftgauge.storage.records import Record
from shiftgauge.tasks.classification.signals.posteriors import mixture_weights

_QUANTILES = (0.1, 0.3, 0.5, 0.7, 0.9)
_BINS = len(_QUANTILES) + 1
_MOST_GROUPS = 30
_ROWS_PER_GROUP = 25


class MixtureFit(NamedTuple):
    shares: Floats
    misfit: float
    """What no class shares can explain: a triangular discrimination in [0, 1], less its sampling bias."""
    noise: float
    """The deviation of `misfit` when only the class shares have changed."""


class Profile(Record):
    """Counts of source rows by true class and cell. A cell is a top class and a band of its margin."""

    edges: tuple[float, ...]
    groups: tuple[int, ...]
    """Each top class's group of cells. Classes share one when there are too many for the rows."""
    counts: Array

    @classmethod
    def of(cls, log_probabilities: Floats, labels: Ints) -> "Profile":
        rows, classes = log_probabilities.shape
        # The nudge keeps tied margins on one side of an edge, whatever their rounding error.
        edges = tuple((np.quantile(_margins(log_probabilities), _QUANTILES) * (1 + 1e-6) + 1e-9).tolist())
        group_count = int(np.clip(rows // _ROWS_PER_GROUP, 1, min(classes, _MOST_GROUPS)))
        ranks = np.argsort(np.argsort(np.exp(log_probabilities).mean(axis=0)))
        groups = tuple((ranks * group_count // classes).tolist())
        counts = np.zeros((classes, group_count * _BINS))
        np.add.at(counts, (labels, _cells(log_probabilities, edges, groups)), 1)
        return cls(edges=edges, groups=groups, counts=counts)

    def fit(self, log_probabilities: Floats, shares: Floats, free: bool) -> MixtureFit:
        """Compare the scores with the source's in `shares` or, if `free`, in the best shares from there."""
        rows = len(log_probabilities)
        cells = _cells(log_probabilities, self.edges, self.groups)
        seen = np.bincount(cells, minlength=self.counts.shape[1]) / rows
        sizes = np.maximum(self.counts.sum(axis=1), 1)
        by_class = self.counts / sizes[:, None]
        shares = mixture_weights(by_class.T, seen, shares) if free else shares
        expected = shares @ by_class
        total = seen + expected + 1e-12
        # Fitting the shares absorbs one band's worth of each group's sampling noise.
        variance = ((seen + expected) / 2 / rows + (shares**2 / sizes) @ by_class) * (1 - free / _BINS)
        misfit = (((seen - expected) ** 2 - variance) / total).sum() / 2
        return MixtureFit(shares, float(misfit), float(np.sqrt(((variance / total) ** 2).sum() / 2)))


def _margins(log_probabilities: Floats) -> Floats:
    top_two = np.partition(log_probabilities, -2, axis=1)[:, -2:]
    return np.asarray(top_two[:, 1] - top_two[:, 0])


def _cells(log_probabilities: Floats, edges: tuple[float, ...], groups: tuple[int, ...]) -> Ints:
    group = np.array(groups)[log_probabilities.argmax(axis=1)]
    return np.asarray(group * _BINS + np.searchsorted(edges, _margins(log_probabilities)))
