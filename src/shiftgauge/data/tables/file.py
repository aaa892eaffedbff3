"""One class for every table file. It reads in passes, and holds only the rows that are asked for."""

import hashlib
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from shiftgauge.core import limits
from shiftgauge.core.arrays import Ints
from shiftgauge.core.errors import InputError, listed
from shiftgauge.data.columns import Columns, Header, Kind
from shiftgauge.data.parts import PARQUET_ENDINGS
from shiftgauge.data.paths import existing
from shiftgauge.data.streams import spooled
from shiftgauge.data.tables.cells import Reading, as_text, mark_reading, readings
from shiftgauge.data.tables.delimited import open_delimited
from shiftgauge.data.tables.query import TableQuery, is_small, literal
from shiftgauge.data.tables.records import open_json_lines, open_parquet, open_parts
from shiftgauge.data.tables.workbook import open_workbook

_CELLS_A_CHUNK = 400_000
_ROWS_A_VECTOR = 2048
_NUMBERED = "(SELECT row_number() OVER () - 1 AS position, * FROM cells)"
_EXPECTED = {
    "number": "a number. Write it with no unit or thousands separator, and with the same decimal mark "
    "throughout the file",
    "boolean": "true or false. Correct it",
    "date": "a date. Write it with the year first, as in 2024-01-31",
}
_OPENERS: dict[str, Callable[[Path], TableQuery]] = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt"), open_delimited),
    **dict.fromkeys(PARQUET_ENDINGS, open_parquet),
    **dict.fromkeys((".jsonl", ".ndjson"), open_json_lines),
    **dict.fromkeys((".xlsx", ".xlsm"), open_workbook),
}


class TableFile:
    """A CSV, Parquet, JSON Lines or xlsx file, a folder of Parquet parts, a pipe or an Arrow stream.

    Rows count from 0 below the header, without empty ones.
    """

    def __init__(self, source: Any) -> None:
        self.path = existing(spooled(source))
        opener = open_parts if self.path.is_dir() else _OPENERS.get(self.path.suffix.lower())
        if opener is None:
            raise InputError(
                f"Cannot tell how to read {self.path}. A table is a file that ends in .csv, .tsv, .parquet, "
                ".jsonl or .xlsx. Save it as one of those."
            )
        self._query = opener(self.path)
        names = [name.strip() or f"Unnamed: {place}" for place, name in enumerate(self._query.names)]
        self.header = Header(names, f"{self.path}{self._query.part}")
        self._places = {name: place for place, name in enumerate(names)}
        # Columns with no name, such as a saved index, are read only when asked for.
        self.columns = tuple(name.strip() for name in self._query.names if name.strip())
        self.locate, self.semicolons = self._query.locate, self._query.semicolons
        self.files = self._query.files or [self.path]

    def fingerprint(self) -> str:
        """Of the file's bytes, or of each part's place and bytes."""
        if not self._query.files:
            return _digest(self.path)
        lines = (f"{file.relative_to(self.path).as_posix()!a} {_digest(file)}" for file in self.files)
        return hashlib.sha256("\n".join(lines).encode()).hexdigest()

    def __len__(self) -> int:
        return self._length

    @cached_property
    def _length(self) -> int:
        [(rows,)] = self._query.fetch("SELECT count(*) FROM cells")
        limits.refuse_above(rows, limits.ROWS, "rows", self.path)
        return int(rows)

    def select(
        self, columns: Columns, *, like_pandas: bool = True, marks: Sequence[str] = ()
    ) -> "FileColumns":
        """Some columns, under the given names. Without `like_pandas`, all numbers are floats, which saves
        a pass over the file, and every kind must be given. `marks` are further columns of 0 and 1.
        """
        unknown = set(columns.values()) - {None, *get_args(Kind)}
        if unknown:
            raise InputError(f"Expected column kinds among {listed(get_args(Kind))}, got {listed(unknown)}.")
        places = self._places_of(list(columns))
        if len(set(places)) < len(places):
            raise InputError(f"Two of {listed(columns)} name the same column of {self.path}. Give each once.")
        found = readings(self._query, dict(zip(places, columns.values(), strict=True)), like_pandas)
        found += [mark_reading(self._query, place) for place in self._places_of(marks)]
        return FileColumns(self, self._query, dict(zip([*columns, *marks], found, strict=True)))

    def texts(self, names: Sequence[str]) -> dict[str, NDArray[Any]]:
        """Whole columns as they are written, with "" for an empty cell."""
        if not names:
            return {}
        cells = [f"coalesce({as_text(self._query, place)}, '')" for place in self._places_of(names)]
        columns = [np.empty(len(self), dtype=object) for _ in names]
        for chunk in _chunks(self._query, f"SELECT {', '.join(cells)} FROM cells", len(cells)):
            for column, (_, values) in zip(columns, chunk.items(), strict=True):
                # Equal cells share one string, so that a column of labels costs 8 bytes a row.
                codes, distinct = pd.factorize(values)
                column[chunk.index] = distinct.to_numpy(dtype=object)[codes]
        return dict(zip(names, columns, strict=True))

    def head(self, name: str) -> list[str]:
        """A column's first cells, as `texts` gives them."""
        cell = as_text(self._query, *self._places_of([name]))
        return [text for (text,) in self._query.fetch(f"SELECT coalesce({cell}, '') FROM cells LIMIT 2048")]

    def _places_of(self, names: Sequence[str]) -> list[int]:
        return [self._places[name] for name in self.header.require(names)]


@dataclass(frozen=True)
class FileColumns:
    """Columns of a file, read as pandas frames whose index is the row number."""

    table: TableFile
    query: TableQuery
    readings: Mapping[str, Reading]

    def __len__(self) -> int:
        return len(self.table)

    def check(self) -> None:
        """Refuse the first cell in the file that is not of its column's kind."""
        if any(reading.missing for reading in self.readings.values()):
            sql = f"SELECT position, bad FROM ({self._sql(_NUMBERED)}) WHERE bad IS NOT NULL LIMIT 1"
            for row, place in self.query.fetch(sql):
                raise self._bad_cell(row, place)

    def take(self, rows: Ints, *, refuse: bool = True) -> Any:
        """These rows, in this order. Each call is one pass over the file, up to the last row wanted."""
        wanted, order = np.unique(np.asarray(rows, dtype=np.int64), return_inverse=True)
        if (frame := self._by_line(wanted, refuse)) is None:
            rest = f"WHERE position IN (SELECT unnest($rows::BIGINT[])) LIMIT {len(wanted)}"
            with self.query.run(
                self._sql(f"(FROM {_NUMBERED} {rest})", refuse), rows=wanted.tolist()
            ) as result:
                frame = result.df().set_index("position").rename_axis(None).sort_index()
        if len(frame) < len(wanted):
            raise IndexError(f"{self.table.path} has rows 0 to {len(self) - 1}.")
        return self._finished(frame, refuse).iloc[order]

    def _by_line(self, rows: Ints, refuse: bool) -> Any:
        """Parsing only the lines that are wanted is many times quicker. None where that cannot be done."""
        query = self.query
        if query.by_line is None or is_small(query.path) or not len(rows) or rows[0] < 0:
            return None
        with suppress(OSError), tempfile.TemporaryDirectory(prefix="shiftgauge-") as folder:
            if query.by_line.copy(query.path, rows, few := Path(folder, "rows")):
                with query.run(self._sql("cells", refuse), path=literal(few)) as result:
                    frame = result.df()
                return frame.set_axis(rows) if len(frame) == len(rows) else None
        return None

    def chunks(self, *, refuse: bool = True) -> Iterator[Any]:
        """All the rows, in order. Without `refuse`, a cell of the wrong kind is read as missing."""
        for chunk in _chunks(self.query, self._sql("cells", refuse), len(self.readings)):
            yield self._finished(chunk, refuse)

    def _sql(self, rows: str, refuse: bool = True) -> str:
        """The values as v<place>, and as `bad` the place of a cell in the row that could not be read."""
        each = self.readings.values()
        values = ", ".join(f"{reading.value} AS v{reading.place}" for reading in each)
        faults = " ".join(
            f"WHEN v{reading.place} IS NULL AND NOT {reading.missing} THEN {reading.place}"
            for reading in each
            if reading.missing and refuse
        )
        kept = [f"v{reading.place}" for reading in each] + ([] if rows == "cells" else ["position"])
        bad = f"CASE {faults} END" if faults else "NULL::INTEGER"
        return f"SELECT {', '.join(kept)}, {bad} AS bad FROM (SELECT *, {values} FROM {rows})"

    def _finished(self, frame: Any, refuse: bool) -> Any:
        bad = frame.pop("bad").dropna()
        if refuse and len(bad):
            raise self._bad_cell(int(bad.index[0]), int(bad.iloc[0]))
        frame.columns = list(self.readings)
        for name, reading in self.readings.items():
            if reading.kind == "text":
                frame[name] = frame[name].astype(str).where(frame[name].notna(), np.nan)
            elif reading.kind == "boolean" and reading.gaps:
                frame[name] = frame[name].astype(object).where(frame[name].notna(), np.nan)
        return frame

    def _bad_cell(self, row: int, place: int) -> InputError:
        [(value,)] = self.query.fetch(f"SELECT {as_text(self.query, place)} FROM cells LIMIT 1 OFFSET {row}")
        kind = next(reading.kind for reading in self.readings.values() if reading.place == place)
        return InputError(
            f"In {self.table.path}, {self.table.locate(row)}, column {self.table.header.names[place]!r}: "
            f"cannot read {value[:60]!r} as {_EXPECTED[kind]}."
        )


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _chunks(query: TableQuery, sql: str, width: int) -> Iterator[Any]:
    vectors = min(max(_CELLS_A_CHUNK // (width * _ROWS_A_VECTOR), 1), 16)
    start = 0
    with query.run(sql) as result:
        while len(chunk := result.fetch_df_chunk(vectors)):
            chunk.index = pd.RangeIndex(start, start + len(chunk))
            start += len(chunk)
            yield chunk
