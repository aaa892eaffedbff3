"""Giving a model the table columns that it was trained on."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shiftgauge.core.arrays import Batch
from shiftgauge.core.errors import InputError, listed


def respelled(names: Iterable[str], header: Iterable[Any]) -> list[Any]:
    """The table's label for each name, the closest spellings first. No column serves two names."""
    names, free = list(names), {str(label): label for label in header}
    found = {name: free.pop(name) for name in names if name in free}
    for alike in (_same_but_for_spaces, _same_but_for_case, _same_but_for_punctuation):
        pairs = [(name, own) for name in names if name not in found for own in free if alike(name, own)]
        wanted, offered = (list(dict.fromkeys(pair[side] for pair in pairs)) for side in (0, 1))
        if not len(pairs) == len(wanted) == len(offered):
            raise InputError(
                f"The model reads the columns {listed(wanted)}, and cannot tell which is which among the "
                f"data's {listed(offered)}. Rename them as the model spells them."
            )
        found |= {name: free.pop(own) for name, own in pairs}
    return [found.get(name, name) for name in names]


def _same_but_for_spaces(name: str, other: str) -> bool:
    """LightGBM writes `unit price` as `unit_price`."""
    return name == other.replace(" ", "_")


def _same_but_for_case(name: str, other: str) -> bool:
    return _folded(name) == _folded(other)


def _same_but_for_punctuation(name: str, other: str) -> bool:
    """ONNX converters write `A+` as `A_`, and `1st` as `_1st`. But `A-` is never `A+`."""
    return _folded(name) in _identifiers(other) or _folded(other) in _identifiers(name)


@lru_cache(maxsize=1 << 14)
def _folded(name: str) -> str:
    return re.sub(r"\s", "_", name.strip().casefold())


@lru_cache(maxsize=1 << 14)
def _identifiers(name: str) -> tuple[str, ...]:
    plain = (re.sub(pattern, "_", _folded(name)) for pattern in (r"\W", r"\W+"))
    return tuple(each for text in plain for each in (text, "_" * text[:1].isdigit() + text))


def picked(table: Batch, names: Sequence[str], rename: bool = False) -> Batch:
    """These columns of a data frame, in this order and, with `rename`, in this spelling."""
    header = list(getattr(table, "columns", ()))
    labels, present = respelled(names, header), set(header)
    if missing := [label for label in labels if label not in present]:
        raise InputError(
            f"The model reads the columns {listed(missing)}, but the data has "
            f"{listed(header, 20) or 'no named columns'}. Add or rename what is missing."
        )
    table = table if labels == header else table[labels]
    changes = {label: name for label, name in zip(labels, names, strict=True) if str(label) != name}
    if not rename or not changes:
        return table
    return table.rename(columns=changes) if hasattr(table, "iloc") else table.rename(changes)


def pandas_copy(frame: Batch) -> Batch:
    """A pandas frame whose columns can be replaced. polars' own `to_pandas` would need pyarrow."""
    import pandas as pd

    if hasattr(frame, "iloc"):
        return frame.copy(deep=False)
    return pd.DataFrame({name: frame[name].to_numpy() for name in frame.columns})


def as_numbers(rows: Batch, dtype: Any) -> NDArray[Any]:
    """A new array of floats, with NaN for every kind of missing cell."""
    try:
        cells = rows.astype(dtype) if hasattr(rows, "iloc") else rows
        return np.array(cells, dtype=dtype, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The model takes only numbers, but the data holds something else ({error}). Leave out the "
            "columns that it does not read, or pass a function that encodes them and calls it."
        ) from error
