"""Running one stress test: a sample of the labelled rows, shifted, through the model."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from shiftgauge.core.arrays import Ints
from shiftgauge.core.predictions import Predictions, restored
from shiftgauge.core.sampling import evenly
from shiftgauge.inference.blocks import Sample
from shiftgauge.inference.labelled import LabelledRun
from shiftgauge.inference.looks import change_in_looks
from shiftgauge.inference.runner import ModelRunner, Observed, Settled, joined_observations
from shiftgauge.shifts import driver
from shiftgauge.shifts.suite import Recipe
from shiftgauge.stress.budget import Budget
from shiftgauge.tasks import task_named
from shiftgauge.tasks.summary import BaseReference, StressTest, of_shift


@dataclass(frozen=True)
class StressTester:
    """All that a stress test needs besides the models. A cluster's worker receives it once."""

    settled: Settled
    reference: BaseReference
    source_value: float
    sample: Sample
    truths: Any
    clean: Predictions
    """The model's own scores and decisions before any shift."""
    order: Ints
    """The rows in an order in which evenly spaced ones mirror the whole."""
    budget: Budget
    seed: int

    @classmethod
    def of(cls, ran: LabelledRun, reference: BaseReference, budget: Budget, seed: int) -> Self:
        """Where the rows exceed memory, the tests share a pool that mirrors them and is decoded once."""
        predictions, sample, task = ran.predictions, ran.sample, task_named(ran.predictions.task)
        order = task.mirroring_order(predictions, ran.truths)
        order = evenly(order, max(sample.room, budget.most_rows(len(predictions.classes))))
        pool, arrays = np.sort(order), predictions.arrays()
        bare: dict[str, Any] = {
            name: arrays[name][pool] for name in ("scores", "decisions") if name in arrays
        }
        return cls(
            ran.runner.settled,
            reference,
            task.measured(predictions, ran.truths),
            sample.part(pool),
            ran.truths[pool],
            restored(task.name, predictions.classes, bare),
            np.searchsorted(pool, order),
            budget,
            seed,
        )

    def run(self, runner: ModelRunner, number: int, recipe: Recipe) -> list[StressTest]:
        """The result depends on the seed and `number` alone, so tests may run anywhere, in any order."""
        rng, named = np.random.default_rng([self.seed, number]), runner.settled_as(self.settled)
        task, first_rows = task_named(self.clean.task), self.budget.first_rows(len(self.clean.classes))
        rows = rng.permutation(evenly(self.order, first_rows, rng.random()))
        seed = int(rng.integers(2**31))
        observed, origins, looks = self._shifted(runner, recipe, rows, seed)
        predictions = named.predictions(observed)
        variance = task.variance(task.losses(predictions, self.truths[origins]))
        if len(more := self._rows_lacking(rows, variance, rng)):
            added, their_origins, _ = self._shifted(runner, recipe, more, seed)
            predictions = named.predictions(joined_observations([observed, added]))
            rows, origins = np.concatenate([rows, more]), np.concatenate([origins, their_origins])
        truths = self.truths[origins]
        if np.array_equal(origins, rows):
            value = task.for_all_rows(predictions, self.clean.take(rows), truths, self.source_value)
        else:
            value = task.measured(predictions, truths)
        steps = tuple((shift.name, severity) for shift, severity in recipe)
        return task.summarise_shift(
            self.reference, predictions, truths, rng, value=value, looks=looks, **of_shift(steps)
        )

    def _rows_lacking(self, used: Ints, variance: float, rng: np.random.Generator) -> Ints:
        """The further rows that the budget's precision asks for."""
        count = self.budget.rows_at(variance) - len(used)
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
            parts.append(runner.observe(shifted, block, views=not self.budget.lean))
            origins.append(block[driver.picked(recipe, batch, seed, block)])
        return joined_observations(parts), np.concatenate(origins), looks
