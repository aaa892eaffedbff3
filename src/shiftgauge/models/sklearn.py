"""A scikit-learn estimator or pipeline, or anything with that interface, such as XGBoost and LightGBM."""

import copy
import math
from typing import Any

import numpy as np
from scipy import sparse, special

from shiftgauge.core.arrays import Batch, Floats, Modality
from shiftgauge.core.classes import class_names, numbered
from shiftgauge.core.errors import InputError
from shiftgauge.core.predictions import TaskName
from shiftgauge.core.scores import ScoreKind
from shiftgauge.core.sketching import sketched
from shiftgauge.data import column_kinds
from shiftgauge.data.frames import selected
from shiftgauge.models.base import Choice, Outputs, is_from
from shiftgauge.models.boosters import Categories, boosters_in, is_booster, rewrites_names, trained_columns
from shiftgauge.models.columns import as_numbers, picked
from shiftgauge.models.native import NativeBooster, tags_rows
from shiftgauge.models.preprocessing import Preprocessing

_ACTIVATIONS: dict[str, Any] = {
    "relu": lambda values: np.maximum(values, 0),
    "tanh": np.tanh,
    "logistic": special.expit,
    "identity": np.asarray,
}
_SPARSE_FEATURES = 256
_METHODS: dict[str, ScoreKind] = {"predict_proba": "probabilities", "decision_function": "logits"}


class SklearnModel:
    def __init__(
        self, estimator: Any, modality: Modality, preprocessing: Preprocessing, output: str | None = None
    ):
        self._by_tag = _gives_tags(estimator)
        self.task = "multilabel" if self._by_tag else _task_of(estimator)
        self.classes = _classes_of(estimator, self._by_tag)
        self._whole, self._modality, self._preprocessing = estimator, modality, preprocessing
        self._columns, self._keeps_names = trained_columns(estimator), not rewrites_names(estimator)
        self._width = getattr(estimator, "n_features_in_", None)
        self._front, self._last = _split(estimator)
        self._categories = Categories(self._last)
        self.numbers_may_be_places = any(is_from("xgboost", part) for part in boosters_in(self._last))
        methods = [method for method in _METHODS if hasattr(self._last, method)] or ["predict"]
        self._choice = Choice(output if output in methods else methods[0], dict.fromkeys(methods, 0), False)
        pairwise = getattr(self._last, "decision_function_shape", None) == "ovo"
        if pairwise and len(estimator.classes_) > 2 and self._choice.name == "decision_function":
            raise InputError("Expected one score for each class. Set decision_function_shape='ovr'.")

    @property
    def only_numbers_classes(self) -> bool:
        """XGBoost is trained on encoded labels, so its 0, 1, 2 are places and not names."""
        return self.classes is not None and is_from("xgboost", self._last)

    def __call__(self, batch: Batch) -> Outputs:
        inputs = self._prepared(batch)
        for step in self._front:
            inputs = step.transform(inputs)
        inputs = self._categories.restored(inputs)
        return self._answer(self._last, inputs)._replace(features=_features(self._last, inputs))

    def own_answer(self, batch: Batch) -> Outputs | None:
        """What the estimator says as a whole, if it was taken apart to reach its features."""
        if self._whole is self._last:
            return None
        inputs = self._prepared(batch)
        return self._answer(self._whole, inputs if self._front else self._categories.restored(inputs))

    def _answer(self, estimator: Any, inputs: Any) -> Outputs:
        if self._choice.name == "predict":
            return Outputs(estimator.predict(inputs), choice=self._choice)
        # A step with copy=False edits its input, which is needed twice.
        given = inputs if estimator is self._last else copy.deepcopy(inputs)
        scores, kind = getattr(estimator, self._choice.name)(given), _METHODS[self._choice.name]
        objective = getattr(self._last, "objective", None)
        if is_from("lightgbm", self._last) and callable(objective):  # Both of its methods then give margins.
            return Outputs(scores, kind="logits", choice=self._choice)
        if isinstance(scores, list) and np.ndim(scores[0]) == 2:
            scores = np.column_stack([*map(_chance_of_one, scores, self._last.classes_)])
        elif objective == "binary:logitraw" and self._by_tag:
            kind = "logits"
        elif objective == "binary:logitraw":  # XGBoost then gives 1 − margin and the margin as probabilities.
            scores, kind = scores[:, 1], "logits"
        # `predict` may use a tuned threshold, and it is the decision that gets deployed.
        decisions = _dense(estimator.predict(inputs)) if hasattr(estimator, "predict") else None
        if self._by_tag:
            return Outputs(scores, None, decisions, kind, self._choice)
        if decisions is not None and decisions.size != len(decisions):
            if objective != "multi:softprob":  # With two classes, XGBoost gives a column for each.
                raise InputError(
                    f"Expected one label a row, but this {type(estimator).__name__} gives several. If they "
                    "are tags, pass a function that returns its score for each tag."
                )
            decisions = decisions.argmax(axis=1)
        return Outputs(scores, None, None if decisions is None else decisions.ravel(), kind, self._choice)

    def _prepared(self, batch: Batch) -> Batch:
        if self._modality == "image":
            return self._preprocessing.floats(self._preprocessing.pixels(batch)).reshape(len(batch), -1)
        if self._modality == "signal" and self._width == math.prod(batch.shape[1:]):
            batch = batch.reshape(len(batch), -1)
        if self._columns and hasattr(batch, "columns"):
            batch = picked(batch, self._columns, rename=self._keeps_names)
        # A step with copy=False must not reach the user's data.
        return copy.copy(batch)


def predicts_numbers(model: Any) -> bool:
    """A regressor, or an object that has only `predict` and does not say what it is."""
    kind = _estimator_type(model)
    bare = kind is None and not callable(model) and not hasattr(model, "classes_")
    return hasattr(model, "predict") and (kind == "regressor" or bare or isinstance(model, NativeBooster))


def _estimator_type(model: Any) -> str | None:
    try:
        found: str | None = model.__sklearn_tags__().estimator_type
    except (AttributeError, TypeError):
        found = None
    return found or getattr(model, "_estimator_type", None)


def _task_of(estimator: Any) -> TaskName | None:
    if isinstance(estimator, NativeBooster):
        return estimator.task
    last = _split(estimator)[1]
    if not any(hasattr(last, method) for method in _METHODS):
        return "regression" if _estimator_type(last) == "regressor" else None
    name, classes = type(estimator).__name__, getattr(estimator, "classes_", None)
    if classes is None:
        raise InputError(f"Expected a fitted classifier, but this {name} has no classes_. Fit it first.")
    if np.ndim(classes[0]) > 0:
        raise InputError(
            f"Expected one label a row, or tags of 0 and 1, but this {name} has several outputs with other "
            "classes. Pass one of them."
        )
    return "classification"


def _gives_tags(estimator: Any) -> bool:
    """Whether it was trained on several columns of 0 and 1, and scores each."""
    if isinstance(estimator, NativeBooster):
        return tags_rows(estimator.estimator)
    last, classes = _split(estimator)[1], getattr(estimator, "classes_", None)
    if classes is None or not any(hasattr(last, method) for method in _METHODS):
        return False
    if np.ndim(classes[0]) > 0:
        return all(set(each) <= {0, 1} for each in classes)
    binariser = getattr(last, "label_binarizer_", None) or getattr(last, "_label_binarizer", None)
    tagging = getattr(binariser, "y_type_", None) == "multilabel-indicator"
    return tagging or (is_booster(last) and tags_rows(last))


def _classes_of(estimator: Any, by_tag: bool) -> tuple[str, ...] | None:
    """Most estimators only number their tags."""
    classes = getattr(estimator, "classes_", None)
    if classes is None or not len(classes) or np.ndim(classes[0]) > 0:
        return None
    names = class_names(classes)
    return None if by_tag and names == numbered(len(names)) else names


def _chance_of_one(chances: Floats, classes: Any) -> Floats:
    """A tag that never varied in training has only one column."""
    return np.asarray(chances[:, np.asarray(classes) == 1].sum(axis=1))


def _dense(values: Any) -> Any:
    return values.toarray() if sparse.issparse(values) else np.asarray(values)


def _split(estimator: Any) -> tuple[list[Any], Any]:
    """The steps that transform the rows, and the estimator at their end, through searches and nesting."""
    methods = (getattr(type(estimator), name, None) for name in ("predict", *_METHODS))
    if not all(method is None or _home(method).startswith(("sklearn", "imblearn")) for method in methods):
        return [], estimator  # Its own code may do anything between its parts.
    if hasattr(estimator, "best_estimator_"):
        return _split(estimator.best_estimator_)
    if type(estimator).__name__ != "Pipeline":
        return [], estimator
    *front, last = (step for _, step in estimator.steps)
    inner, last = _split(last)
    # "passthrough" has no transform, and a resampler acts only in training.
    acting = [step for step in front if hasattr(step, "transform") and not hasattr(step, "fit_resample")]
    return acting + inner, last


def _home(method: Any) -> str:
    return str(getattr(method, "__module__", ""))


def _features(estimator: Any, inputs: Any) -> Floats | None:
    """A network's last hidden layer. For other estimators, the numbers that they are given."""
    if hasattr(estimator, "coefs_") and len(estimator.coefs_) > 1:
        hidden = inputs if sparse.issparse(inputs) else np.asarray(inputs, dtype=float)
        for weights, bias in zip(estimator.coefs_[:-1], estimator.intercepts_[:-1], strict=True):
            hidden = _ACTIVATIONS[estimator.activation](hidden @ weights + bias)
        return np.asarray(hidden)
    numbers: Any = inputs
    if sparse.issparse(inputs):
        numbers = sketched(inputs, _SPARSE_FEATURES)
    elif hasattr(inputs, "columns"):
        numbers = _numeric_columns(inputs)
    if not isinstance(numbers, np.ndarray) or numbers.dtype.kind not in "biuf" or numbers.ndim != 2:
        return None
    return np.asarray(np.nan_to_num(numbers.astype(float), posinf=0, neginf=0))


def _numeric_columns(frame: Any) -> Floats | None:
    if hasattr(frame, "select_dtypes"):
        frame = frame.select_dtypes(exclude="category")
    names = [name for name, kind in column_kinds(frame).items() if kind in ("number", "boolean")]
    return as_numbers(selected(frame, names), float) if names else None
