"""A batch as users hand it over, turned into pieces of bounded size."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from shiftgauge.core.arrays import Batch, Ints
from shiftgauge.core.classes import distinct_names
from shiftgauge.core.errors import InputError
from shiftgauge.core.notices import Notice
from shiftgauge.core.predictions import Predictions, inputs_of, refuse_other_task, with_inputs
from shiftgauge.data.columns import Kind
from shiftgauge.data.log_rows import ROWS
from shiftgauge.data.logged import Log, LogReader
from shiftgauge.data.tables import TableFile
from shiftgauge.inference.new_data import Run, open_new, run_model
from shiftgauge.inference.running import setup_of
from shiftgauge.leaflet.contents import LeafletContents

_LONGEST_PIECE = 2**15


@dataclass(frozen=True)
class Beside:
    """What goes with a batch's rows. Each is a column's name, or one value a row, or None."""

    times: Any
    ids: Any
    labels: Any
    weights: Any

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
        return Beside(**found | ({"labels": labels} if self.labels is None else {}))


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
    cells = values.tolist() if hasattr(values, "tolist") else values
    plain = isinstance(cells, list) and set(map(type, cells)) <= {str, int}
    names = list(map(str.strip, map(str, cells) if plain else texts_of(values, "ids")))
    if ".0\n" not in "\n".join([*names, ""]):
        return names
    return [re.sub(r"^(\d+)\.0$", r"\1", name) if name.endswith(".0") else name for name in names]


def logged_pieces(logged: Any, contents: LeafletContents, beside: Beside, **reading: Any) -> Iterator[Piece]:
    classes = contents.classes
    if isinstance(logged, Predictions):
        refuse_other_task(logged, contents.task_name)
        given = len(logged) + logged.skipped
        rows = np.arange(given) if logged.kept is None else np.flatnonzero(logged.kept)
        beside.check_length(given)
        yield Piece(logged.aligned(classes), rows, given, beside.of(rows, {}, None))
    elif isinstance(logged, Log):
        if len(logged.rows) < logged.total_rows:
            raise InputError(
                "This log is a sample, and a monitor counts every row. Read it without max_rows."
            )
        refuse_other_task(logged.predictions, contents.task_name)
        log, given = logged.aligned(classes), logged.total_rows + logged.skipped
        beside.check_length(given)
        values = beside.of(log.rows, log.extras, log.labels)
        yield Piece(log.predictions, log.rows, given, values, label_notices=log.warnings)
    else:
        yield from _table_pieces(logged, classes, beside, task=contents.task_name, **reading)


def _table_pieces(
    source: Any, classes: Sequence[str], beside: Beside, skip_bad: bool, **naming: Any
) -> Iterator[Piece]:
    """`read_predictions`, a chunk at a time."""
    label_column = beside.labels if isinstance(beside.labels, str) else None
    reader = LogReader(
        _zones_kept(source), beside.columns, skip_bad, label_column=label_column, classes=classes, **naming
    )
    scan, table = reader.scan, reader.table
    along = _Along(source) if isinstance(source, TableFile) else None
    for chunk in reader.chunks():
        kept = scan.run([chunk], None, 0)
        if not len(rows := kept[ROWS]):
            continue
        log = reader.log(kept).aligned(classes)
        values = beside.of(rows, log.extras, log.labels)
        predictions, inputs = log.predictions, inputs_of(log.predictions)
        if along and inputs:
            predictions = with_inputs(predictions, inputs._replace(table=along))
        yield Piece(predictions, rows, scan.usable + scan.skipped, values, table.at, None, log.warnings)
    if scan.skipped and not scan.usable:
        raise InputError(f"{table.header.where} has no usable rows among {scan.skipped:,}. Check its scores.")
    beside.check_length(scan.usable + scan.skipped)


class _Along:
    """A file's input columns, read in one pass beside its scores. The file itself takes a pass each time."""

    def __init__(self, table: TableFile) -> None:
        self.header, self._table = table.header, table
        self._passes: dict[tuple[Any, ...], _Pass] = {}

    def select(self, kinds: Mapping[str, Kind | None], like_pandas: bool) -> "_Pass":
        if (key := tuple(kinds.items())) not in self._passes:
            chunks = self._table.select(kinds, like_pandas=like_pandas).chunks(refuse=False)
            self._passes[key] = _Pass(chunks, self._table.path)
        return self._passes[key]


class _Pass:
    def __init__(self, chunks: Iterator[Any], path: object) -> None:
        self._chunks, self._path = chunks, path
        self._held: list[Any] = []

    def take(self, rows: Ints, refuse: bool) -> Any:
        while not self._held or self._held[-1].index[-1] < rows.max():
            if (chunk := next(self._chunks, None)) is None:
                raise InputError(f"{self._path} changed while it was read. Send it again.")
            self._held = [one for one in (*self._held, chunk) if one.index[-1] >= rows.min() - _LONGEST_PIECE]
            self._held = self._held or [chunk]
        near = [one for one in self._held if one.index[-1] >= rows.min() and one.index[0] <= rows.max()]
        return pd.concat(near).loc[rows]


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
