"""A table file as a model's input: either its columns, or the texts in one of them."""

from pathlib import Path

import numpy as np

from shiftgauge.core.arrays import Batch, Modality
from shiftgauge.core.errors import InputError
from shiftgauge.data.columns import Wanted, only_text_column
from shiftgauge.data.dataset import ChangedRows, Dataset, Rows, labels_in
from shiftgauge.data.memory import HeldRows
from shiftgauge.data.tables import FileColumns, TableFile

# Each take from a file is a pass over it, so a file this small is read once and held.
_HELD_BYTES = 4_000_000
_HELD_CELLS = 1_000_000


def open_table(path: Path, wanted: Wanted) -> Dataset:
    table = TableFile(path)
    if wanted.modality in ("image", "signal"):
        raise InputError(f"Expected {wanted.modality}s, but {path} is a table. Pass an .npz or .npy file.")
    if len(table) == 0:
        raise InputError(f"{path} has a header but no rows. Pass at least one.")
    labels, apart = wanted.set_apart(table.header, "label")
    modality, inputs = _inputs(table, [name for name in table.columns if name not in apart], wanted)
    texts = table.texts([*labels, *wanted.extras])
    rows: Rows = ChangedRows(inputs, _as_texts) if modality == "text" else inputs
    size = sum(file.stat().st_size for file in table.files)
    if size <= _HELD_BYTES and len(table) * len(inputs.readings) <= _HELD_CELLS:
        rows = HeldRows(rows.take(np.arange(len(table))))
    else:
        inputs.check()
    extras = {name: texts[name] for name in wanted.extras}
    return Dataset(modality, rows, **labels_in({name: texts[name] for name in labels}), extras=extras)


def _inputs(table: TableFile, others: list[str], wanted: Wanted) -> tuple[Modality, FileColumns]:
    if wanted.text_column:
        return "text", table.select({wanted.text_column: "text"})
    if wanted.columns and wanted.modality != "text":
        return "table", table.select(wanted.columns)
    if not others:
        raise InputError(f"{table.path} has no column for the model to read. Add the model's inputs.")
    found = table.select(dict.fromkeys(others))
    kinds = {name: reading.kind for name, reading in found.readings.items()}
    if wanted.modality == "text":
        name = others[0] if len(others) == 1 else only_text_column(kinds, table.path)
        return "text", table.select({name: "text"})
    return wanted.modality or ("text" if list(kinds.values()) == ["text"] else "table"), found


def _as_texts(column: Batch) -> Batch:
    return column.iloc[:, 0].fillna("").tolist()
