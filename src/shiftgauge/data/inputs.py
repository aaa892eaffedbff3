"""Reading a bounded sample of the inputs that go with some predictions."""

from collections.abc import Collection, Mapping
from typing import Any, cast

import numpy as np

from shiftgauge.core.arrays import Batch, Floats, Ints
from shiftgauge.core.classes import name_of
from shiftgauge.core.predictions import Inputs
from shiftgauge.data import Kind, column_kinds
from shiftgauge.data.columns import Header
from shiftgauge.data.frames import header_of, selected
from shiftgauge.data.memory import is_frame, take

Table = dict[str, tuple[Any, Kind]]
"""Each column as a pandas series, with its kind."""

_FEWEST_ROWS, _MOST_ROWS, _MOST_CELLS = 400, 4000, 400_000


def most_rows(columns: int) -> int:
    return int(np.clip(_MOST_CELLS // max(columns, 1), _FEWEST_ROWS, _MOST_ROWS))


def _is_file(table: Any) -> bool:
    return not is_frame(table) and hasattr(table, "header")


def header_in(inputs: Inputs) -> Header:
    table = inputs.table
    if _is_file(table):
        return cast(Header, table.header)
    table = table if hasattr(table, "shape") else table.take(inputs.rows[:1])
    return header_of(table) if is_frame(table) else Header([*map(str, range(table.shape[1]))], "The inputs")


def spellings(header: Header, names: Collection[str], besides: Collection[str] = ()) -> dict[str, str]:
    """The table's own spelling of each name that it has just once."""
    found = {name: header.matches(name) for name in names}
    return {name: same[0] for name, same in found.items() if len(same) == 1 and same[0] not in besides}


def read(inputs: Inputs, rows: Ints, kinds: Mapping[str, Kind | None]) -> Table:
    """`kinds` has the table's own spellings, and says how to read a file. A bad cell counts as blank."""
    table, rows = inputs.table, inputs.rows[rows]
    if _is_file(table):
        batch = table.select(kinds, like_pandas=False).take(rows, refuse=False)
    else:
        batch = take(table, rows) if hasattr(table, "shape") else table.take(rows)
    columns = columns_of(selected(batch, list(kinds)) if is_frame(batch) else batch)
    return {name: columns[name] for name in kinds}


def columns_of(table: Batch) -> dict[str, tuple[Any, Kind]]:
    """A frame's or an array's columns as pandas series, with their kinds."""
    import pandas as pd

    frame = table if hasattr(table, "columns") else pd.DataFrame(table).infer_objects()
    columns = (column for _, column in frame.items()) if hasattr(frame, "iloc") else frame.get_columns()
    arrays = dict(zip(map(str, frame.columns), columns, strict=True))
    return {name: (pd.Series(arrays[name].to_numpy()), kind) for name, kind in column_kinds(frame).items()}


def numbers_in(values: Any) -> Floats:
    """What cannot be read as a number is NaN."""
    import pandas as pd

    if values.dtype.kind not in "biuf":
        values = pd.to_numeric(values.astype(object), errors="coerce")
    return np.asarray(values.to_numpy(dtype=float, na_value=np.nan).clip(-1e100, 1e100))


def names_in(values: Any) -> tuple[list[str], Ints]:
    """The distinct texts, with "" for a blank, and each row's place among them."""
    import pandas as pd

    try:
        places, distinct = pd.factorize(values, use_na_sentinel=False)
    except TypeError:  # A cell holds a list.
        places, distinct = pd.factorize(values.map(name_of))
    names = np.array([name if (name := name_of(value)).strip() else "" for value in distinct], dtype=object)
    joined, names = pd.factorize(names)
    return names.tolist(), joined[places]
