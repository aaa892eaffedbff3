"""Keeping labels and groups in step with the rows that are really used."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np

from shiftgauge.core.arrays import Ints
from shiftgauge.core.errors import InputError, listed
from shiftgauge.core.notices import Notice
from shiftgauge.core.predictions import Predictions
from shiftgauge.core.sampling import at_most
from shiftgauge.inference.grouping import group_numbers

_MOST_SCORES = 20_000_000


def most_rows(classes: int, max_rows: int) -> int:
    """How many rows are read before sampling starts. With very many classes, memory sets the limit."""
    if not isinstance(max_rows, Integral) or max_rows < 100:
        raise InputError(f"Expected max_rows to be at least 100, got {max_rows!r}.")
    return min(max_rows, _MOST_SCORES // classes)


@dataclass(frozen=True)
class Selection:
    given: int
    """How many rows the user gave, and so how many labels or groups go with them."""
    rows: Ints
    """Which of them are used."""
    total: int
    """How many usable rows those stand for."""
    skipped: int = 0
    skipped_files: tuple[str, ...] = ()

    @classmethod
    def sampled(cls, count: int, most: int, seed: int, skipped_files: tuple[str, ...] = ()) -> Self:
        return cls(count, at_most(count, most, seed), count, len(skipped_files), skipped_files)

    def after(self, predictions: Predictions) -> "Selection":
        """Without the rows that `skip_bad` dropped from these rows' predictions."""
        if predictions.kept is None:
            return self
        lost = predictions.skipped
        rows = self.rows[predictions.kept]
        return Selection(self.given, rows, self.total - lost, self.skipped + lost, self.skipped_files)

    def values(self, values: Any) -> Any:
        return np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)[self.rows]

    def groups(self, groups: Any) -> tuple[list[str], Ints] | None:
        if groups is None:
            return None
        names, numbers = group_numbers(groups, self.given)
        return names, numbers[self.rows]

    @property
    def notices(self) -> list[Notice]:
        notices = []
        if self.skipped:
            files = f": {listed(self.skipped_files)}" if self.skipped_files else ""
            message = f"{self.skipped:,} unreadable rows were skipped{files}. The result does not cover them."
            notices.append(Notice("rows_skipped", message))
        if len(self.rows) < self.total:
            message = (
                f"A random {len(self.rows):,} of {self.total:,} rows were read. The interval allows for it."
            )
            notices.append(Notice("rows_sampled", message))
        return notices


def column_names(*given: Any) -> list[str]:
    """The extra columns to ask a reader for: groups and the like are either values or a column's name."""
    return list(dict.fromkeys(name for name in given if isinstance(name, str)))


def named_or_given(groups: Any, extras: Any) -> Any:
    if isinstance(groups, str) and groups not in extras:
        raise InputError(f"There is no column {groups!r} to take groups from. Pass one value for each row.")
    return extras[groups] if isinstance(groups, str) else groups
