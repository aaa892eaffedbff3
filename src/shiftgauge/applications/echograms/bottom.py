"""The automatic seabed line."""

from typing import Any, Literal, TypeAlias, get_args

import numpy as np
from scipy.ndimage import convolve1d

from shiftgauge.applications.echograms.echogram import Echogram, in_chunks
from shiftgauge.core.arrays import Bools, Floats, Ints
from shiftgauge.core.checks import between, one_of
from shiftgauge.core.errors import InputError
from shiftgauge.storage.records import Record

Method: TypeAlias = Literal["edge", "steepest"]

_NEAR_FIELD = 6.0
_SMOOTHING = 1.0
_EDGE_BELOW_PEAK = 15.0


class Detector(Record):
    method: Method
    threshold: float
    min_depth: float | None

    @classmethod
    def of(cls, method: Any = "edge", threshold: float = -45.0, min_depth: float | None = None) -> "Detector":
        one_of(method, "method", get_args(Method))
        between(threshold, "threshold, in dB,", -150, 50)
        if min_depth is not None:
            between(min_depth, "min_depth, in metres,", 0, 12_000)
        return cls(method=method, threshold=threshold, min_depth=min_depth)

    def line(self, echogram: Echogram) -> Floats:
        return self.search(echogram)[0]

    def search(self, echogram: Echogram) -> tuple[Floats, Floats]:
        """Each ping's seabed depth, and its loudest sample in dB below the cut."""
        depth = echogram.depth
        if self.cut(depth) >= depth[-1]:
            raise InputError(
                f"The search starts at {self.cut(depth):g} m, but the echogram ends at {depth[-1]:g} m. "
                "Give a smaller min_depth (--min-depth)."
            )
        parts = [self._search(echogram.sv[:, some], depth) for some in in_chunks(len(echogram), len(depth))]
        lines, loudest = zip(*parts, strict=True)
        return np.concatenate(lines), np.concatenate(loudest)

    def cut(self, depth: Floats) -> float:
        return float(depth[0] + _NEAR_FIELD) if self.min_depth is None else self.min_depth

    def _search(self, sv: Floats, depth: Floats) -> tuple[Floats, Floats]:
        power, least = 10 ** (sv / 10), 10 ** (self.threshold / 10)
        smooth = _smoothed(power, depth)
        searched = (depth >= self.cut(depth))[:, None] & ~np.isnan(sv)
        if self.min_depth is None:
            # Ringing and surface bubbles last until the ping falls quiet, or a new echo rises out of them.
            lowest = np.fmin.accumulate(np.where(searched, smooth, np.inf), axis=0)
            risen = smooth > lowest * 10 ** (_EDGE_BELOW_PEAK / 10)
            searched &= np.logical_or.accumulate((smooth < least) | risen, axis=0)
        candidates = np.where(searched, smooth, 0)
        if self.method == "edge":
            rows = _leading_edge(power, smooth, searched, candidates.argmax(axis=0))
        else:
            rises = np.diff(np.nan_to_num(power), axis=0, prepend=np.inf)
            rows = np.where(searched, rises, -np.inf).argmax(axis=0)
        line = np.where(candidates.max(axis=0) >= least, depth[rows], np.nan)
        return line, np.where(searched, sv, -np.inf).max(axis=0)


def _smoothed(power: Floats, depth: Floats) -> Floats:
    """The mean of the samples that are present, so that one spike does not outdo a broad echo."""
    reach = min(int(_SMOOTHING / 2 / np.median(np.diff(depth))), len(depth))
    window, present = np.ones(2 * reach + 1), ~np.isnan(power)
    totals = convolve1d(np.where(present, power, 0), window, axis=0)
    with np.errstate(invalid="ignore"):
        return np.asarray(totals / convolve1d(present.astype(np.float32), window, axis=0))


def _leading_edge(power: Floats, smooth: Floats, searched: Bools, peaks: Ints) -> Ints:
    rows = np.arange(len(power), dtype=np.int32)[:, None]
    level = smooth[peaks, np.arange(len(peaks))] / 10 ** (_EDGE_BELOW_PEAK / 10)
    last_quiet = np.where((smooth < level) & (rows < peaks), rows, -1).max(axis=0)
    # Smoothing lifts the edge by half its window, so the raw samples settle the place.
    return np.asarray((searched & (rows > last_quiet) & (power >= level)).argmax(axis=0))


def detect_bottom(
    sv: Any, depth: Any, *, method: Method = "edge", threshold: float = -45.0, min_depth: float | None = None
) -> Floats:
    """The seabed's depth in each ping, and NaN where there is none in range.

    Power is averaged over 1 m. A ping has a seabed if its strongest echo then reaches `threshold`.

    Args:
        sv: dB, depths by pings, with NaN for no data.
        depth: Metres, in either order: one a row, or one a cell.
        method: "edge" walks up from the strongest echo until the power is 15 dB lower. "steepest" is the
            largest rise of linear power from one sample to the next (Sarr 2023, section 10.1.1).
        threshold: In dB.
        min_depth: Ignore everything shallower. By default that is the echogram's first 6 m, and
            the transmit pulse until it falls below `threshold` or an echo rises 15 dB out of it.

    >>> depth = np.arange(0, 100, 0.5)
    >>> sv = np.full((200, 2), -80.0)
    >>> sv[120:126, 0] = -20
    >>> detect_bottom(sv, depth).tolist()
    [60.0, nan]
    """
    return Detector.of(method, threshold, min_depth).line(Echogram(sv, depth))
