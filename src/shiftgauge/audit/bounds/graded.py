"""The total of values that may lie anywhere from 0 to 1. The bets are those of any other tally."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Literal

from shiftgauge.audit.bounds import betting
from shiftgauge.audit.bounds.betting import Terms
from shiftgauge.audit.bounds.guess import Guesser
from shiftgauge.audit.bounds.tally import USUAL_EFFECT, Tally
from shiftgauge.audit.pool import Part
from shiftgauge.core.arrays import Floats

# The candidates for the mean are this many equal steps, and each bound is rounded outwards to one.
_STEPS = 100_000
_FIRST_VARIANCE_LABELS = 2
_LEAST_VARIANCE = 0.002
# The share of the variance that the guess is expected to leave.
_UNEXPLAINED = 0.7


class GradeTally(Tally):
    """Each row has a value from 0 to 1.

    Args:
        budget: The most draws, at which the stakes make the interval narrowest.
        spread: The values' standard deviation, as it is guessed before any label.
    """

    _COUNTS = False

    def __init__(self, part: Part, risk: float, budget: int | None, spread: float) -> None:
        super().__init__(part, 1, risk, None, budget)
        self._first_variance = spread**2

    def choose(self, uniforms: Iterator[float]) -> tuple[int, Terms]:
        """Every row is as likely. A grade's mean tells little of its variance, and unequal chances would
        lower the stakes that can be afforded.
        """
        tries = (int(self._rows[int(u * self.size)]) for u in uniforms)
        row = next(row for row in tries if row not in self._turns)
        return row, self.uniform_terms(row)

    def _fit(self, guesser: Guesser) -> Floats:
        values = self._seen[1]
        mean = (values.sum() + 0.5) / (len(values) + 1)
        variance = self._steadied(values - values.mean() if len(values) else values)
        dispersion = min(_UNEXPLAINED * variance / (mean * (1 - mean)), 1)
        return guesser.fit(*self._counts, dispersion, math.sqrt(dispersion / (mean * (1 - mean))))

    def _steadied(self, errors: Floats) -> float:
        """Their variance, which a few labels alone must not make small."""
        first = _FIRST_VARIANCE_LABELS
        return float((errors @ errors + first * self._first_variance) / (max(len(errors) - 1, 0) + first))

    @cached_property
    def _dispersion(self) -> float:
        """The variance around the guesses, as a share of what values of 0 and 1 would have."""
        cells, values = self._seen
        usual = self._variances[cells] if len(cells) else self._variances
        return self._steadied(values - self._guesses[cells]) / float(usual.mean())

    def _stake(self, weights: Floats) -> float:
        return self._stake_at(self._dispersion * self._undrawn @ self._variances / (self.size - self.drawn))

    def _stake_at(self, variance: float) -> float:
        left, effect = self.size - self.drawn, USUAL_EFFECT
        if self.budget is not None and self.budget < self.size:
            effect = math.sqrt(2 * math.log(1 / self._risk) * (1 / self.budget - 1 / self.size))
        return float(effect / math.sqrt(variance + _LEAST_VARIANCE) * self.size / left**2)

    def _bound(
        self, terms: Floats, values: betting.Values, side: Literal[-1, 1], risk: float, near: float
    ) -> float:
        step = self.size / _STEPS
        least, most = self._span
        span = range(math.floor(least / step), min(math.ceil(most / step), _STEPS) + 1)
        # The truth may lie between the first candidate that stands and the last that fell.
        found = betting.bound(terms, values, side, risk, span, round(near / step), step) - side
        return self.size * min(max(found / _STEPS, 0), 1)
