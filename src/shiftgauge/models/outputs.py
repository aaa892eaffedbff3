"""Checking what a model gave, and joining its batches."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.core.errors import GRADE_IT, InputError
from shiftgauge.core.scores import as_matrix
from shiftgauge.models.base import Outputs


def checked(outputs: Outputs, rows: int) -> Outputs:
    """Scores and features as matrices of their own, since a model may write into one buffer each time."""
    scores = _array(outputs.scores)
    whole = scores.shape == (rows,) and scores.dtype.kind in "iu" and bool(scores.max() > 1)
    if rows == 1 and scores.ndim < 2:  # A squeeze at the model's end also takes the axis of a single row.
        scores = scores.reshape(1, -1)
    if scores.ndim > 2 and sum(side > 1 for side in scores.shape[1:]) <= 1:
        scores = scores.reshape(len(scores), -1)
    if scores.shape[:1] != (rows,):
        raise InputError(
            f"Expected scores for {rows} rows from the model, got {type(outputs.scores).__name__} of shape "
            f"{scores.shape}. Return one number or one row of scores for each row of the batch, or name the "
            f"output that holds them with output= (--output-name). {GRADE_IT}"
        )
    scores, features = as_matrix(scores, "model's scores"), _features(outputs.features, rows)
    return outputs._replace(scores=scores, features=features, whole=whole or outputs.whole)


def _features(values: Any, rows: int) -> Floats | None:
    """None unless there is a row of numbers for each row: a second output may be a loss or a state."""
    try:
        features = _array(values)
    except InputError:
        return None
    if features.dtype.kind not in "biuf" or features.size == 0 or features.ndim == 0:
        return None
    fits = len(features) == rows or (rows == 1 and features.ndim == 1)
    return as_matrix(features.reshape(rows, -1), "model's features") if fits else None


def _array(values: Any) -> Any:
    if isinstance(values, list | tuple) and values and hasattr(values[0], "detach"):
        values = [_array(row) for row in values]
    if hasattr(values, "detach"):
        # To the CPU first, since not every device has double precision.
        values = values.detach().cpu().double().numpy()
    try:
        return np.asarray(values).copy()
    except ValueError as error:
        raise InputError(
            f"Expected as many scores for each row from the model, but they differ. {GRADE_IT}"
        ) from error


def side_by_side(parts: Any) -> Any:
    """scikit-learn's list of two-class probabilities, one for each tag, as a matrix. Otherwise None."""
    pairs = isinstance(parts, list) and len(parts) > 1
    if not pairs or not all(isinstance(part, np.ndarray) and part.shape[1:] == (2,) for part in parts):
        return None
    return np.column_stack([part[:, 1] for part in parts]) if len({*map(len, parts)}) == 1 else None


def joined(parts: list[Outputs]) -> Outputs:
    if len({part.scores.shape[1] for part in parts}) > 1:
        raise InputError(
            "The model gave different numbers of scores for different batches. "
            f"It must give one score for each class, whatever the batch holds. {GRADE_IT}"
        )

    def stack(name: str) -> Any:
        arrays = [getattr(part, name) for part in parts]
        if any(array is None or array.shape[1:] != arrays[0].shape[1:] for array in arrays):
            return None
        return np.concatenate(arrays)

    return parts[0]._replace(scores=stack("scores"), features=stack("features"), decisions=stack("decisions"))


def in_row_order(parts: list[Outputs], places: Sequence[Ints]) -> Outputs:
    """Join the outputs for groups of rows, where `places` says where each group's rows belong."""
    whole, back = joined(parts), np.argsort(np.concatenate(places))
    features, decisions = (None if part is None else part[back] for part in (whole.features, whole.decisions))
    return whole._replace(scores=whole.scores[back], features=features, decisions=decisions)
