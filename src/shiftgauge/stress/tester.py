"""Running one stress test: a sample of the labelled rows, shifted, through the model."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from shiftgauge.core.arrays import Bools, Ints
from shiftgauge.core.sampling import evenly
from shiftgauge.inference.blocks import Sample
from shiftgauge.inference.labelled import LabelledRun
from shiftgauge.inference.looks import change_in_looks
from shiftgauge.inference.runner import ModelRunner, Observed, Settled, joined_observations
from shiftgauge.shifts import driver
from shiftgauge.shifts.suite import Recipe
from shiftgauge.stress.budget import Budget
from shiftgauge.tasks.classification.signals import Reference
from shiftgauge.tasks.classification.summaries import mirroring_order, summarise_shift
from shiftgauge.tasks.summary import StressTest, of_shift


@dataclass(frozen=True)
class StressTester:
    """All that a stress test needs besides the models. A cluster's worker receives it once."""

    settled: Settled
    reference: Reference
    sample: Sample
    labels: Ints
    right: Bools
    """Which rows the model gets right before any shift."""
    order: Ints
    """The rows by class, correctness and confidence. Evenly spaced ones then mirror the whole."""
    budget: Budget
    seed: int

    @classmethod
    def of(cls, ran: LabelledRun, reference: Reference, labels: Ints, budget: Budget, seed: int) -> Self:
        """Where the rows exceed memory, the tests share a pool that mirrors them and is decoded once."""
        predictions, sample = ran.predictions, ran.sample
        order = mirroring_order(predictions, labels)
        order = evenly(order, max(sample.room, budget.most_rows(len(predictions.classes))))
        pool, right = np.sort(order), predictions.decisions == labels
        return cls(
            ran.runner.settled,
            reference,
            sample.part(pool),
            labels[pool],
            right[pool],
            np.searchsorted(pool, order),
            budget,
            seed,
        )

    def run(self, runner: ModelRunner, number: int, recipe: Recipe) -> list[StressTest]:
        """The result depends on the seed and `number` alone, so tests may run anywhere, in any order."""
        rng, named = np.random.default_rng([self.seed, number]), runner.settled_as(self.settled)
        first_rows = self.budget.first_rows(len(self.reference.class_counts))
        rows = rng.permutation(evenly(self.order, first_rows, rng.random()))
        seed = int(rng.integers(2**31))
        observed, origins, looks = self._shifted(runner, recipe, rows, seed)
        predictions = named.predictions(observed)
        if len(more := self._rows_lacking(rows, predictions.decisions == self.labels[origins], rng)):
            added, their_origins, _ = self._shifted(runner, recipe, more, seed)
            predictions = named.predictions(joined_observations([observed, added]))
            rows, origins = np.concatenate([rows, more]), np.concatenate([origins, their_origins])
        labels = self.labels[origins]
        right = predictions.decisions == labels
        accuracy = float(right.mean())
        if np.array_equal(origins, rows):
            accuracy = _scaled_to_all_rows(right, self.right[rows], self.reference.accuracy)
        steps = tuple((shift.name, severity) for shift, severity in recipe)
        return summarise_shift(
            self.reference, predictions, labels, rng, value=accuracy, looks=looks, **of_shift(steps)
        )

    def _rows_lacking(self, used: Ints, right: Bools, rng: np.random.Generator) -> Ints:
        """The further rows that the budget's precision asks for, at the accuracy seen so far."""
        count = self.budget.rows_at((right.sum() + 2) / (len(right) + 4)) - len(used)
        if count <= 0:
            return used[:0]
        return rng.permutation(evenly(self.order[~np.isin(self.order, used)], count, rng.random()))

    def _shifted(
        self, runner: ModelRunner, recipe: Recipe, rows: Ints, seed: int
    ) -> tuple[Observed, Ints, tuple[float, ...]]:
        """The outputs, the source row that each came from, and how the rows' looks changed."""
        parts, origins, looks = [], [], tuple[float, ...]()
        for block in self.sample.blocks(rows):
            batch = runner.loaded(self.sample.take(block))
            shifted = driver.run(recipe, batch, seed, block)
            looks = looks or change_in_looks(recipe[0][0].modality, batch, shifted)
            parts.append(runner.observe(shifted, block))
            origins.append(block[driver.picked(recipe, batch, seed, block)])
        return joined_observations(parts), np.concatenate(origins), looks


def _scaled_to_all_rows(right: Bools, was_right: Bools, clean_accuracy: float) -> float:
    """Weigh the rows that were right and wrong by their true shares. No change then gives the clean value."""
    kept = right[was_right].mean() if was_right.any() else 1.0
    gained = right[~was_right].mean() if not was_right.all() else 0.0
    return float(clean_accuracy * kept + (1 - clean_accuracy) * gained)
