"""Keeping labels and groups in step with the rows that are really used."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from shiftgauge.core.arrays import Bools, Ints
from shiftgauge.core.checks import whole
from shiftgauge.core.classes import distinct_names
from shiftgauge.core.errors import InputError, listed
from shiftgauge.core.notices import Notice
from shiftgauge.core.predictions import Predictions
from shiftgauge.core.sampling import at_most
from shiftgauge.data.grouping import group_numbers

_MOST_SCORES = 10_000_000


def most_rows(classes: int, max_rows: int) -> int:
    """How many rows are read before sampling starts. With very many classes, memory sets the limit."""
    return min(whole(max_rows, "max_rows", 100), _MOST_SCORES // max(classes, 1))


@dataclass(frozen=True)
class Selection:
    given: int
    """How many rows the user gave, and so how many labels or groups go with them."""
    rows: Ints
    """Which of them are used, in order."""
    uniform: Bools
    """Which of `rows` are a uniform sample of the data. The others were wanted, as for their labels."""
    total: int
    """How many usable rows that sample stands for."""
    skipped: int = 0
    skipped_files: tuple[str, ...] = ()
    table_rows: Ints | None = None
    """Each given row's number in its table, where the rows come from a read log."""

    @classmethod
    def whole(cls, count: int, skipped_files: tuple[str, ...] = ()) -> Self:
        return cls(count, np.arange(count), np.ones(count, bool), count, len(skipped_files), skipped_files)

    def sampled(self, most: int, seed: int, keep: Sequence[int] | Ints = (), labels: Any = None) -> Self:
        """A uniform sample of at most `most` rows, and with it the rows in `keep` or with one of `labels`."""
        wanted = np.isin(self.numbers, keep)
        if labels is not None:
            names, places = distinct_names(labels)
            wanted |= np.array([bool(name.strip()) for name in names])[places[self.rows]]
        if 2 * wanted.sum() > len(wanted):
            return self
        uniform = np.zeros(len(wanted), bool)
        uniform[at_most(len(wanted), most, seed)] = True
        return replace(self, rows=self.rows[uniform | wanted], uniform=uniform[uniform | wanted])

    def after(self, predictions: Predictions) -> Self:
        """Without the rows that `skip_bad` dropped from these rows' predictions."""
        if (kept := predictions.kept) is None:
            return self
        total, skipped = self.total - predictions.skipped, self.skipped + predictions.skipped
        return replace(self, rows=self.rows[kept], uniform=self.uniform[kept], total=total, skipped=skipped)

    @property
    def numbers(self) -> Ints:
        """Each used row's number as the user counts it: from 0, and with the skipped rows."""
        return self.rows if self.table_rows is None else self.table_rows[self.rows]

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
        if (read := int(self.uniform.sum())) < self.total:
            message = f"A random {read:,} of {self.total:,} rows were read. The interval allows for it."
            notices.append(Notice("rows_sampled", message))
        return notices


def column_names(*given: Any) -> list[str]:
    """The extra columns to ask a reader for: groups and the like are either values or a column's name."""
    return list(dict.fromkeys(name for name in given if isinstance(name, str)))


def named_or_given(values: Any, extras: Any, what: str = "groups") -> Any:
    """One value a row: those given, or the column of `extras` that they name."""
    if not isinstance(values, str):
        return values
    if values not in extras:
        raise InputError(f"There is no column {values!r} to take {what} from. Pass one value for each row.")
    import pandas as pd

    return pd.Series(extras[values], name=values)
