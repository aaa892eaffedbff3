"""Some new rows read against a leaflet. Each task says what may be true of them, and nothing else does."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from shiftgauge.core.arrays import Bools, Floats, Ints
from shiftgauge.core.errors import InputError
from shiftgauge.core.notices import Notice
from shiftgauge.core.predictions import Predictions
from shiftgauge.data import grouping
from shiftgauge.tasks.base import Metric
from shiftgauge.tasks.labelled import Labelled, worth_of
from shiftgauge.tasks.outcomes import BaseOutcomes
from shiftgauge.tasks.summary import StressTest, Summary

FEWEST_NEW_ROWS = 10
_FEW_ROWS, _CROWDED = 100, 0.5
# The learned widths rest on too few real shifts to say anything of rarer misses.
_HIGHEST_SUPPORTED_LEVEL = 0.95


class Part(NamedTuple):
    """A segment's rows, and what may be true of them."""

    assessment: "Assessment"
    outcomes: BaseOutcomes


class Flagging(NamedTuple):
    """The class to flag, and from which of the model's probabilities, in place of the deployed decisions."""

    place: int
    probability: float


class Weighing(NamedTuple):
    weights: Floats
    """For each row, a factor on its costs."""
    fixed_costs: Floats | None
    """Further costs, which no weight changes."""


class OperatingPoint(NamedTuple):
    threshold: float
    current: bool
    metrics: Sequence[Metric]
    intervals: Floats


class ShareChange(NamedTuple):
    name: str
    before: float
    now: float
    known: bool
    """Whether the new share was given or counted, and not read from the scores."""


@dataclass(frozen=True)
class Assessment(ABC):
    contents: Summary
    predictions: Any
    """The task's kind of `Predictions`, in the leaflet's order and with their decisions settled."""
    class_shares: Floats | None = None
    groups: Ints | None = None
    total: int | None = None
    """How many rows the predictions stand for, if they are a sample."""
    uniform: Bools | None = None
    """Which of them are that sample, if others were read for their labels."""
    labelled: Labelled = field(default_factory=Labelled.none)
    segments: Ints | None = None
    flagging: Flagging | None = None
    weighing: Weighing | None = None

    def __post_init__(self) -> None:
        if len(self.sample) < FEWEST_NEW_ROWS and not (self.is_exact and len(self.sample)):
            raise InputError(
                f"An estimate needs at least {FEWEST_NEW_ROWS} new rows, got {len(self.sample)}. "
                "200 or more give a useful interval. With so few, label them all."
            )

    # What every task supplies.

    @abstractmethod
    def outcomes(self, level: float = 0.9, costs: Any = None) -> BaseOutcomes:
        """What may be true of the rows, given the labels. With every row labelled, they are all the truth."""

    @property
    @abstractmethod
    def ease(self) -> Floats:
        """For each row, any number that follows how hard it is, such as its expected loss."""

    @abstractmethod
    def label_noise(self, outcomes: Any, metric: Metric) -> float:
        """The deviation of the metric on n random rows like these, times the root of n."""

    @abstractmethod
    def as_site(self, name: str) -> StressTest:
        """These rows as a labelled site. What the leaflet believes must not be taken for their truth."""

    @property
    @abstractmethod
    def moved(self) -> bool:
        """Whether the model's outputs differ from the source's by more than chance."""

    # What a task may refine.

    def intervals(self, outcomes: BaseOutcomes, metrics: Sequence[Metric], level: float) -> Floats:
        return outcomes.intervals(metrics, level)

    def why_undefined(self, metric: Metric) -> str:
        return metric.undefined

    def parts(self, outcomes: Any, members: Mapping[str, tuple[Ints, int]], costs: Any) -> dict[str, Part]:
        """For each segment's places and number of rows. `outcomes` are the whole's."""
        parts = {name: self.part(*member) for name, member in members.items()}
        return {name: Part(part, part.outcomes(costs=costs)) for name, part in parts.items()}

    def details(self, outcomes: Any) -> dict[str, Any]:
        """The fields of `Estimate` that only this task fills."""
        return {}

    def tradeoff(
        self, outcomes: Any, metric: Metric, level: float
    ) -> tuple[str | None, list[OperatingPoint]]:
        """The class that a threshold flags, if there is one, and what some thresholds would give."""
        return None, []

    def posterior(self) -> Floats:
        """What is expected of each row's truth."""
        raise InputError(
            f"A posterior is of classes or tags, and this leaflet is for {self.contents.task_name}."
        )

    def narrowings(self, level: float) -> Iterator[tuple[str, str, float]]:
        """What would narrow the interval without labels: a code, the words, and the factor on its width."""
        return iter(())

    def audited_share(self, outcomes: Any, metric: Metric) -> float:
        """The share of the unlabelled rows from which an audit of this metric draws."""
        return 1.0

    def share_changes(self, moved: bool) -> tuple[list[ShareChange], Floats]:
        """The classes whose shares changed, the most first, and each class's new share over its old."""
        return [], np.ones(0)

    def data_notices(self) -> Iterator[Notice]:
        """What the reader should know of these rows. A segment has these too."""
        if not self.is_exact and self.independent_rows < _FEW_ROWS:
            message = f"Only {self.independent_rows:.0f} independent new rows were given"
            yield Notice("few_new_rows", f"{message}, so the interval is wide.")

    def label_notices(self) -> Iterator[Notice]:
        if self.worth < _CROWDED:
            count = len(self.labelled.rows)
            yield Notice(
                "labels_crowded",
                f"The {count:,} labels crowd into a few groups, segments or stretches of the data, so they "
                f"count for about {self.worth * count:.0f}. Label rows drawn at random.",
            )

    def method_notices(self, level: float) -> Iterator[Notice]:
        if not self.is_exact and self.contents.method == "default" and level > _HIGHEST_SUPPORTED_LEVEL:
            yield Notice(
                "level_unsupported",
                f"The width was learned from too few real shifts to support a level above "
                f"{_HIGHEST_SUPPORTED_LEVEL:g}. For such a claim, run an audit.",
            )

    @property
    def traits(self) -> Sequence[Floats]:
        """Numbers for each row, which show how alike the rows of a group or a stretch are."""
        return [self.ease]

    @property
    def sample_ease(self) -> Floats:
        return self.ease[self.in_sample]

    # What all tasks share.

    @property
    def rows(self) -> int:
        return self.total or len(self.predictions)

    @property
    def is_exact(self) -> bool:
        return len(self.labelled.rows) == self.rows

    @cached_property
    def in_sample(self) -> Bools:
        return np.ones(len(self.predictions), dtype=bool) if self.uniform is None else self.uniform

    @cached_property
    def sample(self) -> Any:
        predictions: Predictions = self.predictions
        return predictions if self.in_sample.all() else predictions.take(self.in_sample)

    @cached_property
    def sizes(self) -> Floats:
        """How many of all the rows each prediction stands for. A labelled row stands for itself."""
        standing_in = self.in_sample.copy()
        standing_in[self.labelled.rows] = False
        return np.asarray(1 + standing_in * (self.rows - len(self.predictions)) / max(standing_in.sum(), 1))

    @cached_property
    def independent_rows(self) -> float:
        """Of the sample. Without labels, how alike a group's rows look stands in for how alike they fail."""
        if self.groups is None:
            return len(self.sample)
        groups = self.groups[self.in_sample]
        alike = grouping.correlation(self.sample_ease, groups)
        return grouping.independent_rows(groups, max(alike, self.contents.group_correlation))

    @cached_property
    def worth(self) -> float:
        """How much of an independent row each label is."""
        if len(self.labelled.rows) == 0 or self.is_exact:
            return 1.0
        groupings = [one for one in (self.groups, self.segments) if one is not None]
        return worth_of(self.labelled.rows, self.traits, groupings, self.sizes)

    def part(self, rows: Ints, size: int) -> Self:
        """The predictions at these places, which stand for `size` rows."""
        return replace(
            self,
            predictions=self.predictions.take(rows),
            class_shares=None,  # Those of the whole say nothing of a part's.
            groups=None if self.groups is None else self.groups[rows],
            total=max(size, len(rows)),
            segments=None,
            weighing=self.weighing and self.weighing._replace(weights=self.weighing.weights[rows]),
            uniform=self.in_sample[rows],
            labelled=self.labelled.among(rows, len(self.predictions)),
        )
