"""The metrics of a regression. A new one is one function here, and its docstring says what it means.

Each takes `Rows`, and returns a value for each plausible outcome. NaN means no value.
"""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol, TypeAlias

import numpy as np

from shiftgauge.core.arrays import Floats
from shiftgauge.core.errors import InputError, listed
from shiftgauge.tasks.base import Metric

Loss: TypeAlias = Callable[[Floats, Floats], Floats]
"""Of predictions and truths, row by row."""

_TOLERANCE = re.compile(r"within:\s*((?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)\s*(%?)")
# In floating point, 1.1 is further than 0.1 from 1.
_ROUNDING = 1e-14
# Sums of squares must stay finite.
_LARGEST = 1e100


class Rows(Protocol):
    centre: float
    """Any number near the truths."""

    def mean(self, loss: Loss) -> Floats:
        """Over all the rows, under each outcome."""


@dataclass(frozen=True)
class RegressionMetric(Metric):
    relative: bool = False
    """Whether `setting` is in per cent of the truth."""

    @property
    def full_name(self) -> str:
        return self.kind if self.setting is None else f"{self.kind}:{self.setting:.12g}{'%' * self.relative}"


KINDS: dict[str, RegressionMetric] = {}
_SIZE: dict[str, Any] = {"bounds": (0.0, math.inf), "higher_is_better": False, "is_share": False}


def _metric(title: str, **fields: Any) -> Callable[[Callable[..., Floats]], Callable[..., Floats]]:
    def add(formula: Callable[..., Floats]) -> Callable[..., Floats]:
        kind, meaning = formula.__name__, (formula.__doc__ or "").strip().removesuffix(".")
        KINDS[kind] = RegressionMetric(kind, title, meaning[:1].lower() + meaning[1:], formula, **fields)
        return formula

    return add


def checked(numbers: Floats, what: str) -> Floats:
    if len(numbers) and abs(worst := numbers[np.abs(numbers).argmax()]) > _LARGEST:
        raise InputError(
            f"Expected {what} of at most {_LARGEST:g} in size, got {worst:g}. If that marks a missing value, "
            "remove those rows."
        )
    return numbers


def absolute_error(predicted: Floats, truths: Floats) -> Floats:
    return np.abs(predicted - truths)


def squared_error(predicted: Floats, truths: Floats) -> Floats:
    return (predicted - truths) ** 2


def relative_error(predicted: Floats, truths: Floats) -> Floats:
    return np.abs((predicted - truths) / np.where(np.abs(truths) < 1 / _LARGEST, np.nan, truths))


def squared_log_error(predicted: Floats, truths: Floats) -> Floats:
    logs = [np.log1p(np.where(one > -1, one, np.nan)) for one in (predicted, truths)]
    return np.asarray((logs[0] - logs[1]) ** 2)


def is_within(predicted: Floats, truths: Floats, tolerance: float, relative: bool) -> Floats:
    size = np.abs(truths)
    allowed = size * (tolerance / 100) if relative else tolerance
    return np.asarray(np.abs(predicted - truths) <= allowed + _ROUNDING * size, dtype=float)


RATIOS: tuple[Loss, ...] = (relative_error, squared_log_error)
"""The losses that a truth near zero can blow up."""


@_metric("mean absolute error", **_SIZE)
def mae(rows: Rows) -> Floats:
    """How far a prediction is from the truth, on average."""
    return rows.mean(absolute_error)


@_metric("root mean squared error", **_SIZE)
def rmse(rows: Rows) -> Floats:
    """The typical size of an error, with large errors weighing more."""
    return np.sqrt(rows.mean(squared_error))


@_metric(
    "mean absolute percentage error",
    undefined="It divides by the truth, which is 0 in some labelled rows. Use mae, or within:10%.",
    **_SIZE | {"is_share": True},
)
def mape(rows: Rows) -> Floats:
    """How far a prediction is from the truth as a share of the truth, on average."""
    return rows.mean(relative_error)


@_metric(
    "root mean squared log error",
    undefined="It takes the logarithm of 1 plus each value, and some predictions or labels are -1 or less.",
    **_SIZE,
)
def rmsle(rows: Rows) -> Floats:
    """The typical size of an error on a logarithmic scale, where 0.1 is about 10%."""
    return np.sqrt(rows.mean(squared_log_error))


@_metric("bias", best_at_zero=True, **_SIZE | {"bounds": (-math.inf, math.inf)})
def bias(rows: Rows) -> Floats:
    """How far the predictions lie above the truth on average, or below it if negative."""
    return rows.mean(np.subtract)


@_metric("R²", bounds=(-math.inf, 1.0), is_share=False, undefined="Every row has the same truth.")
def r2(rows: Rows) -> Floats:
    """The share of the truth's variance that the model explains; 0 is no better than the truth's mean."""
    square = rows.mean(lambda _, truths: (truths - rows.centre) ** 2)
    variance = square - rows.mean(lambda _, truths: truths - rows.centre) ** 2
    return np.where(variance > 1e-12 * square, 1 - rows.mean(squared_error) / variance, np.nan)


@_metric("share within the tolerance", setting=10.0)
def within(rows: Rows, tolerance: float = 10.0, relative: bool = False) -> Floats:
    """The share of predictions that are no further from the truth than the tolerance."""
    return rows.mean(partial(is_within, tolerance=tolerance, relative=relative))


PLAIN = [metric for metric in KINDS.values() if metric.setting is None]


def named(name: str) -> RegressionMetric:
    if (found := KINDS.get(str(name))) and found.setting is None:
        return found
    if (match := _TOLERANCE.fullmatch(str(name))) and math.isfinite(tolerance := float(match[1])):
        relative = bool(match[2])
        return replace(
            KINDS["within"],
            title=f"share within {tolerance:.12g}{match[2]}",
            compute=partial(within, tolerance=tolerance, relative=relative),
            setting=tolerance,
            relative=relative,
        )
    raise InputError(
        f"Expected a regression's metric among {listed(one.kind for one in PLAIN)}, or 'within' with a "
        f"tolerance from 0 up, such as 'within:2.5' or 'within:10%'. Got {name!r}."
    )
