"""The learners of Richard's slides, each composed by name and size."""

from collections.abc import Callable
from typing import Any

from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import PolynomialFeatures, SplineTransformer, StandardScaler

from shiftgauge.core.checks import one_of
from shiftgauge.theory.bases import FourierFeatures, HaarFeatures, RadialFeatures
from shiftgauge.theory.checks import whole

_BASES: dict[str, Callable[[int, int], list[Any]]] = {
    "polynomial": lambda size, _: [PolynomialFeatures(size, include_bias=False), StandardScaler()],
    "fourier": lambda size, _: [FourierFeatures(size)],
    "haar": lambda size, _: [HaarFeatures(size)],
    "spline": lambda size, _: [SplineTransformer(n_knots=size + 1, include_bias=False)],
    "rbf": lambda size, seed: [RadialFeatures(size, random_state=seed)],
}


def make_classifier(name: str, size: int, seed: int = 0) -> Pipeline:
    """An unfitted sign(Σ aₖ·gₖ(x)) of Richard's slides, as a pipeline on standardised features.

    | `name` | `size` |
    |---|---|
    | "polynomial" | The total degree |
    | "fourier" | The highest frequency, on each feature alone |
    | "haar" | The number of levels, on each feature alone |
    | "spline" | The number of cubic pieces, on each feature alone |
    | "rbf" | The number of centres |
    | "mlp" | The number of tanh units in one hidden layer |

    The slides minimise the training error itself, which is intractable. This minimises the logistic loss,
    with a penalty that is only large enough to keep the weights finite on separable rows.

    >>> xor = [[0, 0], [1, 1], [1, 0], [0, 1]]
    >>> make_classifier("polynomial", 2).fit(xor, [0, 0, 1, 1]).predict(xor).tolist()
    [0, 0, 1, 1]
    """
    return _compose(name, size, seed, LogisticRegression(C=1e4, max_iter=5000), MLPClassifier)


def make_regressor(name: str, size: int, seed: int = 0) -> Pipeline:
    """An unfitted Σ aₖ·gₖ(x) that minimises the squared loss. The names are those of `make_classifier`.

    >>> make_regressor("polynomial", 2).fit([[0], [1], [2]], [0, 1, 4]).predict([[3]]).round(6).tolist()
    [9.0]
    """
    return _compose(name, size, seed, LinearRegression(), _scaled_network)


def _scaled_network(**settings: Any) -> TransformedTargetRegressor:
    """A network learns nothing from targets in the thousands."""
    return TransformedTargetRegressor(MLPRegressor(**settings), transformer=StandardScaler())


def _compose(name: str, size: int, seed: int, linear: Any, network: Any) -> Pipeline:
    one_of(name, "name", [*_BASES, "mlp"])
    size, seed = whole(size, "size"), whole(seed, "seed", least=0, most=2**32 - 1)
    if name == "mlp":
        settings = {"activation": "tanh", "solver": "lbfgs", "max_iter": 5000, "random_state": seed}
        steps = [network(hidden_layer_sizes=(size,), **settings)]
    else:
        steps = [*_BASES[name](size, seed), linear]
    return make_pipeline(StandardScaler(), *steps)
