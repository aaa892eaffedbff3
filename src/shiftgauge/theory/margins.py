"""What the margin bounds take: a linear model's margins, and the covering number of a box."""

import math
from fractions import Fraction
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from shiftgauge.core import limits
from shiftgauge.core.arrays import Floats
from shiftgauge.core.checks import positive
from shiftgauge.core.classes import class_names, encode
from shiftgauge.core.errors import InputError, listed
from shiftgauge.theory.checks import as_input_error, numbers, same_length

_MOST_FEATURES = 20_000
_DUAL_NORMS = {1: math.inf, 2: 2, math.inf: 1}


def linear_margins(model: Any, x: ArrayLike, y: ArrayLike, norm: float = 2) -> Floats:
    """Each row's distance to the nearest point that the model does not give the row's label.

    That is definition 4.3 of Sarr's thesis, so a mistake has margin 0. For scores sₖ = wₖ·x + bₖ it is the
    least of (s_y − sₖ)/‖w_y − wₖ‖ over the other classes k, in the dual of `norm` (1, 2 or `math.inf`).
    `model` is a fitted scikit-learn classifier whose `decision_function` is linear in `x`. Scaling steps in
    a pipeline are allowed, and distances are in the units of `x`.

    >>> from sklearn.linear_model import LogisticRegression
    >>> model = LogisticRegression().fit([[-1], [1]], [0, 1])
    >>> linear_margins(model, [[-2], [0.5], [3]], [0, 1, 0]).round(3).tolist()
    [2.0, 0.5, 0.0]
    """
    _check_norm(norm)
    if not hasattr(model, "decision_function") or not hasattr(model, "classes_"):
        raise InputError(
            f"Expected a fitted linear classifier with a decision_function, got {type(model).__name__}."
        )
    rows, classes = numbers(x, "x", 2), class_names(model.classes_)
    labels, unknown = encode(y, classes)
    same_length(x=rows, y=labels)
    if unknown:
        raise InputError(f"Expected labels among the model's {listed(classes)}, got {listed(unknown)}.")
    weights = _weights(model, rows, x)
    scores = _scores(model, rows, x)
    margins = np.empty(len(rows))
    for label in np.unique(labels):
        own, others = scores[labels == label], np.arange(len(classes)) != label
        lead = own[:, [label]] - own[:, others]
        slope = np.linalg.norm(weights[label] - weights[others], ord=_DUAL_NORMS[norm], axis=1)
        # A class with the same weights never overtakes one that leads it.
        distance = np.divide(lead, slope, out=np.where(lead > 0, np.inf, 0.0), where=slope > 0)
        margins[labels == label] = distance.min(axis=1).clip(0)
    return margins


def covering_number(widths: ArrayLike, radius: float, norm: float = 2) -> int:
    """An upper bound on how many balls of this radius cover a box with sides `widths`.

    It counts a grid of the cubes that fit in one ball: Π ⌈widthᵢ·l^(1/norm)/(2·radius)⌉ over the l sides that
    are not 0. An upper bound keeps the margin bounds true. They need `radius` = γ/2.

    >>> covering_number([2, 2], radius=0.25, norm=math.inf), covering_number([2, 2], radius=0.25)
    (16, 36)
    """
    _check_norm(norm)
    sides, radius = numbers(widths, "widths", 1), positive(radius, "radius")
    if sides.min() < 0:
        raise InputError(f"Expected widths of at least 0, got {sides.min():g}. Pass each high − low.")
    sides = sides[sides > 0]
    # As decimals, 1.1 / 0.1 is 11 and not a hair more, which would cost a twelfth cube.
    cubes_a_unit = Fraction(len(sides) ** (1 / norm)) / (2 * Fraction(str(radius)))
    return math.prod(math.ceil(Fraction(str(side)) * cubes_a_unit) for side in sides.tolist())


def shaped_like(rows: Floats, original: Any) -> Any:
    """A model that was fitted on named columns wants them back."""
    return pd.DataFrame(rows, columns=list(original.columns)) if hasattr(original, "columns") else rows


def _check_norm(norm: Any) -> None:
    if norm not in list(_DUAL_NORMS):
        raise InputError(f"Expected norm to be 1, 2 or math.inf, got {norm!r}.")


def _scores(model: Any, rows: Floats, original: Any) -> Floats:
    with as_input_error("The model cannot score these rows. "):
        scores = np.asarray(model.decision_function(shaped_like(rows, original)), dtype=float)
    return np.column_stack([np.zeros(len(scores)), scores]) if scores.ndim == 1 else scores


def _weights(model: Any, rows: Floats, original: Any) -> Floats:
    """Read off the model's behaviour, since a pipeline's `coef_` is in other units than its input."""
    limits.refuse_above(rows.shape[1], _MOST_FEATURES, "features", "x")
    centre, spread = rows.mean(axis=0), np.ptp(rows, axis=0)
    steps = np.where(spread > 0, spread, np.maximum(np.abs(centre), 1))
    at_centre = _scores(model, centre[None], original)
    weights = (_scores(model, centre + np.diag(steps), original) - at_centre).T / steps
    around = centre + steps * np.random.default_rng(0).standard_normal((256, len(centre)))
    probes = np.vstack([rows, around])
    scores = _scores(model, probes, original)
    error = np.abs(scores - at_centre - (probes - centre) @ weights.T).max()
    if error > 1e-6 * np.abs(scores).max() or scores.shape[1] != len(model.classes_):
        raise InputError(
            "Expected a model with one score a class that is linear in x, but its decision_function is "
            "not. Pass its last, linear step and the features that reach it."
        )
    chosen = encode(model.predict(shaped_like(probes, original)), class_names(model.classes_))[0]
    if (scores[np.arange(len(probes)), chosen] < scores.max(axis=1)).any():
        raise InputError(
            "Expected the model to predict the class with the top score, but it does not. "
            "Move its threshold into the intercept."
        )
    return np.asarray(weights)
