"""Echoview's export of Sv values: one ping a row, whose samples follow the named columns."""

import csv
import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from shiftgauge.applications.echograms.echogram import MOST_SAMPLES, Echogram, on_one_grid
from shiftgauge.applications.text_files import TextLine, text_lines
from shiftgauge.core import limits
from shiftgauge.core.arrays import Floats
from shiftgauge.core.errors import InputError, listed
from shiftgauge.data.paths import within

_NEEDED = ("Ping_date", "Ping_time", "Ping_milliseconds", "Depth_start", "Depth_stop", "Sample_count")
_MOST_TITLE_LINES = 20
_EXPORT = "In Echoview, export the Sv variable's data values as .csv."
_TRUNCATED = "The file is truncated or damaged. Copy or export it again."


class _Layout(NamedTuple):
    names: list[str]
    delimiter: str


class _Ping(NamedTuple):
    sv: Floats
    depth: Floats
    time: datetime
    number: int


def read_export(path: Path) -> Echogram:
    lines = text_lines(path)
    layout = _header(lines, path)
    pings: list[_Ping] = []
    samples = 0
    for line in lines:
        if (cells := _cells(line, layout.delimiter)) and _names(cells) != layout.names:
            pings.append(_ping(line, cells, layout, len(pings)))
            samples += len(pings[-1].sv)
            limits.refuse_above(samples, MOST_SAMPLES, "samples or more", path)
    if not pings:
        raise InputError(f"{path} has a header but no ping. {_TRUNCATED}")
    values, depths, times, numbers = zip(*pings, strict=True)
    with within(path):
        return Echogram(*on_one_grid(values, depths), times, number=numbers)


def _cells(line: TextLine, delimiter: str) -> list[str]:
    """Without the empty cells with which a spreadsheet pads the shorter rows."""
    try:
        cells = next(csv.reader([line.text], delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise line.fault(f"it is no row of a table: {error}. {_EXPORT}") from error
    while cells and not cells[-1].strip():
        cells.pop()
    return cells


def _names(cells: list[str]) -> list[str]:
    return [cell.strip().replace(" ", "_").capitalize() for cell in cells[:100]]


def _header(lines: Iterator[TextLine], path: Path) -> _Layout:
    first = None
    for line in islice(lines, _MOST_TITLE_LINES):
        first = first or line
        delimiter = max(",;\t", key=line.text.count)
        names = _names(_cells(line, delimiter))
        missing = [name for name in _NEEDED if name not in names]
        if len(missing) == len(_NEEDED):
            continue
        if missing:
            raise line.fault(f"the header lacks the columns {listed(missing)}. {_EXPORT}")
        if names[-1] != "Sample_count":
            raise line.fault(f"the samples should follow Sample_count, but {names[-1]!r} does. {_EXPORT}")
        return _Layout(names, delimiter)
    if first is None:
        raise InputError(f"{path} has only blank lines. {_EXPORT}")
    raise first.unexpected("the header of an Echoview Sv export, with Ping_date and Sample_count", _EXPORT)


def _ping(line: TextLine, cells: list[str], layout: _Layout, place: int) -> _Ping:
    if layout.delimiter != ",":
        cells = [cell.replace(",", ".") for cell in cells]
    named = len(layout.names)
    if len(cells) < named:
        raise line.fault(f"expected {named} columns and then samples, got {len(cells)} cells. {_TRUNCATED}")
    fields = dict(zip(layout.names, cells, strict=False))

    def number(name: str, most: float, whole: bool = False) -> float:
        value = _number(fields[name])
        if value is None or not abs(value) <= most or (whole and not value.is_integer()):
            raise line.fault(f"cannot read {fields[name][:40]!r} as {name}. Correct it.")
        return value

    count = int(number("Sample_count", 1e9, whole=True))
    if len(cells) - named != count:
        raise line.fault(
            f"Sample_count is {count:,}, but {len(cells) - named:,} samples follow. {_TRUNCATED}"
        )
    return _Ping(
        _samples(line, cells[named:]),
        _centres(number("Depth_start", 1e5), number("Depth_stop", 1e5), count),
        _time(line, fields) + timedelta(milliseconds=number("Ping_milliseconds", 1000)),
        int(number("Ping_index", 1e15, whole=True)) if "Ping_index" in fields else place,
    )


def _number(cell: str) -> float | None:
    try:
        return float(cell)
    except ValueError:
        return None


def _samples(line: TextLine, cells: list[str]) -> Floats:
    try:
        values = np.array(cells, dtype=np.float64)
    except ValueError:
        place = next(place for place, cell in enumerate(cells) if _number(cell) is None)
        raise line.fault(
            f"sample {place + 1:,} is {cells[place][:40]!r}. Expected a number in dB, or -9.9e37 for no data."
        ) from None
    # A file cut inside its last number would turn -64.8 into a loud -6.
    if not line.ended and len(cells) > 1 and abs(values[-1]) < 1e30:
        *others, last = (len(cell.partition(".")[2]) for cell in cells)
        if last < min(others):
            raise line.fault(f"it ends in the middle of the number {cells[-1]!r}. {_TRUNCATED}")
    with np.errstate(over="ignore"):
        return values.astype(np.float32)


@lru_cache(maxsize=16)
def _centres(start: float, stop: float, count: int) -> Floats:
    """The two depths are the outer edges of the first and the last sample."""
    return start + (np.arange(count) + 0.5) * (stop - start) / max(count, 1)


def _time(line: TextLine, fields: dict[str, str]) -> datetime:
    written = f"{fields['Ping_date'].strip()} {fields['Ping_time'].strip()}"
    try:
        return datetime.strptime(re.sub("[/.]", "-", written), "%Y-%m-%d %H:%M:%S")
    except ValueError:
        raise line.fault(
            f"cannot read {written[:60]!r} as a date and time. Expected 2018-10-22 and 01:27:45, as Echoview "
            "writes them. A spreadsheet changes them, so use the original export."
        ) from None
