"""What the scores lead one to believe about a metric, as a distribution and not three numbers."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri, stdtr, stdtrit

from shiftgauge.core.arrays import Floats
from shiftgauge.storage.records import Record

TAIL = 3
"""The degrees of freedom of a shift's effect. Most real shifts do little, and a few do a great deal."""

# Fine near the centre, and far enough out to reach any value from any belief.
_STEPS = np.sinh(np.linspace(-6.5, 6.5, 4002))


class Interval(NamedTuple):
    value: float
    low: float
    high: float

    @classmethod
    def around(cls, value: float, below: float, above: float) -> "Interval":
        value = float(np.clip(value, 0, 1))
        return cls(value, max(0.0, value - float(below)), min(1.0, value + float(above)))


def reach(chances: Any, side: Any, noise: Any) -> Any:
    """How far a quantile lies from the centre. `side` is the Student scale on its side."""
    return np.hypot(stdtrit(TAIL, chances) * side, ndtri(chances) * noise)


class Belief(Record):
    """A Student distribution with a scale of its own on each side, blurred by sampling noise."""

    centre: float
    """The median."""
    below: float
    above: float
    noise: float
    least: float = 0.0
    most: float = 1.0

    @classmethod
    def through(cls, interval: Interval, level: float) -> "Belief":
        """The belief that has this interval."""
        value, low, high = interval
        unit = float(reach((1 + level) / 2, 1, 0))
        return cls(centre=value, below=(value - low) / unit, above=(high - value) / unit, noise=0)

    def quantiles(self, chances: Floats) -> Floats:
        sides = np.where(chances < 0.5, self.below, self.above)
        found = self.centre + np.sign(chances - 0.5) * reach(chances, sides, self.noise)
        return np.asarray(found.clip(self.least, self.most))

    def interval(self, level: float) -> Interval:
        return Interval(*self.quantiles(np.array([0.5, (1 - level) / 2, (1 + level) / 2])).tolist())

    def grid(self, firmness: float = 1.0) -> tuple[Floats, Floats]:
        """Rising values, and the chance of each. The density is raised to the power `firmness`."""
        edges = stdtr(TAIL, _STEPS)
        chances, widths = np.diff(edges), np.diff(self.quantiles(edges)) + 1e-12
        chances = chances**firmness * widths ** (1 - firmness)
        return self.quantiles((edges[1:] + edges[:-1]) / 2), chances / chances.sum()

    def log_density(self, values: Floats) -> Floats:
        """As good as minus infinity beyond the bounds."""
        edges = stdtr(TAIL, _STEPS)
        places = self.but(least=-np.inf, most=np.inf).quantiles(edges)
        logs = np.log(np.diff(edges) / (np.diff(places) + 1e-12))
        inside = (self.least <= values) & (values <= self.most)
        return np.where(inside, np.interp(values, (places[1:] + places[:-1]) / 2, logs), -1e9)

    def reaching(self, low: float, high: float) -> "Belief":
        """Widened so that the usual interval reaches this far."""
        wide = self.through(Interval(self.centre, low, high), 0.9)
        return self.but(below=max(self.below, wide.below), above=max(self.above, wide.above))

    def within(self, least: float, most: float) -> "Belief":
        return self.but(centre=float(np.clip(self.centre, least, most)), least=least, most=most)

    def but(self, **changes: float) -> "Belief":
        return self.model_copy(update=changes)
