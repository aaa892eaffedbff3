"""The bases of Richard's slides that scikit-learn lacks: Fourier, Haar and radial."""

from typing import Any, Self

import numpy as np
from scipy.linalg import khatri_rao
from scipy.spatial.distance import cdist, pdist
from sklearn.cluster import KMeans

from shiftgauge.core.arrays import Floats
from shiftgauge.core.checks import positive
from shiftgauge.core.errors import InputError
from shiftgauge.theory.checks import numbers, refuse_large_basis, whole
from shiftgauge.theory.estimators import Basis


class _IntervalBasis(Basis):
    """Functions on [0, 1], applied to each rescaled feature. The constant is left to the intercept."""

    domain: tuple[float, float] | None
    products: bool

    def _count(self) -> int:
        raise NotImplementedError

    def _functions(self, unit: Floats) -> Floats:
        raise NotImplementedError

    def fit(self, X: Any, y: Any = None) -> Self:
        X, count = self._training_rows(X), self._count()
        self.low_, high = (X.min(axis=0), X.max(axis=0)) if self.domain is None else self._ends()
        self.width_ = np.where(high > self.low_, high - self.low_, 1.0)
        self._n_features_out = (count + 1) ** X.shape[1] - 1 if self.products else count * X.shape[1]
        self._check_size(X)
        return self

    def transform(self, X: Any) -> Floats:
        X = self._new_rows(X)
        self._check_size(X)
        blocks = [self._functions(unit[:, None]) for unit in ((X - self.low_) / self.width_).T]
        if not self.products:
            return np.hstack(blocks)
        product = ones = np.ones((1, len(X)))
        for block in blocks:
            product = khatri_rao(product, np.vstack([ones, block.T]))
        return product[1:].T

    def _ends(self) -> Floats:
        ends = numbers(self.domain, "domain", 1)
        if len(ends) != 2 or ends[0] >= ends[1]:
            raise InputError(f"Expected domain to be (low, high) with low below high, got {self.domain!r}.")
        return ends

    def _check_size(self, X: Floats) -> None:
        refuse_large_basis(len(X), self._n_features_out, "Use a smaller basis, or products=False.")


class FourierFeatures(_IntervalBasis):
    """√2·cos(2πku) and √2·sin(2πku) for k = 1 to `order`, where u is a feature rescaled to [0, 1].

    Args:
        order: The highest frequency.
        domain: The period, as (low, high). By default it is each feature's range in training.
        products: Add all products across features. Without them a linear model on top is additive.

    >>> FourierFeatures(order=1, domain=(0, 8)).fit_transform([[1], [3]]).round(6).tolist()
    [[1.0, 1.0], [-1.0, 1.0]]
    """

    def __init__(self, order: int = 3, domain: tuple[float, float] | None = None, products: bool = False):
        self.order = order
        self.domain = domain
        self.products = products

    def _count(self) -> int:
        return 2 * whole(self.order, "order")

    def _functions(self, unit: Floats) -> Floats:
        angles = 2 * np.pi * unit * np.arange(1, self.order + 1)
        return np.asarray(np.sqrt(2) * np.hstack([np.cos(angles), np.sin(angles)]))


class HaarFeatures(_IntervalBasis):
    """The wavelets 2^(j/2)·ψ(2ʲu − k) for j < `levels`, where ψ is 1 on [0, ½) and −1 on [½, 1).

    With a constant they span the step functions on 2^levels equal bins. `domain` and `products` are as
    in `FourierFeatures`. A value outside the domain falls in the nearest bin.

    >>> HaarFeatures(levels=1).fit_transform([[0], [1], [3], [4]]).ravel().tolist()
    [1.0, 1.0, -1.0, -1.0]
    """

    def __init__(self, levels: int = 3, domain: tuple[float, float] | None = None, products: bool = False):
        self.levels = levels
        self.domain = domain
        self.products = products

    def _count(self) -> int:
        return (1 << whole(self.levels, "levels", most=30)) - 1

    def _functions(self, unit: Floats) -> Floats:
        inside, blocks = unit.clip(0, np.nextafter(1, 0)), []
        for level in range(int(self.levels)):
            place, half = np.divmod(np.floor(inside * 2 ** (level + 1)), 2)
            blocks.append((place == np.arange(2**level)) * (1 - 2 * half) * 2 ** (level / 2))
        return np.hstack(blocks)


class RadialFeatures(Basis):
    """The hidden layer of an RBF network: exp(−‖x − cₖ‖²/(2·width²)), with the centres cₖ from k-means.

    There are never more centres than distinct rows. By default `width` is the largest distance between
    centres over √(2·centres).

    >>> RadialFeatures(centres=1, width=1).fit([[0], [2]]).transform([[1], [2]]).round(4).tolist()
    [[1.0], [0.6065]]
    """

    def __init__(self, centres: int = 20, width: float | None = None, random_state: int | None = 0):
        self.centres = centres
        self.width = width
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        X = self._training_rows(X)
        count = min(whole(self.centres, "centres"), len(np.unique(X, axis=0)))
        refuse_large_basis(len(X), count, "Use fewer centres.")
        self.centres_ = KMeans(count, random_state=self.random_state).fit(X).cluster_centers_
        # One centre has no distance to another, so the rows' spread stands in.
        span = pdist(self.centres_).max() if count > 1 else np.linalg.norm(np.ptp(X, axis=0)) or 1.0
        self.width_ = span / np.sqrt(2 * count) if self.width is None else positive(self.width, "width")
        self._n_features_out = count
        return self

    def transform(self, X: Any) -> Floats:
        return np.asarray(np.exp(-0.5 * (cdist(self._new_rows(X), self.centres_) / self.width_) ** 2))
