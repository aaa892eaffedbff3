"""Scoring estimates and their intervals against the truth."""

import numpy as np
from numpy.typing import ArrayLike

from shiftgauge.core.arrays import Floats
from shiftgauge.core.checks import fraction
from shiftgauge.core.errors import InputError
from shiftgauge.metrics.scored import finite

_ROUNDING = 1e-9


def _alike(*values: ArrayLike) -> list[Floats]:
    arrays = [np.atleast_1d(finite(value)) for value in values]
    if len({array.shape for array in arrays}) > 1 or arrays[0].size == 0:
        raise InputError(f"Expected non-empty arrays of one shape, got {[array.shape for array in arrays]}.")
    return arrays


def _widths(low: Floats, high: Floats) -> Floats:
    if (low > high + _ROUNDING).any():
        raise InputError("Expected each low end to be at most its high end. Are the arguments swapped?")
    return high - low


def mae(truth: ArrayLike, estimate: ArrayLike) -> float:
    """Mean absolute error.

    >>> mae([0.5, 1.0], [0.75, 0.75])
    0.25
    """
    truth, estimate = _alike(truth, estimate)
    return float(np.abs(truth - estimate).mean())


def picp(truth: ArrayLike, low: ArrayLike, high: ArrayLike) -> float:
    """Prediction interval coverage probability: the share of true values inside their intervals.

    >>> picp([0.5, 1.0], [0.25, 0.25], [0.75, 0.75])
    0.5
    """
    truth, low, high = _alike(truth, low, high)
    _widths(low, high)
    return float(((low <= truth) & (truth <= high)).mean())


def mpiw(low: ArrayLike, high: ArrayLike) -> float:
    """Mean prediction interval width.

    >>> mpiw([0.25, 0.5], [0.75, 0.75])
    0.375
    """
    return float(_widths(*_alike(low, high)).mean())


def niw(truth: ArrayLike) -> float:
    """Naive interval width: the range of the true values, which a useful interval is narrower than.

    >>> niw([0.25, 0.5, 1.0])
    0.75
    """
    return float(np.ptp(_alike(truth)[0]))


def interval_score(truth: ArrayLike, low: ArrayLike, high: ArrayLike, level: float = 0.9) -> float:
    """The mean of the width plus 2/(1 − level) times the distance by which the truth falls outside.

    >>> interval_score([0.25], [0.5], [1.0], level=0.5)
    1.5
    """
    fraction(level, "level")
    truth, low, high = _alike(truth, low, high)
    outside = np.maximum(low - truth, 0) + np.maximum(truth - high, 0)
    return float((_widths(low, high) + 2 / (1 - level) * outside).mean())
