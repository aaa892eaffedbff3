"""The total of one part's values, as learnt from the rows drawn so far."""

import math
from array import array
from collections.abc import Iterator
from typing import Literal

import numpy as np

from shiftgauge.audit.bounds import betting
from shiftgauge.audit.bounds.betting import NO_BET, Terms
from shiftgauge.audit.bounds.exact import least_count
from shiftgauge.audit.bounds.guess import Guesser
from shiftgauge.audit.pool import OUTSIDE, Part
from shiftgauge.core.arrays import Floats

# Added to a cell's guessed variance, so that rows that look certain are still drawn.
_DOUBT = 0.05
# The stakes suit a truth this far from the requirement or, with none, this many standard deviations.
_USUAL_GAP = 0.09
_USUAL_EFFECT = 0.17
_LEAST_VARIANCE = 0.01


class Tally:
    """Each row has a whole value from 0 to `top`, which its label reveals.

    Args:
        risk: The chance that each bound may ever miss.
        aim: The mean value, as a share of `top`, that the stakes should be quickest to rule out.
        budget: A number of plain random draws, fixed in advance, for the exact interval.
    """

    def __init__(self, part: Part, top: int, risk: float, aim: float | None, budget: int | None) -> None:
        self.part, self._top, self._risk, self._aim, self.budget = part, top, risk, aim, budget
        rows = np.flatnonzero(part.cells != OUTSIDE)
        self.size = len(rows)
        self._by_cell = rows[np.argsort(part.cells[rows], kind="stable")]
        self._sizes = np.bincount(part.cells[rows], minlength=len(part.scores))
        self._starts = np.cumsum(self._sizes) - self._sizes
        self._guesser = Guesser(part)
        self._last_bounds = (0, top * self.size)
        self.clear()

    def clear(self) -> None:
        self._undrawn = self._sizes.astype(float)
        self._labelled, self._totals = np.zeros((2, len(self._sizes)))
        self._turns: dict[int, int] = {}
        self._terms, self._values = array("d"), array("d")
        self._fitted: Floats | None = None
        self._bounds: tuple[int, int] | None = None

    @property
    def drawn(self) -> int:
        return len(self._turns)

    @property
    def drawable(self) -> int:
        return (self.size if self.budget is None else self.budget) - self.drawn

    def choose(self, uniforms: Iterator[float]) -> tuple[int, Terms]:
        """Pick a row that was never drawn. Its terms depend on no label that is still to come."""
        appeal = np.ones(len(self._sizes)) if self.budget is not None else np.sqrt(self._variances + _DOUBT)
        reach = np.cumsum(self._undrawn * appeal)
        cell = int(np.searchsorted(reach, next(uniforms) * reach[-1], side="right"))
        tries = (int(self._by_cell[self._starts[cell] + int(u * self._sizes[cell])]) for u in uniforms)
        row = next(row for row in tries if row not in self._turns)
        return row, NO_BET if self.budget is not None else self._terms_for(cell, reach[-1] / appeal)

    def _terms_for(self, cell: int, weights: Floats) -> Terms:
        """`weights` is one over the chance of drawing a given row of each cell."""
        guesses, left = self._guesses, self._undrawn > 0
        offsets = self._top * (self._undrawn @ guesses - weights * guesses)
        least, most = offsets[left].min(), (offsets + self._top * weights)[left].max()
        return Terms(offsets[cell], weights[cell], least, most, self._stake(weights))

    def _stake(self, weights: Floats) -> float:
        """Close to Kelly's stake: the gap to the candidate, over the variance if the candidate were true."""
        left = self.size - self.drawn
        mean = self._undrawn @ self._guesses / left
        variance = (self._undrawn * weights) @ self._variances / left**2
        if self._aim is None:
            stake = _USUAL_EFFECT / math.sqrt(variance + _LEAST_VARIANCE)
        else:
            aim = mean + (self._aim - self.guessed_total / (self._top * self.size)) * self.size / left
            saving = variance / (mean * (1 - mean))
            stake = _USUAL_GAP / (saving * max(aim * (1 - aim), _LEAST_VARIANCE))
        return float(stake * self.size / (self._top * left**2))

    def add(self, row: int, terms: Terms) -> None:
        self._turns[row] = self.drawn
        self._undrawn[self.part.cells[row]] -= 1
        self._terms.extend(terms)
        self._values.append(math.nan)
        self._bounds = None

    def reveal(self, row: int, value: int | None) -> None:
        """Set a drawn row's value, or forget it."""
        turn, cell = self._turns[row], self.part.cells[row]
        if not math.isnan(self._values[turn]):
            self._labelled[cell] -= 1
            self._totals[cell] -= self._values[turn]
        if value is not None:
            self._labelled[cell] += 1
            self._totals[cell] += value
        self._values[turn] = math.nan if value is None else value
        self._fitted = self._bounds = None

    @property
    def _guesses(self) -> Floats:
        if self._fitted is None:
            self._fitted = self._guesser.fit(self._labelled, self._totals / self._top)
        return self._fitted

    @property
    def _variances(self) -> Floats:
        return self._guesses * (1 - self._guesses)

    @property
    def guessed_total(self) -> float:
        return float(self._totals.sum() + self._top * (self._sizes - self._labelled) @ self._guesses)

    @property
    def noise(self) -> float:
        """Roughly the standard deviation of the total's estimate from one more draw."""
        return float(self._undrawn @ np.sqrt(self._variances + _LEAST_VARIANCE))

    def estimate(self) -> float:
        """The guessed total, corrected by the mean error of the guesses on the labelled rows."""
        values = np.array(self._values)
        weights = np.array(self._terms[1 :: len(NO_BET)]) / (self.size - np.arange(self.drawn))
        weights = np.where(np.isnan(values), 0, 1 if self.budget is not None else weights)
        if not weights.any():
            return self.guessed_total
        errors = np.nan_to_num(values) - self._top * self._guesses[self.part.cells[list(self._turns)]]
        unlabelled = self.size - self._labelled.sum()
        return self.guessed_total + float(unlabelled * np.average(errors, weights=weights))

    def bounds(self) -> tuple[int, int]:
        if self._bounds is None:
            low, high = self._betting_bounds() if self.budget is None else self._exact_bounds(self.budget)
            # Bounds can cross only when one of them has missed, and nothing says which.
            self._bounds = self._last_bounds = min(low, high), max(low, high)
        return self._bounds

    def _betting_bounds(self) -> tuple[int, int]:
        terms, values = np.array(self._terms).reshape(-1, len(NO_BET)), np.array(self._values)
        known, missing = int(self._totals.sum()), np.isnan(values)
        span = range(known, known + self._top * (self.size - int(self._labelled.sum())) + 1)

        def bound(side: Literal[-1, 1], worst: int, near: int) -> int:
            return betting.bound(terms, np.where(missing, worst, values), side, self._risk, span, near)

        # Luck with the guesses must not rule out "all wrong" or "all right" before any label does.
        low = bound(1, 0, self._last_bounds[0]) if span[0] > 0 else 0
        high = bound(-1, self._top, self._last_bounds[1]) if span[-1] < self._top * self.size else span[-1]
        return low, high

    def _exact_bounds(self, budget: int) -> tuple[int, int]:
        """Each of the budget's rows that has no label yet counts against both bounds."""
        hits = int(self._totals.sum())
        misses = int(self._labelled.sum()) - hits
        fewest_misses = least_count(misses, budget, self.size, self._risk)
        return least_count(hits, budget, self.size, self._risk), self.size - fewest_misses
