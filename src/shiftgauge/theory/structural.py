"""Structural risk minimisation over nested classes."""

import math
from collections.abc import Mapping
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, check_cv, cross_val_score
from sklearn.pipeline import Pipeline
from sklearn.utils.metaestimators import available_if

from shiftgauge.core.arrays import Floats
from shiftgauge.core.checks import fraction
from shiftgauge.core.errors import InputError
from shiftgauge.theory.bound import Bound
from shiftgauge.theory.checks import as_input_error, capacity, refuse_large_basis, whole
from shiftgauge.theory.estimators import Classifier
from shiftgauge.theory.learners import make_classifier
from shiftgauge.theory.vc import polynomial_dimension, vc_confidence

Structure = Mapping[Any, tuple[Any, float]]


class _FewestMistakes(LogisticRegression):  # type: ignore[misc]
    """Logistic regression, with the intercept then moved to where it makes the fewest training mistakes.

    In a class that suits the rows badly, the logistic loss alone can err on more than half of them.
    """

    def fit(self, X: Any, y: Any) -> Self:
        super().fit(X, y)
        scores, places = np.unique(self.decision_function(X), return_inverse=True)
        cuts = np.concatenate([[scores[0] - 1], (scores[:-1] + scores[1:]) / 2, [scores[-1] + 1]])
        added_mistakes = np.cumsum([0, *np.bincount(places, np.where(y == self.classes_[1], 1, -1))])
        best = added_mistakes == added_mistakes.min()
        if not best[np.searchsorted(scores, 0, side="right")]:
            self.intercept_ -= min(cuts[best], key=abs)
        return self


def _polynomial(degree: int) -> Pipeline:
    *basis, (name, logistic) = make_classifier("polynomial", degree).steps
    return Pipeline([*basis, (name, _FewestMistakes(**logistic.get_params()))])


def _gives_probabilities(self: "StructuralRiskClassifier") -> bool:
    if hasattr(self, "estimator_"):
        return hasattr(self.estimator_, "predict_proba")
    return all(hasattr(estimator, "predict_proba") for estimator, _ in (self.structure or {}).values())


class StructuralRiskClassifier(Classifier):
    """Fits each class and keeps the one with the least training error + `vc_confidence(h, n, epsilon)`.

    From Richard's slides, "Principe de minimisation du risque structurel". It takes two classes of labels,
    as the VC bound does. A class with h > n is skipped, and a tie goes to the earlier class.

    Args:
        structure: {name: (estimator, VC dimension)}, from the smallest class up, fixed before seeing
            the rows. By default, the polynomial classifiers of degree 1 to `max_degree`, named by degree.
            The slides' exact minimiser is intractable, so each is a logistic fit with the best intercept.
        max_degree: Unused if `structure` is given.
        epsilon: The chance that a bound may fail.
        cv: A number of shuffled, stratified folds, or any scikit-learn splitter. It adds what
            cross-validation would have chosen, and never changes the choice.

    Attributes:
        table_: A data frame with a row for each class: h, training_error, confidence, total, vacuous,
            skipped and, with `cv`, cv_error.
        choice_: The chosen class's name.
        estimator_: Its fitted estimator.
        cv_choice_: The name with the least cv_error, or None without `cv`.
        bound_: The bound on the chosen model. Unlike the slides' total, it shares ε among the classes that
            were fitted, since the same rows made the choice.

    >>> from shiftgauge.theory import GaussianClasses
    >>> rings = GaussianClasses(means=[[0, 0], [0, 0]], covariances=[np.eye(2), 9 * np.eye(2)])
    >>> model = StructuralRiskClassifier(max_degree=3).fit(*rings.sample(1000))
    >>> model.choice_, model.table_["h"].tolist()
    (2, [3, 6, 10])
    """

    def __init__(
        self, structure: Structure | None = None, max_degree: int = 4, epsilon: float = 0.05, cv: Any = None
    ):
        self.structure = structure
        self.max_degree = max_degree
        self.epsilon = epsilon
        self.cv = cv

    def fit(self, X: Any, y: Any) -> Self:
        X, y = self._training_rows(X, y)
        epsilon = fraction(self.epsilon, "epsilon")
        if len(self.classes_) != 2:
            raise InputError(
                "Only binary classification is supported, as in the VC bound. Expected 2 classes, "
                f"got {len(self.classes_)} class(es). For more, set one against the rest."
            )
        structure = self._polynomials(*X.shape) if self.structure is None else _checked(self.structure)
        names, (estimators, dimensions) = list(structure), zip(*structure.values(), strict=True)
        if dimensions[0] > len(X):
            raise InputError(
                f"Expected a class with h ≤ n, but the smallest has h = {dimensions[0]:,} and there are "
                f"{len(X):,} rows, so every bound is vacuous. Add rows, or begin with a smaller class."
            )
        folds = self._folds(X, y)
        # The dimensions never fall, so the classes that are fitted come first.
        fitted = [
            clone(each).fit(X, y) for each, h in zip(estimators, dimensions, strict=True) if h <= len(X)
        ]
        errors = [float(np.mean(model.predict(X) != y)) for model in fitted]
        self.table_ = _table(names, dimensions, errors, len(X), epsilon)
        best = int(self.table_["total"].argmin())
        self.choice_, self.estimator_, self.cv_choice_ = names[best], fitted[best], None
        gap = vc_confidence(dimensions[best], len(X), epsilon / len(fitted))
        self.bound_ = Bound(errors[best], gap, epsilon)
        if folds:
            self.table_["cv_error"] = _padded([_cv_error(model, X, y, folds) for model in fitted], len(names))
            self.cv_choice_ = names[self.table_["cv_error"].argmin()]
        return self

    def predict(self, X: Any) -> Any:
        X = self._new_rows(X)
        return self.estimator_.predict(X)

    @available_if(_gives_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        X = self._new_rows(X)
        return np.asarray(self.estimator_.predict_proba(X))

    def _polynomials(self, rows: int, features: int) -> Structure:
        degrees = range(1, whole(self.max_degree, "max_degree", most=100) + 1)
        structure = {p: (_polynomial(p), polynomial_dimension(features, p)) for p in degrees}
        widest = max((h for _, h in structure.values() if h <= rows), default=0)
        refuse_large_basis(rows, widest, "Lower max_degree.")
        return structure

    def _folds(self, X: Floats, y: Any) -> list[Any]:
        if self.cv is None:
            return []
        with as_input_error("Cannot cross-validate with this cv. "):
            # Rows often come sorted, which unshuffled folds would read as a shift.
            counted = isinstance(self.cv, Integral)
            splitter = (
                StratifiedKFold(self.cv, shuffle=True, random_state=0) if counted else check_cv(self.cv)
            )
            folds = list(splitter.split(X, y))
        if not folds or any(len(np.unique(y[train])) < 2 for train, _ in folds):
            raise InputError(
                "Expected cv to give folds that each train on both classes. Add rows, or drop cv."
            )
        return folds

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


def _checked(structure: Any) -> Structure:
    pairs = list(structure.values()) if isinstance(structure, Mapping) else []
    if not pairs or not all(
        isinstance(p, tuple | list) and len(p) == 2 and hasattr(p[0], "fit") for p in pairs
    ):
        raise InputError(f"Expected structure to be {{name: (estimator, VC dimension)}}, got {structure!r}.")
    dimensions = [capacity(h, f"the VC dimension of {name!r}") for name, (_, h) in structure.items()]
    if dimensions != sorted(dimensions):
        raise InputError(
            f"Expected nested classes, whose dimensions never fall, got {dimensions}. Sort them."
        )
    return dict(structure)


def _table(names: list[Any], dimensions: Any, errors: list[float], rows: int, epsilon: float) -> pd.DataFrame:
    table = pd.DataFrame({"h": dimensions}, index=pd.Index(names, name="class", tupleize_cols=False))
    table["training_error"] = _padded(errors, len(names))
    table["confidence"] = [vc_confidence(h, rows, epsilon) for h in dimensions]
    table["total"] = (table["training_error"] + table["confidence"]).fillna(math.inf)
    table["vacuous"] = table["total"] >= 1
    table["skipped"] = table["training_error"].isna()
    return table


def _padded(values: list[float], length: int) -> list[float]:
    return values + [math.nan] * (length - len(values))


def _cv_error(model: Any, X: Floats, y: Any, folds: list[Any]) -> float:
    return float(1 - cross_val_score(model, X, y, cv=folds, scoring="accuracy", error_score="raise").mean())
