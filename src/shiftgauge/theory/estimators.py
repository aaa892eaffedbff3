"""What the theory's scikit-learn estimators share."""

from typing import Any

import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    RegressorMixin,
    TransformerMixin,
)
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from shiftgauge.core.arrays import Floats
from shiftgauge.theory.checks import as_input_error


# scikit-learn ships no types, which mypy objects to at each direct subclass.
class Estimator(BaseEstimator):  # type: ignore[misc]
    def _new_rows(self, X: Any) -> Floats:
        check_is_fitted(self)
        with as_input_error():
            return np.asarray(validate_data(self, X, reset=False, dtype=np.float64))


class Classifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    def _training_rows(self, X: Any, y: Any) -> tuple[Floats, Any]:
        with as_input_error():
            X, y = validate_data(self, X, y, dtype=np.float64)
            check_classification_targets(y)
        self.classes_ = np.unique(y)
        return X, y


class Regressor(RegressorMixin, Estimator):  # type: ignore[misc]
    def _training_rows(self, X: Any, y: Any) -> tuple[Floats, Floats]:
        with as_input_error():
            X, y = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
            return X, y.astype(float)


class Basis(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):  # type: ignore[misc]
    def _training_rows(self, X: Any) -> Floats:
        with as_input_error():
            return np.asarray(validate_data(self, X, dtype=np.float64))
