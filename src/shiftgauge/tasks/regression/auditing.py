"""A regression's audit: a label is the true number, and a row is within a tolerance or has a capped loss."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from shiftgauge.core.arrays import Bools, Floats, Ints
from shiftgauge.core.checks import positive
from shiftgauge.core.classes import name_of
from shiftgauge.core.errors import InputError
from shiftgauge.core.values import Values, read_numbers
from shiftgauge.data.columns import loose
from shiftgauge.tasks.auditing import Answers, Asking, Auditing, Candidates, check_count
from shiftgauge.tasks.base import Metric
from shiftgauge.tasks.regression.metrics import is_within

_POWERS = {"mae": 1, "rmse": 2}
_BANDS = 4
_USUAL_CAP = 5
"""Times the requirement. A higher cap cuts fewer errors, and needs more labels."""
# With no leaflet, a row's error is guessed to be this share of the cap, or the tolerance itself.
_USUAL_ERROR = 0.25
# What rounding or another runtime may move a prediction by, in deviations of the predictions and of itself.
_ROUNDING, _SINGLE_PRECISION = 1e-3, 1e-6


class Numbers(Answers):
    def asking(self) -> Asking:
        return Asking("number", range="in the target's own unit")

    def given(self, rows: Sequence[int], labels: Any) -> list[str]:
        cells = np.atleast_1d(np.asarray(labels if np.isscalar(labels) else _listed(labels), dtype=object))
        check_count(rows, len(cells))
        filled = np.array([bool(name_of(cell).strip()) for cell in cells], dtype=bool)
        texts = np.full(len(cells), "", dtype=object)
        texts[filled] = list(map(name_of, read_numbers(cells[filled], rows=np.array(rows)[filled])))
        return list(texts)

    def column(self, cells: Sequence[str], semicolons: bool) -> Sequence[str]:
        """1,234 and 1.234 are read by the decimal mark of the other cells."""
        numbers = read_numbers(cells, gaps=True, commas=semicolons)
        return [name_of(number) or cell for cell, number in zip(cells, numbers, strict=True)]

    def typed(self, cells: Sequence[str]) -> str:
        if not (text := name_of(read_numbers(cells, gaps=True)[0])):
            raise InputError(
                f"expected a number, got {cells[0][:60]!r}. Write it with no unit or thousands separator."
            )
        return text

    def telling(self, columns: Sequence[str]) -> list[str]:
        return [name for name in columns if loose(name) == "forecast"]

    def number(self, label: str) -> float:
        return float(label)

    value = number


def _listed(labels: Any) -> Any:
    return labels.tolist() if hasattr(labels, "tolist") else labels


class ValueAuditing(Auditing):
    kinds = ("within",)

    @staticmethod
    def stand_in(metric: str | None, require: float | None) -> str:
        if metric not in _POWERS or not require:
            return " --metric within:10%"
        return f" --metric {metric} --cap {_USUAL_CAP * require:.12g} --require {require:.12g}"

    def __init__(self, metric: Metric, classes: Sequence[str], cap: float | None = None) -> None:
        self._power = _POWERS.get(metric.kind, 1)
        self._cap = 0.0 if cap is None else positive(cap, "the cap")
        if not self._cap or metric.kind not in _POWERS:
            super().__init__(metric, classes, cap)
            self.form = "share"
            return
        # Another kind and title, so that nothing takes its guarantee for one of the metric itself.
        self.form, self.classes = "mean", ()
        self.metric = replace(
            metric,
            kind=f"capped_{metric.kind}",
            title=f"{metric.title} with errors capped at {self._cap:.12g}",
            meaning=f"{metric.meaning}, if no error counts for more than {self._cap:.12g}",
            bounds=(0.0, self._cap),
            setting=self._cap,
        )

    def expected(self, classes: Sequence[str]) -> str:
        return (
            "One unseen error could be any size. Give 'mae' or 'rmse' with cap= (--cap), the most that one "
            "error counts for, or the share within a tolerance, such as metric='within:2.5' or 'within:10%'."
        )

    @staticmethod
    def reader(classes: Sequence[str]) -> Answers:
        return Numbers()

    @staticmethod
    def answers(predictions: Values) -> Ints:
        return np.ascontiguousarray(predictions.values, "<f8")[:, None].view("<i2").T

    @staticmethod
    def alike(answers: Ints, others: Ints) -> Bools:
        ours = _values(answers)
        return np.isclose(ours, _values(others), _SINGLE_PRECISION, _ROUNDING * ours.std())

    def candidates(
        self, predictions: Values, reference: Any, posterior: Callable[[], Floats] | None
    ) -> list[Candidates]:
        """The errors are guessed to be exponential, with the source's size at each prediction."""
        values = predictions.values
        limit: Any = self._cap or self.metric.setting or 0.0
        if getattr(self.metric, "relative", False):
            limit = np.abs(values) * limit / 100
        room = np.full(len(values), 1 / _USUAL_ERROR if self._cap else 1.0)
        if reference is not None:
            room = (limit / reference.scales(values)).clip(0.01, 100)
        within = -np.expm1(-room)
        squared = 2 * (within - room * np.exp(-room)) / room**2
        means = (within if not self._cap else squared if self._power == 2 else within / room).clip(0.01, 0.99)
        bands = np.searchsorted(np.quantile(values, np.arange(1, _BANDS) / _BANDS), values)
        return [Candidates(np.ones(len(values), dtype=bool), np.log(means / (1 - means)), bands)]

    def grade(self, answer: Ints, truth: float) -> float:
        value = _values(answer[:, None])
        if self._cap:
            return float(min(abs(float(value[0]) - truth) / self._cap, 1) ** self._power)
        relative = getattr(self.metric, "relative", False)
        return float(is_within(value, np.array([truth]), self.metric.setting or 0.0, relative)[0])

    def in_units(self, mean: float) -> float:
        return float(self._cap * max(mean, 0) ** (1 / self._power))

    def at_cap(self, answer: Ints, truth: float) -> bool:
        return bool(self._cap) and self.grade(answer, truth) == 1


AUDITING = ValueAuditing


def _values(answers: Ints) -> Floats:
    return np.ascontiguousarray(answers.T, "<i2").view("<f8")[:, 0]
