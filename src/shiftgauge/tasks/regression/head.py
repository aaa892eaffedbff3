"""A model that predicts one number a row."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from shiftgauge.core.arrays import Floats
from shiftgauge.core.errors import InputError
from shiftgauge.core.scores import ScoreKind, refuse_non_finite
from shiftgauge.core.values import read_numbers
from shiftgauge.tasks.head import Head, Names, Thresholds

# One score can stand for two classes, and a third label may be a class that the model lacks.
_MOST_CLASSES = 3
# Two exports of a model agree to this share of the answers' spread, and to single precision.
_OF_SPREAD, _OF_SIZE = 0.003, 2e-6


class ValueHead(Head):
    task, needs_exact_rows = "regression", True
    hint = (
        'If the model predicts a number, such as a rating or a count, pass task="regression" (--task): '
        "whole numbers are otherwise read as classes."
    )

    def claims(self, labels: Any, width: int) -> bool:
        numbers = _distinct_numbers(labels, width)
        return len(numbers) > _MOST_CLASSES and bool((numbers % 1).any())

    def suits(self, labels: Any, width: int) -> bool:
        numbers = _distinct_numbers(labels, width)
        return len(numbers) > 2

    def check(self, scores: Floats, whole: bool) -> None:
        if scores.shape[1] > 1:
            raise InputError(
                f"Expected a regression to predict one number a row, got {scores.shape[1]}. For several "
                "targets, fit a leaflet for each, on a function that returns that one column."
            )

    def label_names(self, labels: Any) -> list[str]:
        read_numbers(labels)  # Before any sampling, so that a refusal has the user's own row number.
        return []

    def arguments(
        self, scores: Floats, kind: ScoreKind, classes: Names, thresholds: Thresholds
    ) -> dict[str, Any]:
        return {"values": scores[:, 0]}

    def answers(self, scores: Floats, kind: ScoreKind, classes: Sequence[str], thresholds: Thresholds) -> Any:
        return scores[:, 0]

    def comparable(self, scores: Floats, kind: ScoreKind) -> Floats:
        refuse_non_finite(scores, "model's predictions")
        return scores.astype(float)

    def slack(self, answers: Floats, rounding: float) -> Floats:
        # Small whole numbers fit in 16 bits without being rounded.
        rounding = rounding / 2 if (answers % 1).any() else 0.0
        spread = np.ptp(np.quantile(answers, (0.25, 0.75)))
        return np.asarray(_OF_SPREAD * spread + (_OF_SIZE + rounding) * (np.abs(answers) + spread))


def _distinct_numbers(labels: Any, width: int) -> Floats:
    """None unless the labels are mostly numbers, one for each of the model's outputs."""
    try:
        if width > 1:
            table = np.asarray(labels, dtype=float)
            # Rows that sum to 1 are the shares of classes.
            several = table.shape[1:] == (width,) and not np.allclose(table.sum(axis=1), 1, atol=0.02)
            numbers = table.ravel() if several else np.full(1, np.nan)
        else:
            numbers = read_numbers(labels, gaps=True)
    except (InputError, TypeError, ValueError):
        return np.zeros(0)
    finite = np.isfinite(numbers)
    return np.unique(numbers[finite]) if 2 * finite.sum() > len(numbers) else np.zeros(0)


HEAD = ValueHead()
