"""One interface to the columns of NumPy, pandas and polars. Edits return new cells of the same dtype."""

import sys
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pandas as pd

from shiftgauge.core.arrays import Batch, Bools, Floats, Ints

MISSING = -1
"""The position from which `take` takes a missing value."""


class Storage(Protocol):
    @property
    def cells(self) -> Any: ...

    def number_type(self) -> np.dtype[Any] | None:
        """The NumPy type that bounds the cells, or None unless they are integers or floats."""

    def holds_missing(self) -> bool: ...

    def numbers(self) -> Floats:
        """Numeric cells as float64, with NaN for the missing ones."""

    def codes(self) -> Ints:
        """Equal cells get equal codes, and missing ones `MISSING`."""

    def take(self, positions: Ints) -> Any: ...

    def put(self, where: Bools, numbers: Floats) -> Any:
        """Overwrite some cells with numbers that their type can hold, or with NaN for missing."""


@dataclass(frozen=True)
class NumpyStorage:
    cells: Any

    def number_type(self) -> np.dtype[Any] | None:
        if self.cells.dtype == object:
            return _OBJECT_NUMBERS.get(pd.api.types.infer_dtype(self.cells, skipna=True))
        return self.cells.dtype if self.cells.dtype.kind in "iuf" else None

    def holds_missing(self) -> bool:
        return self.cells.dtype.kind in "fOMm"

    def numbers(self) -> Floats:
        cells = (
            np.where(pd.isna(self.cells), np.nan, self.cells) if self.cells.dtype == object else self.cells
        )
        return np.asarray(cells, dtype=np.float64)

    def codes(self) -> Ints:
        return _factorised(self.cells)

    def take(self, positions: Ints) -> Any:
        taken, missing = self.cells[positions], positions == MISSING
        if missing.any():
            taken[missing] = "NaT" if taken.dtype.kind in "Mm" else np.nan
        return taken

    def put(self, where: Bools, numbers: Floats) -> Any:
        cells = self.cells.copy()
        cells[where] = _scalars(numbers, self.number_type(), np.nan) if cells.dtype == object else numbers
        return cells


@dataclass(frozen=True)
class ExtensionStorage:
    """A pandas extension array: nullable, categorical, string, Arrow, sparse or with a time zone."""

    cells: Any

    def number_type(self) -> np.dtype[Any] | None:
        dtype = self.cells.dtype
        if dtype.kind not in "iuf":
            return None
        stored: np.dtype[Any] = dtype.subtype if isinstance(dtype, pd.SparseDtype) else dtype.numpy_dtype
        return stored

    def holds_missing(self) -> bool:
        return bool(self.take(np.array([MISSING])).dtype == self.cells.dtype)

    def numbers(self) -> Floats:
        return NumpyStorage(np.asarray(self.cells.astype(object))).numbers()

    def codes(self) -> Ints:
        return _factorised(self.cells)

    def take(self, positions: Ints) -> Any:
        return self.cells.take(positions, allow_fill=bool((positions == MISSING).any()))

    def put(self, where: Bools, numbers: Floats) -> Any:
        cells = np.array(self.cells.astype(object))
        cells[where] = _scalars(numbers, self.number_type(), None)
        return pd.array(cells.tolist(), dtype=self.cells.dtype)


@dataclass(frozen=True)
class PolarsStorage:
    cells: Any

    def number_type(self) -> np.dtype[Any] | None:
        name = str(self.cells.dtype).lower()
        is_number = self.cells.dtype.is_integer() or self.cells.dtype.is_float()
        return np.dtype(name.replace("128", "64")) if is_number else None

    def holds_missing(self) -> bool:
        return True

    def numbers(self) -> Floats:
        return np.asarray(self.cells.cast(float).to_numpy())

    def codes(self) -> Ints:
        return _factorised(np.fromiter(self.cells.to_list(), dtype=object))

    def take(self, positions: Ints) -> Any:
        return self.cells.gather(sys.modules["polars"].Series(positions).replace(MISSING, None))

    def put(self, where: Bools, numbers: Floats) -> Any:
        new = sys.modules["polars"].Series(numbers, nan_to_null=True).cast(self.cells.dtype)
        return self.cells.clone().scatter(np.flatnonzero(where), new)


_OBJECT_NUMBERS: dict[str, np.dtype[Any]] = {
    "integer": np.dtype(np.int64),
    "integer-na": np.dtype(np.int64),
    "floating": np.dtype(np.float64),
    "mixed-integer-float": np.dtype(np.float64),
}


def _scalars(numbers: Floats, number_type: np.dtype[Any] | None, missing: float | None) -> list[Any]:
    convert = int if number_type is not None and number_type.kind in "iu" else float
    return [missing if number != number else convert(number) for number in numbers.tolist()]


def _factorised(cells: Any) -> Ints:
    try:
        return np.asarray(pd.factorize(cells)[0])
    except (TypeError, NotImplementedError):
        # Cells such as lists have no hash, so each counts as a value of its own.
        return np.arange(len(cells))


def split(batch: Batch) -> list[Storage]:
    if isinstance(batch, np.ndarray):
        return [NumpyStorage(cells) for cells in batch.T]
    if isinstance(batch, pd.DataFrame):
        return [
            NumpyStorage(series.to_numpy())
            if isinstance(series.dtype, np.dtype)
            else ExtensionStorage(series.array)
            for _, series in batch.items()
        ]
    return [PolarsStorage(series) for series in batch.get_columns()]


def joined(columns: list[Any], like: Batch) -> Batch:
    """A table of these cells with the type, column names and index of `like`."""
    if isinstance(like, np.ndarray):
        return np.stack(columns, axis=1, dtype=like.dtype)
    if not isinstance(like, pd.DataFrame):
        return type(like)(columns)
    # Left alone, pandas infers a string or date type for a column of objects.
    typed = [pd.Series(cells, dtype=object) if cells.dtype == object else cells for cells in columns]
    frame = pd.DataFrame(dict(enumerate(typed)))
    frame.index, frame.columns, frame.attrs = like.index, like.columns, like.attrs
    return frame
