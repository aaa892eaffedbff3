"""Rows gathered into cells, by decision and by confidence, so that many outcomes can be drawn quickly."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit, logit

from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.core.classes import UNKNOWN, at_decisions
from shiftgauge.storage.arrays import Array, Doubles, Longs
from shiftgauge.storage.records import Record

_SUREST = 1e-6
_BAND, _CLASSES_PER_BAND, _FURTHEST_BAND = 0.25, 40, 9
_MOST_STEPS, _LONGEST_STEP = 30, 3


class Known(NamedTuple):
    """The labelled rows: each one's cell, and its class number or UNKNOWN."""

    cells: Ints
    labels: Ints

    @classmethod
    def none(cls) -> "Known":
        return cls(np.zeros(0, dtype=np.intp), np.zeros(0, dtype=np.intp))


class Cells(Record):
    decisions: Longs
    sizes: Doubles
    """How many of all the new rows each cell holds."""
    odds: Array
    """The log-odds that its decision is right."""
    wrong: Array
    """(cells, classes): the true class's probabilities, given that the decision is wrong."""

    @classmethod
    def of(cls, places: Ints, decisions: Ints, posterior: Floats, weights: Floats, sizes: Floats) -> "Cells":
        """`places` has each row's cell. A row counts by its weight in the means, and by its size."""
        means = summed(places, weights, posterior) / np.bincount(places, weights)[:, None]
        decided = np.zeros(len(means), dtype=np.intp)
        decided[places] = decisions
        odds = log_odds(at_decisions(means, decided))
        means += 1e-12
        means[decided[:, None] == np.arange(means.shape[1])] = 0
        wrong = means / means.sum(axis=1, keepdims=True)
        return cls(decisions=decided, sizes=np.bincount(places, sizes).astype(float), odds=odds, wrong=wrong)


def log_odds(chances: Floats) -> Floats:
    return np.asarray(logit(np.clip(chances, _SUREST, 1 - _SUREST)))


def places_of(decisions: Ints, confidences: Floats, classes: int) -> Ints:
    """Each row's cell."""
    width = max(_BAND, classes / _CLASSES_PER_BAND)
    bands = np.floor(log_odds(confidences).clip(-_FURTHEST_BAND, _FURTHEST_BAND) / width).astype(np.intp)
    return np.unique(decisions * 1000 + bands, return_inverse=True)[1]


def summed(places: Ints, weights: Floats, values: Floats) -> Floats:
    """Each place's weighted sum of the rows of `values`."""
    return np.asarray(sparse.csr_array((weights, (places, np.arange(len(places))))) @ values)


def tilted(odds: Floats, weights: Floats, aims: Floats, direction: Floats | float = 1.0) -> Floats:
    """Each row of `odds`, moved along `direction` until its weighted mean chance is its aim."""
    weights, aims = weights / weights.sum(), log_odds(aims)
    lowest, highest, moved = np.full(len(aims), -np.inf), np.full(len(aims), np.inf), np.zeros(len(aims))
    for _ in range(_MOST_STEPS):
        chances = expit(odds + moved[:, None] * direction)
        mean = (chances @ weights).clip(_SUREST, 1 - _SUREST)
        gaps = aims - logit(mean)
        if np.abs(gaps * mean * (1 - mean)).max() < 1e-7 * len(aims):
            break
        slopes = (chances * (1 - chances)) @ (weights * direction) / (mean * (1 - mean))
        lowest, highest = np.where(gaps > 0, moved, lowest), np.where(gaps < 0, moved, highest)
        # Newton's step, or half the bracket where that step would leave it.
        longest = _LONGEST_STEP + np.abs(moved)
        step = moved + (gaps / (slopes + 1e-12)).clip(-longest, longest)
        moved = np.where(
            step < lowest, (moved + lowest) / 2, np.where(step > highest, (moved + highest) / 2, step)
        )
    return np.asarray(odds + moved[:, None] * direction)


@dataclass(frozen=True)
class Tally:
    """The cells, with their labelled rows set apart from the others."""

    cells: Cells
    known: Known

    @property
    def classes(self) -> int:
        return int(self.cells.wrong.shape[1])

    @cached_property
    def labelled(self) -> Floats:
        return self._count(np.ones(len(self.known.cells)))

    @cached_property
    def right(self) -> Floats:
        return self._count(self.known.labels == self.cells.decisions[self.known.cells])

    @cached_property
    def free(self) -> Floats:
        """Each cell's rows that have no label."""
        return np.maximum(self.cells.sizes - self.labelled, 0)

    @cached_property
    def deciding(self) -> Floats:
        """(cells, classes): 1 at each cell's decision."""
        return np.asarray(self.cells.decisions[:, None] == np.arange(self.classes), dtype=float)

    def by_true_class(self, values: Floats | None = None) -> Floats:
        """Over the labelled rows of each class, their count or the sum of their values."""
        named = self.known.labels != UNKNOWN
        weights = None if values is None else values[named]
        return np.bincount(self.known.labels[named], weights, self.classes).astype(float)

    def _count(self, weights: Floats) -> Floats:
        return np.bincount(self.known.cells, weights, len(self.cells.sizes)).astype(float)
