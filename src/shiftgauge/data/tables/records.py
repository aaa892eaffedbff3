"""Parquet and JSON Lines, which name and type their own columns."""

import re
from functools import partial
from itertools import islice
from pathlib import Path

from shiftgauge.core import limits
from shiftgauge.core.errors import InputError, listed
from shiftgauge.data.columns import Kind
from shiftgauge.data.tables.query import TableQuery, connection, literal, positions

_PARQUET = "read_parquet($path, hive_partitioning = false)"
_JSON = "read_json($path, format = 'newline_delimited', records = true, hive_partitioning = false, {})"
_KINDS: dict[Kind, str] = {
    "number": r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\(.*\)",
    "boolean": "BOOLEAN",
    "date": r"DATE|TIMESTAMP[\w ]*",
}


def open_parquet(path: Path) -> TableQuery:
    names, types = _described(path, _PARQUET)
    kinds = [_kind_of(sql_type) for sql_type in types]
    return TableQuery(
        path,
        ["" if name.startswith("__index_level_") else name for name in names],
        f"FROM {_PARQUET} AS renamed({', '.join(positions(len(names)))})",
        {"path": literal(path)},
        types={place: sql_type for place, sql_type in enumerate(types) if sql_type != "VARCHAR"},
        kinds=dict(enumerate(kinds)),
    )


def open_json_lines(path: Path) -> TableQuery:
    keys = _keys(path)
    every_line = "sample_size = -1, map_inference_threshold = -1, field_appearance_threshold = 0"
    names, types = _described(path, _JSON.format(every_line))
    if keys - set(names):
        raise InputError(
            f"In {path}, the keys {listed(sorted(keys - set(names)))} are empty or differ from others only "
            "in letter case. Spell each key the same way on every line."
        )
    return TableQuery(
        path,
        names,
        f"FROM {_JSON.format('columns = $columns')} AS renamed({', '.join(positions(len(names)))})",
        {"path": literal(path), "columns": dict.fromkeys(names, "VARCHAR")},
        kinds={place: "text" for place, sql_type in enumerate(types) if sql_type == "VARCHAR"},
        locate=partial(_line_of, path),
    )


def _described(path: Path, table: str) -> tuple[list[str], list[str]]:
    with connection(path) as database:
        columns = database.execute(f"DESCRIBE FROM {table}", {"path": literal(path)}).fetchall()
    limits.refuse_above(len(columns), limits.COLUMNS, "columns", path)
    return [column[0] for column in columns], [column[1] for column in columns]


def _kind_of(sql_type: str) -> Kind:
    return next((kind for kind, pattern in _KINDS.items() if re.fullmatch(pattern, sql_type)), "text")


def _keys(path: Path) -> set[str]:
    with connection(path) as database:
        found = database.execute(
            "SELECT DISTINCT unnest(json_keys(json)) FROM read_ndjson_objects(?, hive_partitioning = false)",
            [literal(path)],
        ).fetchall()
    if not found:
        raise InputError(f"Expected one JSON object a line in {path}, got none. Save it as JSON Lines.")
    limits.refuse_above(len(found), limits.COLUMNS, "columns", path)
    return {key for (key,) in found}


def _line_of(path: Path, row: int) -> str:
    with path.open("rb") as file:
        lines = (number for number, line in enumerate(file, 1) if line.strip())
        return f"line {next(islice(lines, row, None)):,}"
