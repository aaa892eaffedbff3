"""What differs between a window and the source. This describes a window, and raises no alarm."""

from collections.abc import Iterator, Mapping
from typing import Literal

import numpy as np
from scipy.special import chdtrc

from shiftgauge.core.arrays import Batch, Ints
from shiftgauge.data.inputs import columns_of
from shiftgauge.leaflet.contents import LeafletContents
from shiftgauge.storage.records import Record

_LEAST_COLUMN, _CHANCE, _MOST_COLUMNS = 0.1, 0.01, 10


class Change(Record):
    kind: Literal["class_shares", "confidence", "column"]
    name: str | None
    """The class or the column."""
    size: float
    """The change in a share or in the mean confidence, or a column's total variation distance."""

    def __str__(self) -> str:
        if self.kind == "column":
            return f"column {self.name!r} ({self.size:.0%} of its rows)"
        what = "confidence" if self.name is None else f"share of {self.name!r}"
        return f"{what} ({100 * self.size:+.1f} points)"


def column_counts(contents: LeafletContents, table: Batch) -> dict[str, Ints]:
    profiles, columns = contents.setup.columns if contents.setup else {}, columns_of(table)
    return {name: profile.count(columns[name][0]) for name, profile in profiles.items() if name in columns}


def column_changes(contents: LeafletContents, columns: Mapping[str, Ints]) -> list[Change]:
    return largest(_columns(contents, columns), _MOST_COLUMNS)


def largest(changes: Iterator[Change], most: int) -> list[Change]:
    return sorted(changes, key=lambda change: -round(abs(change.size), 9))[:most]


def _columns(contents: LeafletContents, columns: Mapping[str, Ints]) -> Iterator[Change]:
    for name, counts in columns.items():
        assert contents.setup is not None
        both = np.array([contents.setup.columns[name].counts, counts])
        both, sizes = both[:, both.any(axis=0)], both.sum(axis=1, keepdims=True)
        gaps, pooled = np.subtract(*(both / sizes)), both.sum(axis=0) / sizes.sum()
        chance = chdtrc(len(gaps) - 1, (gaps**2 / pooled).sum() / (1 / sizes).sum())
        if (size := np.abs(gaps).sum() / 2) > _LEAST_COLUMN and chance < _CHANCE / len(columns):
            yield Change(kind="column", name=name, size=size)
