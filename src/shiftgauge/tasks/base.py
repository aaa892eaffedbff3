"""The seam between what is predicted and everything that estimates, audits, watches or reports it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from numbers import Real
from typing import TYPE_CHECKING, Any, get_args

import numpy as np

from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.core.errors import InputError, listed
from shiftgauge.core.notices import Notice
from shiftgauge.core.predictions import TaskName
from shiftgauge.tasks.head import Head, head_named

if TYPE_CHECKING:
    from shiftgauge.tasks.assessment import Assessment, Flagging
    from shiftgauge.tasks.auditing import Auditing
    from shiftgauge.tasks.comparing import Comparing
    from shiftgauge.tasks.summary import BaseReference, StressTest, Summary
    from shiftgauge.tasks.watching import Watching


class _Unsaid(str):
    """Tells a default from the same word given on purpose."""


HEADLINE: str = _Unsaid("accuracy")
"""The default of `metric=`: the task's own, which for a classifier is the accuracy."""


@dataclass(frozen=True)
class Metric:
    kind: str
    """What it measures, such as "recall"."""
    title: str
    """The same in words."""
    meaning: str
    compute: Callable[[Any], Floats] = field(compare=False, repr=False)
    """Its value under each of the task's plausible outcomes, and NaN where it has none."""
    undefined: str = "These rows give it no value."
    """Why it would have no value."""
    bounds: tuple[float, float] = (0.0, 1.0)
    higher_is_better: bool = True
    best_at_zero: bool = False
    """Whether only its size is gated, as a bias's is."""
    is_share: bool = True
    """Whether it is shown as a percentage."""
    needs_costs: bool = False
    about: str | None = None
    """The class that it is about, if any."""
    place: int | None = None
    """That class's place."""
    setting: float | None = None
    """The number that its name ends in, if it takes one."""
    implied: bool = False
    """Whether the class was left unsaid, as the second of two may be."""

    @property
    def full_name(self) -> str:
        """The same for every spelling."""
        setting = "" if self.setting is None else f":{self.setting:g}"
        return self.kind if self.about is None else f"{self.kind}:{self.about}{setting}"

    @property
    def name(self) -> str:
        """Its key among a result's metrics."""
        return self.kind if self.implied else self.full_name

    @property
    def heading(self) -> str:
        return self.title[:1].upper() + self.title[1:]

    def shown(self, value: float) -> str:
        if self.is_share:
            return f"{value:.1%}"
        return f"{value:,.0f}" if 1e3 <= abs(value) < 1e12 else f"{value:.4g}"

    def shown_gap(self, gap: float) -> str:
        """A difference between two values."""
        return (
            f"{gap * 100:.{int(abs(gap) < 0.095)}f} points"
            if self.is_share
            else self.shown(float(f"{gap:.2g}"))
        )

    def goodness(self, value: float) -> float:
        """The value on a scale where more is better."""
        return -abs(value) if self.best_at_zero else value if self.higher_is_better else -value

    def worst_and_best(self, low: float, high: float) -> tuple[float, float]:
        """The least and the most goodness within an interval."""
        worst, best = sorted(map(self.goodness, (low, high)))
        return worst, 0.0 if self.best_at_zero and low <= 0 <= high else best

    def check_requirement(self, require: float | None) -> None:
        low, high = (0.0, self.bounds[1]) if self.best_at_zero else self.bounds
        high = min(high, 1.0) if self.is_share else high  # Or 15, meant as 15%, would pass anything.
        if require is None or (
            isinstance(require, Real) and math.isfinite(require) and low <= require <= high
        ):
            return
        span = f"from {low:g} to {high:g}" if math.isfinite(high - low) else "a finite number"
        span += f" from {low:g} up" if math.isfinite(low) and not math.isfinite(high) else ""
        hint = "such as 0.85 for 85%" if self.is_share else f"the worst acceptable {self.title}"
        raise InputError(f"Expected require to be {span}, {hint}, got {require!r}.")


class Task(ABC):
    """One kind of prediction. Its folder's `task.py` has the one instance, as `TASK`.

    `predictions` are the task's kind of `Predictions`, `truths` an array with a row for each of them, and
    `classes` the names of the model's outputs.
    """

    name: TaskName
    headline: Metric
    """The metric of `result.value`, and the default for a verdict."""
    kinds: Mapping[str, Metric]
    """Every metric by its kind, apart from any class or setting."""
    reference: type["BaseReference"]
    assessment: type["Assessment"]
    output_nouns = "class", "classes"
    """What one of its named outputs is called, and several."""
    trainable = False
    """Whether `advise` and `train` serve it."""
    watcher = "rows"
    """How a monitor follows it: a name in `monitor/watchers/choosing.py`."""
    watching: "Watching"
    """What the watcher "rows" needs."""

    @property
    def head(self) -> Head:
        return head_named(self.name)

    @property
    def auditing(self) -> type["Auditing"]:
        found: type[Auditing] = import_module(f"shiftgauge.tasks.{self.name}.auditing").AUDITING
        return found

    @property
    def comparing(self) -> "Comparing":
        found: Comparing = import_module(f"shiftgauge.tasks.{self.name}.comparing").COMPARING
        return found

    @abstractmethod
    def metrics(self, classes: Sequence[str]) -> list[Metric]:
        """Every metric, in the order in which a result lists them."""

    @abstractmethod
    def metric(self, name: str, classes: Sequence[str]) -> Metric:
        """The one that a user's spelling names. This is the only place where such a name is parsed."""

    def asked(self, name: str | None, classes: Sequence[str]) -> Metric:
        return self.headline if name is None or name is HEADLINE else self.metric(name, classes)

    def general(self, name: str) -> Metric:
        """A result's metric, apart from any class that it is about."""
        return self.kinds[name.partition(":")[0]]

    def cells(self, labels: Any, classes: Sequence[str] | None) -> Any:
        """Labels as users give them, with one cell for each row. A blank cell has no label."""
        return labels

    @abstractmethod
    def read(self, cells: Any, predictions: Any, few: bool = False) -> tuple[Any, list[Notice]]:
        """The truths, with how they were read. With `few`, they are some labels of new rows."""

    def read_source(self, cells: Any, predictions: Any, order_assumed: bool, /) -> tuple[Any, list[Notice]]:
        """As `read`, for a fit. `order_assumed` is whether nobody said which class each output is."""
        return self.read(cells, predictions)

    @abstractmethod
    def same(self, first: str, second: str, classes: Sequence[str]) -> bool:
        """Whether two cells spell one label."""

    def names_in(self, labels: Any, count: int, /) -> Sequence[str] | None:
        """For `count` outputs that have no names, those that the labels give before they are cells."""
        return None

    def named(self, predictions: Any, cells: Any) -> Any:
        """A log whose outputs have no names may take them from the labels."""
        return predictions

    @abstractmethod
    def losses(self, predictions: Any, truths: Any) -> Floats:
        """How wrong each row is, from 0 up."""

    @abstractmethod
    def measured(self, predictions: Any, truths: Any) -> float:
        """The headline metric."""

    @abstractmethod
    def describe(self, predictions: Any, truths: Any, columns: Mapping[str, Any], seed: int) -> Any:
        """The source's reference. `columns` has the kind of each of its inputs that can be relied on."""

    @abstractmethod
    def summarise(self, reference: Any, predictions: Any, truths: Any, /, **fields: Any) -> "StressTest":
        """`fields` give at least the test's name and kind."""

    def summarise_shift(
        self, reference: Any, predictions: Any, truths: Any, rng: np.random.Generator, /, **fields: Any
    ) -> list["StressTest"]:
        """A shift's test, and any others that the same rows give with no call of the model."""
        return [self.summarise(reference, predictions, truths, **fields)]

    def logged_tests(
        self, reference: Any, predictions: Any, truths: Any, count: int, rows: int, seed: int, /
    ) -> Iterator[list["StressTest"]] | None:
        """`count` rounds of stress tests with no model to run, if the task has any use for them."""
        return None

    def mirroring_order(self, predictions: Any, truths: Any, /) -> Ints:
        """The rows in an order in which evenly spaced ones mirror the whole."""
        return np.argsort(self.losses(predictions, truths).round(9), kind="stable")

    def for_all_rows(self, shifted: Any, clean: Any, truths: Any, source_value: float, /) -> float:
        """A shift's headline metric, without the luck of the sample. No change gives `source_value`."""
        after, before = self.measured(shifted, truths), self.measured(clean, truths)
        return float(np.clip(after * source_value / before if before else after, *self.headline.bounds))

    def variance(self, losses: Floats, /) -> float:
        """Of one row, for a stress test's `precision`. By default the most that a share can have."""
        return 0.25

    def check_method(self, method: str, distance: str | None, predictions: Any) -> None:
        if method != "default":
            raise InputError(f"The method {method!r} is for classifiers. For {self.name}, leave it out.")

    def shares(self, given: Any, classes: tuple[str, ...]) -> Floats | None:
        self._refuse("Class shares", given)
        return None

    def costs(self, given: Any, classes: tuple[str, ...], unsaid: float = np.nan) -> Floats | None:
        self._refuse("Costs", given)
        return None

    def flagging(self, given: Any, metric: Metric, contents: "Summary") -> "Flagging | None":
        self._refuse("Estimates at other thresholds", given)
        return None

    def followed(self, predictions: Any) -> tuple[int, ...]:
        """The classes whose scores and shares a search for causes follows."""
        return ()

    @abstractmethod
    def scores(self, predictions: Any, followed: tuple[int, ...]) -> Floats:
        """The few numbers in each row whose change a cause must explain, as a matrix."""

    def members(self, truths: Any, followed: tuple[int, ...]) -> Floats:
        """1 where a row has each followed class, and in a last column where it has none of them."""
        return np.ones((len(truths), 1))

    def _refuse(self, what: str, given: Any) -> None:
        if given is not None:
            raise InputError(
                f"{what} are for classifiers, and this leaflet is for {self.name}. Leave them out."
            )


@cache
def task_named(name: str) -> Task:
    """A task's folder is imported on first use."""
    if name not in get_args(TaskName):
        raise InputError(f"Expected a task among {listed(get_args(TaskName))}, got {name!r}.")
    task: Task = import_module(f"shiftgauge.tasks.{name}.task").TASK
    return task


def general_metric(name: str) -> Metric:
    """A result's metric, of whichever task. Tasks that share a kind's name mean the same by it."""
    kind = name.partition(":")[0]
    return next(task.kinds[kind] for task in map(task_named, get_args(TaskName)) if kind in task.kinds)
