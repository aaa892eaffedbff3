"""Labelled rows as counts, from which any of a classifier's metrics is read with its noise."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.core.classes import NO_ANSWER, UNKNOWN
from shiftgauge.monitor.alarms import Measured, is_proportion
from shiftgauge.tasks.base import Metric
from shiftgauge.tasks.classification.cells import summed
from shiftgauge.tasks.classification.costs import priced
from shiftgauge.tasks.classification.curves import Curve
from shiftgauge.tasks.classification.scorecard import MOST_CONFUSED_PAIRS
from shiftgauge.tasks.classification.signals import Reference
from shiftgauge.tasks.outcomes import BaseOutcomes

_FEWEST_DRAWS, _MOST_DRAWS, _NUMBERS_DRAWN = 100, 1000, 300_000
_NUDGE = 1e-3


@dataclass(frozen=True)
class Table(BaseOutcomes):
    """The `Counts` that a metric takes. The first outcome is the rows themselves, and others are draws."""

    truths: Ints
    decisions: Ints
    counts: Floats
    """(outcomes, entries): the rows that have each entry's truth and decision."""
    classes: int
    costs: Floats | None = None
    steps: Mapping[int, Floats] = field(default_factory=dict)
    """For a class, (outcomes, 2, steps): the rows that lack it and that have it, from its top score down."""

    @classmethod
    def of(cls, truths: Ints, decisions: Ints, counts: Ints | Floats, classes: int) -> Self:
        width = classes - NO_ANSWER
        pairs, places = np.unique(
            truths.astype(np.int64) * width + decisions - NO_ANSWER, return_inverse=True
        )
        sums = np.bincount(places, counts).astype(float)
        return cls(pairs // width, pairs % width + NO_ANSWER, sums[None], classes)

    @classmethod
    def of_source(cls, reference: Reference) -> Self:
        """The mistakes that the leaflet does not list had no answer or, if its list is cut, another class."""
        hits, card = np.array(reference.class_hits), reference.scorecard
        classes = np.arange(len(hits))
        truths, decisions, counts = np.array(card.mistakes if card else (), dtype=int).reshape(-1, 3).T
        unlisted = np.array(reference.class_counts) - hits - np.bincount(truths, counts, len(hits))
        strangers = (reference.rows - sum(reference.class_counts)) * reference.shares
        listed = card is not None and len(card.mistakes) < MOST_CONFUSED_PAIRS
        parts = [
            (truths, decisions, counts),
            (classes, classes, hits),
            (classes, 0 * classes + NO_ANSWER if listed else np.roll(classes, 1), unlisted),
            (0 * classes + UNKNOWN, classes, strangers),
        ]
        truths, decisions, counts = map(np.concatenate, zip(*parts, strict=True))
        return cls.of(truths[counts > 0], decisions[counts > 0], counts[counts > 0], len(hits))

    def plus(self, truths: Ints, decisions: Ints, counts: Floats) -> Self:
        joined = self.of(
            np.append(self.truths, truths),
            np.append(self.decisions, decisions),
            np.append(self.counts[0], counts),
            self.classes,
        )
        return replace(joined, costs=self.costs, steps=self.steps)

    @property
    def rows(self) -> float:
        return float(self.counts[0].sum())

    @cached_property
    def hits(self) -> Floats:
        return self._by_class(self.decisions, self.truths == self.decisions)

    @cached_property
    def decided(self) -> Floats:
        return self._by_class(self.decisions, np.ones(len(self.truths)))

    @cached_property
    def actual(self) -> Floats:
        return self._by_class(self.truths, np.ones(len(self.truths)))

    def _by_class(self, places: Ints, weights: Floats) -> Floats:
        sums = summed(places.clip(0), (weights * (places >= 0)).astype(float), self.counts.T).T
        return np.pad(sums, ((0, 0), (0, self.classes - sums.shape[1])))

    @property
    def total_cost(self) -> Floats:
        if self.costs is None:
            return np.full(len(self.counts), np.nan)
        prices = priced(self.costs, self.decisions)
        # A class that the model lacks costs what the decision's worst mistake does.
        prices = np.column_stack([prices, prices.max(axis=1)])
        return np.asarray(self.counts @ prices[np.arange(len(prices)), self.truths])

    @property
    def rank_sums(self) -> Floats:
        shares = np.full(self.actual.shape, np.nan)
        for place, steps in self.steps.items():
            lacking, having = steps[:, 0], steps[:, 1]
            below = lacking[:, ::-1].cumsum(axis=1)[:, ::-1] - lacking / 2
            shares[:, place] = (having * below).sum(axis=1) / having.sum(axis=1) / lacking.sum(axis=1)
        # The classes are drawn apart, though they share rows. In order, they rise and fall together.
        shares[1:] = np.sort(shares[1:], axis=0)
        return np.asarray(self.actual * (shares * (self.rows - self.actual) + self.actual / 2))

    def over_thresholds(self, place: int, formula: Callable[[Curve], Floats]) -> Floats:
        if place not in self.steps:
            return np.full(len(self.counts), np.nan)
        above = self.steps[place].cumsum(axis=2)
        return formula(Curve(above.sum(axis=1) + 1e-300, above[:, 1], np.zeros(above.shape[2])))

    def value(self, metric: Metric) -> float:
        return float(self.values([metric])[0, 0])

    @cached_property
    def drawn(self) -> Self:
        """A Bayesian bootstrap. Half a right and half a wrong row for each class keep its noise above 0."""
        rng, classes = np.random.default_rng(0), np.arange(self.classes)
        smooth = self.plus(
            np.tile(classes, 2), np.append(classes, np.roll(classes, 1)), np.full(2 * self.classes, 0.5)
        )
        size = smooth.counts.size + sum(steps.size for steps in self.steps.values())
        count = int(np.clip(_NUMBERS_DRAWN // size, _FEWEST_DRAWS, _MOST_DRAWS))

        def with_draws(counts: Floats) -> Floats:
            return np.concatenate([counts, rng.standard_gamma(counts, (count, *counts.shape[1:]))])

        counts, lowest = with_draws(smooth.counts), np.full((1, 2, 1), 0.5)
        steps = {place: with_draws(np.dstack([each, lowest])) for place, each in self.steps.items()}
        return replace(smooth, counts=counts * smooth.rows / counts.sum(axis=1, keepdims=True), steps=steps)

    def measured(self, metric: Metric, worth: float) -> Measured | None:
        """`worth` is how much of an independent row each is. None if the metric has no value."""
        if np.isnan(value := self.value(metric)):
            return None
        middle, *draws = self.drawn.values([metric])[:, 0]
        variance, rows = np.nanvar(draws) + 1e-300, self.rows * worth
        if not is_proportion(metric):
            return Measured(value, rows, spread=float(np.sqrt(variance * self.rows)))
        trials = np.clip(middle * (1 - middle) / variance - 2, 1e-3, self.rows) if variance > 1e-20 else 0
        return Measured(float(np.clip(value, 0, 1)), rows, float(trials * worth))

    def slopes(self, metric: Metric) -> Floats:
        """(outcomes, classes): how the metric's goodness grows with each class's share."""
        drawn, slopes = self.drawn, []
        for place in range(self.classes):
            share = drawn.actual[0, place] / drawn.rows
            counts = drawn.counts * (1 + _NUDGE * (drawn.truths == place))
            steps = {at: each * _factors(drawn, place, at) for at, each in drawn.steps.items()}
            nudged = replace(drawn, counts=counts * drawn.rows / counts.sum(axis=1)[:, None], steps=steps)
            gains = nudged.values([metric])[:, 0] - drawn.values([metric])[:, 0]
            slopes.append(metric.goodness(1.0) * gains / (_NUDGE * share))
        return np.asarray(np.nan_to_num(np.column_stack(slopes)))


def _factors(table: Table, nudged: int, place: int) -> Floats:
    """On the rows that lack a class and that have it, when one class has more rows."""
    among_lacking = table.actual[0, nudged] / (table.rows - table.actual[0, place])
    return np.array([[1], [1 + _NUDGE]] if nudged == place else [[1 + _NUDGE * among_lacking], [1]])


def is_ranking(metric: Metric, classes: int) -> bool:
    """Whether it needs the rows' scores, and not only their decisions."""
    every = np.arange(classes)
    table = replace(Table.of(every, every, np.ones(classes), classes), costs=np.zeros((classes, classes)))
    return bool(np.isnan(table.value(metric)))
