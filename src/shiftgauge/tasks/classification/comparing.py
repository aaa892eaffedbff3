"""Two classifiers differ only on the rows where they decide otherwise."""

from collections.abc import Iterable, Sequence

import numpy as np

from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.core.classes import NO_ANSWER, at_decisions
from shiftgauge.core.predictions import Predictions
from shiftgauge.tasks.classification.signals.posteriors import softmax
from shiftgauge.tasks.comparing import Comparing

# No one model may rule a class out.
_LEAST_PROBABILITY = 1e-3
_NO_CLASS = "(none of the classes)"


class ClassComparing(Comparing):
    loss = "accuracy"

    def apart(self, first: Predictions, second: Predictions) -> Floats:
        return np.asarray(first.decisions != second.decisions, dtype=float)

    def kinds(self, first: Predictions, second: Predictions) -> Ints:
        return (first.decisions - NO_ANSWER) * (len(first.classes) - NO_ANSWER) + second.decisions - NO_ANSWER

    def cells(self, truths: Ints, classes: Sequence[str]) -> list[str]:
        return [classes[place] if place >= 0 else _NO_CLASS for place in truths.tolist()]

    def expected_losses(
        self, predictions: Sequence[Predictions], posteriors: Iterable[Floats]
    ) -> list[Floats]:
        """By the geometric mean of the posteriors."""
        total = np.asarray(sum(np.log(posterior + _LEAST_PROBABILITY) for posterior in posteriors))
        pooled = softmax(total / len(predictions))
        return [1 - at_decisions(pooled, one.decisions) for one in predictions]

    def limits(self, losses: Floats, rows: int) -> tuple[float, float]:
        return (len(losses) - losses.sum()) / rows, (rows - losses.sum()) / rows


COMPARING = ClassComparing()
