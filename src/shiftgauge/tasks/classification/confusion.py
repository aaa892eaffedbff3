"""The expected confusion matrix, and the metrics that follow from it.

A table holds shares of all the rows, with a row for each true class and a column for each decided one.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from shiftgauge.core.arrays import Floats, Ints

_TINY = 1e-12
_RAKING_ROUNDS = 100
_MOST_FULL_CLASSES = 50
_CELLS_KEPT = 4


class Counts(NamedTuple):
    """For each class, the share of rows that are rightly given it, that are given it, and that have it."""

    hits: Floats
    decided: Floats
    actual: Floats

    @classmethod
    def of(cls, table: Floats) -> "Counts":
        return cls(table.diagonal(), table.sum(axis=0), table.sum(axis=1))


def _ratio(part: Floats, whole: Floats) -> Floats:
    return part / np.maximum(whole, _TINY)


FORMULAS: dict[str, Callable[[Counts], Floats]] = {
    "precision": lambda counts: _ratio(counts.hits, counts.decided),
    "recall": lambda counts: _ratio(counts.hits, counts.actual),
    "f1": lambda counts: _ratio(2 * counts.hits, counts.decided + counts.actual),
    "specificity": lambda counts: 1 - _ratio(counts.decided - counts.hits, 1 - counts.actual),
}


def table_of(posterior: Floats, decisions: Ints) -> Floats:
    rows, classes = posterior.shape
    members = sparse.csr_array((np.full(rows, 1 / rows), (decisions, np.arange(rows))), (classes, rows))
    return np.asarray(members @ posterior).T


def raked(table: Floats, shares: Floats) -> Floats:
    """Rescale a table to known class shares. Its decisions stay, and its accuracy as far as they allow."""
    hits, decided, _ = Counts.of(table)
    mistakes, accuracy = table - np.diag(hits), hits.sum()
    by_true: Floats = np.ones(len(shares))
    by_decided, by_hit = by_true, 1.0
    for _ in range(_RAKING_ROUNDS):
        right, wrong = (by_true * by_decided) @ hits, by_true @ mistakes @ by_decided
        by_hit = float(np.clip(accuracy * wrong / max((1 - accuracy) * right, _TINY), 1e-6, 1e6))
        by_true = _ratio(shares, mistakes @ by_decided + by_hit * hits * by_decided)
        by_true /= by_true.max()
        by_decided = _ratio(decided, by_true @ mistakes + by_hit * hits * by_true)
    return np.asarray(by_true[:, None] * (mistakes + np.diag(by_hit * hits)) * by_decided)


def named_cells(counts: Floats, classes: Sequence[str]) -> dict[str, dict[str, float]]:
    """True class, then decided class. With many classes, only the diagonal and each row's largest cells."""
    if len(classes) <= _MOST_FULL_CLASSES:
        kept = np.ones(counts.shape, dtype=bool)
    else:
        kept = (counts > np.sort(counts, axis=1)[:, [-_CELLS_KEPT - 1]]) | np.eye(len(classes), dtype=bool)
    return {
        name: {classes[given]: float(counts[true, given]) for given in np.flatnonzero(kept[true]).tolist()}
        for true, name in enumerate(classes)
    }
