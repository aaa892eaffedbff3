"""From single pings to stretches that a person can look at."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from shiftgauge.applications.echograms.echogram import Echogram
from shiftgauge.core.arrays import Bools, Floats, Ints

Reason: TypeAlias = Literal["likely wrong", "weak echo", "no line"]

_BRIDGED, _LONGEST = 2, 50
_GAP_IN_INTERVALS = 5


@dataclass(frozen=True)
class Stretch:
    start: int
    stop: int
    """It is `echogram.sv[:, start:stop]`."""
    reason: Reason
    chance: float | None
    """The mean probability that a ping needs correction. None where the model cannot judge."""

    def __len__(self) -> int:
        return self.stop - self.start


def stretches_of(echogram: Echogram, line: Floats, chances: Floats, flagged: Bools) -> tuple[Stretch, ...]:
    """The most bad pings for each one seen come first. Pings that the model cannot judge follow."""
    scored, legs = ~np.isnan(chances), _legs(echogram)
    # No stretch bridges a ping that is listed for another reason.
    parts = legs + np.cumsum(~scored)
    likely = [
        Stretch(start, stop, "likely wrong", float(chances[start:stop].mean()))
        for run in _runs(flagged, parts, _BRIDGED)
        for start, stop in _pieces(run)
    ]
    has_data = ~np.isnan(np.fmax.reduce(echogram.sv, axis=0))
    others: dict[Reason, Bools] = {
        "weak echo": ~scored & ~np.isnan(line) & has_data,
        "no line": np.isnan(line) & has_data,
    }
    unjudged = [
        Stretch(int(run[0]), int(run[-1]) + 1, reason, None)
        for reason, chosen in others.items()
        for run in _runs(chosen, legs, 0)
    ]
    return (*sorted(likely, key=lambda stretch: -(stretch.chance or 0)), *unjudged)


def _pieces(run: Ints) -> Iterator[tuple[int, int]]:
    """A long run in even parts, so that its worst part does not hide in its mean."""
    length = run[-1] - run[0] + 1
    numbers = (run - run[0]) * -(-length // _LONGEST) // length
    for piece in np.split(run, np.flatnonzero(np.diff(numbers)) + 1):
        yield int(piece[0]), int(piece[-1]) + 1


def _legs(echogram: Echogram) -> Ints:
    """A number for each ping, which goes up after a gap in time."""
    steps = np.zeros(0) if echogram.time is None else np.diff(echogram.time) / np.timedelta64(1, "s")
    if not steps.any():
        return np.zeros(len(echogram), dtype=int)
    return np.append(0, np.cumsum(steps > _GAP_IN_INTERVALS * np.median(steps[steps > 0])))


def _runs(chosen: Bools, parts: Ints, bridged: int) -> Iterator[Ints]:
    if len(places := np.flatnonzero(chosen)):
        apart = (np.diff(places) > bridged + 1) | (np.diff(parts[places]) > 0)
        yield from np.split(places, np.flatnonzero(apart) + 1)
