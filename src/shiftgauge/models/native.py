"""A booster from the `train` function of XGBoost, LightGBM or CatBoost, as a scikit-learn estimator."""

import json
import re
from typing import Any

from shiftgauge.core.errors import InputError
from shiftgauge.core.predictions import TaskName
from shiftgauge.models.base import is_from
from shiftgauge.models.boosters import boosters_in

# These give a class or a margin in place of probabilities, so their margins are read.
_MARGINS = ("binary:logitraw", "binary:hinge", "multi:softmax", "custom")
_PROBABILITIES = (
    *("binary:logistic", "reg:logistic", "multi:softprob"),
    *("binary", "cross_entropy", "multiclass", "multiclassova"),
    *("Logloss", "CrossEntropy", "MultiClass", "MultiClassOneVsAll"),
    *("MultiLogloss", "MultiCrossEntropy"),
)
# These put rows in order, so their outputs have no units.
_RANKING = re.compile(r"rank|pair|query|lambda|stochastic|cox|group|user", re.IGNORECASE)


class NativeBooster:
    _catboost_type = "Probability"

    def __init__(self, booster: Any):
        self.estimator = booster
        objective = _objective(booster)
        if _RANKING.search(objective):
            raise InputError(
                f"Expected a booster that predicts a class, tags or a number, but its objective is "
                f"{objective!r}. If it does give one of those, pass a function that returns it."
            )
        # One probability may stand for a class or for a number from 0 to 1, so the labels settle that.
        self.task: TaskName | None = None
        self._margins = objective in _MARGINS
        if objective not in (*_MARGINS, *_PROBABILITIES):
            self.task, self.predict = "regression", self._scores
            self._catboost_type = "Exponent" if objective in ("Poisson", "Tweedie") else "RawFormulaVal"
            return
        setattr(self, "decision_function" if self._margins else "predict_proba", self._scores)
        self.classes_ = getattr(booster, "classes_", None)
        if is_from("catboost", booster):  # It may hold a threshold.
            self.predict = self._catboost_class

    def _scores(self, rows: Any) -> Any:
        if is_from("catboost", self.estimator):
            return self.estimator.predict(rows, prediction_type=self._catboost_type)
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
            raise InputError("Expected a fitted model, but this CatBoost has no trees. Fit it first.")
        return str(booster.get_all_params()["loss_function"]).partition(":")[0]
    if is_from("lightgbm", booster):
        return str(booster.dump_model(num_iteration=1).get("objective", "custom")).partition(" ")[0]
    return str(_learner(booster)["objective"]["name"])


def _learner(booster: Any) -> Any:
    return json.loads(booster.save_config())["learner"]


def tags_rows(model: Any) -> bool:
    """Whether a booster, or its library's own wrapper, was trained on a column of 0 and 1 for each tag."""
    [booster] = boosters_in(model)
    if is_from("xgboost", booster):
        several = int(_learner(booster)["learner_model_param"].get("num_target", 1)) > 1
        return several and _objective(booster).startswith(("binary:", "reg:logistic"))
    return is_from("catboost", booster) and _objective(booster) in ("MultiLogloss", "MultiCrossEntropy")
