"""Plausible truths for tagged rows, as counts of mistakes. A pair is one row and one tag."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit

from shiftgauge.core.arrays import Bools, Floats, Ints
from shiftgauge.tasks.classification.cells import log_odds, tilted
from shiftgauge.tasks.outcomes import BaseOutcomes


class Mistakes(NamedTuple):
    """The last two axes are a unit, such as a tag, and the decision: not given, or given."""

    sizes: Floats
    free: Floats
    """How many have no label."""
    known: Floats
    """The labelled mistakes."""
    rates: Floats
    """For each outcome, the share of the free ones that are mistakes."""

    @classmethod
    def counted(cls, decisions: Bools, wrong: Bools) -> Self:
        """Of rows that all have a label, with a column for each unit."""
        given, mistakes = decisions.sum(axis=0), (wrong & decisions).sum(axis=0)
        sizes = np.column_stack([len(decisions) - given, given]).astype(float)
        known = np.column_stack([wrong.sum(axis=0) - mistakes, mistakes]).astype(float)
        return cls(sizes, 0 * sizes, known, 0 * sizes[None])

    @property
    def wrong(self) -> Floats:
        return self.known + self.free * self.rates

    def summed(self) -> "Mistakes":
        """As one unit."""
        sizes, free, known = (part.sum(axis=0, keepdims=True) for part in self[:3])
        rates = (self.free * self.rates).sum(axis=1, keepdims=True) / np.maximum(free, 1e-12)
        return Mistakes(sizes, free, known, rates)

    def making(self, whole: "Mistakes") -> "Mistakes":
        """With the units moved alike, in each outcome, until they add up to the one unit of `whole`."""
        rates = self.rates.copy()
        for side in np.flatnonzero(whole.free[0]):
            rates[..., side] = expit(
                tilted(log_odds(rates[..., side]), self.free[:, side], whole.rates[:, 0, side])
            )
        # In any outcome but the expected one a tag has whole mistakes, so that it may have none.
        rates[1:] = np.minimum((rates[1:] * self.free).round() / np.maximum(self.free, 1e-12), 1)
        return self._replace(rates=rates)


@dataclass(frozen=True)
class TagOutcomes(BaseOutcomes):
    weights: Floats
    pairs: Mistakes
    """Of all the tags as one."""
    strangers: Floats
    """For each outcome, how many true tags are none of the model's."""
    by_tag: Callable[[], Mistakes]
    by_row: Callable[[], Mistakes]
    """The rows that have any mistake, as if none were given. This and `by_tag` are drawn only if needed."""

    @classmethod
    def counted(cls, decisions: Bools, truths: Ints) -> Self:
        """The one outcome of rows that all have a truth."""
        wrong, strangers = decisions != truths[:, :-1], truths[:, -1]
        by_tag, flawed = Mistakes.counted(decisions, wrong), (wrong.any(axis=1) | (strangers > 0))[:, None]
        by_row = Mistakes.counted(np.zeros_like(flawed), flawed)
        total = np.array([strangers.sum()], dtype=float)
        return cls(np.ones(1), by_tag.summed(), total, lambda: by_tag, lambda: by_row)

    @cached_property
    def decided(self) -> Floats:
        return np.broadcast_to(self.by_tag().sizes[:, 1], self.by_tag().rates.shape[:2])

    @cached_property
    def hits(self) -> Floats:
        return self.decided - self.by_tag().wrong[..., 1]

    @cached_property
    def actual(self) -> Floats:
        return self.hits + self.by_tag().wrong[..., 0]

    @property
    def all_decided(self) -> Floats:
        return np.full(len(self.weights), self.pairs.sizes[0, 1])

    @property
    def all_hits(self) -> Floats:
        return self.all_decided - self.pairs.wrong[:, 0, 1]

    @property
    def all_actual(self) -> Floats:
        return self.all_hits + self.pairs.wrong[:, 0, 0] + self.strangers


def adding_up(parts: Sequence[TagOutcomes], whole: TagOutcomes) -> list[TagOutcomes]:
    """Segments, moved until what is expected of them adds up to what is expected of the whole."""
    pairs = _adding_up([part.pairs for part in parts], whole.pairs)
    by_tag = cache(lambda: _adding_up([part.by_tag() for part in parts], whole.by_tag()))
    by_row = cache(lambda: _adding_up([part.by_row() for part in parts], whole.by_row()))

    def moved(place: int, part: TagOutcomes) -> TagOutcomes:
        return replace(
            part, pairs=pairs[place], by_tag=lambda: by_tag()[place], by_row=lambda: by_row()[place]
        )

    return [moved(*each) for each in enumerate(parts)]


def _adding_up(parts: Sequence[Mistakes], whole: Mistakes) -> list[Mistakes]:
    odds = np.stack([log_odds(part.rates[0]) for part in parts], axis=-1)
    free, steps = np.stack([part.free for part in parts], axis=-1), np.zeros(whole.free.shape)
    for at in zip(*np.nonzero(free.sum(axis=-1)), strict=True):
        steps[at] = tilted(odds[at][None], free[at], whole.rates[0][at][None])[0, 0] - odds[at][0]
    return [part._replace(rates=expit(log_odds(part.rates) + steps)) for part in parts]
