"""Regression, as the rest of the package sees it."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from shiftgauge.core.arrays import Floats
from shiftgauge.core.notices import Notice
from shiftgauge.core.values import Values, read_numbers
from shiftgauge.tasks.base import Metric, Task
from shiftgauge.tasks.regression import learned, metrics
from shiftgauge.tasks.regression.assessment import ValueAssessment
from shiftgauge.tasks.regression.metrics import checked
from shiftgauge.tasks.regression.reading import Reading
from shiftgauge.tasks.regression.reference import Reference
from shiftgauge.tasks.regression.watching import ValueWatching
from shiftgauge.tasks.summary import StressTest

_OTHER_UNITS = Notice(
    "labels_in_other_units", "The labels and the predictions differ several times in size. Check their units."
)
_TIMES, _ROWS_TO_TELL = 5, 5


class Regression(Task):
    name, headline, kinds = "regression", metrics.KINDS["mae"], metrics.KINDS
    reference, assessment = Reference, ValueAssessment
    watching = ValueWatching()

    def metrics(self, classes: Sequence[str]) -> list[Metric]:
        return list(metrics.PLAIN)

    def metric(self, name: str, classes: Sequence[str]) -> Metric:
        return metrics.named(name)

    def general(self, name: str) -> Metric:
        return metrics.named(name) if ":" in name else self.kinds[name]

    def read(self, cells: Any, predictions: Values, few: bool = False) -> tuple[Floats, list[Notice]]:
        truths = checked(read_numbers(cells), "labels")
        return truths, [_OTHER_UNITS] * _in_other_units(np.abs(truths), np.abs(predictions.values))

    def same(self, first: str, second: str, classes: Sequence[str]) -> bool:
        numbers = [read_numbers([cell], gaps=True)[0] for cell in (first, second)]
        return first == second or math.isclose(numbers[0], numbers[1])

    def losses(self, predictions: Values, truths: Floats) -> Floats:
        return metrics.absolute_error(predictions.values, truths)

    def measured(self, predictions: Values, truths: Floats) -> float:
        return float(self.losses(predictions, truths).mean())

    def describe(
        self, predictions: Values, truths: Floats, columns: Mapping[str, Any], seed: int
    ) -> Reference:
        return Reference.of(predictions, truths, columns, seed)

    def summarise(
        self, reference: Reference, predictions: Values, truths: Floats, /, **fields: Any
    ) -> StressTest:
        # Only a site's inputs are read. The other tests are many, and the loss model has seen their rows.
        leaves = reference.leaves(predictions) if fields["kind"] == "site" else None
        rows, errors = len(truths), checked(predictions.values, "predictions") - truths
        everyone = np.ones(rows, dtype=bool)
        reading = Reading(reference, predictions, leaves, everyone, rows, sum(reference.histogram.counts))
        value, found = (
            float(np.abs(errors).mean()),
            reading.statistics(learned.shipped(reading.tier).crowding),
        )
        signals = found._asdict() | {"lean": errors.mean() / (value or 1)}
        return StressTest.model_validate({"rows": rows, "value": value, "signals": signals} | fields)

    def scores(self, predictions: Values, followed: tuple[int, ...]) -> Floats:
        return predictions.values[:, None]


def _in_other_units(*sizes: Floats) -> bool:
    """Whether nearly all of one are far below half of the other. Amounts that are mostly 0 are not."""
    if len(sizes[0]) < _ROWS_TO_TELL:
        return False
    middles, tops = np.quantile(sizes, [0.5, 0.9], axis=1)
    return bool(middles.min() > 0 and (_TIMES * tops < middles[::-1]).any())


TASK = Regression()
