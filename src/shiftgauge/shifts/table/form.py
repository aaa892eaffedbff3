"""The working form of a table: one float matrix, and what each of its columns may hold."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from shiftgauge.core.arrays import Batch, Bools, Floats, Ints
from shiftgauge.shifts.draws import Draws
from shiftgauge.shifts.table.columns import Column
from shiftgauge.shifts.table.storage import joined, split


@dataclass(frozen=True)
class Table:
    source: Batch
    columns: list[Column]
    values: Floats
    """(rows, columns), with codes for categories and NaN for missing cells."""

    @classmethod
    def read(cls, batch: Batch) -> "Table":
        columns = [Column.read(storage) for storage in split(batch)]
        return cls(batch, columns, np.stack([column.original for column in columns], axis=1))

    def written(self) -> Batch:
        pairs = zip(self.columns, self.values.T, strict=True)
        return joined([column.written(values) for column, values in pairs], self.source)

    def with_cells(self, where: Bools, values: Floats | float) -> "Table":
        """Replace the cells under a mask that broadcasts to the table. Codes snap to those already seen."""
        new = np.where(where, values, self.values)
        for position in np.flatnonzero(self.categorical):
            new[:, position] = self.columns[position].allowed(new[:, position])
        return replace(self, values=new)

    def with_numbers(self, values: Floats, where: Bools | bool = True) -> "Table":
        """Like `with_cells`, but only in numeric columns, and missing cells stay missing."""
        return self.with_cells(self.numeric & self.present & where, values)

    @cached_property
    def present(self) -> Bools:
        return ~np.isnan(self.values)

    @cached_property
    def numeric(self) -> Bools:
        return np.array([column.number_type is not None for column in self.columns])

    @cached_property
    def categorical(self) -> Bools:
        """Integer codes count as both numeric and categorical, since they may or may not be ordered."""
        return np.array([column.levels is not None for column in self.columns])

    @cached_property
    def varying(self) -> Bools:
        return np.asarray(np.fmax.reduce(self.values) > np.fmin.reduce(self.values))

    @cached_property
    def centre(self) -> Floats:
        return self._mean(self.values)

    @cached_property
    def spread(self) -> Floats:
        """Each column's standard deviation. A constant column gets a tenth of its value, or 1."""
        deviation = np.sqrt(self._mean((self.values - self.centre) ** 2))
        spread = np.where(self.varying, deviation, 0.1 * np.abs(self.centre))
        return np.where(spread > 0, spread, 1.0)

    @cached_property
    def standardised(self) -> Floats:
        """Distances from the centre in spreads, with 0 for missing cells."""
        return np.where(self.present, (self.values - self.centre) / self.spread, 0.0)

    def _mean(self, values: Floats) -> Floats:
        return np.asarray(np.nansum(values, axis=0) / self.present.sum(axis=0).clip(min=1))


def some_columns(among: Bools, share: float, draws: Draws) -> Bools:
    """A share of the marked columns, rounded up. A larger share includes a smaller one."""
    order: Ints = draws.shared.permutation(np.flatnonzero(among))
    return np.isin(np.arange(len(among)), order[: int(np.ceil(share * len(order)))])


def some_rows(share: float, draws: Draws) -> Bools:
    """A mask of shape (rows, 1)."""
    return draws.each(lambda rng: rng.random(1)) < share


def some_cells(table: Table, share: float, draws: Draws) -> Bools:
    return draws.each(lambda rng: rng.random(len(table.columns))) < share
