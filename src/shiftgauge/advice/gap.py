"""The gap between two sets of rows: their energy distance, summed over the views.

    gap = 2 E‖u − t‖ − E‖u − u′‖ − E‖t − t′‖

with u, u′ two different labelled rows and t, t′ two different new ones. It is 0 only for equal distributions,
and unbiased, so it can come out a little below 0 (Székely and Rizzo 2013).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from shiftgauge.advice.views import Views
from shiftgauge.core.arrays import Floats


def distances(first: Views, second: Views) -> Floats:
    total = np.zeros((len(first[0]), len(second[0])), dtype=np.float32)
    for left, right in zip(first, second, strict=True):
        squares = (-2 * left) @ right.T
        squares += (left**2).sum(axis=1)[:, None]
        squares += (right**2).sum(axis=1)
        total += np.sqrt(np.maximum(squares, 0, out=squares), out=squares)
    return total


def to_others(first: Views, second: Views) -> Floats:
    """Distances between two versions of the same rows, leaving out each row's distance to itself."""
    apart = distances(first, second)
    np.fill_diagonal(apart, 0)
    return apart


@dataclass(frozen=True)
class Target:
    views: Views

    @cached_property
    def spread(self) -> float:
        count = len(self.views[0])
        return float(to_others(self.views, self.views).sum(dtype=float)) / (count * (count - 1))


class Gain(NamedTuple):
    """By how much a gap narrows, with the standard error over both sets of rows."""

    value: float
    error: float


@dataclass(frozen=True)
class Cloud:
    """One version of the labelled rows, facing the target. The weights sum to 1."""

    views: Views
    weights: Floats
    target: Target

    @classmethod
    def even(cls, views: Views, target: Target) -> "Cloud":
        return cls(views, np.full(len(views[0]), 1 / len(views[0])), target)

    @cached_property
    def _reach(self) -> tuple[Floats, Floats]:
        across = distances(self.views, self.target.views)
        return across.mean(axis=1, dtype=float), self.weights @ across

    @property
    def to_target(self) -> Floats:
        """Each row's mean distance to the new rows."""
        return self._reach[0]

    @property
    def from_target(self) -> Floats:
        """Each new row's mean distance to these rows."""
        return self._reach[1]

    @cached_property
    def to_own(self) -> Floats:
        return self.mean_over_others(to_others(self.views, self.views))

    def mean_over_others(self, apart: Floats) -> Floats:
        return np.asarray(apart @ self.weights / (1 - self.weights @ self.weights))

    @cached_property
    def gap(self) -> float:
        return float(self.weights @ (2 * self.to_target - self.to_own)) - self.target.spread

    @cached_property
    def noise(self) -> float:
        """The gap's standard deviation if the new rows were drawn like these."""
        apart = to_others(self.views, self.views)
        centred = apart - self.to_own[:, None] - self.to_own + self.weights @ self.to_own
        np.fill_diagonal(centred, 0)
        smallness = self.weights @ self.weights + 1 / len(self.from_target)
        return float(np.sqrt(2 * self.weights @ centred**2 @ self.weights) * smallness) + 1e-6


def gains(before: Cloud, after: Cloud, shares: tuple[float, ...] = (1.0,)) -> list[Gain]:
    """The gain when each share of the rows changes from `before` to `after`.

    A mixture's mean distances are mixtures of the two clouds', so no share needs rows of its own.
    """
    weights, apart = before.weights, to_others(before.views, after.views)
    between = before.mean_over_others(apart + apart.T) if min(shares) < 1 else 0.0
    found = []
    for share in shares:
        own = (1 - share) ** 2 * before.to_own + share * (1 - share) * between + share**2 * after.to_own
        nearer, wider = share * (before.to_target - after.to_target), own - before.to_own
        by_row, by_new_row = 2 * (nearer + wider), 2 * share * (before.from_target - after.from_target)
        variance = weights**2 @ (by_row - weights @ by_row) ** 2 + by_new_row.var() / len(by_new_row)
        found.append(Gain(float(weights @ (2 * nearer + wider)), float(np.sqrt(variance))))
    return found
