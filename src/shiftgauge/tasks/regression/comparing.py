"""Two regressions' errors on a row differ by at most the gap between their predictions."""

from collections.abc import Sequence

import numpy as np

from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.core.values import Values
from shiftgauge.tasks.comparing import Comparing


class ValueComparing(Comparing):
    loss = "mae"

    def apart(self, first: Values, second: Values) -> Floats:
        return np.abs(first.values - second.values)

    def kinds(self, first: Values, second: Values) -> Ints:
        """By which predicts more, and whether the gap is among the widest, which make up half the sum."""
        gaps = self.apart(first, second)
        rising = np.sort(gaps)
        wide = gaps > rising[np.searchsorted(rising.cumsum(), rising.sum() / 2).clip(1) - 1]
        return np.asarray(2 * wide + (first.values > second.values))

    def cells(self, truths: Floats, classes: Sequence[str]) -> list[float]:
        return list(truths.tolist())

    def limits(self, losses: Floats, rows: int) -> tuple[float, float]:
        return losses.sum() / rows, np.inf


COMPARING = ValueComparing()
