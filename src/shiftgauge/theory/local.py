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
from shiftgauge.theory.estimators import Classifier, Estimator, Regressor

_DISTANCES_AT_ONCE = 2**21


class _NadarayaWatson(Estimator):
    def __init__(self, bandwidth: float | None = None):
        self.bandwidth = bandwidth

    def _remember(self, x: Floats, targets: Floats) -> Self:
        spread = float(np.sqrt(x.var(axis=0).mean())) or 1.0
        usual = float(spread * len(x) ** (-1 / (x.shape[1] + 4)) / 2)
        self.bandwidth_ = usual if self.bandwidth is None else positive(self.bandwidth, "bandwidth")
        self.rows_, self.targets_ = x.copy(), targets
        return self

    def _kernel_means(self, X: Any) -> Floats:
        x = self._new_rows(X)
        # The softmax is the ratio of kernels, without the 0/0 that the ratio gives far from every row.
        return np.concatenate(
            [
                softmax(-0.5 * (cdist(x[batch], self.rows_) / self.bandwidth_) ** 2, axis=1) @ self.targets_
                for batch in gen_batches(len(x), max(1, _DISTANCES_AT_ONCE // len(self.rows_)))
            ]
        )


class NadarayaWatsonRegressor(Regressor, _NadarayaWatson):
    """d(x) = Σ yᵢ·K(x, xᵢ) / Σ K(x, xᵢ), with K = exp(−‖x − xᵢ‖²/(2·bandwidth²)) (Richard's slides).

    The slides leave K and its width open. The default width is half of s·n^(−1/(l + 4)), for l features
    whose root-mean-square deviation is s. Give the features one scale first.

    >>> NadarayaWatsonRegressor(bandwidth=1).fit([[0], [2]], [0, 10]).predict([[1], [500]]).tolist()
    [5.0, 10.0]
    """

    def fit(self, X: Any, y: Any) -> Self:
        return self._remember(*self._training_rows(X, y))

    def predict(self, X: Any) -> Floats:
        return self._kernel_means(X)


class NadarayaWatsonClassifier(Classifier, _NadarayaWatson):
    """`NadarayaWatsonRegressor` on each class's indicator, which estimates P(y ∣ x).

    >>> NadarayaWatsonClassifier().fit([[0], [2]], ["cat", "dog"]).predict([[0.5]]).tolist()
    ['cat']
    """

    def fit(self, X: Any, y: Any) -> Self:
        X, y = self._training_rows(X, y)
        return self._remember(X, (y[:, None] == self.classes_).astype(float))

    def predict_proba(self, X: Any) -> Floats:
        return self._kernel_means(X)

    def predict(self, X: Any) -> Any:
        top = self.predict_proba(X).argmax(axis=1)
        return self.classes_[top]


class _ConsistentNeighbours(Estimator):
    def __init__(self, exponent: float = 0.5):
        self.exponent = exponent

    def _fit(self, rule: Any, x: Floats, y: Any) -> Self:
        reach = math.floor(len(x) ** fraction(self.exponent, "exponent") + 1e-9)
        self.k_ = int(reach - 1 + reach % 2)  # Odd, so that two classes never tie.
        self.estimator_ = rule(self.k_).fit(x, y)
        return self

    def predict(self, X: Any) -> Any:
        X = self._new_rows(X)
        return self.estimator_.predict(X)


class ConsistentNeighboursClassifier(Classifier, _ConsistentNeighbours):
    """A vote of the k nearest rows, where k is the largest odd number up to n^`exponent`.

    Any exponent between 0 and 1 gives k → ∞ and k/n → 0, under which the error tends to the Bayes error
    for every distribution (Stone's theorem, in Richard's slides).

    >>> ConsistentNeighboursClassifier().fit(np.arange(100)[:, None], np.arange(100) // 50).k_
    9
    """

    def fit(self, X: Any, y: Any) -> Self:
        return self._fit(KNeighborsClassifier, *self._training_rows(X, y))

    def predict_proba(self, X: Any) -> Floats:
        X = self._new_rows(X)
        return np.asarray(self.estimator_.predict_proba(X))


class ConsistentNeighboursRegressor(Regressor, _ConsistentNeighbours):
    """The mean target of the k nearest rows, with k as in `ConsistentNeighboursClassifier`.

    >>> ConsistentNeighboursRegressor().fit(np.arange(9)[:, None], np.arange(9)).predict([[0]]).tolist()
    [1.0]
    """

    def fit(self, X: Any, y: Any) -> Self:
        return self._fit(KNeighborsRegressor, *self._training_rows(X, y))
