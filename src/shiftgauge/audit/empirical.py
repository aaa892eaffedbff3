"""The leaflet's estimate with an audit's labels joined in. No bound, draw or verdict reads it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np

from shiftgauge.core.arrays import Bools, Ints
from shiftgauge.core.classes import UNKNOWN, class_numbers
from shiftgauge.core.predictions import Predictions
from shiftgauge.core.sampling import at_most
from shiftgauge.inference.logs import MAX_LOGGED_ROWS
from shiftgauge.leaflet.contents import LeafletContents
from shiftgauge.storage.arrays import Shorts
from shiftgauge.storage.records import Record
from shiftgauge.tasks import Metric
from shiftgauge.tasks.classification.cells import Known
from shiftgauge.tasks.classification.estimator.assessment import ClassAssessment
from shiftgauge.tasks.classification.outlook import Outlook

# An outlook grows as the square of the classes, and every label would wait for it to be read.
MOST_CLASSES = 1000


class Expectation(Record):
    """What the leaflet believed of the audit's rows before any label."""

    outlook: Outlook
    classes: tuple[str, ...]
    """In the leaflet's order, which the outlook follows."""
    places: Shorts
    """Each row's cell in the outlook, and 0 for a row that is excluded."""

    @classmethod
    def of(cls, contents: LeafletContents, predictions: Predictions, included: Bools, level: float) -> Self:
        """`predictions` are those of the `included` rows."""
        read = np.isin(np.arange(len(predictions)), at_most(len(predictions), MAX_LOGGED_ROWS, contents.seed))
        assessment = ClassAssessment(contents, predictions.aligned(contents.classes), uniform=read)
        places = np.zeros(len(included), dtype=np.int16)
        places[included] = assessment.places
        outlook = assessment.outlook.model_copy(update={"belief": assessment.belief(level)})
        return cls(outlook=outlook, classes=contents.classes, places=places)

    def given(
        self, labels: Mapping[int, int], classes: tuple[str, ...], metric: Metric, level: float
    ) -> dict[str, Any] | None:
        """`labels` and `metric` count in the audit's `classes`. None if the metric has no value."""
        order: Ints = np.array([*class_numbers(classes, self.classes), UNKNOWN])
        known = Known(self.places[list(labels)].astype(np.intp), order[list(labels.values())])
        own = metric if metric.place is None else replace(metric, place=int(order[metric.place]))
        [(value, low, high)] = self.outlook.given(known).intervals([own], level).tolist()
        found = {"value": value, "low": low, "high": high, "labels_used": len(labels)}
        return found if np.isfinite([value, low, high]).all() else None
