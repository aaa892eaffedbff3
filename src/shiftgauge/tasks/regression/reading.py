"""What some predictions show without labels: how large their errors should be, and how novel they are."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from shiftgauge.core.arrays import Bools, Floats, Ints
from shiftgauge.core.values import Values
from shiftgauge.tasks.regression.loss_model import counted, over_trees
from shiftgauge.tasks.regression.reference import EASIEST, Reference, disagreement
from shiftgauge.tasks.regression.shape import Shape

Tier: TypeAlias = Literal["bare", "inputs"]
_REPEATS = 200
_SHARES = (np.arange(100) + 0.5) / 100
_ANY_SHAPE = Shape.model_validate({"nodes": [-2, -0.5, 0.5, 2], "chances": [1 / 6, 1 / 3, 1 / 3, 1 / 6]})


class Statistics(NamedTuple):
    """All that a belief rests on. A site keeps these as its `signals`."""

    with_inputs: float
    """1 if the loss model read the rows, and 0 if only their predictions were seen."""
    calm: float
    """The log of the mean absolute error, if rows that look alike still err alike."""
    novelty: float
    """From 0 for rows that lie as the source's did, to 1 for rows that have nothing in common with them."""
    blur: float
    """The deviation of `novelty` by chance."""
    broken: float
    """The log of the mean absolute error, if the predictions have moved and the truths have not."""
    disagreement: float
    """The log of how much further a second model is than on the source, or 0 without one."""

    @property
    def tier(self) -> Tier:
        return "inputs" if self.with_inputs else "bare"


@dataclass(frozen=True)
class Reading:
    reference: Reference
    predictions: Values
    sample: Bools
    rows: float
    source_rows: float
    """Both count independent rows."""

    @cached_property
    def _leaves(self) -> Ints | None:
        model = self.reference.loss_model
        return None if model is None else model.leaves(self.predictions)

    @property
    def with_inputs(self) -> bool:
        return self._leaves is not None

    @cached_property
    def scales(self) -> Floats:
        """The size of error to expect in each row."""
        if (model := self.reference.loss_model) is None or self._leaves is None:
            return self.reference.scales(self.predictions.values)
        return self.reference.unit * over_trees(model.sizes, self._leaves).clip(EASIEST)

    @property
    def shape(self) -> Shape:
        """Of the errors over their scales. A model that made none leaves it open."""
        shape = (self.with_inputs and self.reference.errors_left) or self.reference.errors
        return shape if shape.nodes.any() else _ANY_SHAPE

    @cached_property
    def _partitions(self) -> tuple[Ints, Floats, Floats]:
        """For each tree, or for the bands: each row's cell, and the cells' shares before and now."""
        if (model := self.reference.loss_model) is None or self._leaves is None:
            places, counts = self.reference.places(self.predictions.values)[None], self.reference.rows[None]
        else:
            places, counts = self._leaves, model.counts
        now = counted(places[:, self.sample], counts.shape[1]) / self.sample.sum()
        return places, counts / counts.sum(axis=1, keepdims=True), now

    @cached_property
    def strangeness(self) -> Floats:
        """For each row, how much it adds to the novelty, by lying where there are more rows than before."""
        places, before, now = self._partitions
        return over_trees((now - before).clip(0) ** 2 / (now * (now + before) + 1e-12), places)

    @cached_property
    def moves(self) -> Floats:
        """How far each percentile of the predictions has moved."""
        now = Shape.of(self.predictions.values[self.sample]).quantiles(_SHARES)
        return now - self.reference.predictions.quantiles(_SHARES)

    @cached_property
    def statistics(self) -> Statistics:
        _, before, now = self._partitions
        rng, shares = np.random.default_rng(0), np.resize(before, (_REPEATS, before.shape[1]))
        sizes = max(round(self.rows), 1), max(round(self.source_rows), 1)
        by_chance = _unshared(*(rng.multinomial(size, shares) / size for size in sizes))
        room = max(1 - by_chance.mean(), 0.1)
        size = self.scales[self.sample].mean() * self.shape.size
        spread = self.reference.predictions.deviation * np.sqrt(1 / self.rows + 1 / self.source_rows)
        travelled = max(np.abs(self.moves).mean() - 2.5 * spread, 0)
        apart = disagreement(self.predictions), self.reference.disagreement
        return Statistics(
            with_inputs=float(self.with_inputs),
            calm=float(np.log(size)),
            novelty=float(max(_unshared(before, now).mean() - by_chance.mean(), 0) / room),
            blur=float(by_chance.std() / room),
            broken=float(np.log(size + travelled)),
            disagreement=float(np.log(apart[0] / apart[1]).clip(-3, 3)) if apart[0] and apart[1] else 0.0,
        )


def _unshared(first: Floats, second: Floats) -> Floats:
    """Half the triangular discrimination between each two rows of shares."""
    return np.asarray(((first - second) ** 2 / (first + second + 1e-12)).sum(axis=1) / 2)
