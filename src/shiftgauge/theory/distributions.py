"""Known distributions, on which true risks and the Bayes risk can be computed."""

from collections.abc import Callable
from typing import Any, Literal, Protocol, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike
from scipy import special, stats

from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.core.checks import between, one_of
from shiftgauge.core.errors import InputError, listed
from shiftgauge.core.predictions import Predictions
from shiftgauge.theory.checks import generator, numbers, same_length, whole

Loss: TypeAlias = Literal["zero_one", "squared", "absolute", "cross_entropy"]
Seed: TypeAlias = int | np.random.Generator

_MOST_SAMPLED = 10**9
_MOST_NODES = 2**22


class Distribution(Protocol):
    """What `split_risk` needs. A `model` is a fitted estimator, or a function from rows to outputs."""

    def sample(self, n: int, seed: Seed = 0) -> tuple[Floats, Any]: ...

    def risk(self, model: Any, loss: Loss | None = None) -> float: ...

    def bayes_risk(self, loss: Loss | None = None) -> float: ...


class FiniteClasses:
    """Classes 0 to K − 1 on finitely many points, where `joint[i, k]` is P(x = points[i], y = k).

    Risks are the exact sums J(d) = Σ Q(d(x), y)·P(x, y) of Richard's slides, under the 0-1 loss by default.
    The squared and absolute losses read the classes as numbers.

    >>> coin = FiniteClasses(points=[0, 1], joint=[[0.4, 0.1], [0.1, 0.4]])
    >>> coin.bayes_risk(), coin.risk(lambda x: np.zeros(len(x)))
    (0.2, 0.5)
    """

    def __init__(self, points: ArrayLike, joint: ArrayLike) -> None:
        points, joint = numbers(points, "points", 2), _summing_to_one(joint, "joint", 2)
        same_length(points=points, joint=joint)
        if joint.shape[1] < 2:
            raise InputError("Expected joint to have a column for each of two or more classes, got one.")
        # A rule cannot tell two copies of a point apart, so neither may the Bayes rule.
        self._points, places = np.unique(points, axis=0, return_inverse=True)
        self._joint = np.zeros((len(self._points), joint.shape[1]))
        np.add.at(self._joint, places.ravel(), joint)
        self._classes = np.arange(joint.shape[1])

    def sample(self, n: int, seed: Seed = 0) -> tuple[Floats, Ints]:
        """`n` independent rows and their labels."""
        cells = generator(seed).choice(self._joint.size, _size(n), p=self._joint.ravel())
        places, labels = np.divmod(cells, len(self._classes))
        return self._points[places], labels

    def risk(self, model: Any, loss: Loss | None = None) -> float:
        """The true risk of a fitted estimator or a function. Cross-entropy reads probabilities."""
        loss = _chosen(loss, get_args(Loss))
        if loss == "cross_entropy":
            scores = _outputs(model, "predict_proba", self._points, 2)
            predictions = Predictions(probabilities=scores, classes=getattr(model, "classes_", None))
            ordered = predictions.aligned([str(k) for k in self._classes], "distribution")
            return float(-(self._joint * ordered.log_probabilities).sum())
        decisions = _outputs(model, "predict", self._points, 1)
        if loss == "zero_one" and len(strangers := np.setdiff1d(decisions, self._classes)):
            raise InputError(
                f"Expected the model to give classes from 0 to {self._classes[-1]}, got {listed(strangers)}. "
                "The 0-1 loss needs decisions, not scores."
            )
        return float((self._joint * self._costs(decisions, loss)).sum())

    def bayes_risk(self, loss: Loss | None = None) -> float:
        """The risk of the best rule: the mode, mean or median of y given x, or P(y ∣ x) itself."""
        loss = _chosen(loss, get_args(Loss))
        mass = self._joint.sum(axis=1, keepdims=True)
        posterior = self._joint / np.where(mass > 0, mass, 1)
        if loss == "cross_entropy":
            return float((mass * special.entr(posterior)).sum())
        if loss == "squared":
            return float((self._joint * self._costs(posterior @ self._classes, loss)).sum())
        return float((self._joint @ self._costs(self._classes, loss)).min(axis=1).sum())

    def _costs(self, decisions: Floats | Ints, loss: Loss) -> Floats:
        distance = np.abs(decisions[:, None] - self._classes).astype(float)
        return np.asarray({"zero_one": np.sign(distance), "absolute": distance, "squared": distance**2}[loss])


class GaussianClasses(FiniteClasses):
    """Classes 0 to K − 1, each a Gaussian. The shares are equal by default.

    Risks are integrals over `nodes` fixed quasi-random points a class, rounded up to a power of two.

    >>> pair = GaussianClasses(means=[[-1], [1]], covariances=[[[1]], [[1]]])
    >>> round(pair.bayes_risk(), 4)  # Φ(−1)
    0.1587
    """

    def __init__(
        self, means: ArrayLike, covariances: ArrayLike, shares: ArrayLike | None = None, nodes: int = 2**14
    ) -> None:
        means = numbers(means, "means", 2)
        count, features = means.shape
        if count < 2:
            raise InputError("Expected means to have a row for each of two or more classes, got one.")
        self._shares = np.full(count, 1 / count) if shares is None else _summing_to_one(shares, "shares", 1)
        same_length(means=means, shares=self._shares)
        self._means, self._roots = means, _roots(covariances, count, features)
        power = (whole(nodes, "nodes", most=_MOST_NODES) - 1).bit_length()
        uniform = stats.qmc.Sobol(features, seed=0).random_base2(power)
        standard = stats.norm.ppf(uniform.clip(1e-12))
        points = np.vstack(means[:, None] + standard @ self._roots.transpose(0, 2, 1))
        weights = np.repeat(self._shares / len(standard), len(standard))
        # Weighing each node by P(y | x), not by the class that drew it, keeps every excess risk above zero.
        super().__init__(points, weights[:, None] * self.probabilities(points))

    def probabilities(self, x: ArrayLike) -> Floats:
        """P(y ∣ x), with a column for each class. Its argmax is the Bayes rule."""
        x = numbers(x, "x", 2)
        if x.shape[1] != self._means.shape[1]:
            raise InputError(f"Expected rows of {self._means.shape[1]} features, got shape {x.shape}.")
        logs = [
            np.atleast_1d(stats.multivariate_normal(mean, stats.Covariance.from_cholesky(root)).logpdf(x))
            for mean, root in zip(self._means, self._roots, strict=True)
        ]
        return np.asarray(special.softmax(np.column_stack(logs) + special.xlogy(1, self._shares), axis=1))

    def sample(self, n: int, seed: Seed = 0) -> tuple[Floats, Ints]:
        """`n` independent rows and their labels."""
        rng = generator(seed)
        return self._draw(rng.choice(self._classes, _size(n), p=self._shares), rng)

    def sample_each(self, n: int, seed: Seed = 0) -> tuple[Floats, Ints]:
        """Exactly `n` rows of each class, in random order."""
        rng = generator(seed)
        return self._draw(rng.permutation(np.repeat(self._classes, _size(n))), rng)

    def _draw(self, labels: Ints, rng: np.random.Generator) -> tuple[Floats, Ints]:
        x = rng.standard_normal((len(labels), self._means.shape[1]))
        for label, (mean, root) in enumerate(zip(self._means, self._roots, strict=True)):
            x[labels == label] = mean + x[labels == label] @ root.T
        return x, labels


class NoisyFunction:
    """y = function(x) + N(0, noise²), with one feature x that is uniform from `low` to `high`.

    The loss is "squared", the default, or "absolute". Risks are exact in y, and a midpoint rule in x.

    >>> wave = NoisyFunction(np.sin, noise=0.5, low=0, high=2 * np.pi)
    >>> wave.bayes_risk(), round(wave.risk(np.zeros_like), 6)
    (0.25, 0.75)
    """

    def __init__(
        self, function: Callable[[Floats], ArrayLike], noise: float, low: float = 0.0, high: float = 1.0
    ) -> None:
        self._function, self._noise = function, between(noise, "noise", 0)
        self._low, self._high = between(low, "low"), between(high, "high")
        if low >= high:
            raise InputError(f"Expected low to be below high, got {low!r} and {high!r}.")
        self._points = np.linspace(low, high, 2**13 + 1)[1::2, None]
        self._means = _outputs(function, "predict", self._points, 1)

    def sample(self, n: int, seed: Seed = 0) -> tuple[Floats, Floats]:
        """`n` independent rows, as one column, and their targets."""
        rng = generator(seed)
        x = rng.uniform(self._low, self._high, (_size(n), 1))
        return x, rng.normal(_outputs(self._function, "predict", x, 1), self._noise)

    def risk(self, model: Any, loss: Loss | None = None) -> float:
        """The true risk of a fitted estimator or a function."""
        return self._risk_of(_outputs(model, "predict", self._points, 1) - self._means, loss)

    def bayes_risk(self, loss: Loss | None = None) -> float:
        """noise² under the squared loss, and noise·√(2/π) under the absolute one."""
        return self._risk_of(np.zeros(1), loss)

    def _risk_of(self, bias: Floats, loss: Loss | None) -> float:
        if _chosen(loss, ("squared", "absolute")) == "squared":
            return float(np.mean(bias**2) + self._noise**2)
        if self._noise == 0:
            return float(np.abs(bias).mean())
        z = bias / self._noise
        return float(self._noise * np.mean(2 * stats.norm.pdf(z) + z * special.erf(z / np.sqrt(2))))


def _size(n: int) -> int:
    return whole(n, "n", most=_MOST_SAMPLED)


def _chosen(loss: Loss | None, known: tuple[Loss, ...]) -> Loss:
    if loss is None:
        return known[0]
    one_of(loss, "this distribution's loss", known)
    return loss


def _outputs(model: Any, method: str, x: Floats, dimensions: int) -> Floats:
    rule = getattr(model, method, model)
    if not callable(rule):
        raise InputError(f"Expected a function, or an estimator with {method}, got {type(model).__name__}.")
    outputs = numbers(rule(x.copy()), "the outputs", dimensions)
    same_length(x=x, outputs=outputs)
    return outputs


def _summing_to_one(values: ArrayLike, what: str, dimensions: int) -> Floats:
    array = numbers(values, what, dimensions)
    if array.min() < 0 or not np.isclose(array.sum(), 1):
        raise InputError(
            f"Expected {what} to be probabilities that sum to 1 in all, got a sum of {array.sum():g} "
            f"and a least value of {array.min():g}."
        )
    return np.asarray(array / array.sum())


def _roots(covariances: ArrayLike, count: int, features: int) -> Floats:
    matrices = numbers(covariances, "covariances")
    if matrices.shape != (count, features, features):
        raise InputError(
            f"Expected a covariance matrix for each class, of shape {(count, features, features)} in all, "
            f"got {matrices.shape}."
        )
    if not np.allclose(matrices, matrices.transpose(0, 2, 1), atol=1e-12 * np.abs(matrices).max()):
        raise InputError("Expected symmetric covariances, but one differs from its transpose.")
    try:
        return np.linalg.cholesky(matrices)
    except np.linalg.LinAlgError as error:
        raise InputError("Expected positive definite covariances, but one is not.") from error
