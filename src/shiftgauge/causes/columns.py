"""One input column of the labelled data, as counts of rows in a few cells."""

import zlib
from typing import Any, Self

import numpy as np
from pydantic import model_validator

from shiftgauge.core.arrays import Bools, Floats, Ints
from shiftgauge.data import Kind, grouping
from shiftgauge.data.inputs import names_in, numbers_in
from shiftgauge.inference.column_profiles import ColumnProfile
from shiftgauge.storage.records import Record

COMMON = 5
"""A value must be in this many rows to be stored, so that none points to one person."""
_MOST_CATEGORIES, _LEAST_SHARE = 30, 0.01
_DECILES = np.arange(1, 10) / 10
_CROWDED, _BESIDE_THE_CROWD = 0.3, np.array([0.1, 0.3, 0.5, 0.7, 0.9])
_SPANS_AWAY, _TIMES_SMALLER = 3, 20


class Column(Record):
    """The last cell has the blanks. Before it, a column of categories has one for all its rare values.

    A column of numbers has a cell below each mark, then one on it, and at last one above them all.
    """

    kind: Kind
    counts: tuple[int, ...] = ()
    categories: tuple[str, ...] = ()
    marks: tuple[float, ...] = ()
    slacks: tuple[float, ...] = ()
    """How near a value must be to count as on its mark. It is 0 unless the mark is a common value."""
    sizes: tuple[float, ...] = ()
    """The deciles of the absolute values, without the zeros."""
    far: int | None = None
    """How many rows are `far_out`."""
    alike: float | None = None
    """How alike the rows of one group are, if the labelled data had groups."""
    worth: float = 1.0
    """How much of an independent row each row then is."""

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if len(self.slacks) != len(self.marks) or len(self.counts) not in (0, self.size):
            raise ValueError("a column's counts do not match its cells")
        return self

    @classmethod
    def of(cls, values: Any, kind: Kind, groups: Ints | None) -> tuple[Self, Ints]:
        """Also gives each row's cell."""
        if kind == "number":
            codes = numbers_in(values)
            present = np.sort(codes[~np.isnan(codes)])
            marks, slacks = _marks(present)
            column = cls(kind=kind, marks=marks, slacks=slacks, sizes=sizes_of(present))
        else:
            names, places = names_in(values)
            column = cls(kind=kind, categories=tuple(_common(names, np.bincount(places))))
            codes = column.codes(names)[places]
        cells = column.cells(codes)
        found: dict[str, Any] = {"counts": tuple(np.bincount(cells, minlength=column.size).tolist())}
        found["far"] = int(column.far_out(codes).sum())
        if groups is not None:
            found["alike"] = alike = grouping.correlation(cells.astype(float), groups)
            found["worth"] = grouping.independent_rows(groups, alike) / len(groups)
        return column.model_copy(update=found), cells

    @classmethod
    def recalled(cls, profile: ColumnProfile, kind: Kind, worth: float) -> Self:
        """From the coarser profile that is all that a leaflet of format 1 has."""
        *counts, blanks = profile.counts
        if profile.edges is None:
            known = dict(zip(profile.categories, counts, strict=False))
            common = _common(list(known), np.array(counts))
            blanks += known.get("", 0)
            counts = [*common.values(), sum(profile.counts) - sum(common.values()) - blanks]
            return cls(kind=kind, categories=tuple(common), counts=(*counts, blanks), worth=worth)
        edges = np.array(profile.edges)
        rough = np.repeat(np.append(edges, edges[-1:]), counts) if len(edges) else edges
        return cls(
            kind="number",
            marks=tuple((edges + 1e-6 * np.abs(edges)).tolist()),  # A file may round a value on an edge.
            slacks=(0.0,) * len(edges),
            sizes=sizes_of(rough),
            counts=(*np.insert(counts, np.arange(1, len(counts)), 0).tolist(), blanks),
            worth=worth,
        )

    @property
    def is_numeric(self) -> bool:
        return self.kind == "number"

    @property
    def size(self) -> int:
        return (2 * len(self.marks) if self.is_numeric else len(self.categories)) + 2

    @property
    def shares(self) -> Floats:
        return np.asarray(np.array(self.counts) / sum(self.counts))

    def codes(self, names: list[str]) -> Floats:
        """A number for each text: its place among the categories, NaN for a blank, or else one below 0."""
        known = {name: place for place, name in enumerate(self.categories)} | {"": np.nan}
        return np.array([known[name] if name in known else code_of(name) for name in names], dtype=float)

    def cells(self, codes: Floats) -> Ints:
        """Of numbers, or of the `codes` of texts."""
        if self.is_numeric:
            marks, slacks = np.array(self.marks), np.array(self.slacks)
            cells = np.searchsorted(np.column_stack([marks - slacks, marks + slacks]).ravel(), codes)
        else:
            cells = np.where(codes >= 0, codes, self.size - 2).astype(np.intp)
        return np.where(np.isnan(codes), self.size - 1, cells)

    def far_out(self, numbers: Floats) -> Bools:
        """Which lie several times the usual range away from it, or are tiny where all were large."""
        if len(self.marks) < 2:
            return np.zeros(len(numbers), dtype=bool)
        low, high = self.marks[0], self.marks[-1]
        far = np.abs(numbers - (low + high) / 2) > (_SPANS_AWAY + 0.5) * (high - low)
        tiny = (numbers != 0) & (np.abs(numbers) * _TIMES_SMALLER < min(self.sizes, default=0))
        return np.asarray(far | tiny)


def code_of(name: str) -> int:
    return -1 - zlib.crc32(name.encode(errors="replace"))


def sizes_of(numbers: Floats) -> tuple[float, ...]:
    sizes = np.sort(np.abs(numbers[numbers != 0]))
    if len(sizes) < 2 * COMMON:
        return ()
    return tuple(float(f"{size:.3g}") for size in sizes[(_DECILES * len(sizes)).astype(int)].tolist())


def _common(names: list[str], counts: Ints) -> dict[str, int]:
    """A rarer category is stored by luck, and so its count would overstate it."""
    least = max(2 * COMMON, _LEAST_SHARE * counts.sum())
    common = [
        (name, int(count)) for name, count in zip(names, counts, strict=False) if name and count >= least
    ]
    return dict(sorted(common, key=lambda pair: (-pair[1], pair[0]))[:_MOST_CATEGORIES])


def _marks(ordered: Floats) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """Quantiles, and more of them beside a crowd of equal values. Only a common value is itself a mark."""
    if (rows := len(ordered)) < 2 * COMMON:
        return (), ()
    starts = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))
    values, counts = ordered[starts], np.diff(starts, append=rows)
    tail = max(COMMON, rows // 100)
    ranks = np.append(_DECILES * rows, [tail - 1, rows - tail - 1])
    if (crowd := counts.max()) > _CROWDED * rows and rows - crowd >= COMMON:
        others = _BESIDE_THE_CROWD * (rows - crowd)
        ranks = np.append(ranks, others + crowd * (others >= starts[counts.argmax()]))
    at = np.unique(np.searchsorted(starts, ranks.astype(int), side="right") - 1)
    gaps = np.diff(values, prepend=-np.inf, append=np.inf).clip(max=max(np.abs(values).max(), 1))
    room = np.minimum(gaps[at], gaps[at + 1])
    # Rounding in a log must not move a common value off its mark.
    slacks = np.minimum(room / 4, np.maximum(0.02 * np.abs(values[at]), 1e-9 * room))
    common = (
        counts[at] >= max(COMMON, _LEAST_SHARE * rows)
        if len(values) > _MOST_CATEGORIES
        else counts[at] >= COMMON
    )
    marks = np.where(common, values[at], values[at] + gaps[at + 1] / 2)
    return tuple(marks.tolist()), tuple((slacks * common).tolist())
