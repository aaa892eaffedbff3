"""How the source's errors are distributed, in means of several rows, so that none points to one row."""

import math
from typing import Self

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt, model_validator
from scipy.special import ndtr, ndtri

from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.storage.arrays import Doubles
from shiftgauge.storage.records import Record
from shiftgauge.tasks.regression.metrics import RATIOS, Loss, relative_error

HANDFUL = 5
GOLDEN = (math.sqrt(5) - 1) / 2
"""Its multiples fall evenly between whole numbers."""
_CUTS = ndtr(np.linspace(-3.3, 3.3, 25))
_FACTOR_DOUBT = 0.06


def _runs(count: int, shares: Floats, least: int = HANDFUL) -> Ints:
    """Where runs of sorted rows start: near these shares of the rows, and each at least `least` long."""
    starts = [0]
    for start in (shares * count).round().astype(int).clip(least, max(count - least, least)).tolist():
        if start - starts[-1] >= least and count - start >= least:
            starts.append(start)
    return np.array(starts)


class Shape(Record):
    """A distribution, as rising nodes and their chances."""

    nodes: Doubles
    chances: Doubles

    @model_validator(mode="after")
    def _is_a_distribution(self) -> Self:
        matching = self.nodes.ndim == 1 and self.nodes.shape == self.chances.shape
        if not (matching and np.isfinite(self.nodes).all() and (self.chances > 0).all()):
            raise ValueError("a distribution needs a finite node for each chance")
        if not math.isclose(self.chances.sum(), 1):
            raise ValueError("a distribution's chances must add up to 1")
        return self

    @classmethod
    def of(cls, values: Floats, cuts: Floats = _CUTS, weights: Floats | None = None) -> Self:
        order, starts = np.argsort(values), _runs(len(values), cuts)
        weights = np.ones(len(values)) if weights is None else weights[order]
        totals = np.add.reduceat(weights, starts)
        nodes = np.add.reduceat(values[order] * weights, starts) / totals
        return cls(nodes=nodes, chances=totals / totals.sum())

    @classmethod
    def over(cls, errors: Floats, scales: Floats) -> Self:
        """Of the errors over their scales. Weighed by those, or many exact zeros would shrink the others."""
        return cls.of(errors / scales, weights=scales / scales.max())

    @property
    def mean(self) -> float:
        return float(self.chances @ self.nodes)

    @property
    def size(self) -> float:
        return float(self.chances @ np.abs(self.nodes))

    @property
    def deviation(self) -> float:
        return math.sqrt(self.chances @ (self.nodes - self.mean) ** 2)

    @property
    def scatter(self) -> float:
        """The deviation of a value's size, over its mean. Few rows must not make it seem small."""
        return math.sqrt(max((self.deviation**2 + self.mean**2) / self.size**2 - 1, 0.3))

    def quantiles(self, shares: Floats) -> Floats:
        return np.asarray(np.interp(shares, self.chances.cumsum() - self.chances / 2, self.nodes))

    def size_about(self, offsets: Floats) -> Floats:
        """The mean of |offset + value|."""
        at_nodes = np.abs(self.nodes[:, None] - self.nodes) @ self.chances
        inside = np.clip(-offsets, self.nodes[0], self.nodes[-1])
        return np.asarray(np.interp(inside, self.nodes, at_nodes) + np.abs(inside + offsets))


class Histogram(Record):
    edges: tuple[float, ...]
    """A value on an edge is in the cell above it."""
    counts: tuple[PositiveInt, ...]

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if len(self.counts) != len(self.edges) + 1 or (np.diff(self.edges) <= 0).any():
            raise ValueError("a histogram needs a rising edge between each two cells")
        return self

    @classmethod
    def of(cls, values: Floats, shares: Floats, least: int) -> Self:
        """Cut near these shares of the values, between distinct ones, into cells of at least `least`."""
        ordered, count, starts = np.sort(values), len(values), [0]
        wanted = ordered[(shares * count).astype(int).clip(min(least, count - 1), max(count - least, 0))]
        for first, after in zip(
            *(np.searchsorted(ordered, wanted, side) for side in ("left", "right")), strict=True
        ):
            for start in (first, after):
                if min(start - starts[-1], count - start) >= least:
                    starts.append(int(start))
        places = np.array(starts[1:], dtype=np.intp)
        middles = (ordered[places - 1] + ordered[places]) / 2
        edges = np.where(middles > ordered[places - 1], middles, ordered[places])
        return cls(edges=edges.tolist(), counts=tuple(np.diff(starts, append=count).tolist()))

    def places(self, values: Floats) -> Ints:
        return np.searchsorted(self.edges, values, side="right")

    def counted(self, values: Floats) -> Ints:
        return np.bincount(self.places(values), minlength=len(self.counts))


class NearZero(Record):
    """What the metrics that divide by the truth, or take its logarithm, need to know of the source."""

    positive: bool = False
    """Whether no truth was below 0."""
    least_size: float = Field(default=0.0, ge=0)
    """Hardly any truth was nearer to 0."""
    factors: dict[str, PositiveFloat] = Field(default_factory=dict)
    """By loss: its mean on the source, over what the model of the errors gave. Missing if it had none."""

    def kept_away(self, truths: Floats, loss: Loss) -> Floats:
        """Modelled truths stray nearer to 0 than real ones do."""
        if loss not in RATIOS:
            return truths
        if self.positive:
            return np.maximum(truths, self.least_size)
        if loss is not relative_error:
            return np.maximum(truths, -0.99)
        return np.asarray(np.copysign(np.maximum(np.abs(truths), self.least_size), truths))

    def factors_for(self, loss: Loss, least_prediction: float, outcomes: int) -> Floats:
        """For each outcome. The more a factor has to mend, the less sure it is. NaN if the loss has none."""
        if loss not in RATIOS:
            return np.ones(outcomes)
        possible = np.isfinite(loss(np.array(least_prediction), np.array(1.0)))
        log = math.log(self.factors.get(loss.__name__, math.nan)) if possible else math.nan
        luck = ndtri((np.arange(outcomes) * GOLDEN + 0.5) % 1)
        return np.asarray(np.exp(log + luck * math.hypot(_FACTOR_DOUBT, min(abs(log) / 2, 1))))
