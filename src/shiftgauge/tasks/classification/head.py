"""A model that scores each class, of which a row has one."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from shiftgauge.core.arrays import Floats
from shiftgauge.core.classes import UNKNOWN, class_names, class_numbers, distinct_names, numbered
from shiftgauge.core.errors import InputError
from shiftgauge.core.notices import Notice
from shiftgauge.core.predictions import Predictions
from shiftgauge.core.scores import ScoreKind, normalised, off_rows, settle_kind, to_log_probabilities
from shiftgauge.tasks.classification.labels import names_from_labels
from shiftgauge.tasks.head import LOG_FLOOR, Head, Names, Thresholds

_FEWEST_OPPOSED = 4
_SURE = 3  # Standard errors.


class ClassHead(Head):
    task, options, decision_axes = "classification", ("classes", "score_kind"), 1

    def check(self, scores: Floats, whole: bool) -> None:
        if whole:
            raise InputError(
                "Expected a score for each class from the model, got one whole number a row, which looks "
                "like the chosen class. Return its probabilities or logits instead."
            )

    def count(self, width: int) -> int:
        return max(width, 2)

    def label_names(self, labels: Any) -> list[str]:
        return [name for name in distinct_names(labels)[0] if name]

    def names(self, labels: Any, width: int, decisions: Any) -> Names:
        """An ONNX file may list no classes, and yet decide on each of the labels' names, such as 1, 2, 3."""
        count, decided = self.count(width), () if decisions is None else class_names(np.unique(decisions))
        covers = len(decided) == count and UNKNOWN not in class_numbers(distinct_names(labels)[0], decided)
        return decided if covers and decided != numbered(count) else names_from_labels(labels, count)

    def kind(self, scores: Floats, output: str) -> ScoreKind:
        return settle_kind(scores, output)

    def likely_kind(self, scores: Floats, known: ScoreKind) -> ScoreKind:
        return "logits" if off_rows(scores).any() else "probabilities" if scores.shape[1] > 1 else known

    def arguments(
        self, scores: Floats, kind: ScoreKind, classes: Names, thresholds: Thresholds
    ) -> dict[str, Any]:
        return {kind: normalised(scores, kind), "classes": classes}

    def answers(self, scores: Floats, kind: ScoreKind, classes: Sequence[str], thresholds: Thresholds) -> Any:
        if scores.shape[1] == 1:
            scores = np.hstack([np.full_like(scores, 0.0 if kind == "logits" else 0.5), scores])
        return np.array(classes, dtype=object)[scores.argmax(axis=1)]

    def comparable(self, scores: Floats, kind: ScoreKind) -> Floats:
        return np.maximum(to_log_probabilities(normalised(scores, kind), kind), LOG_FLOOR)

    def contradictions(self, predictions: Predictions) -> list[Notice]:
        """At any threshold, the rows given a class score higher for it than the rest: a rank-sum test."""
        rows, top = len(predictions), predictions.log_probabilities.argmax(axis=1)
        agreeing = predictions.decisions == top
        opposed = rows >= _FEWEST_OPPOSED and not agreeing.any()  # Too few rows for the test may show this.
        for place in np.unique(predictions.decisions[~agreeing]):
            chosen = predictions.decisions == place
            count, ranks = int(chosen.sum()), _ranks(predictions.log_probabilities[:, place])
            error = np.sqrt(count * (rows - count) * (rows + 1) / 12)
            if count * (rows + 1) / 2 - ranks[chosen].sum() > _SURE * error or (opposed and count < rows):
                message = (
                    f"The model's scores run against its own decisions: the rows that it calls "
                    f"{predictions.classes[place]!r} score lower for that class than the other rows do. "
                    "Check the order of the classes, or the estimate will be wrong."
                )
                return [Notice("scores_against_decisions", message)]
        return []


def _ranks(values: Floats) -> Floats:
    """From 1, with ties at their mean. scipy.stats is slow to import."""
    ordered = np.sort(values)
    return np.asarray((ordered.searchsorted(values) + ordered.searchsorted(values, "right") + 1) / 2)


HEAD = ClassHead()
