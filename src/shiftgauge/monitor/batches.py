"""A batch as users hand it over, turned into pieces of bounded size."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from shiftgauge.core.arrays import Batch, Ints
from shiftgauge.core.classes import distinct_names
from shiftgauge.core.errors import InputError
from shiftgauge.core.notices import Notice
from shiftgauge.core.predictions import Predictions
from shiftgauge.data.log_rows import ROWS
from shiftgauge.data.logged import Log, LogReader
from shiftgauge.inference.new_data import Run, open_new, run_model
from shiftgauge.inference.running import setup_of
from shiftgauge.leaflet.contents import LeafletContents


@dataclass(frozen=True)
class Beside:
    """What goes with a batch's rows. Each is a column's name, or one value a row, or None."""

    times: Any
    ids: Any
    labels: Any

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(given for given in vars(self).values() if isinstance(given, str)))

    def check_length(self, rows: int) -> None:
        for name, given in vars(self).items():
            if given is None or isinstance(given, str):
                continue
            if (count := len(given) if hasattr(given, "__len__") else 1) != rows:
                raise InputError(f"The batch has {rows:,} rows, but {name}= has {count:,}. Give one a row.")

    def of(self, rows: Ints, columns: Any, labels: Any) -> "Beside":
        """The values for these rows. `columns` and `labels` are the data's own, for the same rows."""

        def values(name: str, given: Any) -> Any:
            if isinstance(given, str) and given not in columns:
                raise InputError(f"There is no column {given!r} to take {name} from. Pass one value a row.")
            if given is None or isinstance(given, str):
                return None if given is None else columns[given]
            if not hasattr(given, "__len__") or (len(rows) and rows[-1] >= len(given)):
                raise InputError(f"The batch has more rows than {name}= has values. Give one a row.")
            return (
                pd.Series(_zones_kept(given)).array[rows] if np.ndim(given) == 1 else np.asarray(given)[rows]
            )

        found = {name: values(name, given) for name, given in vars(self).items()}
        return Beside(found["times"], found["ids"], labels if self.labels is None else found["labels"])


@dataclass(frozen=True)
class Piece:
    predictions: Predictions
    rows: Ints
    """Each row's number in its batch. Rows that were skipped leave gaps."""
    end: int
    """How many rows the batch has up to the end of this piece."""
    beside: Beside
    locate: Callable[[int], str] = "Row {} of the batch (counting from 0)".format
    inputs: Callable[[Ints], Batch] | None = None
    """Some of the batch's rows, where the model reads a table."""
    label_notices: Sequence[Notice] = ()

    def at(self, place: int) -> str:
        return self.locate(int(self.rows[place]))


def _zones_kept(data: Any) -> Any:
    """Polars drops a time's zone on the way to NumPy, so such times go as text."""
    if hasattr(data, "with_columns") and hasattr(data, "get_columns"):
        return data.with_columns([_zones_kept(column) for column in data.get_columns()])
    return data.cast(str) if getattr(getattr(data, "dtype", None), "time_zone", None) else data


def texts_of(values: Any, what: str) -> list[str]:
    names, places = distinct_names(values, what)
    return [names[place] for place in places.tolist()]


def id_texts(values: Any) -> list[str]:
    """Pandas writes the id 12 as 12.0 once its column has had a gap."""
    names = [name.strip() for name in texts_of(values, "ids")]
    return [re.sub(r"^(\d+)\.0$", r"\1", name) if name.endswith(".0") else name for name in names]


def logged_pieces(logged: Any, classes: Sequence[str], beside: Beside, **reading: Any) -> Iterator[Piece]:
    if isinstance(logged, Predictions):
        given = len(logged) + logged.skipped
        rows = np.arange(given) if logged.kept is None else np.flatnonzero(logged.kept)
        beside.check_length(given)
        yield Piece(logged.aligned(classes), rows, given, beside.of(rows, {}, None))
    elif isinstance(logged, Log):
        if len(logged.rows) < logged.total_rows:
            raise InputError(
                "This log is a sample, and a monitor counts every row. Read it without max_rows."
            )
        log, given = logged.aligned(classes), logged.total_rows + logged.skipped
        beside.check_length(given)
        values = beside.of(log.rows, log.extras, log.labels)
        yield Piece(log.predictions, log.rows, given, values, label_notices=log.warnings)
    else:
        yield from _table_pieces(logged, classes, beside, **reading)


def _table_pieces(
    source: Any, classes: Sequence[str], beside: Beside, skip_bad: bool, **naming: Any
) -> Iterator[Piece]:
    """`read_predictions`, a chunk at a time."""
    label_column = beside.labels if isinstance(beside.labels, str) else None
    reader = LogReader(_zones_kept(source), beside.columns, skip_bad, label_column=label_column, **naming)
    scan, table = reader.scan, reader.table
    for chunk in reader.chunks():
        kept = scan.run([chunk], None, 0)
        if not len(rows := kept[ROWS]):
            continue
        log = reader.log(kept).aligned(classes)
        values = beside.of(rows, log.extras, log.labels)
        yield Piece(log.predictions, rows, scan.usable + scan.skipped, values, table.at, None, log.warnings)
    if scan.skipped and not scan.usable:
        raise InputError(f"{table.header.where} has no usable rows among {scan.skipped:,}. Check its scores.")
    beside.check_length(scan.usable + scan.skipped)


def model_piece(
    contents: LeafletContents, model: Any, x: Any, beside: Beside, run: Run
) -> tuple[Piece, list[Notice]]:
    setup = setup_of(contents)
    data = open_new(setup, _zones_kept(x) if isinstance(beside.times, str) else x, beside.columns, run)
    beside.check_length(len(data.rows))
    logged, notices = run_model(contents, model, data, None, run)
    rows = logged.selection.rows
    extras = {name: values[rows] for name, values in data.extras.items()}
    values = beside.of(rows, extras, None if data.labels is None else data.labels[rows])
    inputs = data.rows.take if setup.columns else None
    notices += logged.selection.notices if data.skipped else []
    return Piece(logged.predictions, rows, len(data.rows), values, inputs=inputs), notices
