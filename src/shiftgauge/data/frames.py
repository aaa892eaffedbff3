"""Data frames in memory, from pandas or polars."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shiftgauge.core.arrays import Batch
from shiftgauge.data.columns import Header, Kind, Wanted, only_text_column

_WHERE = "The data frame"
_KINDS_IN_PANDAS: dict[str, Kind] = {
    **dict.fromkeys(("integer", "floating", "mixed-integer-float", "decimal"), "number"),
    **dict.fromkeys(("datetime64", "datetime", "date"), "date"),
    "boolean": "boolean",
}
_KINDS_IN_POLARS: dict[str, Kind] = {"Boolean": "boolean", "Date": "date", "Datetime": "date"}


def column_kinds(batch: Batch) -> dict[str, Kind]:
    """What each column of a data frame holds, for `open_data(columns=)`. Other batches give {}."""
    if not hasattr(batch, "columns"):
        return {}
    if hasattr(batch, "iloc"):
        return {str(name): _pandas_kind(column) for name, column in batch.items()}
    return {
        name: "number" if dtype.is_numeric() else _KINDS_IN_POLARS.get(dtype.base_type().__name__, "text")
        for name, dtype in batch.schema.items()
    }


def _pandas_kind(column: Any) -> Kind:
    from pandas.api.types import infer_dtype

    values = column.cat.categories if column.dtype == "category" else column
    return _KINDS_IN_PANDAS.get(infer_dtype(values), "text")


def header_of(frame: Any) -> Header:
    return Header([str(name) for name in frame.columns], _WHERE)


def selected(frame: Any, names: Sequence[str]) -> Any:
    """Columns by their names in `header_of`."""
    labels = {str(label): label for label in frame.columns}
    return frame[[labels[name] for name in names]]


def values_of(frame: Any, name: str) -> NDArray[Any]:
    return np.asarray(selected(frame, [name]).to_numpy())[:, 0]


def split_frame(frame: Any, wanted: Wanted) -> tuple[Any, dict[str, NDArray[Any]], dict[str, NDArray[Any]]]:
    """The model's inputs, the columns of labels and the extras."""
    header = header_of(frame)
    labels, apart = wanted.set_apart(header)
    others = [name for name in header.names if name not in apart]
    if wanted.modality == "text":
        name = wanted.text_column or only_text_column(column_kinds(selected(frame, others)), _WHERE)
        inputs = values_of(frame, *header.require([name]))
    else:
        names = list(wanted.columns or others)
        inputs = selected(frame, header.require(names))
        # The model gets the names as it knows them.
        if changes := {old: new for old, new in zip(inputs.columns, names, strict=True) if str(old) != new}:
            inputs = inputs.rename(columns=changes) if hasattr(inputs, "iloc") else inputs.rename(changes)
    extras = {name: values_of(frame, *header.require([name])) for name in wanted.extras}
    return inputs, {name: values_of(frame, name) for name in labels}, extras
