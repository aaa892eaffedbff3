"""A regression's log: a column of predicted numbers and, where known, one of true ones."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shiftgauge.core.errors import InputError, listed
from shiftgauge.core.predictions import Predictions, restored
from shiftgauge.core.values import is_number
from shiftgauge.data.columns import Header
from shiftgauge.data.layouts.base import Layout, Outputs, Table
from shiftgauge.data.log_columns import LABELS, Naming, label_column, usual_column
from shiftgauge.data.log_rows import NUMBERS, ROWS, Arrays, Locate, Needs, Scan

_PREDICTED = ("prediction", "y_pred", "predicted", "predicted_value", "pred", "y_hat", "yhat", "forecast")
_TRUTHS = ("truths", "")
_FEWEST_SUMMED = 9
_MOST_GRADES = 20
"""Whole numbers that take no more values than this may be classes."""


def _predicted(header: Header, naming: Naming) -> str | None:
    return usual_column(header, naming.prediction_column, _PREDICTED, "prediction")


class ValueLayout(Layout):
    task = "regression"

    def __init__(self, header: Header, naming: Naming) -> None:
        super().__init__(header, naming)
        if naming.score_columns or naming.score_kind or naming.classes:
            raise InputError(
                "A regression has no classes and no columns of scores, but some are named. Name its column "
                "with prediction_column= (--prediction-column)."
            )
        if (predicted := _predicted(header, naming)) is None:
            raise InputError(
                f"Expected a regression's values in a column 'prediction' or 'y_pred'. {header.where} has "
                f"{listed(header.names, most=20)}. Name it with prediction_column= (--prediction-column)."
            )
        self._models = [predicted, *filter(None, [header.find("second_prediction")])]
        self._label = label_column(header, naming)
        self.needs = Needs(
            [*self._models, *self.views, *self.features], amounts=[*filter(None, [self._label])]
        )

    @staticmethod
    def fits(table: Table, naming: Naming) -> bool:
        def first(*names: str | None) -> list[str]:
            found = [own for name in names if name for own in table.header.matches(name)]
            return [cell.strip() for cell in table.head(found[0]) if cell.strip()] if found else []

        predicted = first(naming.prediction_column, *_PREDICTED)
        if 2 * sum(map(is_number, predicted)) < (len(predicted) or 1):
            return False
        numbers = set(filter(is_number, [*predicted, *first(naming.label_column, *LABELS)]))
        whole = {re.sub(r"[.,]0*$", "", number).lstrip("+-") for number in numbers}
        return len(whole) > _MOST_GRADES or not all(map(str.isdecimal, whole))

    def checked(self, chunk: Any, numbers: NDArray[Any], at: Locate) -> Arrays:
        if self._label is None:
            return {}
        truths = chunk[self._label].to_numpy(dtype=np.float64)
        if (infinite := np.isinf(truths)).any():
            raise InputError(
                f"{at(chunk.index[infinite.argmax()])}, column {self._label!r} is infinite. Correct it, or "
                "leave it empty."
            )
        return {_TRUTHS: truths}

    def outputs(self, kept: Arrays, scan: Scan) -> Outputs:
        models, views, features = np.split(kept[NUMBERS], np.cumsum([len(self._models), len(self.views)]), 1)
        parts = dict(zip(("scores", "second_scores"), models.T, strict=False), views=views, features=features)
        arrays = {name: np.ascontiguousarray(part) for name, part in parts.items() if part.size}
        truths = kept.get(_TRUTHS)
        if _ends_in_total(models[:, 0]):
            last = scan.at(kept[ROWS][-1])
            raise InputError(f"{last} holds the sum of the predictions above it. Remove that row of totals.")
        labels = None if truths is None or np.isnan(truths).all() else truths
        return Outputs(restored(self.task, (), arrays, decided=False), labels)

    def doubt(self, outputs: Outputs) -> str | None:
        advice = 'Say which with task="regression" or task="classification" (--task).'
        values, truths = (
            _values(outputs.predictions),
            np.array([]) if outputs.labels is None else outputs.labels,
        )
        truths = np.unique(truths[~np.isnan(truths)])
        if (truths % 1).any():
            return None
        if not (values % 1).any():
            return f"{self.where} has only whole numbers, which may be amounts or classes. {advice}"
        if len(truths) <= 2 and values.min() >= 0 and values.max() <= 1:
            return (
                f"In {self.where}, {self._models[0]!r} lies in [0, 1]. If it is a class's probability, name "
                'it p_<class>. If it is an amount, pass task="regression" (--task).'
            )
        if 0 < len(truths) <= _MOST_GRADES:
            return f"{self.where} has whole-number labels, which may be amounts or classes. {advice}"
        return None


def _ends_in_total(values: NDArray[Any]) -> bool:
    """A spreadsheet's total would pass for one vast prediction."""
    others = values[:-1]
    vast = len(others) >= _FEWEST_SUMMED and abs(values[-1]) > 2 * np.abs(others).max()
    return bool(vast and np.isclose(values[-1], others.sum(), rtol=1e-4))


def _values(predictions: Predictions) -> NDArray[Any]:
    return predictions.arrays()["scores"]
