"""Empirical risk, and the split of a model's excess risk."""

from dataclasses import dataclass
from typing import Any, get_args

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.metrics import mean_absolute_error, mean_squared_error, zero_one_loss

from shiftgauge.core.checks import one_of
from shiftgauge.core.classes import encode
from shiftgauge.core.errors import InputError, listed
from shiftgauge.core.predictions import Predictions
from shiftgauge.theory.checks import numbers, same_length
from shiftgauge.theory.distributions import Distribution, Loss


def empirical_risk(
    y: ArrayLike, predicted: ArrayLike, loss: Loss = "zero_one", *, classes: ArrayLike | None = None
) -> float:
    """The mean loss (1/n)·Σ Q(d(xᵢ), yᵢ) of Richard's slides.

    | `loss` | Q | `predicted` holds |
    |---|---|---|
    | "zero_one" | 1 if d ≠ y | labels |
    | "squared" | (y − d)² | numbers |
    | "absolute" | ∣y − d∣ | numbers |
    | "cross_entropy" | −y·ln d − (1 − y)·ln(1 − d) | P(y = 1), or a column for each of `classes` |

    Beyond the slides, cross-entropy takes any number of classes, and a probability of 0 counts as 1e-30.

    >>> empirical_risk(["cat", "dog", "dog", "cat"], ["cat", "dog", "cat", "cat"])
    0.25
    >>> round(empirical_risk([0, 1], [0.5, 0.5], "cross_entropy"), 4)
    0.6931
    """
    one_of(loss, "loss", get_args(Loss))
    if loss == "cross_entropy":
        return _cross_entropy(y, predicted, classes)
    if loss == "zero_one":
        return _zero_one(y, predicted)
    y, predicted = numbers(y, "y", 1), numbers(predicted, "predicted", 1)
    same_length(y=y, predicted=predicted)
    return float((mean_squared_error if loss == "squared" else mean_absolute_error)(y, predicted))


def _zero_one(y: ArrayLike, predicted: ArrayLike) -> float:
    expected = "Expected one true and one predicted label a row, of the same type and none missing"
    try:
        risk = float(zero_one_loss(y, predicted))
    except (TypeError, ValueError) as error:
        raise InputError(f"{expected}: {error}") from error
    if np.shape(y)[1:] not in ((), (1,)):
        raise InputError(f"{expected}, got shape {np.shape(y)}. If they are one-hot, pass their argmax.")
    return risk


def _cross_entropy(y: ArrayLike, predicted: ArrayLike, classes: Any) -> float:
    predictions = Predictions(probabilities=numbers(predicted, "predicted", 2), classes=classes)
    places, unknown = encode(y, predictions.classes)
    same_length(y=places, predicted=predictions)
    if unknown:
        raise InputError(
            f"Expected labels among {listed(predictions.classes)}, got {listed(unknown)}. "
            "Name the columns of the probabilities with classes=, such as classes=model.classes_."
        )
    return abs(float(predictions.log_probabilities[np.arange(len(places)), places].mean()))


@dataclass(frozen=True)
class RiskSplit:
    """A model's true risk as `bayes + approximation + estimation`."""

    bayes: float
    """The least risk of any rule."""
    approximation: float
    """What the best rule in the model's class loses against the Bayes rule."""
    estimation: float
    """What the model loses against the best rule in its class."""

    @property
    def excess(self) -> float:
        """The slides' modelling error."""
        return self.approximation + self.estimation

    @property
    def risk(self) -> float:
        return self.bayes + self.excess


def split_risk(
    distribution: Distribution,
    model: Any,
    loss: Loss | None = None,
    *,
    best: Any = None,
    rows: int = 100_000,
    seed: int = 0,
) -> RiskSplit:
    """Split J(model) − J(d*) into inf J − J(d*) and J(model) − inf J, with inf over the model's class.

    From Richard's slides, "Erreurs d'approximation et d'estimation". The infimum is the risk of `best`, or
    by default of a copy of `model` fitted on `rows` new rows; the model's own risk replaces it if lower.
    So the approximation error is an upper estimate, close when the learner minimises this same loss.

    >>> from sklearn.linear_model import LinearRegression
    >>> from shiftgauge.theory import NoisyFunction
    >>> parabola = NoisyFunction(lambda x: x**2, noise=0.5, low=-1, high=1)
    >>> split = split_risk(parabola, LinearRegression().fit(*parabola.sample(20)))
    >>> split.bayes, round(split.approximation, 3)  # The variance of x² is 4/45.
    (0.25, 0.089)
    """
    risk, bayes = distribution.risk(model, loss), distribution.bayes_risk(loss)
    if best is None:
        if not hasattr(model, "get_params"):
            raise InputError(
                f"Expected a scikit-learn estimator that can be fitted again, got {type(model).__name__}. "
                "Pass the best rule in its class as best=."
            )
        best = clone(model).fit(*distribution.sample(rows, seed))
    least = min(distribution.risk(best, loss), risk)
    return RiskSplit(bayes, max(least - bayes, 0.0), risk - least)
