"""The metrics of a classifier. A new one is one function here, and its docstring says what it means.

Each takes `Counts`, whose arrays have a row for each plausible outcome and a column for each class. It
returns a value for each outcome or, with `by_class`, for each outcome and class. NaN means no value.
"""

import math
from collections.abc import Callable
from typing import Any, Protocol, TypeAlias

import numpy as np

from shiftgauge.core.arrays import Floats
from shiftgauge.tasks.base import Metric
from shiftgauge.tasks.classification.curves import Curve

# An expected count below this is no row at all.
_HALF_A_ROW = 0.5


class Counts(Protocol):
    rows: float
    hits: Floats
    """The rows that are rightly given each class."""
    decided: Floats
    """The rows that are given each class."""
    actual: Floats
    """The rows that have each class."""

    @property
    def rank_sums(self) -> Floats:
        """Over the rows that have each class, how many rows score lower for it. A tie counts as half."""

    @property
    def total_cost(self) -> Floats:
        """One number for each outcome."""

    def over_thresholds(self, place: int, formula: Callable[[Curve], Floats]) -> Floats:
        """For each outcome, a formula's value on one class's curve."""


Formula: TypeAlias = Callable[[Counts], Floats]

OVERALL: dict[str, Metric] = {}
BY_CLASS: dict[str, Metric] = {}
OVER_THRESHOLDS: dict[str, Callable[..., Floats]] = {}


def metric(
    title: str | None = None, *, by_class: bool = False, **fields: Any
) -> Callable[[Formula], Formula]:
    """Register a formula under its function's name. `fields` are those of `Metric`."""

    def add(formula: Formula) -> Formula:
        kind, meaning = formula.__name__, (formula.__doc__ or "").strip().removesuffix(".")
        described = title or kind.replace("_", " "), meaning[:1].lower() + meaning[1:]
        (BY_CLASS if by_class else OVERALL)[kind] = Metric(kind, *described, formula, **fields)
        return formula

    return add


def curve_metric(title: str | None = None, **fields: Any) -> Callable[[Callable[..., Floats]], Any]:
    """Register a formula of one class's `Curve`. With `setting=`, an example, it also takes that number."""

    def add(formula: Callable[..., Floats]) -> Any:
        OVER_THRESHOLDS[formula.__name__] = formula
        return metric(title, by_class=True, undefined="No row seems to have the class {}.", **fields)(formula)

    return add


def ratio(part: Floats, whole: Floats) -> Floats:
    """NaN where the whole is no row."""
    return np.where(whole < _HALF_A_ROW, np.nan, part / np.maximum(whole, _HALF_A_ROW))


def class_mean(values: Floats) -> Floats:
    """Over the classes that have a value."""
    return ratio(np.nansum(values, axis=1), np.isfinite(values).sum(axis=1))


@metric()
def accuracy(counts: Counts) -> Floats:
    """The share of answers that are right."""
    return np.asarray(counts.hits.sum(axis=1) / counts.rows)


@metric(by_class=True, undefined="No row is given the class {}.")
def precision(counts: Counts) -> Floats:
    """How often the model is right when it gives that class."""
    return ratio(counts.hits, counts.decided)


@metric(by_class=True, undefined="By the class shares, no row has the class {}.")
def recall(counts: Counts) -> Floats:
    """The share of that class that the model finds."""
    return ratio(counts.hits, counts.actual)


@metric("F1 score", by_class=True, undefined="No row is given the class {}, or seems to have it.")
def f1(counts: Counts) -> Floats:
    """A blend of how much of that class the model finds, and how often it is right in giving it."""
    return ratio(2 * counts.hits, counts.decided + counts.actual)


@metric(by_class=True, undefined="By the class shares, every row has the class {}.")
def specificity(counts: Counts) -> Floats:
    """The share of the other rows that the model keeps out of that class."""
    return 1 - ratio(counts.decided - counts.hits, counts.rows - counts.actual)


@metric("share flagged", by_class=True)
def flagged(counts: Counts) -> Floats:
    """The share of rows that are given that class, which needs no label."""
    return counts.decided / counts.rows


@curve_metric()
def average_precision(curve: Curve) -> Floats:
    """The precision at the score of each row of that class, averaged over those rows."""
    added = np.diff(curve.hits, axis=1, prepend=0)
    # A row that has the class also counts among its own hits.
    found = ratio(((added * curve.hits + curve.unsure) / curve.flagged).sum(axis=1), curve.hits[:, -1])
    return found + curve.gap


@curve_metric(setting=0.8)
def recall_at_precision(curve: Curve, least: float) -> Floats:
    """The most of that class that any threshold finds at that precision or better."""
    precise = curve.hits >= least * curve.flagged - 1e-9
    return ratio((curve.hits * precise).max(axis=1), curve.hits[:, -1])


@metric()
def balanced_accuracy(counts: Counts) -> Floats:
    """The share of each class that the model finds, averaged over the classes."""
    return class_mean(recall(counts))


@metric()
def macro_precision(counts: Counts) -> Floats:
    """The precision of each class, averaged over the classes."""
    # A class that is there but never given counts as 0, or a stuck model would look good.
    return class_mean(np.nan_to_num(precision(counts)) + 0 * f1(counts))


@metric()
def macro_recall(counts: Counts) -> Floats:
    """The recall of each class, averaged over the classes."""
    return class_mean(recall(counts))


@metric("macro F1 score")
def macro_f1(counts: Counts) -> Floats:
    """The F1 score of each class, averaged over the classes."""
    return class_mean(f1(counts))


@metric()
def macro_specificity(counts: Counts) -> Floats:
    """The specificity of each class, averaged over the classes."""
    return class_mean(specificity(counts))


@metric("ROC AUC", undefined="ROC AUC needs rows of two classes, and these seem to have one.")
def roc_auc(counts: Counts) -> Floats:
    """How often a row of a class outscores a row that is not of it; 50% is chance."""
    others_below = ratio(counts.rank_sums, counts.actual) - counts.actual / 2
    return class_mean(ratio(others_below, counts.rows - counts.actual))


@metric(
    "mean cost per row",
    bounds=(-math.inf, math.inf),
    higher_is_better=False,
    is_share=False,
    needs_costs=True,
)
def cost(counts: Counts) -> Floats:
    """What the model's answers cost on average, at the prices that were given."""
    return counts.total_cost / counts.rows
