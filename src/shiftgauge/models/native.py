"""A booster from the `train` function of XGBoost, LightGBM or CatBoost, as a scikit-learn classifier."""

import json
from typing import Any

from shiftgauge.core.errors import InputError
from shiftgauge.models.base import is_from

# These give a class or a margin in place of probabilities, so their margins are read.
_MARGINS = ("binary:logitraw", "binary:hinge", "multi:softmax", "custom")
_PROBABILITIES = (
    *("binary:logistic", "reg:logistic", "multi:softprob"),
    *("binary", "cross_entropy", "multiclass", "multiclassova"),
    *("Logloss", "CrossEntropy", "MultiClass", "MultiClassOneVsAll"),
)


class NativeBooster:
    def __init__(self, booster: Any):
        self.estimator = booster
        objective = _objective(booster)
        if objective not in (*_MARGINS, *_PROBABILITIES):
            raise InputError(
                f"Expected a booster that picks one class a row, but its objective is {objective!r}. "
                "If it does give class scores, pass a function that returns them."
            )
        self._margins = objective in _MARGINS
        setattr(self, "decision_function" if self._margins else "predict_proba", self._scores)
        self.classes_ = getattr(booster, "classes_", None)
        if is_from("catboost", booster):  # It may hold a threshold.
            self.predict = self._catboost_class

    def _scores(self, rows: Any) -> Any:
        if is_from("catboost", self.estimator):
            return self.estimator.predict(rows, prediction_type="Probability")
        if is_from("lightgbm", self.estimator):
            return self.estimator.predict(rows)
        from xgboost import DMatrix

        names = None if hasattr(rows, "columns") else self.estimator.feature_names
        matrix = DMatrix(rows, feature_names=names, enable_categorical=True)
        return self.estimator.predict(matrix, output_margin=self._margins)

    def _catboost_class(self, rows: Any) -> Any:
        return self.estimator.predict(rows, prediction_type="Class")


def is_native(model: Any) -> bool:
    return any(kind.__name__ in ("Booster", "CatBoost") for kind in type(model).__mro__)


def _objective(booster: Any) -> str:
    if is_from("catboost", booster):
        if not booster.is_fitted():
            raise InputError("Expected a fitted classifier, but this CatBoost has no trees. Fit it first.")
        return str(booster.get_all_params()["loss_function"]).partition(":")[0]
    if is_from("lightgbm", booster):
        return str(booster.dump_model(num_iteration=1).get("objective", "custom")).partition(" ")[0]
    learner = json.loads(booster.save_config())["learner"]
    several = int(learner["learner_model_param"].get("num_target", 1)) > 1
    return str(learner["objective"]["name"]) + " on several targets" * several
