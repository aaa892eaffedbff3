"""What an audit measures: the value that a label gives a row, and the metric that the totals give."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from shiftgauge.audit.bounds.graded import GradeTally
from shiftgauge.audit.bounds.ratio import RatioTally
from shiftgauge.audit.bounds.tally import Tally
from shiftgauge.audit.pool import OUTSIDE, Pool, Scale
from shiftgauge.core.arrays import Ints
from shiftgauge.core.predictions import TaskName
from shiftgauge.tasks import HEADLINE, Metric, task_named
from shiftgauge.tasks.auditing import Auditing

DIFFERENCE = "accuracy_difference"
_DIFFERENCE = replace(
    task_named("classification").headline,
    kind=DIFFERENCE,
    title="accuracy difference",
    meaning="one model's accuracy less another's",
    bounds=(-1.0, 1.0),
)
# Guesses at the standard deviation of a grade and of a difference, as shares of their ranges.
_FIRST_SPREADS = {1: 0.3, 2: 0.17}
_Bounds = Sequence[tuple[float, float]]


@dataclass(frozen=True)
class MeanGrade(Metric):
    @property
    def decimals(self) -> int:
        """Enough for about a thousandth of the range, as a percentage has."""
        return max(3 - math.floor(math.log10(self.bounds[1] - self.bounds[0])), 0)

    def shown(self, value: float) -> str:
        return f"{value:z.{self.decimals}f}"


class Question(Protocol):
    def tallies(self, risk: float, require: float | None, budget: int | None) -> list[Tally]: ...

    def value(self, answers: Ints, label: Any) -> Any:
        """A row's value, given each model's answer. With classes, it takes many rows at once too."""

    def next_tally(self, tallies: Sequence[Tally]) -> Tally:
        """The part to draw from. At least one has rows left."""

    def metric(self, totals: Sequence[float]) -> float | None: ...

    def interval(self, bounds: _Bounds) -> tuple[float, float]: ...


@dataclass(frozen=True)
class _OneTotal:
    pool: Pool
    size: int
    """The rows that can be drawn."""

    def next_tally(self, tallies: Sequence[Tally]) -> Tally:
        return tallies[0]

    def metric(self, totals: Sequence[float]) -> float:
        return totals[0] / self.size

    def interval(self, bounds: _Bounds) -> tuple[float, float]:
        [(low, high)] = bounds
        return self.metric([low]), self.metric([high])


@dataclass(frozen=True)
class Graded(_OneTotal):
    """A task's share, mean or ratio."""

    auditing: Auditing

    def tallies(self, risk: float, require: float | None, budget: int | None) -> list[Tally]:
        part, budget = self.pool.parts[0], budget and min(budget, self.size)
        if self.auditing.form == "share":
            return [Tally(part, 1, risk, require, budget)]
        kind = RatioTally if self.auditing.form == "ratio" else GradeTally
        return [kind(part, risk, budget, _FIRST_SPREADS[1])]

    def value(self, answers: Ints, label: Any) -> Any:
        return self.auditing.grade(answers, label)

    def metric(self, totals: Sequence[float]) -> float:
        mean = totals[0] / self.size
        return mean if self.auditing.form == "share" else self.auditing.in_units(mean)


@dataclass(frozen=True)
class Difference(_OneTotal):
    """One accuracy less another. A row is worth 2 if the first model is right, 0 if the second, else 1."""

    population: int

    def tallies(self, risk: float, require: float | None, budget: int | None) -> list[Tally]:
        aim = 0.5 + (require or 0) * self.population / (2 * max(self.size, 1))
        return [Tally(self.pool.parts[0], 2, risk, aim, None)]

    def value(self, answers: Ints, label: Any) -> Any:
        return 1 + (answers[0] == label) - 1 * (answers[1] == label)

    def metric(self, totals: Sequence[float]) -> float:
        return (totals[0] - self.size) / self.population


@dataclass(frozen=True)
class Mean(_OneTotal):
    """The mean grade, or the mean difference of two. A row that is never drawn has a difference of 0."""

    population: int
    bounds: tuple[float, float]

    def tallies(self, risk: float, require: float | None, budget: int | None) -> list[Tally]:
        spread = _FIRST_SPREADS[len(self.pool.decisions)]
        return [GradeTally(self.pool.parts[0], risk, budget and min(budget, self.size), spread)]

    def value(self, answers: Ints, label: Any) -> Any:
        low, high = self.bounds
        return (label - low) / (high - low)

    def metric(self, totals: Sequence[float]) -> float:
        share = (totals[0] + (self.population - self.size) / 2) / self.population
        return self.bounds[0] * (1 - share) + self.bounds[1] * share


@dataclass(frozen=True)
class Recall:
    """Counts a class or tag among the rows given to it (found), and among the rest (missed)."""

    pool: Pool
    auditing: Auditing

    def tallies(self, risk: float, require: float | None, budget: int | None) -> list[Tally]:
        # Each end of the interval rests on two bounds, which share its risk.
        pairs = zip(self.pool.parts, self._split(budget), strict=True)
        return [Tally(part, 1, risk / 2, None, share) for part, share in pairs]

    def _split(self, budget: int | None) -> tuple[int | None, int | None]:
        """Two thirds go to the search for missed rows, which are the rarer."""
        if budget is None:
            return None, None
        given, rest = (_size(self.pool, part) for part in (0, 1))
        first = min(given, max(budget // 3, budget - rest))
        return first, min(rest, budget - first)

    def value(self, answers: Ints, label: Any) -> Any:
        return self.auditing.grade(answers, label)

    def next_tally(self, tallies: Sequence[Tally]) -> Tally:
        def need(tally: Tally, other: Tally) -> float:
            if tally.drawable == 0:
                return -1
            # An error in one count moves the ratio in proportion to the other count.
            return (tally.budget or tally.noise * (other.guessed_total + 1)) / (tally.drawn + 1)

        found, missed = tallies
        return found if need(found, missed) >= need(missed, found) else missed

    def metric(self, totals: Sequence[float]) -> float | None:
        found, missed = (max(total, 0) for total in totals)
        return found / (found + missed) if found + missed else None

    def interval(self, bounds: _Bounds) -> tuple[float, float]:
        (least_found, most_found), (least_missed, most_missed) = bounds
        low, high = self.metric([least_found, most_missed]), self.metric([most_found, least_missed])
        return low or 0.0, 1.0 if high is None else high


def auditing_of(name: str, task: TaskName, classes: Sequence[str], cap: float | None) -> Auditing:
    """A capped metric is named as its result names it, or as the metric that it caps."""
    found, plain = (
        task_named(task),
        name if cap is None or name is HEADLINE else str(name).removeprefix("capped_"),
    )
    return found.auditing(found.asked(plain, classes), classes, cap)


def mean_grade(name: str, scale: Scale, systems: int) -> Metric:
    span, grade = scale.high - scale.low, f"a person's grade {scale.in_words}"
    return MeanGrade(
        "mean" if systems == 1 else "mean_difference",
        f"mean {name}" + " difference" * (systems == 2),
        f"the mean over all the rows of {grade}" if systems == 1 else f"a difference in {grade}",
        np.mean,
        bounds=(scale.low, scale.high) if systems == 1 else (-span, span),
        higher_is_better=scale.higher_is_better,
        is_share=False,
    )


def metric_of(name: str, pool: Pool) -> Metric:
    if pool.scale:
        return mean_grade(name, pool.scale, len(pool.decisions))
    return _DIFFERENCE if len(pool.decisions) == 2 else auditing_in(name, pool).metric


def auditing_in(name: str, pool: Pool) -> Auditing:
    return auditing_of(name, pool.task, pool.classes, pool.cap)


def question_for(name: str, pool: Pool) -> Question:
    population = int(np.count_nonzero(pool.decisions[0] != OUTSIDE))
    if pool.scale:
        return Mean(pool, _size(pool, 0), population, metric_of(name, pool).bounds)
    if len(pool.decisions) == 2:
        return Difference(pool, _size(pool, 0), population)
    auditing = auditing_in(name, pool)
    return Recall(pool, auditing) if auditing.form == "recall" else Graded(pool, _size(pool, 0), auditing)


def _size(pool: Pool, part: int) -> int:
    return int(np.count_nonzero(pool.parts[part].cells != OUTSIDE))
