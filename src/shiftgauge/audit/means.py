"""The audits of a mean grade: of one system, and of the difference between two."""

import math
from collections.abc import Sequence
from numbers import Integral
from typing import Any, Literal

import numpy as np

from shiftgauge.audit.audits import better_of, settings_for, two_names
from shiftgauge.audit.base import BaseAudit
from shiftgauge.audit.bounds.questions import metric_of
from shiftgauge.audit.checks import row_numbers
from shiftgauge.audit.identity import AuditedModel
from shiftgauge.audit.judges.columns import columns_of
from shiftgauge.audit.judges.joining import for_grades, same_judges
from shiftgauge.audit.planning import included_rows
from shiftgauge.audit.pool import Pool, Scale, pool_of
from shiftgauge.audit.state import Settings
from shiftgauge.core import limits
from shiftgauge.core.checks import is_number, whole
from shiftgauge.core.errors import InputError
from shiftgauge.core.notices import Notice
from shiftgauge.estimation.verdicts import check_level
from shiftgauge.tasks.auditing import Candidates


class MeanAudit(BaseAudit):
    """A guaranteed interval for the mean grade that a person would give these rows. Stop whenever you like.

    It has the members of `Audit`, with a grade in place of each label; see docs/judges.md.

    Args:
        guesses: A column of answers for each judge, or just the number of rows. A judge may have gaps,
            another scale, or words for answers. Judges narrow the interval, and cannot void it.
        bounds: The least and the most that a grade can be.
        seed: Fixes the draws.
        require: The worst acceptable mean, which gives a verdict.
        higher_is_better: False for an error or a loss.
        metric: What to call the grade, such as "coherence".
        budget: The most rows to draw. The stakes then make the interval narrowest at that many.
        exclude: Rows that are neither drawn nor part of the mean.
        twice: The share of the rows that are handed to a second labeller too.

    >>> people = np.tile([2, 4, 4, 5, 5], 200)
    >>> audit = MeanAudit({"harsh": people - 1}, bounds=(1, 5), require=3.5)
    >>> rows = audit.draw(60)
    >>> audit.record(rows, people[rows])
    >>> audit.verdict, round(audit.judges[0].bias)
    ('deploy', -1)
    """

    _KIND = "MeanAudit"

    def __init__(
        self,
        guesses: Any,
        bounds: tuple[float, float],
        seed: int = 0,
        *,
        level: float = 0.9,
        require: float | None = None,
        higher_is_better: bool = True,
        metric: str = "grade",
        budget: int | None = None,
        exclude: Any = None,
        twice: float = 0,
    ) -> None:
        pool, notices = _pool([guesses], _scale(bounds, higher_is_better), exclude, None)
        self._begin(pool, _settings(pool, metric, level, require, budget, seed, twice), notices)


class PairedMeanAudit(BaseAudit):
    """A guaranteed interval for the mean grade of system A less that of system B, on the same rows.

    Each row's label is a pair: A's grade and B's. The other options are those of `MeanAudit`.

    Args:
        guesses_a: The judges' answers on A's outputs, or just the number of rows.
        guesses_b: The same judges' answers on B's, or that number again.
        require: The worst acceptable difference. "deploy" says that A is at least that good against B.
        same: Rows on which both gave the same output. They count as ties, and are never drawn.
        names: What to call the two systems.

    >>> audit = PairedMeanAudit(500, 500, bounds=(1, 5), names=("new", "old"))
    >>> audit.record(audit.draw(30), [(5, 3)] * 30)
    >>> audit.better
    'a'
    """

    _KIND = "PairedMeanAudit"

    def __init__(
        self,
        guesses_a: Any,
        guesses_b: Any,
        bounds: tuple[float, float],
        seed: int = 0,
        *,
        level: float = 0.9,
        require: float = 0.0,
        higher_is_better: bool = True,
        metric: str = "grade",
        budget: int | None = None,
        exclude: Any = None,
        same: Any = None,
        names: Sequence[str] | None = None,
        twice: float = 0,
    ) -> None:
        pool, notices = _pool([guesses_a, guesses_b], _scale(bounds, higher_is_better), exclude, same)
        systems = [AuditedModel(name=name) for name in two_names(names)]
        self._begin(pool, _settings(pool, metric, level, require, budget, seed, twice), notices, systems)

    @property
    def better(self) -> Literal["a", "b", "tie"] | None:
        """The system with the better mean, or None while the interval leaves that open."""
        return better_of(*sorted(map(self._metric.goodness, (self.low, self.high))))


def _scale(bounds: Any, higher_is_better: Any) -> Scale:
    ends = list(bounds) if isinstance(bounds, list | tuple | np.ndarray) and np.ndim(bounds) == 1 else []
    if len(ends) != 2 or not all(map(is_number, ends)) or not 0 < 2 * (ends[1] - ends[0]) < math.inf:
        raise InputError(
            f"Expected bounds to be the least and the most that a grade can be, such as (1, 5), got "
            f"{bounds!r}. Cap a grade that has no bound."
        )
    if not isinstance(higher_is_better, bool | np.bool_):
        raise InputError(f"Expected higher_is_better to be True or False, got {higher_is_better!r}.")
    return Scale(low=float(ends[0]), high=float(ends[1]), higher_is_better=bool(higher_is_better))


def _pool(guesses: Sequence[Any], scale: Scale, exclude: Any, same: Any) -> tuple[Pool, list[Notice]]:
    lengths, systems = zip(*map(_judges, guesses), strict=True)
    if len(set(lengths)) > 1:
        raise InputError(f"Expected both systems on the same rows, got {lengths[0]:,} and {lengths[1]:,}.")
    rows, ties = np.arange(lengths[0]), row_numbers(() if same is None else same, "same")
    if len(strays := np.setdiff1d(ties, rows)):
        raise InputError(f"`same` has row {strays[0]}, but the rows are numbered from 0 to {len(rows) - 1}.")
    places = rows[included_rows(rows, len(rows), exclude, rows[:0])]
    drawable = Candidates(~np.isin(places, ties), np.zeros(len(places)))
    pool = pool_of((), False, np.zeros((len(systems), len(places)), np.int16), places, len(rows), [drawable])
    others = (same_judges(systems[0], columns) for columns in systems[1:])
    return for_grades(pool.model_copy(update={"scale": scale}), scale, systems[0], *others)


def _judges(guesses: Any) -> tuple[int, dict[str, Any]]:
    """The number of rows, and each judge's column."""
    if isinstance(guesses, Integral | float):
        return whole(guesses, "the number of rows", 1, limits.ROWS), {}
    columns = columns_of(guesses)
    if not columns:
        raise InputError("Expected at least one judge's column, got none. Pass the number of rows instead.")
    return len(next(iter(columns.values()))), columns


def _settings(
    pool: Pool, metric: str, level: float, require: float | None, budget: int | None, seed: int, twice: float
) -> Settings:
    check_level(level)
    if not isinstance(metric, str) or not metric.strip():
        raise InputError(f"Expected metric to be the grade's name, such as 'coherence', got {metric!r}.")
    metric_of(metric, pool).check_requirement(require)
    return settings_for(pool, metric, level, require, budget, seed, twice)
