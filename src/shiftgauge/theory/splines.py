"""The splines of Richard's slides: least squares with a cap on the derivative's norm."""

from typing import Any, Self

import numpy as np
from scipy.optimize import brentq

from shiftgauge.core.arrays import Floats
from shiftgauge.core.checks import positive
from shiftgauge.theory.checks import refuse_large_basis, whole
from shiftgauge.theory.estimators import Regressor


class SmoothingSpline(Regressor):
    """The function d with the least squared error among those with ∫ d′(x)² dx ≤ `roughness`.

    On one feature the answer is linear between the training values and flat beyond them, and this is it
    exactly, up to `knots` distinct values. Past that, the knots are quantiles. On several features, unlike
    in the slides, d is a sum of one such function a feature, and they share the cap.

    >>> SmoothingSpline(roughness=4).fit([[0], [1]], [0, 10]).predict([[0], [1]]).round(6).tolist()
    [4.0, 6.0]
    """

    def __init__(self, roughness: float = 1.0, knots: int = 100):
        self.roughness = roughness
        self.knots = knots

    def fit(self, X: Any, y: Any) -> Self:
        X, y = self._training_rows(X, y)
        cap, most = positive(self.roughness, "roughness"), whole(self.knots, "knots", least=2)
        self.knots_ = [_knots(column, most) for column in X.T]
        ramps = self._ramps(X)
        centre = ramps.mean(axis=0)
        self.coef_ = _capped_least_squares(ramps - centre, y - y.mean(), cap)
        self.intercept_ = float(y.mean() - centre @ self.coef_)
        self.roughness_ = float(self.coef_ @ self.coef_)
        return self

    def predict(self, X: Any) -> Floats:
        return np.asarray(self._ramps(self._new_rows(X)) @ self.coef_ + self.intercept_)

    def _ramps(self, X: Floats) -> Floats:
        """One ramp between each pair of knots, scaled so that ∫ d′² is the squared norm of the weights."""
        refuse_large_basis(len(X), sum(map(len, self.knots_)), "Use fewer knots.")
        return np.hstack(
            [
                (column[:, None] - knots[:-1]).clip(0, np.diff(knots)) / np.sqrt(np.diff(knots))
                for column, knots in zip(X.T, self.knots_, strict=True)
            ]
        )


def _knots(column: Floats, most: int) -> Floats:
    values = np.unique(column)
    return values if len(values) <= most else np.unique(np.quantile(values, np.linspace(0, 1, most)))


def _capped_least_squares(x: Floats, y: Floats, cap: float) -> Floats:
    """Ridge regression, with the least penalty that keeps the weights' squared norm within `cap`."""
    left, singular, right = np.linalg.svd(x, full_matrices=False)
    kept = singular > 1e-10 * singular.max(initial=0)
    pull, curvature = (singular * (y @ left))[kept], singular[kept] ** 2

    def overshoot(penalty: float) -> float:
        return float(np.sum((pull / (curvature + penalty)) ** 2) - cap)

    ample = 2 * np.linalg.norm(pull) / np.sqrt(cap)
    penalty = brentq(overshoot, 0, ample, xtol=1e-300, maxiter=2000) if overshoot(0) > 0 else 0
    return np.asarray(pull / (curvature + penalty) @ right[kept])
