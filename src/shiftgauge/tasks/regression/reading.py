"""What some predictions show without labels: how large their errors should be, and how novel they are."""

from collections.abc import Sequence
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
"""Whether only the predictions were read, or also their inputs or features."""

_REPEATS = 120
_SHARES = (np.arange(99) + 0.5) / 99
# A move of the predictions counts beyond this many standard errors.
_BY_CHANCE = 2.5
_ANY_SHAPE = Shape.model_validate({"nodes": [-2, -0.5, 0.5, 2], "chances": [1 / 6, 1 / 3, 1 / 3, 1 / 6]})


class Statistics(NamedTuple):
    """All that a belief rests on. A test keeps these among its `signals`."""

    with_inputs: float
    calm: float
    """The log of the mean absolute error, if rows that look alike still err alike."""
    novelty: float
    """The share of the rows that lie where the source had far fewer, beyond what chance would give."""
    blur: float
    """The deviation of `novelty` by chance."""
    broken: float
    """The log of the mean absolute error, if the predictions have moved and the truths have not."""
    disagreement: float
    """The log of how much further off a second model is than on the source, or 0 without one."""
    low_move: float
    middle_move: float
    high_move: float
    """How far each third of the predictions has moved, in the source's deviations."""

    @property
    def tier(self) -> Tier:
        return "inputs" if self.with_inputs else "bare"


@dataclass(frozen=True)
class Reading:
    reference: Reference
    predictions: Values
    leaves: Ints | None
    """Each row's leaf in each tree of the loss model, if that could read them."""
    sample: Bools
    rows: float
    source_rows: float
    """Both count independent rows."""

    @property
    def tier(self) -> Tier:
        return "bare" if self.leaves is None else "inputs"

    @cached_property
    def scales(self) -> Floats:
        """The size of error to expect in each row."""
        if (model := self.reference.loss_model) is None or self.leaves is None:
            return self.reference.scales(self.predictions.values)
        return np.asarray(self.reference.unit * over_trees(model.sizes, self.leaves).clip(EASIEST))

    @property
    def shape(self) -> Shape:
        """Of the errors over their scales. A model that made none leaves it open."""
        shape = (self.leaves is not None and self.reference.errors_left) or self.reference.errors
        return shape if shape.nodes.any() else _ANY_SHAPE

    @cached_property
    def _partitions(self) -> tuple[Ints, Floats, Floats]:
        """For each tree, or for the predictions alone: each row's cell, and the shares before and now."""
        if (model := self.reference.loss_model) is None or self.leaves is None:
            histogram = self.reference.histogram
            places, counts = histogram.places(self.predictions.values)[None], np.array([histogram.counts])
        else:
            places, counts = self.leaves, model.counts
        now = counted(places[:, self.sample], counts.shape[1]) / self.sample.sum()
        return places, counts / counts.sum(axis=1, keepdims=True), now

    def strangeness(self, crowding: Sequence[float]) -> Floats:
        """Each row's part in the novelty, from 0 to 1."""
        places, before, now = self._partitions
        return over_trees(_excess(now, before, crowding) / (now + 1e-12), places)

    def statistics(self, crowding: Sequence[float]) -> Statistics:
        _, before, now = self._partitions
        rng, shares = np.random.default_rng(0), np.resize(before, (_REPEATS, before.shape[1]))
        sizes = max(round(self.rows), 1), max(round(self.source_rows), 1)
        old_now, old = (rng.multinomial(size, shares) / size for size in sizes)
        by_chance = _excess(old_now, old, crowding).sum(axis=1)
        novelty, room = _excess(now, before, crowding).sum(axis=1).mean(), max(1 - by_chance.mean(), 0.1)

        size, source = self.scales[self.sample].mean() * self.shape.size, self.reference.predictions
        moves = Shape.of(self.predictions.values[self.sample]).quantiles(_SHARES) - source.quantiles(_SHARES)
        noise = source.deviation * np.sqrt(1 / self.rows + 1 / self.source_rows)
        apart = disagreement(self.predictions), self.reference.disagreement
        return Statistics(
            float(self.leaves is not None),
            float(np.log(size)),
            float(max(novelty - by_chance.mean(), 0) / room),
            float(by_chance.std() / room),
            float(np.log(size + max(np.abs(moves).mean() - _BY_CHANCE * noise, 0))),
            float(np.log(apart[0] / apart[1]).clip(-3, 3)) if apart[0] and apart[1] else 0.0,
            *(moves.reshape(3, -1).mean(axis=1) / np.hypot(source.deviation, self.reference.unit)).tolist(),
        )


def _excess(now: Floats, before: Floats, crowding: Sequence[float]) -> Floats:
    """Rows are novel as far as their cell holds more than so many times its old share, on average."""
    return np.asarray(np.mean([(now - times * before).clip(0) for times in crowding], axis=0))
