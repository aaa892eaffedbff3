"""The new rows that have a label, and how much those labels are worth."""

from collections.abc import Iterable, Mapping, Set
from typing import Any, NamedTuple

import numpy as np

from shiftgauge.core.arrays import Bools, Floats, Ints
from shiftgauge.core.errors import InputError
from shiftgauge.data.grouping import correlation

FEWEST_ROWS = 10
_STRETCHES = 20
# Rows of one group share at least this much of their errors, even where their scores do not show it.
_LEAST_ALIKE = 0.02


class Labelled(NamedTuple):
    rows: Ints
    """Places among the predictions, in order."""
    labels: Any
    """The task's truths, with a row for each."""

    @classmethod
    def none(cls) -> "Labelled":
        return cls(np.zeros(0, dtype=np.intp), np.zeros(0, dtype=np.intp))

    def among(self, rows: Ints | Bools, count: int) -> "Labelled":
        """Those among some of `count` rows, numbered by their places there."""
        chosen = np.arange(count)[rows]
        inside = np.isin(self.rows, chosen)
        return Labelled(np.searchsorted(chosen, self.rows[inside]), self.labels[inside])


def check_count(labels: Any, rows: int) -> None:
    if labels is None:
        raise InputError(
            "Fitting needs labels, and the data has none. Pass y, an .npz file with `y`, a folder for "
            "each class, or a table with a `label` column (--label-column names another). "
            'A column for each tag needs task="multilabel" (--task).'
        )
    single = isinstance(labels, str | bytes | Mapping | Set) or not hasattr(labels, "__len__")
    shape = getattr(labels, "shape", () if single else None)
    count = len(labels) if shape is None else next(iter(shape), None)
    if count != rows:
        given = f"the single value {labels!r:.80}" if count is None else f"{count:,}"
        raise InputError(f"Expected a label for each of the {rows:,} rows, got {given}.")
    if rows < FEWEST_ROWS:
        raise InputError(
            f"Fitting needs at least {FEWEST_ROWS} labelled rows, got {rows}. 500 or more is better."
        )


def worth_of(rows: Ints, traits: Iterable[Floats], groupings: Iterable[Ints], sizes: Floats) -> float:
    """Labels that crowd into a few groups, or into one stretch of a sorted file, say less of the others.

    This is Kish's design effect, for whatever crowding there is beyond that of a random sample. How alike
    the rows of a group are is read from `traits`, such as their confidences.
    """
    traits = [trait for trait in traits if np.ptp(trait)]
    stretches = (np.cumsum(sizes) - sizes / 2) * _STRETCHES // sizes.sum()
    effects = [1.0]
    for groups, least in [(stretches.astype(np.intp), 0.0), *((one, _LEAST_ALIKE) for one in groupings)]:
        shares = np.bincount(groups, sizes) / sizes.sum()
        gaps = np.bincount(groups[rows], minlength=len(shares)) - len(rows) * shares
        crowding = gaps @ gaps / len(rows) - (1 - shares @ shares)
        effects.append(1 + crowding * max([least, *(correlation(trait, groups) for trait in traits)]))
    return float(1 / max(effects))
