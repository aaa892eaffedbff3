"""Reading an ONNX file's outputs: which hold the scores, the features, the decisions and the class names."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from shiftgauge.core.classes import class_names
from shiftgauge.core.errors import GRADE_IT, InputError, listed
from shiftgauge.core.predictions import TaskName
from shiftgauge.models.base import Choice, Outputs
from shiftgauge.models.choosing import SCORE_NAMES, SHORT_NAMES, choice_of
from shiftgauge.models.outputs import side_by_side

CLASS_LIST = "class_labels"
_FEATURE_NAMES = ("features", "embedding", "embeddings")
_DECISION_NAMES = ("label", "output_label", "labels", "predicted_label")
# What the converters of scikit-learn and the boosters call the one output of a regressor.
_VALUE_NAMES = (["variable"], ["predictions"])


class Roles:
    def __init__(self, nodes: list[Any], path: Path, output: str | None):
        floats = [node.name for node in nodes if "float" in node.type or "double" in node.type]
        others = [node.name for node in nodes if node.name not in floats]
        self._features = next((name for name in floats if name.lower() in _FEATURE_NAMES), None)
        self._offered = [name for name in floats if name.lower() not in _FEATURE_NAMES or name == output]
        if not self._offered:
            raise InputError(
                f"Expected {path} to output scores or numbers, got {listed(node.name for node in nodes)}. "
                f"Export it with its logits or probabilities. {GRADE_IT}"
            )
        self.decisions = next((name for name in others if name.lower() in _DECISION_NAMES), None)
        self.likely_task: TaskName | None = "regression" if floats + others in _VALUE_NAMES else None
        usual = [name for name in self._offered if name == output]
        for names in (SCORE_NAMES, SHORT_NAMES):
            usual += [name for name in self._offered if name.lower() in names]
        self._scores, self._guessed = (usual or self._offered)[0], not usual
        # skl2onnx's zipmap="columns" gives each class an output, called "i" or "s" and then its name.
        flat = all(len(node.shape) == 1 for node in nodes if node.name in floats)
        prefixed = all(re.fullmatch(r"i[\d_-]+|s.*", name) for name in floats)
        self._in_columns = bool(self.decisions) and len(floats) > 1 and flat and prefixed and output is None
        wanted = self._offered if self._guessed or self._in_columns else [self._scores]
        optional = [self._features, self.decisions, CLASS_LIST if CLASS_LIST in others else None]
        self.names = list(dict.fromkeys([*wanted, *filter(None, optional)]))

    def read(self, found: dict[str, Any], rows: int) -> tuple[Outputs, tuple[str, ...] | None]:
        """The outputs, and the class names if they come with them."""
        scores, classes = found[self._scores], found.get(CLASS_LIST)
        choice = choice_of(self._scores, {name: found.get(name) for name in self._offered}, self._guessed)
        labels = None if self.decisions is None else np.asarray(found[self.decisions])
        by_tag = (
            labels is not None and labels.ndim == 2 and labels.shape[1] > 1 and np.isin(labels, (0, 1)).all()
        )
        if by_tag and (stacked := side_by_side([*scores])) is not None:
            return Outputs(stacked, None, labels, "probabilities", choice), None
        if self._in_columns:
            scores = np.column_stack([found[name] for name in self._offered])
            choice = Choice("probabilities", {}, guessed=False)
        elif np.ndim(scores) == 1 and isinstance(scores[0], dict):  # As converters from scikit-learn give.
            scores, classes = np.array([list(row.values()) for row in scores]), scores[0]
        if labels is not None and not (by_tag and labels.shape == np.shape(scores)):
            labels = labels.ravel() if labels.size == rows else None  # It may list the five best classes.
        one_logit = self._scores == "logits" and np.size(scores) == rows
        features = None if self._features in (None, self._scores) else found[self._features]
        outputs = Outputs(scores, features, labels, "logits" if one_logit else None, choice)
        return outputs, None if classes is None else class_names(classes)
