"""Algorithmic robustness: theorems 4.1 to 4.4 of Sarr's thesis. Each bounds the gap in both directions."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from shiftgauge.core.arrays import Floats
from shiftgauge.core.checks import between, fraction, positive
from shiftgauge.core.errors import InputError
from shiftgauge.theory.bound import Bound
from shiftgauge.theory.checks import as_input_error, capacity, numbers, whole
from shiftgauge.theory.margins import linear_margins, shaped_like


def robustness_bound(
    training_risk: float,
    n: int,
    cells: float,
    variation: float,
    *,
    robust_rows: int | None = None,
    max_loss: float = 1.0,
    delta: float = 0.05,
) -> Bound:
    """Theorem 4.2: gap = (n̂/n)·ε + M·((n − n̂)/n + √((2K·ln 2 + 2·ln(1/δ))/n)). With n̂ = n it is 4.1.

    Args:
        training_risk: The mean loss on the training rows.
        n: Their number.
        cells: K, the size of a partition of the (x, y) space that was fixed before seeing them.
        variation: ε, the most that the loss differs between a robust row and any point in its cell.
        robust_rows: n̂, how many training rows are robust in that sense. All, by default.
        max_loss: M, where the loss lies in [0, M].
        delta: δ, the chance that the bound may fail.

    >>> print(robustness_bound(0.1, n=10_000, cells=20, variation=0.05))
    risk ≤ 0.1000 + 0.1081 = 0.2081, except with probability 0.05
    """
    n, cells, delta = whole(n, "n"), capacity(cells, "cells"), fraction(delta, "delta")
    max_loss, variation = positive(max_loss, "max_loss"), between(variation, "variation", 0)
    share = 1.0 if robust_rows is None else whole(robust_rows, "robust_rows", least=0, most=n) / n
    root = math.sqrt((2 * cells * math.log(2) - 2 * math.log(delta)) / n)
    gap = share * variation + max_loss * (1 - share + root)
    return Bound(between(training_risk, "training_risk", 0, max_loss), gap, delta, max_loss)


def margin_bound(
    margins: ArrayLike, gamma: float, covering: float, *, classes: int, delta: float = 0.05
) -> Bound:
    """Theorem 4.3: gap = (n − n̂)/n + √((2·ln 2·N_y·𝒩 + 2·ln(1/δ))/n), under the 0-1 loss.

    Args:
        margins: One for each training row, as from `linear_margins`. 0 or less counts as a mistake.
        gamma: γ, fixed before seeing the rows. n̂ counts the margins above it.
        covering: 𝒩, how many balls of radius γ/2 cover the whole feature space, in the margins' norm.
        classes: N_y, the number of classes.
        delta: δ, the chance that the bound may fail.

    >>> print(margin_bound([0.5] * 9_900 + [0.0] * 100, gamma=0.2, covering=10, classes=2))
    risk ≤ 0.0100 + 0.0681 = 0.0781, except with probability 0.05
    """
    with as_input_error("Expected margins to be numbers: "):
        finite = np.asarray(margins, dtype=float).clip(max=np.finfo(float).max)  # Infinite ones are real.
    margins, gamma = numbers(finite, "margins", 1), positive(gamma, "gamma")
    cells = whole(classes, "classes", least=2) * capacity(covering, "covering")
    error, robust = float(np.mean(margins <= 0)), int(np.sum(margins > gamma))
    return robustness_bound(error, len(margins), cells, 0, robust_rows=robust, delta=delta)


def invariant_bound(
    model: Any,
    x: ArrayLike,
    y: ArrayLike,
    transformations: Iterable[Callable[[Floats], ArrayLike]],
    gamma: float,
    base_covering: float,
    *,
    norm: float = 2,
    delta: float = 0.05,
) -> Bound:
    """Theorem 4.4, for a linear model: `margin_bound` with the covering number of the base space.

    Every possible row must be a transformation of a point in the base space, and the learner must be
    invariant by construction. The training rows can refute that and cannot prove it: a model is refused
    if one of `transformations`, each a function on an array of rows, changes a margin or a prediction. For
    a model that is not linear, give `margin_bound` its margins in the base space.

    The thesis states the theorem's hypothesis with the whole space's covering number, and its bound with
    the base space's. This follows the bound.

    >>> from sklearn.linear_model import LogisticRegression
    >>> x, y = np.tile([[-1.0, 0.0], [1.0, 0.0]], (500, 1)), [0, 1] * 500
    >>> model, lift = LogisticRegression().fit(x, y), lambda rows: rows + [0, 5]
    >>> print(invariant_bound(model, x, y, [lift], gamma=0.5, base_covering=4))
    risk ≤ 0.0000 + 0.1307 = 0.1307, except with probability 0.05
    """
    margins, rows = linear_margins(model, x, y, norm), numbers(x, "x", 2)
    transformations = list(transformations) if isinstance(transformations, Iterable) else []
    if not transformations or not all(map(callable, transformations)):
        raise InputError("Expected a list of one or more functions as transformations. Or use margin_bound.")
    gamma, decisions = positive(gamma, "gamma"), model.predict(shaped_like(rows, x))
    for place, transformation in enumerate(transformations):
        moved = numbers(transformation(rows.copy()), f"the result of transformation {place}", 2)
        if moved.shape != rows.shape:
            raise InputError(
                f"Expected transformation {place} to keep shape {rows.shape}, got {moved.shape}."
            )
        changed = model.predict(shaped_like(moved, x)) != decisions
        changed |= ~np.isclose(
            linear_margins(model, shaped_like(moved, x), y, norm), margins, atol=1e-6 * gamma
        )
        if changed.any():
            raise InputError(
                f"Expected an invariant model, but transformation {place} (counting from 0) changes the "
                f"margin or prediction of {changed.sum():,} rows. Use margin_bound on the whole space."
            )
    return margin_bound(margins, gamma, base_covering, classes=len(model.classes_), delta=delta)


def invariance_ratio(base_covering: float, covering: float) -> float:
    """R = √(𝒩(base space)/𝒩(whole space)), about the factor by which invariance shrinks the root (4.4.4).

    >>> invariance_ratio(10, 1000)
    0.1
    """
    base = whole(base_covering, "base_covering", most=1e300)
    return math.sqrt(base / capacity(covering, "covering"))
