"""Pings as a classifier sees them, and their labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from shiftgauge.applications.echograms.bottom import Detector, Method
from shiftgauge.applications.echograms.echogram import SILENCE, Echogram, line_depths
from shiftgauge.applications.echograms.lines import Line
from shiftgauge.core.arrays import Bools, Floats, Ints
from shiftgauge.core.checks import between
from shiftgauge.core.errors import InputError
from shiftgauge.storage.records import Record

CELL = 0.2
WEAKEST_SEABED = -32.0
TOLERANCE = 3.31
CELLS = 256


class Preparation(Record):
    """What must be the same for the pings that a model learns from and those that it reviews."""

    detector: Detector
    given_line: bool
    """Whether the automatic line came from the user, not from the detector."""
    tolerance: Annotated[float, Field(gt=0)]


@dataclass(frozen=True, eq=False, repr=False)
class Pings:
    """Made by `prepare`. Rows are in order of time."""

    windows: Floats
    """dB, (pings, 256): each ping for 25.6 m on either side of its automatic line."""
    place: Ints
    """Each ping's column in its echogram."""
    line: Floats
    corrected: Floats
    """NaN for a ping that has no label."""
    preparation: Preparation

    def __len__(self) -> int:
        return len(self.place)

    def __repr__(self) -> str:
        return (
            f"Pings({len(self):,}, of which {self.labelled.sum():,} are labelled and {self.bad.sum():,} bad)"
        )

    @property
    def labelled(self) -> Bools:
        return ~np.isnan(self.corrected)

    @property
    def bad(self) -> Bools:
        """Whether the automatic line is the tolerance or more from the corrected one."""
        # Rounded, since 103.31 - 100 is not 3.31 in binary.
        return np.round(np.abs(self.line - self.corrected), 9) >= self.preparation.tolerance

    def take(self, rows: Ints | Bools | slice) -> "Pings":
        """Some of the rows, which stay in order of time."""
        kept = np.unique(np.arange(len(self))[rows])
        return replace(self, **{name: getattr(self, name)[kept] for name in _BY_PING})


_BY_PING = ("windows", "place", "line", "corrected")


def joined(parts: Pings | Sequence[Pings]) -> Pings:
    if isinstance(parts, Pings):
        return parts
    if not isinstance(parts, Sequence) or not parts or not all(isinstance(part, Pings) for part in parts):
        raise InputError("Expected what `prepare` gives for an echogram, or a list of those.")
    if len({part.preparation for part in parts}) > 1:
        raise InputError("The pings were prepared with different options. Use the same for every echogram.")
    columns: dict[str, Any] = {name: np.concatenate([getattr(p, name) for p in parts]) for name in _BY_PING}
    return replace(parts[0], **columns)


def prepare(
    echogram: Echogram,
    corrected: Any = None,
    *,
    line: Any = None,
    tolerance: float = TOLERANCE,
    method: Method = "edge",
    threshold: float = -45.0,
    min_depth: float | None = None,
) -> Pings:
    """Cut out each ping around its automatic line, and label it against the corrected line.

    As in Sarr (2023, section 10.1.2), the grid is 0.2 m, no data is −200 dB, pings with nothing above
    −32 dB are dropped, and a ping is bad if |corrected − automatic| ≥ 3.31 m. The thesis gives a model the
    whole ping. Here it gets a window around the line, so that one model fits echograms of any range.

    Args:
        corrected: A `Line`, or one depth a ping. By default the echogram's `bottom`. A ping has no label
            where this has no depth, or has the status bad.
        line: The automatic line, in the same forms. By default that of `detect_bottom`, whose options follow.
        tolerance: In metres.
    """
    between(tolerance, "tolerance, in metres,", 0.001, 1000)
    detector = Detector.of(method, threshold, min_depth)
    preparation = Preparation(detector=detector, given_line=line is not None, tolerance=tolerance)
    pings, _ = prepared(echogram, preparation, line)
    corrected = echogram.bottom if corrected is None else corrected
    if corrected is None:
        return pings
    return replace(
        pings, corrected=at_pings(corrected, echogram, "the corrected line", bad=False)[pings.place]
    )


def prepared(echogram: Echogram, preparation: Preparation, line: Any) -> tuple[Pings, Floats]:
    """The pings without labels, and the automatic line of the whole echogram."""
    automatic, loudest = preparation.detector.search(echogram)
    if line is not None:
        automatic = at_pings(line, echogram, "the automatic line")
    place = np.flatnonzero(~np.isnan(automatic) & (loudest > WEAKEST_SEABED))
    windows = np.empty((len(place), CELLS), dtype=np.float32)
    edges = cell_edges(echogram.depth)
    for row, column in enumerate(place):
        cells = automatic[column] + CELL * (np.arange(CELLS + 1) - CELLS // 2)
        windows[row] = regridded(echogram.sv[:, column], edges, cells)
    return Pings(windows, place, automatic[place], np.full(len(place), np.nan), preparation), automatic


def at_pings(line: Any, echogram: Echogram, name: str, bad: bool = True) -> Floats:
    if not isinstance(line, Line):
        return line_depths(line, len(echogram), name)
    if echogram.time is None:
        raise InputError(f"The echogram has no ping_time, by which to match {name}. Save the times with it.")
    depths = line.at(echogram.time, bad=bad)
    if np.isnan(depths).all():
        span = f"from {line.time[0]} to {line.time[-1]}" if len(line) else "nowhere"
        raise InputError(
            f"No ping has a depth on {name}. It runs {span}, and the pings from {echogram.time[0]} to "
            f"{echogram.time[-1]}. Check that they belong together, and use one time zone."
        )
    return depths


def cell_edges(depth: Floats) -> Floats:
    middles = (depth[1:] + depth[:-1]) / 2
    return np.concatenate([[2 * depth[0] - middles[0]], middles, [2 * depth[-1] - middles[-1]]])


def regridded(ping: Floats, edges: Floats, new_edges: Floats) -> Floats:
    """The mean power between new edges, as differences of its integral, so that no echo is skipped."""
    # Summing only nearby samples keeps a loud surface from drowning faint cells in rounding.
    start = max(int(np.searchsorted(edges, new_edges[0])) - 1, 0)
    near = edges[start : np.searchsorted(edges, new_edges[-1]) + 1]
    power = np.nan_to_num(10 ** (ping[start : start + len(near) - 1].astype(float) / 10))
    integral = np.append(0, np.cumsum(power * np.diff(near)))
    means = np.diff(np.interp(new_edges, near, integral)) / np.diff(new_edges)
    return np.asarray(10 * np.log10(np.maximum(means, 10 ** (SILENCE / 10))))
