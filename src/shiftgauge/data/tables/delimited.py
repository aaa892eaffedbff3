"""CSV and its relatives. Every cell is read as text, and every row must fit the header."""

import os
import re
import tempfile
import weakref
from collections import Counter
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

from shiftgauge.core import limits
from shiftgauge.core.errors import InputError
from shiftgauge.data.tables.grid import HEAD_ROWS, filled, header_row
from shiftgauge.data.tables.lines import ByLine, Lines, blocks, is_plain, opened
from shiftgauge.data.tables.query import TableQuery, literal, positions, row_from_one

# DuckDB's sniffer takes a row that starts with # for a comment, and its lenient mode drops letters.
_READ = (
    "read_csv($path, delim = $delimiter, quote = $quote, escape = $quote, comment = '', auto_detect = false, "
    "skip = $skip, header = true, columns = $columns, allow_quoted_nulls = false, hive_partitioning = false, "
    f"max_line_size = {limits.ROW_BYTES}, buffer_size = {2 * limits.ROW_BYTES})"
)
# The comma is last, because decimal commas can make any file look as if commas divided it.
_DELIMITERS = ";\t|,"
_QUOTED = re.compile(rf'(?<![^\r\n{_DELIMITERS}]) *(?:"[^"]*(?:"|\Z))+')


def open_delimited(path: Path) -> TableQuery:
    delimiter = _delimiter(path)
    lines = Lines(path, delimiter or ",", quoted=delimiter != "\t" or _quotes_cells(path))
    head = [row.cells[: None if delimiter else 1] for row in islice(lines.rows(), HEAD_ROWS)]
    header = header_row(head, path)
    if any("\0" in name for name in head[header]):
        raise InputError(f"{path} is not UTF-8 text. Save it as CSV in UTF-8.")
    file = path if (plain := is_plain(path)) or lines.check(head[header + 1 :]) else _tidy_copy(lines)
    cells = positions(len(head[header]))
    # In a table of one column, a quoted empty cell is a row whose text is empty.
    content = cells if len(cells) == 1 else [f"nullif(ltrim({cell}), '')" for cell in cells]
    return TableQuery(
        path,
        head[header],
        f"FROM {_READ} WHERE coalesce({', '.join(content)}) IS NOT NULL",
        {
            "path": literal(file),
            "delimiter": lines.delimiter,
            "quote": '"' if lines.quoted else "",
            "skip": header,
            "columns": dict.fromkeys(cells, "VARCHAR"),
        },
        semicolons=delimiter == ";",
        commas=delimiter != "," or b'"' in next(blocks(path), b""),
        by_line=ByLine(header + 1, f" \r{delimiter}".encode()) if plain and len(cells) > 1 else None,
        locate=partial(_line_of, lines, header, len(cells)),
    )


def _delimiter(path: Path) -> str | None:
    """The one that divides the most lines alike, or None for a table of one column."""
    with opened(path) as file:
        lines = re.findall(r"[^\r\n]+", _QUOTED.sub("x", "".join(islice(file, HEAD_ROWS))))
    alike = {}
    for delimiter in _DELIMITERS:
        counts = [line.count(delimiter) for line in lines if line.strip()]
        divided = Counter(filter(None, counts))
        if divided and (counts[0] or divided.total() >= max(2, len(counts) / 2)):
            alike[delimiter] = max(divided.values())
    return max(alike, key=alike.__getitem__, default=None)


def _quotes_cells(path: Path) -> bool:
    """Many programs write tabs between cells as they are, quotes and all. Then some fail as CSV's quotes."""
    with suppress(InputError):
        return all(b'"' not in block for block in blocks(path)) or all(Lines(path, "\t").rows(strict=True))
    return False


def _tidy_copy(lines: Lines) -> Path:
    """With one kind of line end and no line of spaces. It lasts as long as `lines`, which the table holds."""
    handle, name = tempfile.mkstemp(".csv")
    weakref.finalize(lines, os.remove, name)
    with os.fdopen(handle, "w", encoding="utf-8", newline="") as file:
        file.writelines(
            "\n" if row.text.isspace() else row.text.rstrip("\r\n") + "\n" for row in lines.rows()
        )
    return Path(name)


def _line_of(lines: Lines, header: int, width: int, number: int) -> str:
    below = islice(lines.rows(), header + 1, None)
    found = (row.line for row in below if (row.text.strip() if width == 1 else filled(row.cells)))
    line = next(islice(found, number, None), None)
    return row_from_one(number) if line is None else f"line {line:,}"
