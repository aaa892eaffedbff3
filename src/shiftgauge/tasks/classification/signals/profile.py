"""How each class's scores look in the source, to test whether new scores are only another mix of them."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.storage.arrays import Array
from shiftgauge.storage.records import Record
from shiftgauge.tasks.classification.signals.posteriors import mixture_weights

_QUANTILES = (0.1, 0.3, 0.5, 0.7, 0.9)
_QUANTILES_BELOW_LAST = (0.15, 0.35, 0.55, 0.78)
_BINS = len(_QUANTILES) + 1
_STEP_PER_FLOOR = 10 / 3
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
    def of(cls, log_probabilities: Floats, labels: Ints, floor: float) -> "Profile":
        rows, classes = log_probabilities.shape
        edges = _edges(_margins(log_probabilities), floor * _STEP_PER_FLOOR)
        group_count = int(np.clip(rows // _ROWS_PER_GROUP, 1, min(classes, _MOST_GROUPS)))
        ranks = np.argsort(np.argsort(np.exp(log_probabilities).mean(axis=0)))
        groups = tuple((ranks * group_count // classes).tolist())
        counts = np.zeros((classes, group_count * _BINS))
        np.add.at(counts, (labels, margin_cells(log_probabilities, edges, groups)), 1)
        return cls(edges=edges, groups=groups, counts=counts)

    @property
    def skill(self) -> float:
        """The share of the classes' variance that a row's cell explains: Goodman and Kruskal's tau."""
        joint = self.counts / self.counts.sum()
        blind = (joint.sum(axis=1) ** 2).sum()
        knowing = ((joint**2).sum(axis=0) / (joint.sum(axis=0) + 1e-12)).sum()
        return float((knowing - blind) / max(1 - blind, 1e-9))

    def fit(self, log_probabilities: Floats, shares: Floats, free: bool) -> MixtureFit:
        """Compare the scores with the source's in `shares` or, if `free`, in the best shares from there."""
        rows = len(log_probabilities)
        cells = margin_cells(log_probabilities, self.edges, self.groups)
        seen = np.bincount(cells, minlength=self.counts.shape[1]) / rows
        sizes = np.maximum(self.counts.sum(axis=1), 1)
        source = self.counts / sizes[:, None]
        by_class = source.copy()
        # A class with no source rows is taken to look like the new rows that it tops.
        tops = log_probabilities.argmax(axis=1)
        untested = self.counts.sum(axis=1)[tops] == 0
        np.add.at(by_class, (tops[untested], cells[untested]), 1 / np.bincount(tops)[tops[untested]])
        shares = mixture_weights(by_class.T, seen, shares) if free else shares
        expected = shares @ by_class
        total = seen + expected + 1e-12
        # Fitting the shares absorbs one band's worth of each group's sampling noise.
        variance = ((seen + expected) / 2 / rows + (shares**2 / sizes) @ source) * (1 - free / _BINS)
        misfit = (((seen - expected) ** 2 - variance) / total).sum() / 2
        return MixtureFit(shares, float(misfit), float(np.sqrt(((variance / total) ** 2).sum() / 2)))


def _edges(margins: Floats, step: float) -> tuple[float, ...]:
    """Quantiles of the margins, moved to where rounding the probabilities to `step` moves no row across."""
    places = np.quantile(margins, _QUANTILES)
    if not step:
        return tuple(places.tolist())
    last = logit(1 - step / 2)
    seen = margins[margins <= last]
    if places[-1] > last:  # Beyond it, every rounded row has a probability of 1.
        places = np.append(np.quantile(seen if len(seen) else last, _QUANTILES_BELOW_LAST), last)
    return tuple(logit(1 - (np.floor(expit(-places) / step) + 0.5) * step).tolist())


def _margins(log_probabilities: Floats) -> Floats:
    top_two = np.partition(log_probabilities, -2, axis=1)[:, -2:]
    return np.asarray(top_two[:, 1] - top_two[:, 0])


def margin_cells(log_probabilities: Floats, edges: tuple[float, ...], groups: tuple[int, ...]) -> Ints:
    group = np.array(groups)[log_probabilities.argmax(axis=1)]
    return np.asarray(group * _BINS + np.searchsorted(edges, _margins(log_probabilities)))
