"""A model's error over many shifts or domains.

`errors` has a row for each shift or domain and, optionally, a column for each severity. NaN marks a
severity that was not run.
"""

import numpy as np
from numpy.typing import ArrayLike

from shiftgauge.core.arrays import Floats
from shiftgauge.core.errors import InputError
from shiftgauge.core.scores import as_matrix


def mean_corruption_error(errors: ArrayLike) -> float:
    """The mean over shifts of each one's mean error over severities.

    >>> mean_corruption_error([[0.25, 0.75], [0.0, float("nan")]])
    0.25
    """
    return float(np.nanmean(_checked(errors), axis=1).mean())


def relative_corruption_error(errors: ArrayLike, baseline_errors: ArrayLike) -> float:
    """The mean over shifts of Σ_s error / Σ_s baseline error. Below 1 is better than the baseline.

    This is the mCE of ImageNet-C, whose baseline is AlexNet. Only severities that both models ran count.

    >>> relative_corruption_error([[0.25, 0.25], [0.5, 0.5]], [[0.5, 0.5], [0.5, 0.5]])
    0.75
    """
    own, baseline = _checked(errors), _checked(baseline_errors)
    if own.shape != baseline.shape:
        raise InputError(f"Expected both models' errors in one shape, got {own.shape} and {baseline.shape}.")
    shared = ~np.isnan(own + baseline)
    totals = baseline.sum(axis=1, where=shared)
    if not totals.all():
        raise InputError(
            f"The baseline has no error on shift {int(np.argmin(totals))} (counting from 0) at the "
            "severities that both models ran, so the ratio is undefined. Leave that shift out."
        )
    return float((own.sum(axis=1, where=shared) / totals).mean())


def worst_domain_error(errors: ArrayLike) -> float:
    """The largest error. Each severity of a shift is a domain of its own.

    >>> worst_domain_error([0.1, 0.4, 0.2])
    0.4
    """
    return float(np.nanmax(_checked(errors)))


def _checked(errors: ArrayLike) -> Floats:
    matrix = as_matrix(errors, "errors")
    if len(matrix) == 0 or np.isnan(matrix).all(axis=1).any():
        raise InputError("Expected at least one shift, and an error for each. Leave out those not run.")
    if np.nanmin(matrix) < 0 or np.nanmax(matrix) > 1:
        raise InputError(
            f"Expected errors from 0 to 1, got {np.nanmin(matrix):g} to {np.nanmax(matrix):g}. "
            "If they are percentages, divide them by 100."
        )
    return matrix
