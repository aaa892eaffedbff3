"""What a column may hold after a shift, and how its values go back into its own type."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from shiftgauge.core.arrays import Floats
from shiftgauge.shifts.table.storage import MISSING, Storage

MOST_CODES = 32
"""Whole numbers with at most this many distinct values are taken for codes."""

_LARGEST = 1e100  # Squares and sums of this still fit a float64.


@dataclass(frozen=True)
class Column:
    storage: Storage
    original: Floats
    """The numbers, or a code for each other value. NaN stands for missing and infinite cells."""
    number_type: np.dtype[Any] | None
    levels: Floats | None
    """The only values allowed, sorted, for a column of categories or codes."""

    @classmethod
    def read(cls, storage: Storage) -> "Column":
        number_type = storage.number_type()
        if number_type is None:
            codes = storage.codes()
            present = codes != MISSING
            return cls(storage, np.where(present, codes, np.nan), None, np.unique(codes[present]) * 1.0)
        numbers = storage.numbers()
        numbers = np.where(np.isfinite(numbers), numbers.clip(-_LARGEST, _LARGEST), np.nan)
        return cls(storage, numbers, number_type, _code_levels(numbers, number_type))

    def allowed(self, values: Floats) -> Floats:
        """The nearest values that the column can hold. One with no negative number gains none."""
        if self.levels is not None:
            return _nearest(values, self.levels)
        assert self.number_type is not None
        low, high = _limits(self.number_type)
        values = values.clip(low if (self.original < 0).any() else 0, high)
        return values if self.number_type.kind == "f" else values.round()

    def written(self, values: Floats) -> Any:
        """The cells for these values. Untouched ones never pass through a float, so they stay exact."""
        changed = (values != self.original) & ~(np.isnan(values) & np.isnan(self.original))
        if not changed.any():
            return self.storage.cells
        values = self.allowed(values)
        if self.levels is None:
            return self.storage.put(changed, values[changed])
        order = np.argsort(self.original)
        holders = order[np.searchsorted(self.original[order], values).clip(max=len(order) - 1)]
        holders[np.isnan(values)] = MISSING
        return self.storage.take(np.where(changed, holders, np.arange(len(values))))


def _code_levels(numbers: Floats, number_type: np.dtype[Any]) -> Floats | None:
    present = numbers[~np.isnan(numbers)]
    if (present != present.round()).any():
        return None
    levels = np.unique(present)
    # Codes turn into floats beside a NaN or in a float array. There they are known by their repeats.
    most = min(MOST_CODES, len(present) // 2) if number_type.kind == "f" else MOST_CODES
    return levels if len(levels) <= most else None


def _nearest(values: Floats, levels: Floats) -> Floats:
    if len(levels) == 0:
        return values
    nearest = levels[np.searchsorted((levels[:-1] + levels[1:]) / 2, values)]
    return np.where(np.isin(values, levels) | np.isnan(values), values, nearest)


def _limits(number_type: np.dtype[Any]) -> tuple[float, float]:
    if number_type.kind == "f":
        largest = min(float(np.finfo(number_type).max), _LARGEST)
        return -largest, largest
    info = np.iinfo(number_type)
    # As a float, the largest 64-bit integer rounds up to a number that no longer fits.
    return float(info.min), float(info.max if info.bits < 64 else np.nextafter(float(info.max), 0))
