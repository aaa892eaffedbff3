"""Echoview's line files, .evl."""

import re
from datetime import datetime
from typing import Any

import numpy as np

from shiftgauge.applications.echograms.echogram import Times, as_numbers, as_times, one_a_ping
from shiftgauge.applications.text_files import TextLine, text_lines
from shiftgauge.core import limits
from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.core.errors import InputError
from shiftgauge.data.paths import existing
from shiftgauge.storage.files import PathLike, write_atomically

NONE, UNVERIFIED, BAD, GOOD = range(4)
MOST_POINTS = 50_000_000
_NO_DEPTH = -10000.99
_TICK = np.timedelta64(100, "us")
_HEADER = re.compile(r"EVBD\s+(\d+)\s+(\S+)")
_POINT = re.compile(r"(\d{8})\s+(\d{10})\s+([-+]?\d{1,12}(?:\.\d*)?)\s+([0-3])", re.ASCII)


class Line:
    """A depth over time, as Echoview keeps it.

    Args:
        time: Each point's time, in order. It is cut to 0.1 ms, as in the file.
        depth: Metres, with NaN for none.
        status: 0 none, 1 unverified, 2 bad or 3 good, of the segment that ends at each point.
            By default it is unverified, and none where there is no depth.
        version: The version of Echoview that the file's header names.
    """

    time: Times
    depth: Floats
    status: Ints
    version: str

    def __init__(self, time: Any, depth: Any, status: Any = None, version: str = "3.00.41"):
        if time is None:
            raise InputError("An Echoview line needs each ping's time, but the echogram has no ping_time.")
        times = as_times(time).ravel()
        self.time = _ticks(times)
        self.depth = one_a_ping(as_numbers(depth, "depth"), len(times), "depth")
        given = np.where(np.isnan(self.depth), NONE, UNVERIFIED) if status is None else status
        if not np.isin(one_a_ping(given, len(times), "status"), range(4)).all() or np.isinf(self.depth).any():
            raise InputError("Expected each status to be 0, 1, 2 or 3, and each depth a number or NaN.")
        if (times[1:] < times[:-1]).any():
            raise InputError("Expected a line's points in order of time. Sort them.")
        if not re.fullmatch(r"\S+", version):
            raise InputError(f"Expected an Echoview version such as 13.0.378, got {version!r}.")
        self.status, self.version = np.asarray(given, dtype=np.int8), version

    def __len__(self) -> int:
        return len(self.time)

    def __repr__(self) -> str:
        return f"Line({len(self):,} points)"

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Line)
            and self.version == other.version
            and np.array_equal(self.time, other.time)
            and np.array_equal(self.depth, other.depth, equal_nan=True)
            and np.array_equal(self.status, other.status)
        )

    def at(self, time: Any, *, bad: bool = True) -> Floats:
        """The depth at other times, by linear interpolation.

        It is NaN beyond the line's ends, in its breaks and, without `bad`, where its status is bad.

        >>> line = Line(["2020-01-01T00:00:00", "2020-01-01T00:00:10"], [100, 110])
        >>> line.at(["2020-01-01T00:00:04", "2020-01-01T00:00:11"]).tolist()
        [104.0, nan]
        """
        wanted = _ticks(as_times(time))
        if not len(self):
            return np.full(wanted.shape, np.nan)
        right = np.minimum(np.searchsorted(self.time, wanted), len(self) - 1)
        on_point = self.time[right] == wanted
        asked, known = ((times - self.time[0]) / _TICK for times in (wanted, self.time))
        depth = np.where(on_point, self.depth[right], np.interp(asked, known, self.depth, np.nan, np.nan))
        depth[(self.status[right] == NONE) & ~on_point] = np.nan
        return depth if bad else np.where(self.status[right] == BAD, np.nan, depth)


def _ticks(times: Times) -> Times:
    return times.astype("datetime64[100us]").astype("datetime64[us]")


def read_evl(path: PathLike) -> Line:
    """Read an Echoview line. Its mark for no depth, −10000.99, becomes NaN."""
    file = existing(path)
    lines = text_lines(file)
    first, second = next(lines, None), next(lines, None)
    header = first and _HEADER.fullmatch(first.text)
    if first and not (header and header[1] == "3"):
        raise first.unexpected("an Echoview line file, which begins with EVBD 3", "Export the line as .evl.")
    if not header or not second:
        raise InputError(f"{file} ends before line 2, the number of points. It is truncated. Copy it again.")
    if not re.fullmatch(r"[0-9]{1,18}", second.text):
        raise second.unexpected("the number of points", "Export the line again.")
    limits.refuse_above(int(second.text), MOST_POINTS, "points", file)

    points: list[tuple[datetime, float, int]] = []
    last = second
    for last in lines:
        points.append(_point(last))
        if len(points) > 1 and points[-1][0] < points[-2][0]:
            raise last.fault("its time is before that of the line above. Sort the points by time.")
    if len(points) != int(second.text):
        raise last.fault(
            f"the file ends after {len(points):,} points, but line {second.number} announces "
            f"{int(second.text):,}. If it is truncated, copy it again; if it was edited, correct the count."
        )
    times, depths, statuses = zip(*points, strict=True) if points else ((), (), ())
    return Line(np.array(times, dtype="datetime64[us]"), depths, statuses, header[2])


def _point(line: TextLine) -> tuple[datetime, float, int]:
    if not (found := _POINT.fullmatch(line.text)):
        raise line.unexpected(
            "date, time, depth and status, as in '20190702 1839413210 442.99 3'",
            "Correct it, or export the line again."
            if line.ended
            else "The file is truncated. Copy it again.",
        )
    try:
        time = datetime.fromisoformat(f"{found[1]}T{found[2][:6]}.{found[2][6:]}")
    except ValueError as error:
        raise line.fault(f"{found[1]} {found[2]} is no time as CCYYMMDD HHmmSSssss: {error}.") from None
    depth = float(found[3])
    return time, np.nan if abs(depth - _NO_DEPTH) < 0.005 else depth, int(found[4])


def write_evl(line: Line, path: PathLike) -> None:
    """Write a line for Echoview to import. Reading it gives an equal line."""
    rows = [f"EVBD 3 {line.version}", str(len(line))]
    depths = np.nan_to_num(line.depth, nan=_NO_DEPTH)
    for time, depth, status in zip(np.datetime_as_string(line.time), depths, line.status, strict=True):
        digits = re.sub(r"\D", "", time)
        rows.append(
            f"{digits[:8]} {digits[8:18]}  {np.format_float_positional(depth, min_digits=6)} {status}"
        )
    write_atomically(path, "\r\n".join(rows) + "\r\n")
