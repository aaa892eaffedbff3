"""Readers. `open_data` takes a model's inputs, and `logged.read_predictions` its logged outputs.

Data goes one way: `frames` takes a frame's inputs from its other columns, then `memory` checks them.
"""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, get_args

from shiftgauge.core import limits
from shiftgauge.core.arrays import Modality
from shiftgauge.core.checks import one_of
from shiftgauge.core.errors import InputError, listed
from shiftgauge.data.array_files import open_npy, open_npz
from shiftgauge.data.columns import Columns, Kind, Wanted
from shiftgauge.data.dataset import Dataset, labels_in
from shiftgauge.data.folders import files_in, holds_table, open_folder
from shiftgauge.data.frames import column_kinds, split_frame
from shiftgauge.data.memory import HeldRows, as_batch, is_frame, take
from shiftgauge.data.paths import existing
from shiftgauge.data.streams import spooled

__all__ = [
    "Columns",
    "Dataset",
    "Kind",
    "as_batch",
    "column_kinds",
    "is_table",
    "open_data",
    "spooled",
    "take",
]

_ARRAYS = (".npz", ".npy")


def open_data(
    x: Any,
    *,
    modality: Modality | None = None,
    label_column: str | None = None,
    text_column: str | None = None,
    columns: Columns | None = None,
    extras: Sequence[str] = (),
    skip_bad: bool = False,
) -> Dataset:
    """Open data in memory, in a file, a folder or a stream. docs/inputs.md describes the formats.

    Args:
        x: A batch, a path, "-", an Arrow stream, or what an earlier call gave, which is not opened again.
        modality: Needed only where the data does not show it.
        label_column: The labels' column. In a file it is `label` by default. Labels that are absent or
            unreadable give `labels=None` and no error, because new data needs none.
        text_column: The column of a table that holds the texts to classify.
        columns: The table's columns to use, in order, each with the kind to read a file's cells as.
        extras: Columns to return apart from the rows, such as groups.
        skip_bad: Leave out a folder's unreadable files instead of refusing them.

    >>> data = open_data(["fine", "awful"])
    >>> data.modality, len(data.rows)
    ('text', 2)
    """
    if isinstance(x, Dataset):
        return x
    if modality is not None:
        one_of(modality, "modality", get_args(Modality))
    if text_column and modality not in (None, "text"):
        raise InputError(f"A text column is named, but the modality is {modality!r}. Give only one of them.")
    x = spooled(x)
    wanted = Wanted(
        "text" if text_column and is_frame(x) else modality, label_column, text_column, columns, extras
    )
    path = existing(x) if isinstance(x, str | PathLike) else None
    data = _in_memory(x, wanted) if path is None else _on_disk(path, wanted, skip_bad)
    where = path or "The data"
    if len(data.rows) == 0:
        raise InputError(f"{where} has no rows. Pass at least one.")
    limits.refuse_above(len(data.rows), limits.ROWS, "rows", where)
    if extras and not data.extras:
        raise InputError(f"{where} has no named columns, so it has no {listed(extras)}. Pass their values.")
    return data


def is_table(source: str | PathLike[str]) -> bool:
    """Whether `open_data` reads this file or folder as a table."""
    path = Path(source)
    if path.is_dir():
        return holds_table(path, files_in(path))
    return path.is_file() and path.suffix.lower() not in _ARRAYS


def _in_memory(x: Any, wanted: Wanted) -> Dataset:
    x, labels, extras = split_frame(x, wanted) if is_frame(x) else (x, {}, {})
    modality, batch = as_batch(x, wanted.modality)
    return Dataset(modality, HeldRows(batch), **labels_in(labels), extras=extras)


def _on_disk(path: Path, wanted: Wanted, skip_bad: bool) -> Dataset:
    if path.is_dir():
        if not holds_table(path, files := files_in(path), wanted.modality):
            return open_folder(path, files, wanted.modality, skip_bad)
    elif path.suffix.lower() in _ARRAYS:
        return open_npz(path, wanted) if path.suffix.lower() == ".npz" else open_npy(path, wanted.modality)
    from shiftgauge.data.table_files import open_table

    return open_table(path, wanted)
