"""Rules that answer from the training rows nearby: Nadaraya-Watson and nearest neighbours."""

import math
from typing import Any, Self

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.utils import gen_batches

from shiftgauge.core.arrays import Floats
from shiftgauge.core.checks import fraction, positive
from shiftgauge.theory.estimators import Classifier, Regressor

_DISTANCES_AT_ONCE = 2**21


def _bandwidth(given: float | None, x: Floats) -> float:
    if given is not None:
        return positive(given, "bandwidth")
    spread = float(np.sqrt(x.var(axis=0).mean())) or 1.0
    return float(spread * len(x) ** (-1 / (x.shape[1] + 4)) / 2)


def _kernel_means(x: Floats, rows: Floats, targets: Floats, bandwidth: float) -> Floats:
    # The softmax is the ratio of kernels, without the 0/0 that the ratio gives far from every row.
    return np.concatenate(
        [
            softmax(-0.5 * (cdist(x[batch], rows) / bandwidth) ** 2, axis=1) @ targets
            for batch in gen_batches(len(x), max(1, _DISTANCES_AT_ONCE // len(rows)))
        ]
    )


class NadarayaWatsonRegressor(Regressor):
    """d(x) = Σ yᵢ·K(x, xᵢ) / Σ K(x, xᵢ), with K = exp(−‖x − xᵢ‖²/(2·bandwidth²)) (Richard's slides).

    The slides leave K and its width open. The default width is half of s·n^(−1/(l + 4)), for l features
    whose root-mean-square deviation is s. Give the features one scale first.

    >>> NadarayaWatsonRegressor(bandwidth=1).fit([[0], [2]], [0, 10]).predict([[1], [500]]).tolist()
    [5.0, 10.0]
    """

    def __init__(self, bandwidth: float | None = None):
        self.bandwidth = bandwidth

    def fit(self, X: Any, y: Any) -> Self:
        X, self.targets_ = self._training_rows(X, y)
        self.rows_, self.bandwidth_ = X.copy(), _bandwidth(self.bandwidth, X)
        return self

    def predict(self, X: Any) -> Floats:
        return _kernel_means(self._new_rows(X), self.rows_, self.targets_, self.bandwidth_)


class NadarayaWatsonClassifier(Classifier):
    """`NadarayaWatsonRegressor` on each class's indicator, which estimates P(y ∣ x).

    >>> NadarayaWatsonClassifier().fit([[0], [2]], ["cat", "dog"]).predict([[0.5]]).tolist()
    ['cat']
    """

    def __init__(self, bandwidth: float | None = None):
        self.bandwidth = bandwidth

    def fit(self, X: Any, y: Any) -> Self:
        X, y = self._training_rows(X, y)
        self.targets_ = (y[:, None] == self.classes_).astype(float)
        self.rows_, self.bandwidth_ = X.copy(), _bandwidth(self.bandwidth, X)
        return self

    def predict_proba(self, X: Any) -> Floats:
        return _kernel_means(self._new_rows(X), self.rows_, self.targets_, self.bandwidth_)

    def predict(self, X: Any) -> Any:
        top = self.predict_proba(X).argmax(axis=1)
        return self.classes_[top]


def _consistent_k(rows: int, exponent: float) -> int:
    """The largest odd number up to nᵉˣᵖᵒⁿᵉⁿᵗ, so that two classes never tie."""
    reach = math.floor(rows ** fraction(exponent, "exponent") + 1e-9)
    return int(reach - 1 + reach % 2)


class ConsistentNeighboursClassifier(Classifier):
    """A vote of the k nearest rows, where k is the largest odd number up to n^`exponent`.

    Any exponent between 0 and 1 gives k → ∞ and k/n → 0, under which the error tends to the Bayes error
    for every distribution (Stone's theorem, in Richard's slides).

    >>> ConsistentNeighboursClassifier().fit(np.arange(100)[:, None], np.arange(100) // 50).k_
    9
    """

    def __init__(self, exponent: float = 0.5):
        self.exponent = exponent

    def fit(self, X: Any, y: Any) -> Self:
        X, y = self._training_rows(X, y)
        self.k_ = _consistent_k(len(X), self.exponent)
        self.estimator_ = KNeighborsClassifier(self.k_).fit(X, y)
        return self

    def predict_proba(self, X: Any) -> Floats:
        X = self._new_rows(X)
        return np.asarray(self.estimator_.predict_proba(X))

    def predict(self, X: Any) -> Any:
        X = self._new_rows(X)
        return self.estimator_.predict(X)


class ConsistentNeighboursRegressor(Regressor):
    """The mean target of the k nearest rows, with k as in `ConsistentNeighboursClassifier`.

    >>> ConsistentNeighboursRegressor().fit(np.arange(9)[:, None], np.arange(9)).predict([[0]]).tolist()
    [1.0]
    """

    def __init__(self, exponent: float = 0.5):
        self.exponent = exponent

    def fit(self, X: Any, y: Any) -> Self:
        X, y = self._training_rows(X, y)
        self.k_ = _consistent_k(len(X), self.exponent)
        self.estimator_ = KNeighborsRegressor(self.k_).fit(X, y)
        return self

    def predict(self, X: Any) -> Floats:
        X = self._new_rows(X)
        return np.asarray(self.estimator_.predict(X))
