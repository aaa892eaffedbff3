"""Parquet files, folders of them, and JSON Lines, which name and type their own columns."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

from shiftgauge.core import limits
from shiftgauge.core.errors import InputError, listed
from shiftgauge.data.columns import Kind, loose
from shiftgauge.data.folders import files_in
from shiftgauge.data.parts import partition_of, whole_table
from shiftgauge.data.streams import Spool
from shiftgauge.data.tables.lines import ByLine
from shiftgauge.data.tables.query import TableQuery, connection, literal, positions, row_from_one

_PARQUET = "read_parquet($path, hive_partitioning = false)"
# DuckDB's own reading of partitions would also take them from the folders above the table.
_PARTS = "read_parquet($path, hive_partitioning = false, union_by_name = true)"
_JSON = "read_json($path, format = 'newline_delimited', records = true, hive_partitioning = false, {})"
_KINDS: dict[Kind, str] = {
    "number": r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\(.*\)",
    "boolean": "BOOLEAN",
    "date": r"DATE|TIMESTAMP[\w ]*",
}


def open_parquet(path: Path) -> TableQuery:
    query = _typed(path, _PARQUET, literal(path))
    own = (path.columns if isinstance(path, Spool) else ()) or _own_names(path, [path])[0]
    return replace(query, names=_without_index(own)) if len(own) == len(query.names) else query


def open_parts(folder: Path) -> TableQuery:
    """Columns are matched by name, and are empty in a part that lacks them. Partitions are columns too."""
    parts = whole_table(folder, files_in(folder))
    for part, own in zip(parts, _own_names(folder, parts), strict=True):
        if len(set(map(str.lower, own))) < len(own):
            raise InputError(
                f"{part} has columns whose names differ only in letter case, so they cannot be matched with "
                "those of other parts. Rename them, or save the table as one file."
            )
    query = _typed(folder, _PARTS, [literal(part) for part in parts])
    partitions = [partition_of(folder, part) for part in parts]
    names, cells, values = list(query.names), positions(len(query.names)), {}
    for number, key in enumerate(dict.fromkeys(key for partition in partitions for key in partition)):
        values[f"key{number}"] = [partition.get(key) for partition in partitions]
        value = f"($key{number}::VARCHAR[])[file_index::BIGINT + 1]"
        place = next((place for place, name in enumerate(names) if loose(name) == loose(key)), None)
        if place is None:
            names, cells = [*names, key], [*cells, value]
        else:
            cells[place] = f"coalesce({cells[place]}, TRY_CAST({value} AS {query.types.get(place, 'TEXT')}))"
    return replace(
        query,
        names=names,
        sql=f"SELECT {', '.join(f'{cell} AS c{place}' for place, cell in enumerate(cells))} {query.sql}",
        parameters={**query.parameters, **values},
        files=parts,
        locate=partial(_row_in_part, query, parts),
    )


def _typed(path: Path, table: str, files: str | list[str]) -> TableQuery:
    names, types = _described(path, table, files)
    return TableQuery(
        path,
        _without_index(names),
        f"FROM {table} AS renamed({', '.join(positions(len(names)))})",
        {"path": files},
        types={place: sql_type for place, sql_type in enumerate(types) if sql_type != "VARCHAR"},
        kinds=dict(enumerate(map(_kind_of, types))),
    )


def _without_index(names: Sequence[str]) -> list[str]:
    return ["" if name.startswith("__index_level_") else name for name in names]


def _own_names(path: Path, files: Sequence[Path]) -> list[list[str]]:
    """Each file's columns as it names them. DuckDB would call p_a, after p_A, p_a_1."""
    with connection(path) as database:
        sql = "SELECT file_name, name, num_children FROM parquet_schema(?)"
        fields = database.execute(sql, [[literal(file) for file in files]]).fetchall()
    names: dict[str, list[str]] = {}
    nested = 0
    for file, name, children in fields:
        if file not in names:  # The schema's root.
            names[file] = []
            continue
        names[file] += [] if nested else [name]
        nested = max(nested - 1, 0) + (children or 0)
    return list(names.values())


def _row_in_part(query: TableQuery, parts: Sequence[Path], row: int) -> str:
    with connection(query.path) as database:
        sql = f"SELECT file_index, file_row_number {query.sql} LIMIT 1 OFFSET {row}"
        [(part, place)] = database.execute(sql, query.parameters).fetchall()
    return f"part {parts[part].relative_to(query.path).as_posix()}, {row_from_one(place)}"


def open_json_lines(path: Path) -> TableQuery:
    keys = _keys(path)
    every_line = (
        "sample_size = -1, maximum_depth = 2, map_inference_threshold = -1, field_appearance_threshold = 0"
    )
    names, types = _described(path, _JSON.format(every_line), literal(path))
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
        by_line=ByLine(0, b" \t\r"),
        locate=partial(_line_of, path),
    )


def _described(path: Path, table: str, files: str | list[str]) -> tuple[list[str], list[str]]:
    with connection(path) as database:
        columns = database.execute(f"DESCRIBE FROM {table}", {"path": files}).fetchall()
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
