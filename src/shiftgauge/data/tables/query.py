"""What every table format is reduced to: a DuckDB query whose columns are c0, c1, ..."""

import glob
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import duckdb

from shiftgauge.core.errors import InputError
from shiftgauge.data.columns import Kind
from shiftgauge.data.tables.lines import LONG_ROW, ByLine

_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "temp_directory": "",
    # Each thread holds buffers of its own, and pandas takes the rows on one thread anyway.
    "threads": 2,
}
# With its cache and prefetching, DuckDB's memory grows with the size of a Parquet file.
_SESSION = (
    "SET enable_external_file_cache = false; SET disable_parquet_prefetching = true; "
    "SET enable_progress_bar = false; SET TimeZone = 'UTC'"
)
_SMALL_BYTES = 4_000_000
_FIXES = {
    "Expected Number of Columns": "Give each row one cell for each column, quote cells that hold the "
    "delimiter, and remove any notes around the table.",
    "Invalid unicode": "Save it as UTF-8.",
    "unterminated quote": 'Close the quote, and write a quote inside a cell as "".',
    "Maximum line size": LONG_ROW,
    "byte order mark": "Save it as UTF-8 with no byte order mark.",
    "Malformed JSON": "Expected one JSON object a line, in UTF-8.",
}


def row_from_one(row: int) -> str:
    return f"row {row + 1:,}"


@dataclass(frozen=True)
class TableQuery:
    """Names and paths never enter the SQL: columns go by position, and paths by `parameters`."""

    path: Path
    names: Sequence[str]
    """"" for a column with no name."""
    sql: str
    parameters: Mapping[str, Any] = field(default_factory=dict)
    sheet: Any = None
    """A data frame that `sql` knows as `sheet`."""
    types: Mapping[int, str] = field(default_factory=dict)
    """The SQL type of each column that is not text."""
    kinds: Mapping[int, Kind] = field(default_factory=dict)
    """The kind of each column for which the file states one."""
    semicolons: bool = False
    commas: bool = True
    """Whether one of the first cells may hold a comma."""
    by_line: ByLine | None = None
    """Where each row is a line, so that a few rows can be had without parsing the others."""
    part: str = ""
    """Which part of the file this is, to follow its path in a message."""
    files: Sequence[Path] = ()
    """The parts, where `path` is a folder."""
    locate: Callable[[int], str] = row_from_one
    """Where the user would find a row, such as "line 14"."""

    @contextmanager
    def run(self, sql: str, **parameters: Any) -> Iterator[duckdb.DuckDBPyConnection]:
        """Run `sql`, in which the table is called `cells`."""
        with connection(self.path) as opened:
            if self.sheet is not None:
                opened.register("sheet", self.sheet)
            yield opened.execute(f"WITH cells AS ({self.sql}) {sql}", {**self.parameters, **parameters})

    def fetch(self, sql: str, **parameters: Any) -> list[tuple[Any, ...]]:
        with self.run(sql, **parameters) as result:
            return result.fetchall()


def database(**settings: Any) -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config=_SETTINGS | settings).execute(_SESSION)


@cache
def _shared(process: int) -> duckdb.DuckDBPyConnection:
    """Opening a database costs more than reading a small file. This one has no thread that a fork loses."""
    return database(threads=1)


def is_small(path: Path) -> bool:
    return path.is_file() and path.stat().st_size < _SMALL_BYTES


@contextmanager
def connection(path: Path) -> Iterator[duckdb.DuckDBPyConnection]:
    """A connection for one query, so that tables hold no state and can cross threads and processes."""
    try:
        with _shared(os.getpid()).cursor().execute(_SESSION) if is_small(path) else database() as opened:
            yield opened
    except (duckdb.Error, UnicodeError) as error:
        _shared.cache_clear()  # Some errors leave a database unusable.
        raise InputError(f"Cannot read {path}: {_explained(str(error), path)}") from error


def _explained(message: str, path: Path) -> str:
    """DuckDB's account of the fault, without its advice on options that our users cannot set."""
    fix = next((fix for sign, fix in _FIXES.items() if sign in message), None)
    whole = "each part is a whole .parquet" if path.is_dir() else f"it is a whole {path.suffix}"
    fix = fix or f"Check that {whole} file, and save or copy it again."
    message = message.replace(str(path), f"{path}")  # A stream's copy goes by the stream's name.
    account = re.sub(r"^(.*?Error: )+|(Try |This can happen).*", "", message.partition("\n")[0])
    # DuckDB's count of JSON lines can be one too high.
    account = re.sub(r' in file ".*", at byte \d+ in line', " near line", account)
    counts = re.findall(r"Expected Number of Columns: \d+ Found: \d+", message)
    return ". ".join([account.strip(" .")[:400], *counts[:1], fix])


def literal(path: Path) -> str:
    """DuckDB takes every path as a pattern."""
    return glob.escape(str(path.absolute()))


def positions(count: int) -> list[str]:
    return [f"c{place}" for place in range(count)]
