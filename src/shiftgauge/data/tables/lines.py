"""The rows of a delimited file as its lines hold them, for what DuckDB neither tells nor checks."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice, tee
from pathlib import Path
from typing import NamedTuple, TextIO

from shiftgauge.core import limits
from shiftgauge.core.arrays import Ints
from shiftgauge.core.errors import InputError
from shiftgauge.data.paths import blamed_on

_NOT_QUOTES = bytes(set(range(256)) - set(b'"\n'))
_LINE_OF_SPACES = re.compile(rb"\n[ \t]+(?:[\r\n]|\Z)")
LONG_ROW = f"A row may have {limits.ROW_BYTES:,} bytes. Shorten it, or close a quote that is left open."


class Row(NamedTuple):
    line: int
    cells: list[str]
    text: str
    """As written, with its line end."""


@contextmanager
def opened(path: Path) -> Iterator[TextIO]:
    with (
        blamed_on(path, UnicodeError, advice="Save it as CSV in UTF-8."),
        path.open(encoding="utf-8-sig", newline="") as file,
    ):
        yield file


def blocks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        while block := file.read(2**20) + file.readline(limits.ROW_BYTES):
            yield block


def is_plain(path: Path) -> bool:
    """Whether each line is one row or empty, and all end alike. This is far quicker than parsing them."""
    ends = set()
    for block in blocks(path):
        if b'"' in block and b'"' in block.translate(None, _NOT_QUOTES).replace(b'""', b""):
            return False
        if (b" " in block or b"\t" in block) and _LINE_OF_SPACES.search(b"\n" + block):
            return False
        if b"\r" in block and not block.count(b"\r") == block.count(b"\r\n") == block.count(b"\n"):
            return False
        ends.add(b"\r" in block)
    return len(ends) == 1


class ByLine(NamedTuple):
    """A file in which each row is one line."""

    above: int
    """How many lines come before the rows."""
    blank: bytes
    """A line of nothing but these is no row."""

    def copy(self, path: Path, rows: Ints, into: Path) -> bool:
        """Write a file that has only these rising rows. False if it takes a parser to count the rows."""
        above, start = self.above, 0
        with into.open("wb") as file:
            for block in blocks(path):
                lines = block.split(b"\n")
                if len(lines) <= above:
                    return False
                file.writelines(line + b"\n" for line in lines[:above])
                filled = [line for line in lines[above:] if line.lstrip(self.blank)]
                if b'"' in block and not all(line.lstrip(self.blank + b'"') for line in filled):
                    return False
                first, end = rows.searchsorted([start, start + len(filled)])
                file.writelines(filled[row - start] + b"\n" for row in rows[first:end].tolist())
                above, start = 0, start + len(filled)
                if end == len(rows):
                    return True
        return False


@dataclass(frozen=True)
class Lines:
    path: Path
    delimiter: str
    quoted: bool = True

    def rows(self, strict: bool = False) -> Iterator[Row]:
        csv.field_size_limit(max(csv.field_size_limit(), limits.ROW_BYTES))
        with opened(self.path) as file:
            line, (parsed, written) = 1, tee(file)
            reader = csv.reader(
                parsed,
                delimiter=self.delimiter,
                quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
                skipinitialspace=True,
                strict=strict,
            )
            try:
                for cells in reader:
                    yield Row(line, cells, "".join(islice(written, reader.line_num + 1 - line)))
                    line = reader.line_num + 1
            except csv.Error as error:
                raise InputError(f"Cannot read {self.path}, line {line:,}: {error}. {LONG_ROW}") from error

    def check(self, head: Sequence[Sequence[str]]) -> bool:
        """Refuse rows that stray quotes have merged. Returns whether DuckDB can take the file as it is."""
        usual = {_form(*cell) for cells in head for cell in enumerate(cells)}
        ends, merged, long = set(), [], 0
        for row in self.rows():
            text = row.text.rstrip("\r\n")
            ends |= {"\r", "\n"} if text.isspace() else {row.text[len(text) :]}
            if "\n" in text or "\r" in text:
                long += 1
                merged += [row.line] if self._holds_rows(row.cells, usual) else []
        # Among many texts of several lines, a few look like rows by chance.
        if merged and 2 * len(merged) >= long:
            raise InputError(
                f"In {self.path}, a quote that opens on line {merged[0]:,} closes on a later line, and makes "
                'one cell of what look like several rows. Write a text that begins with " in quotes, with '
                'its own as "". If the cell is meant, save the table as Parquet, JSON Lines or xlsx.'
            )
        return len(ends - {""}) < 2

    def _holds_rows(self, cells: list[str], usual: set[tuple[int, str]]) -> bool:
        """Prose has commas too, so only tabs count without a cell that is like the rest of its column."""
        for place, cell in enumerate(cells):
            alone = self.delimiter * place + cell + self.delimiter * (len(cells) - place - 1)
            rows = [line.split(self.delimiter) for line in re.split("[\r\n]", alone) if line.strip(" ")]
            if len(rows) > 1 and all(len(row) == len(cells) for row in rows):
                inside = {_form(*other) for row in rows for other in enumerate(row) if other[1]}
                return self.delimiter == "\t" or any(column != place for column, _ in inside & usual)
        return False


def _form(place: int, cell: str) -> tuple[int, str]:
    return place, re.sub(r"\d+", "0", cell)
