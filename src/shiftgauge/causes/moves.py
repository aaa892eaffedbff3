"""Whether a column has moved, beyond chance."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import chdtrc, kolmogorov, xlogy

from shiftgauge.causes.columns import Column
from shiftgauge.core.arrays import Bools, Floats, Ints
from shiftgauge.data import grouping

CHANCE = 0.01
"""How often unshifted rows may have any column named."""
# Each column is tested in about this many ways.
_WAYS = 3
_LEAST_MOVED = 0.05


@dataclass(frozen=True)
class Move:
    """One column of the new rows, beside the labelled ones."""

    name: str
    column: Column
    codes: Floats
    strangers: Mapping[str, int]
    groups: Ints | None
    columns: int
    """How many columns are tested with it."""

    @cached_property
    def cells(self) -> Ints:
        return self.column.cells(self.codes)

    @cached_property
    def before(self) -> Floats:
        return self.column.shares

    @cached_property
    def now(self) -> Floats:
        return np.bincount(self.cells, minlength=self.column.size) / len(self.cells)

    @cached_property
    def rows(self) -> tuple[float, float]:
        """The independent ones, labelled and new."""
        labelled, alike = sum(self.column.counts) * self.column.worth, self.column.alike
        if self.groups is None:
            return labelled, len(self.cells) * self.column.worth
        if alike is None:
            alike = grouping.correlation(self.cells.astype(float), self.groups)
        new = grouping.independent_rows(self.groups, alike)
        return labelled * (new / len(self.cells) if self.column.alike is None else 1), new

    @property
    def size(self) -> float:
        """The share of rows that would have to change cells."""
        return float(np.abs(self.now - self.before).sum() / 2)

    def departs_from(self, shares: Floats) -> bool:
        """Whether the new rows differ from those shares of the cells, materially and not by chance."""
        if np.abs(self.now - shares).sum() / 2 < _LEAST_MOVED:
            return False
        steepest = np.abs(np.cumsum(self.now - shares)).max() * self.column.is_numeric
        ordered = kolmogorov(steepest / np.sqrt(sum(1 / rows for rows in self.rows)))
        return bool(min(_chance(shares, self.now, self.rows), ordered) < self._risk)

    def has_risen(self, before: float, rows: Bools, times: float) -> bool:
        """Whether these rows' share is clearly above `before`, with at least so many times the odds."""
        now = float(rows.mean())
        if now - before < min(_LEAST_MOVED, (1 - before) / 2) or now * (1 - before) < times * before * (
            1 - now
        ):
            return False
        return _chance([before, 1 - before], [now, 1 - now], self.rows) < self._risk

    def is_rare(self, before: float, among: Bools) -> bool:
        """Whether chance would not give so many of some of the rows, where their share was `before`."""
        labelled, new = (rows * len(among) / len(self.cells) for rows in self.rows)
        now = float(among.mean())
        return now > before and _chance([before, 1 - before], [now, 1 - now], (labelled, new)) < self._risk

    @property
    def _risk(self) -> float:
        return CHANCE / (_WAYS * self.columns)


def _chance(before: Any, now: Any, rows: tuple[float, float]) -> float:
    """Pearson's test and the G-test each overstate some small counts, so the kinder one is taken."""
    counts = np.array([before, now]) * np.array(rows)[:, None]
    counts = counts[:, counts.any(axis=0)]
    expected = np.outer(rows, counts.sum(axis=0) / counts.sum())
    statistic = min(((counts - expected) ** 2 / expected).sum(), 2 * xlogy(counts, counts / expected).sum())
    return float(chdtrc(counts.shape[1] - 1, statistic)) if counts.shape[1] > 1 else 1.0
