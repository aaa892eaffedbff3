"""One total over another on the same rows, such as micro F1."""

from typing import Any, Literal

import numpy as np

from shiftgauge.audit.bounds.betting import NO_BET, Terms
from shiftgauge.audit.bounds.graded import GradeTally
from shiftgauge.core.arrays import Floats


class RatioTally(GradeTally):
    """Each row has a pair 0 ≤ a ≤ b ≤ 1, and the "total" is Σa/Σb times the number of rows.

    The ratio is r just when a + r(1 − b), which lies from 0 to 1, has the mean r. So each candidate is bet
    against with values of its own. The wealth still falls as the candidate moves inwards, and a missing
    pair is at worst (0, 1) or (1, 1).
    """

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._pairs: dict[int, tuple[float, float]] = {}

    def reveal(self, row: int, value: Any) -> None:
        self._pairs.pop(self._turns[row], None)
        if value is not None:
            self._pairs[self._turns[row]] = value
        super().reveal(row, None if value is None else value[0])

    @property
    def _table(self) -> Floats:
        """Each draw's a and b, or NaN."""
        return np.array([self._pairs.get(turn, (np.nan,) * 2) for turn in range(self.drawn)]).reshape(-1, 2).T

    def _terms_for(self, cell: int, weights: Floats) -> Terms:
        """With no guess, since no one guess suits every candidate."""
        left, (above, below) = self.size - self.drawn, self._table
        errors = (above - self.estimate() / self.size * below)[~np.isnan(above)]
        return Terms(0, left, 0, left, self._stake_at(self._steadied(errors)))

    def estimate(self) -> float:
        above, below = np.nansum(self._table, axis=1)
        return float(self.size * (above / below if below else 0.5))

    @property
    def _span(self) -> tuple[float, float]:
        (above, below), unknown = np.nansum(self._table, axis=1), self.size - self.labelled
        if not below + unknown:
            return 0, self.size
        return self.size * above / (below + unknown), self.size * (above + unknown) / (below + unknown)

    def _betting_bounds(self, risk: float) -> tuple[float, float]:
        terms, (above, below) = np.array(self._terms).reshape(-1, len(NO_BET)), self._table

        def bound(side: Literal[-1, 1], worst: int, near: float) -> float:
            base, slope = np.nan_to_num(above, nan=worst), np.nan_to_num(1 - below)
            return self._bound(terms, lambda total: base + slope * total / self.size, side, risk, near)

        return bound(1, 0, self._last_bounds[0]), bound(-1, 1, self._last_bounds[1])
