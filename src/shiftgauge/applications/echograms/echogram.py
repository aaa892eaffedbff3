"""An echogram in one clean form, whatever it was read from."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from shiftgauge.core import limits
from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.core.errors import InputError

Times: TypeAlias = NDArray[np.datetime64]

MOST_SAMPLES = 2_000_000_000
SILENCE = -200.0
"""In dB. It stands for no data where a number is needed."""
_NO_DATA = 1e30
_LOUDEST = 200
_SAMPLES_AT_ONCE = 2_000_000


class Echogram:
    """Backscatter by depth and ping, with depths increasing and pings in order of time.

    Args:
        sv: dB, depths by pings. NaN, a masked cell or Echoview's ±9.9e37 is no data.
        depth: Metres below the surface, in either order: one a row, or one a cell if pings differ.
            Pings that differ are put on one grid, each cell taking the nearest sample.
        time: Each ping's date and time.
        bottom: A corrected seabed depth for each ping, with NaN for none.
        number: What each ping is called in tables. By default its place in `sv`, from 0.

    >>> Echogram([[-30, -31], [-80, -81]], depth=[12, 11]).sv.tolist()
    [[-80.0, -81.0], [-30.0, -31.0]]
    """

    sv: Floats
    depth: Floats
    time: Times | None
    bottom: Floats | None
    number: Ints

    def __init__(self, sv: Any, depth: Any, time: Any = None, *, bottom: Any = None, number: Any = None):
        values, depths = _on_one_axis(as_numbers(sv, "sv", np.float32), as_numbers(depth, "depth"))
        count = values.shape[1]
        times = None if time is None else one_a_ping(as_times(time), count, "time")
        ordered = times is None or (times[1:] >= times[:-1]).all()
        order = slice(None) if times is None or ordered else np.argsort(times, kind="stable")
        self.sv, self.depth = _decibels(values[:, order]), depths
        self.time = None if times is None else times[order]
        self.bottom = None if bottom is None else line_depths(bottom, count, "bottom")[order]
        self.number = one_a_ping(np.arange(count) if number is None else number, count, "number")[order]

    def __len__(self) -> int:
        return int(self.sv.shape[1])

    def __repr__(self) -> str:
        return f"Echogram({len(self):,} pings, {self.depth[0]:.1f} to {self.depth[-1]:.1f} m)"


def as_numbers(values: Any, name: str, dtype: type[np.floating[Any]] = np.float64) -> Floats:
    try:
        if np.iscomplexobj(values):
            raise TypeError("it is complex")
        with np.errstate(over="ignore"):
            return np.asarray(np.ma.filled(np.ma.asarray(values, dtype=dtype), np.nan))
    except (TypeError, ValueError) as error:
        raise InputError(
            f"Expected {name} to be an array of numbers, but: {error}. Pad shorter pings with NaN."
        ) from error


def as_times(values: Any) -> Times:
    given = np.asarray(values)
    try:
        if given.dtype.kind in "biuf" and given.size:
            raise TypeError("they are plain numbers, whose unit and origin are unknown")
        times = given.astype("datetime64[us]")
    except (TypeError, ValueError) as error:
        raise InputError(f"Expected times as numpy.datetime64 or ISO text, but: {error}.") from error
    if np.isnat(times).any():
        raise InputError(f"The time at place {np.isnat(times).argmax():,} is missing. Give it, or drop it.")
    return times


def one_a_ping(values: Any, count: int, name: str) -> NDArray[Any]:
    array = np.asarray(values)
    if array.shape != (count,):
        raise InputError(f"Expected one {name} for each of {count:,} pings, got the shape {array.shape}.")
    return array


def line_depths(values: Any, count: int, name: str) -> Floats:
    depths = one_a_ping(as_numbers(values, name), count, f"depth of {name}")
    if (wrong := (depths < 0) | np.isinf(depths)).any():
        raise InputError(
            f"Expected {name} in metres below the surface, got {depths[wrong][0]:g} at ping "
            f"{wrong.argmax():,}. Use NaN where there is no seabed."
        )
    return depths


def in_chunks(count: int, rows: int) -> Iterator[slice]:
    """Runs of pings, so that working arrays stay small."""
    size = max(1, _SAMPLES_AT_ONCE // rows)
    return (slice(start, start + size) for start in range(0, count, size))


def _on_one_axis(sv: Floats, depth: Floats) -> tuple[Floats, Floats]:
    if sv.ndim != 2 or sv.shape[0] < 2 or sv.shape[1] < 1:
        raise InputError(
            f"Expected sv as depths by pings, with two depths or more, got the shape {sv.shape}."
        )
    limits.refuse_above(sv.size, MOST_SAMPLES, "samples", "The echogram")
    if depth.shape not in (sv.shape, sv.shape[:1]):
        advice = "Transpose sv." if depth.shape in (sv.shape[1:], sv.shape[::-1]) else "Give one depth a row."
        raise InputError(
            f"Expected sv as depths by pings, got {sv.shape} for depths of {depth.shape}. {advice}"
        )
    if depth.ndim == 2:
        return on_one_grid(list(sv.T), list(depth.T))
    rows = _increasing(depth)
    return sv[rows], depth[rows]


def _increasing(depth: Floats) -> Ints | slice:
    """The rows that have a depth, from the surface down."""
    known = np.flatnonzero(np.isfinite(depth))
    steps = np.diff(depth[known])
    if not len(steps) or not ((steps > 0).all() or (steps < 0).all()):
        raise InputError("Expected two or more depths that only increase or only decrease. Sort them.")
    if depth[known].max() <= 0:
        raise InputError("Expected depths below the surface to be positive, but none is. Change their sign.")
    way = slice(None, None, 1 if steps[0] > 0 else -1)
    return way if len(known) == len(depth) else known[way]


def on_one_grid(pings: Sequence[Floats], depths: Sequence[Floats]) -> tuple[Floats, Floats]:
    """Pings of any lengths and ranges, at the finest of their spacings. NaN fills what a ping lacks."""
    rows = {place: _increasing(own) for place, own in enumerate(depths) if np.isfinite(own).sum() > 1}
    if not rows:
        raise InputError("No ping has two or more samples with a depth. Export the data again.")
    axes = {place: depths[place][kept] for place, kept in rows.items()}
    spacings = {place: (axis[-1] - axis[0]) / (len(axis) - 1) for place, axis in axes.items()}
    grid = max(axes.values(), key=len)
    if not all(np.array_equal(axis, grid[: len(axis)]) for axis in axes.values()):
        top, end = min(axis[0] for axis in axes.values()), max(axis[-1] for axis in axes.values())
        step = min(spacings.values())
        count = round(min((end - top) / step, 1e18)) + 1
        limits.refuse_above(count * len(pings), MOST_SAMPLES, "samples", "On one grid, the echogram")
        grid = top + step * np.arange(count)
    limits.refuse_above(len(grid) * len(pings), MOST_SAMPLES, "samples", "The echogram")
    sv = np.full((len(pings), len(grid)), np.nan, dtype=np.float32)
    for place, axis in axes.items():
        inside = (grid >= axis[0] - spacings[place] / 2) & (grid <= axis[-1] + spacings[place] / 2)
        nearest = np.searchsorted((axis[1:] + axis[:-1]) / 2, grid[inside])
        sv[place, inside] = pings[place][rows[place]][nearest]
    return sv.T, grid


def _decibels(sv: Floats) -> Floats:
    # -inf and Echoview's -999 are samples with no power, which differs from no sample.
    clean = np.maximum(sv, np.float32(SILENCE))
    clean[(np.abs(sv) > _NO_DATA) & ~np.isneginf(sv)] = np.nan
    least, most = np.fmin.reduce(clean, axis=None), np.fmax.reduce(clean, axis=None)
    if least >= 0 or most > _LOUDEST:
        raise InputError(
            f"Expected Sv in dB, mostly between -120 and 0, got values from {least:g} to {most:g}. "
            "Convert linear values with 10·log10, and mark no data with NaN."
        )
    # As 0 dB, such padding would be the loudest echo and pass for the seabed.
    if (padded := (clean[-2:] == 0).all(axis=0)).any():
        raise InputError(
            f"Ping {padded.argmax():,} ends in zeros, which would be very loud. Pad it with NaN."
        )
    return clean
