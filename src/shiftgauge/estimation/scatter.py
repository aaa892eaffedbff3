"""How far a metric of the confusion matrix may be off even if the accuracy is right.

The true classes of the rows given one decision are taken to scatter as a multinomial sample does.
The delta method carries that to the metric, less the part that the accuracy explains.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from shiftgauge.core.arrays import Floats
from shiftgauge.tasks.classification.confusion import Counts


class Scatter:
    def __init__(self, table: Floats, samples: Floats, looseness: Floats) -> None:
        """Each decision has `samples` rows behind it, and a squared reach of `looseness` · p(1 − p)."""
        classes, decided = len(table), table.sum(axis=0)
        # One imagined hit and one imagined mistake keep a column's variance positive at 0 and 1.
        imagined = np.where(np.eye(classes), 1, 1 / (classes - 1))
        self._columns = (table * (samples / np.maximum(decided, 1e-12)) + imagined) / (samples + 2)
        self._counts = Counts.of(self._columns * decided)
        self._weights, self._right = decided**2 * looseness, self._columns.diagonal()
        wrong = self._columns - np.diag(self._right)
        self._of_hits = self._weights * self._right * (1 - self._right)
        self._of_misses = (wrong * (1 - wrong)) @ self._weights
        self._misses_with_accuracy = -wrong @ (self._weights * self._right)

    def slopes(self, formula: Callable[[Counts], Floats]) -> tuple[Floats, Floats]:
        """The change in each class's metric for a further hit, and for a further missed row."""
        hits, decided, actual = self._counts
        # A step of the likely size, because a rare class's tangent is far too steep.
        step = np.minimum(np.sqrt(self._of_hits + self._of_misses), (1 - actual) / 2) + 1e-9
        now = formula(self._counts)
        hit, missed = (formula(Counts(hits + more, decided, actual + step)) for more in (step, 0))
        return (hit - now) / step, (missed - now) / step

    def by_class(self, hit: Floats, missed: Floats) -> Floats:
        """Each class's squared reach, given `slopes`."""
        variance = hit**2 * self._of_hits + missed**2 * self._of_misses
        return np.asarray(
            self._unexplained(variance, hit * self._of_hits + missed * self._misses_with_accuracy)
        )

    def of_sum(self, values: Floats) -> float:
        """The squared reach of the mean over rows of these (true, decided) values."""
        centred = values - (self._columns * values).sum(axis=0)
        variance = (self._columns * centred**2).sum(axis=0) @ self._weights
        return float(self._unexplained(variance, (self._right * centred.diagonal()) @ self._weights))

    def _unexplained(self, variance: Any, with_accuracy: Any) -> Any:
        return np.maximum(variance - with_accuracy**2 / self._of_hits.sum(), 0)


def bounds(value: Any, at_ends: Any, squared_reach: Any) -> tuple[Any, Any]:
    """An interval in [0, 1], from the metric at the accuracy's two ends and its own squared reach.

    The own reach is laid out as in Wilson's interval, so that it leans away from 0 and 1.
    """
    middling = np.clip(value, 0.02, 0.98)
    per_row = squared_reach / (middling * (1 - middling))
    lean = per_row * (0.5 - value) / (1 + per_row)
    half = np.sqrt(per_row * value * (1 - value) + per_row**2 / 4) / (1 + per_row)
    below = np.hypot(np.maximum(value - np.min(at_ends, axis=0), 0), half - lean)
    above = np.hypot(np.maximum(np.max(at_ends, axis=0) - value, 0), half + lean)
    return np.maximum(value - below, 0), np.minimum(value + above, 1)
