"""What a task tells an audit: what a label is, and the bounded grade that it gives the model's answer."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, ClassVar, Literal, NamedTuple, TypeAlias

import numpy as np

from shiftgauge.core.arrays import Bools, Floats, Ints
from shiftgauge.core.errors import InputError
from shiftgauge.core.notices import Notice
from shiftgauge.data.sheets import LABEL
from shiftgauge.tasks.base import Metric

Form: TypeAlias = Literal["share", "recall", "mean", "ratio"]
"""The share of grades that are 1 and not 0; the first part's total of those over both parts'; the mean of
grades from 0 to 1; or the total of such grades over that of others, which are no smaller."""

_MOST_NAMED = 20


class Asking(NamedTuple):
    """What a labeller is asked for."""

    kind: Literal["class", "number", "tags"]
    options: tuple[str, ...] = ()
    bounds: tuple[float, float] | None = None
    range: str = ""
    """The bounds in words."""


class Answers(ABC):
    """What a person's answers mean. An audit keeps each as a text."""

    columns: tuple[str, ...] = (LABEL,)

    @abstractmethod
    def asking(self) -> Asking: ...

    @abstractmethod
    def given(self, rows: Sequence[int], labels: Any) -> list[str]:
        """The texts of what a program passed for these rows, blank where one is missing."""

    def column(self, cells: Sequence[str], semicolons: bool) -> Sequence[str]:
        """A sheet's cells, where some show what others mean."""
        return cells

    @abstractmethod
    def typed(self, cells: Sequence[str]) -> str:
        """One row's text, from its cells in `columns`."""

    @abstractmethod
    def number(self, label: str) -> Any:
        """The truth, as it is graded."""

    @abstractmethod
    def value(self, label: str) -> Any:
        """What a program gets back."""

    def telling(self, columns: Sequence[str]) -> list[str]:
        """The columns that hold answers in this task's logs, beyond those that do in any."""
        return []

    def name(self, label: str) -> str:
        """The one spelling of an answer."""
        return label

    def same(self, label: str, other: str) -> bool:
        return label == other

    def check(self, counts: Mapping[str, int], new: Collection[str] | None = None) -> None:
        """Refuse answers that, taken together, may well mean something else."""
        return

    def notices(self, answers: Mapping[int, str]) -> Iterator[Notice]:
        return iter(())

    def counts_from_one(self, answers: Mapping[int, str], counts: Counter[str], decisions: Ints) -> bool:
        return False


class Candidates(NamedTuple):
    """The rows of one part. What is guessed of them affects only the interval's width."""

    members: Bools
    log_odds: Floats
    """For each row, the guess that its grade is high."""
    kinds: Ints | None = None
    """Rows of one kind may fare alike. By default, those with one decision."""


class Auditing(ABC):
    """One metric of one task. Its folder's `auditing.py` has the subclass, as `AUDITING`.

    An audit keeps each row's answer as a few 16-bit numbers, and `answers` has a column of them for each row.
    """

    kinds: ClassVar[tuple[str, ...]]
    """The metrics that it guarantees as they are."""
    by_class: ClassVar[bool] = False
    """Whether an answer is one class. Pairs, judges, notes and the empirical estimate rest on that."""
    metric: Metric
    form: Form

    @staticmethod
    def stand_in(metric: str | None, require: float | None) -> str:
        """The flags of the nearest question to a metric that is not among `kinds`."""
        return ""

    def __init__(self, metric: Metric, classes: Sequence[str], cap: float | None = None) -> None:
        if metric.implied or metric.kind not in self.kinds:
            raise InputError(f"An audit cannot guarantee {metric.name!r}. {self.expected(classes)}")
        if cap is not None:
            raise InputError(f"The metric {metric.name!r} is bounded, so a cap has no use. Leave it out.")
        self.metric, self.classes = metric, tuple(classes)

    @abstractmethod
    def expected(self, classes: Sequence[str]) -> str:
        """Which metrics it can guarantee, as a sentence."""

    @staticmethod
    @abstractmethod
    def reader(classes: Sequence[str]) -> Answers: ...

    @staticmethod
    @abstractmethod
    def answers(predictions: Any) -> Ints: ...

    @staticmethod
    def alike(answers: Ints, others: Ints) -> Bools:
        """For each row, whether a rerun of one model could have given both."""
        return np.asarray((answers == others).all(axis=0))

    @abstractmethod
    def candidates(
        self, predictions: Any, reference: Any, posterior: Callable[[], Floats] | None
    ) -> list[Candidates]:
        """`reference` and `posterior` are the leaflet's, if there is one."""

    @abstractmethod
    def grade(self, answer: Ints, truth: Any) -> Any:
        """From 0 to 1. A ratio's is a pair, and the first is at most the second."""

    def in_units(self, mean: float) -> float:
        """The metric, which rises with the mean grade."""
        return mean

    def at_cap(self, answer: Ints, truth: Any) -> bool:
        return False

    def _by_decision(self, given: Bools, log_odds: Floats) -> list[Candidates]:
        """For the metrics of rows that are `given` a class or tag."""
        if self.metric.kind == "precision" and not given.any():
            raise InputError(
                f"The model gave no row to {self.metric.about!r}, so that has no precision. "
                "Audit its recall instead."
            )
        return [Candidates(members, log_odds) for members in (given, ~given)[: 1 + (self.form == "recall")]]


def check_count(rows: Sequence[int], count: int, what: str = "label") -> None:
    if count != len(rows):
        raise InputError(f"Expected one {what} for each of the {len(rows):,} rows, got {count:,}.")


def counted_rows(count: int) -> str:
    return f"{count:,} row{'' if count == 1 else 's'}"


def row_list(rows: Collection[int]) -> str:
    more = f" and {len(rows) - _MOST_NAMED:,} more" if len(rows) > _MOST_NAMED else ""
    return f"row{'s' * (len(rows) > 1)} {', '.join(map(str, sorted(rows)[:_MOST_NAMED]))}{more}"


def named_rows(rows: Collection[int]) -> str:
    return f"{counted_rows(len(rows))} ({row_list(rows)})"
