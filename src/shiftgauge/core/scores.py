"""Checking a model's raw scores and turning them into log-probabilities."""

from typing import Any, Literal, TypeAlias

import numpy as np

from shiftgauge.core import limits
from shiftgauge.core.arrays import Floats
from shiftgauge.core.errors import GRADE_IT, InputError

ScoreKind: TypeAlias = Literal["probabilities", "logits"]

# An exact 0 has no logarithm. It stands for less than anything that a float32 softmax reports in practice.
_SMALLEST_PROBABILITY = 1e-30


def as_matrix(values: Any, what: str) -> Floats:
    """A float matrix with one row for each input row."""
    if hasattr(values, "detach"):
        values = values.detach().cpu().double()
    try:
        matrix = np.asarray(values)
        if matrix.dtype not in (np.float32, np.float64):
            matrix = matrix.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"Expected the {what} to be a table of numbers: {error}. Give classes' names as "
            f"Predictions(decisions=...). {GRADE_IT}"
        ) from error
    if matrix.ndim == 1:
        matrix = matrix[:, None]
    if matrix.ndim != 2 or matrix.shape[1] == 0:
        raise InputError(f"Expected the {what} to have shape (rows, columns), got {matrix.shape}. {GRADE_IT}")
    return matrix


def floored(logits: Floats) -> Floats:
    """Among log-probabilities, minus infinity is a class that was ruled out. Elsewhere it stays a fault."""
    if logits.shape[1] == 1 or not (out := np.isneginf(logits)).any():
        return logits
    top = logits.max(axis=1, keepdims=True)
    return np.where(out & (top <= 1e-6), top + np.log(_SMALLEST_PROBABILITY), logits)


def refuse_non_finite(matrix: Floats, what: str) -> None:
    finite = np.isfinite(matrix).all(axis=1)
    if not finite.all():
        raise InputError(
            f"Row {int(np.argmin(finite))} (counting from 0) of the {what} is NaN or infinite "
            f"({int((~finite).sum()):,} such rows in all). Fix them, or skip them with skip_bad=True "
            "(--skip-bad)."
        )


def _rounding_slack(matrix: Floats) -> float:
    """How far a row's sum may be from 1. Each cell of a rounded table can lose half a hundredth."""
    head = matrix[:1000]
    rounded = np.allclose(head, head.round(2), atol=1e-6)
    return min(0.005 * matrix.shape[1], 0.25) + 1e-6 if rounded else 0.011


def off_rows(matrix: Floats) -> Any:
    """Which rows are not probabilities."""
    outside = ((matrix < -1e-6) | (matrix > 1 + 1e-6)).any(axis=1)
    if matrix.shape[1] == 1:
        return outside
    return outside | (np.abs(matrix.sum(axis=1) - 1) > _rounding_slack(matrix))


def _are_percentages(matrix: Floats) -> bool:
    return matrix.shape[1] > 1 and not off_rows(matrix / 100).any()


def _in_unit_range(matrix: Floats) -> Any:
    return ((matrix >= 0) & (matrix <= 1)).all(axis=1)


def settle_kind(matrix: Floats, name: str = "") -> ScoreKind:
    """Whether a model gives probabilities or logits. Asked once, of all its scores on the labelled rows.

    An output whose `name` says probabilities need not sum to 1. It may still hold margins.
    """
    if "prob" in name.lower() and _in_unit_range(matrix).all():
        return "probabilities"
    return "logits" if off_rows(matrix).any() and not _are_percentages(matrix) else "probabilities"


def normalised(matrix: Floats, kind: ScoreKind) -> Floats:
    """One-against-all probabilities divided by their sum, as scikit-learn does. Other scores as they are."""
    if kind == "logits" or matrix.shape[1] == 1:
        return matrix
    rows = _in_unit_range(matrix) & (np.abs(matrix.sum(axis=1) - 1) > 1e-3)
    if not rows.any():
        return matrix
    shares, matrix = np.maximum(matrix[rows], _SMALLEST_PROBABILITY), matrix.astype(np.float64)
    matrix[rows] = shares / shares.sum(axis=1, keepdims=True)
    return matrix


def _refuse_non_probabilities(matrix: Floats) -> None:
    off = off_rows(matrix)
    if not off.any():
        return
    row = int(np.argmax(off))
    single = matrix.shape[1] == 1
    if _are_percentages(matrix) or (single and matrix.min() >= 0 and 20 < matrix.max() <= 100):
        cause = "They look like percentages: divide them by 100."
    elif off.mean() > 0.5 and _in_unit_range(matrix).all():
        cause = (
            "Check that no class is missing. If each is one class against the rest, divide each row by its "
            "sum. If they are logits, pass them as logits. If a row may have several tags, pass "
            'task="multilabel" (--task).'
        )
    elif off.mean() > 0.5 or matrix.min() < 0:
        cause = "They look like logits: pass them as logits. Otherwise, check that no class is missing."
    else:
        cause = f"{int(off.sum()):,} rows are like this. Check them, and that no class is missing."
    raise InputError(
        f"Expected probabilities, in [0, 1] and summing to 1, but row {row} (counting from 0) runs from "
        f"{matrix[row].min():.4g} to {matrix[row].max():.4g} and sums to {matrix[row].sum():.4g}. {cause}"
    )


def log_softmax(logits: Floats) -> Floats:
    shifted: Floats = logits - logits.max(axis=1, keepdims=True)
    shifted -= np.log(np.exp(shifted).sum(axis=1, keepdims=True))
    return shifted


def to_log_probabilities(values: Any, kind: ScoreKind) -> Floats:
    """Check scores of a known kind. One column is the score of the second of two classes."""
    matrix = as_matrix(values, kind)
    limits.refuse_above(matrix.shape[1], limits.CLASSES, "classes", f"The table of {kind}")
    refuse_non_finite(matrix, kind)
    matrix = matrix.astype(np.float64, copy=False)
    if kind == "logits":
        return log_softmax(np.hstack([np.zeros_like(matrix), matrix]) if matrix.shape[1] == 1 else matrix)
    _refuse_non_probabilities(matrix)
    if matrix.shape[1] == 1:
        matrix = np.hstack([1 - matrix, matrix])
    logs: Floats = np.maximum(matrix, _SMALLEST_PROBABILITY)
    logs /= logs.sum(axis=1, keepdims=True)
    return np.log(logs, out=logs)
