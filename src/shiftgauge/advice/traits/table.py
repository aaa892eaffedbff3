"""A table row's cells, and how unusual they are together."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.covariance import ledoit_wolf

from shiftgauge.advice.traits import Traits
from shiftgauge.core.arrays import Batch, Floats
from shiftgauge.core.sketching import sketched
from shiftgauge.data.inputs import columns_of

WEIGHTS = (0.75, 0.25)
_MOST_CATEGORIES = 16
_MOST_COLUMNS = 256


@dataclass(frozen=True)
class _Numbers:
    centre: float
    spread: float

    def __call__(self, column: Any) -> Floats:
        return np.asarray(np.arcsinh(np.nan_to_num((_finite(column) - self.centre) / self.spread)))[:, None]


@dataclass(frozen=True)
class _Categories:
    common: Any

    def __call__(self, column: Any) -> Floats:
        places = self.common.get_indexer(column.astype(str))
        return np.asarray(1.5 * (places[:, None] == np.arange(len(self.common))))


_Readers = dict[str, _Numbers | _Categories]


def fitted(labelled: Batch, new: Batch) -> Traits:
    readers: _Readers = {}
    for (name, (old, kind)), (fresh, _) in zip(
        columns_of(labelled).items(), columns_of(new).values(), strict=True
    ):
        # Dates say nothing here, since new data always has new ones.
        readers[name] = (
            _reader(pd.concat([old, fresh]), kind) if kind != "date" else _Categories(pd.Index([]))
        )
    cells = np.vstack([_cells(readers, _columns(table)) for table in (labelled, new)])
    covariance = ledoit_wolf(cells)[0] + 1e-4 * np.eye(cells.shape[1])
    return partial(_traits, readers, cells.mean(axis=0), np.linalg.inv(covariance))


def _reader(column: Any, kind: str) -> _Numbers | _Categories:
    if kind != "number":
        return _Categories(column.dropna().astype(str).value_counts().index[:_MOST_CATEGORIES])
    numbers = _finite(column)
    present = numbers[~np.isnan(numbers)] if not np.isnan(numbers).all() else np.zeros(1)
    centre = float(np.median(present))
    return _Numbers(centre, float(np.abs(present - centre).mean()) or 1.0)


def _finite(column: Any) -> Floats:
    numbers = pd.to_numeric(column, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    return np.where(np.isfinite(numbers), numbers, np.nan).clip(-1e100, 1e100)


def _columns(table: Batch) -> list[Any]:
    return [column for column, _ in columns_of(table).values()]


def _cells(readers: _Readers, columns: list[Any]) -> Floats:
    parts = [read(column) for read, column in zip(readers.values(), columns, strict=True)]
    return sketched(np.hstack([*parts, np.zeros((len(columns[0]), 1))]), _MOST_COLUMNS)


def _traits(readers: _Readers, centre: Floats, precision: Floats, batch: Batch) -> list[Floats]:
    columns = _columns(batch)
    cells, missing = _cells(readers, columns), np.stack([column.isna() for column in columns], axis=1)
    offsets = cells - centre
    # Noise and broken links between columns hardly move any one cell, but they show in these.
    sizes = [
        (offsets**2).sum(axis=1),
        (offsets**2).max(axis=1),
        ((offsets @ precision) * offsets).sum(axis=1),
    ]
    oddness = np.column_stack([*np.log(np.array(sizes) + 1e-3), 4 * np.sqrt(missing.mean(axis=1))])
    return [np.hstack([cells, sketched(2.0 * missing, _MOST_COLUMNS)]), oddness]
