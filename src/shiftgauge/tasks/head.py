"""What a model's raw outputs mean. Each task's folder has one reading, as `HEAD` in its `head.py`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import Any, TypeAlias, get_args

import numpy as np

from shiftgauge.core.arrays import Floats
from shiftgauge.core.errors import InputError, listed
from shiftgauge.core.notices import Notice
from shiftgauge.core.predictions import Predictions, TaskName
from shiftgauge.core.scores import ScoreKind

Names: TypeAlias = tuple[str, ...] | None
Thresholds: TypeAlias = Mapping[str, float] | None

LOG_FLOOR = -13.0
"""Below this, log-probabilities differ between precisions and mean nothing."""
_ABSOLUTE, _RELATIVE = 0.02, 0.01


class Head:
    """This base is for a first look at a model, before its task is known.

    `scores` is the model's matrix, `width` its number of columns, and `labels` are as the user gave them.
    """

    task: TaskName = "classification"
    options: tuple[str, ...] = ()
    """Which of `classes`, `score_kind` and `thresholds` mean anything."""
    decision_axes = 0
    """Of the decisions that a library may give beside its scores. Any others are not read."""
    reads_stacked = False
    """Whether a list of two-class probabilities is one answer, with an item for each column."""
    needs_exact_rows = False
    """Whether a shift that moves, stretches or rescales what a row shows could change its truth."""
    hint = ""
    """For labels that `suits` but does not `claim`, after they were refused as classes."""

    def claims(self, labels: Any, width: int) -> bool:
        """Whether such labels can be of no other task."""
        return False

    def suits(self, labels: Any, width: int) -> bool:
        """Whether they look like this task's."""
        return False

    def check(self, scores: Floats, whole: bool) -> None:
        """`whole` is whether the model gave one whole number a row, some above 1."""

    def count(self, width: int) -> int:
        """How many names go with the columns."""
        return width

    def label_names(self, labels: Any) -> list[str]:
        return []

    def names(self, labels: Any, width: int, decisions: Any) -> Names:
        """For columns that nobody has named. None leaves them numbered."""
        return None

    def kind(self, scores: Floats, output: str) -> ScoreKind:
        """Asked once, of all the finite scores on the labelled rows. `output` is their name."""
        return "logits"

    def likely_kind(self, scores: Floats, known: ScoreKind) -> ScoreKind:
        """The same from a few rows, for a model in the place of one whose kind is `known`."""
        return self.kind(scores, "")

    def thresholds(self, given: Any, classes: Sequence[str]) -> Thresholds:
        return None

    def arguments(
        self, scores: Floats, kind: ScoreKind, classes: Names, thresholds: Thresholds
    ) -> dict[str, Any]:
        """For `Predictions`."""
        raise NotImplementedError

    def answers(self, scores: Floats, kind: ScoreKind, classes: Sequence[str], thresholds: Thresholds) -> Any:
        """What each row is given, as `Predictions` takes one view."""
        raise NotImplementedError

    def comparable(self, scores: Floats, kind: ScoreKind) -> Floats:
        """On the scale on which two models' answers are compared."""
        raise NotImplementedError

    def slack(self, answers: Floats, rounding: float) -> Floats:
        """How far another export's may be from those. `rounding` is its relative error, if in 16 bits."""
        size = 1 + np.abs(answers).max(axis=1, keepdims=True)
        return np.asarray(_ABSOLUTE + _RELATIVE * np.abs(answers) + rounding * size)

    def contradictions(self, predictions: Predictions) -> list[Notice]:
        """Where the model's decisions run against its own scores."""
        return []


def head_named(task: str) -> Head:
    if task not in get_args(TaskName):
        raise InputError(f"Expected a task among {listed(get_args(TaskName))}, got {task!r}.")
    head: Head = import_module(f"shiftgauge.tasks.{task}.head").HEAD
    return head


def inferred(labels: Any, width: int, likely: TaskName | None = None) -> Head:
    """Classification, unless the labels show another task, or suit the one that the model hints at."""
    heads = [head_named(task) for task in get_args(TaskName)]
    for head in heads:
        if head.claims(labels, width) or (head.task == likely and head.suits(labels, width)):
            return head
    return heads[0]


@contextmanager
def hinting(tried: Head, labels: Any, width: int) -> Iterator[None]:
    """A refusal also names any other task that the labels look like."""
    try:
        yield
    except InputError as error:
        others = (head_named(task) for task in get_args(TaskName) if task != tried.task)
        hints = [head.hint for head in others if head.suits(labels, width)]
        if not hints:
            raise
        raise InputError(" ".join([str(error), *hints])) from error
