"""Checking what the measures are given."""

from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.core.classes import encode
from shiftgauge.core.errors import InputError, listed
from shiftgauge.core.predictions import Predictions

Scores: TypeAlias = Predictions | ArrayLike
"""`Predictions`, or probabilities with a column for each class, or one for the second of two."""


def predictions_of(scores: Scores) -> Predictions:
    predictions = scores if isinstance(scores, Predictions) else Predictions(probabilities=scores)
    if len(predictions) == 0:
        raise InputError("Expected the scores of at least one row, got none.")
    return predictions


def with_labels(scores: Scores, labels: ArrayLike) -> tuple[Predictions, Ints]:
    """The predictions, and each label's place among their classes."""
    predictions = predictions_of(scores)
    numbers, unknown = encode(labels, predictions.classes, decisions=predictions.decisions)
    if len(numbers) != len(predictions):
        raise InputError(f"Expected a label for each of the {len(predictions):,} rows, got {len(numbers):,}.")
    if unknown and not predictions.named:
        raise InputError(
            f"Expected labels from 0 to {len(predictions.classes) - 1}, got {listed(unknown)}. "
            "Count from 0, or name the columns with Predictions(probabilities=..., classes=...)."
        )
    return predictions, numbers


def finite(values: ArrayLike) -> Floats:
    try:
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"Expected an array of numbers: {error}.") from None
    if not np.isfinite(array).all():
        raise InputError("Expected finite numbers, got NaN or infinity. Leave those values out.")
    return array
