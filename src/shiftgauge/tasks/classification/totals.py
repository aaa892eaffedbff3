"""Sums over the rows of a value that depends on the row and on its true class, in each plausible outcome.

An outcome says how many of each cell's rows have each class. Where a cell's rows differ in value, as amounts
do, it also matters which rows those are, and that doubt is added here.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse
from scipy.special import expit

from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.core.classes import at_decisions, decision_counts
from shiftgauge.tasks.classification.cells import log_odds
from shiftgauge.tasks.classification.costs import paid, priced

if TYPE_CHECKING:
    from shiftgauge.tasks.classification.outcomes import Outcomes
    from shiftgauge.tasks.classification.rows import RowModel

# So many rows of this many times the mean weight fall right or wrong one by one. The rest add normal noise.
_MOST_HEAVY, _HEAVY, _TRUTHS_DRAWN = 100, 3, 32
# Heavy rows may be mistaken more or less often than their scores say: in log-odds, for each deviation of the
# weight's logarithm.
_TILT = 0.3


@dataclass(frozen=True)
class Totals:
    model: "RowModel"
    expected: Floats
    """Each row's class probabilities in the expected outcome, whether or not it is labelled."""
    crowding: float
    """How many of the rows that were read are worth one independent row."""

    def of(self, outcomes: "Outcomes", values: Floats, classes: Sequence[int]) -> Floats:
        """`values` has a column for each of `classes`. A row of another class adds nothing."""
        known = (values[self.model.labelled_rows] * (self.model.labels[:, None] == np.array(classes))).sum()
        return np.asarray(known + self._unlabelled(outcomes, values, classes, self._free))

    def cost(self, outcomes: "Outcomes", costs: Floats, decisions: Ints) -> Floats:
        model, values = self.model, priced(costs, decisions)
        free = self._free.copy()
        added: Floats = np.zeros(len(outcomes.weights))
        if model.weighing is not None:
            weights, fixed = model.weighing
            values = values * weights[:, None] + (0 if fixed is None else priced(fixed, decisions))
            free[self._heavy] = 0
            added = self._by_weight(outcomes, values, free)
        added += self._unlabelled(outcomes, values, range(len(costs)), free)
        ends = self._free @ values.min(axis=1), self._free @ values.max(axis=1)
        return np.asarray(paid(values, model.labelled_rows, model.labels) + added.clip(*ends))

    @cached_property
    def _free(self) -> Floats:
        free = self.model.sizes.copy()
        free[self.model.labelled_rows] = 0
        return free

    @cached_property
    def _by_cell(self) -> sparse.csr_array:
        return sparse.csr_array((self._free, (self.model.places, np.arange(len(self._free)))))

    def _unlabelled(
        self, outcomes: "Outcomes", values: Floats, classes: Sequence[int], free: Floats
    ) -> Floats:
        """Over the rows that count in `free`."""
        chances, counted = self.expected[:, classes], free[:, None] > 0
        means = self._by_cell @ (chances * values * counted) / (self._by_cell @ chances + 1e-300)
        gaps = values - means[self.model.places]
        # The last term cancels what the rows' own values would add, unless they are only a sample.
        variance = free**2 @ _row_sums(chances * gaps**2) - free @ _row_sums(chances * gaps) ** 2
        mistakes = outcomes.missed.sum(axis=1).clip(0) + 1
        scales = np.sqrt(np.maximum(variance, 0) * self.crowding * mistakes / mistakes[0])
        return np.asarray(outcomes.summed(means, classes) + scales * _noise(1, len(scales), 1)[:, 0])

    @cached_property
    def _wrong(self) -> Floats:
        return np.asarray(1 - at_decisions(self.expected, self.model.predictions.decisions))

    @cached_property
    def _heavy(self) -> Ints:
        assert self.model.weighing is not None
        weights = self.model.weighing.weights
        heaviest = np.argsort(-weights * (self._free == 1), kind="stable")[:_MOST_HEAVY]
        is_heavy = (weights[heaviest] > _HEAVY * weights.mean()) & (self._free[heaviest] == 1)
        return np.asarray(heaviest[is_heavy])

    @cached_property
    def _heavier(self) -> Floats:
        """How much heavier each row is than its cell's, in deviations of the weight's logarithm."""
        model = self.model
        assert model.weighing is not None
        logs = np.log(model.weighing.weights / (model.weighing.weights.mean() + 1e-300) + 0.01)
        slopes = model.sizes * self._wrong * (1 - self._wrong) + 1e-300
        middles = np.bincount(model.places, slopes * logs) / np.bincount(model.places, slopes)
        return np.asarray((logs - middles[model.places]) / (logs.std() + 1e-3))

    def _by_decision(self, terms: Floats, rows: Ints | slice = slice(None)) -> Floats:
        decisions = self.model.predictions.decisions[rows]
        return np.asarray(decision_counts(decisions, self.expected.shape[1], terms), dtype=float)

    def _tilts(self, count: int) -> Floats:
        """(outcomes, decisions): how far mistakes lean towards the heavier rows, given the labels."""
        rows = self.model.labelled_rows
        wrong, heavier = self._wrong[rows], self._heavier[rows]
        firmness = _TILT**-2 + self._by_decision(wrong * (1 - wrong) * heavier**2, rows)
        surprises = (self.model.labels != self.model.predictions.decisions[rows]) - wrong
        # Drawn from the rarest decision up, so that no class's name matters.
        order = np.argsort(np.argsort(self._by_decision(self.model.sizes)))
        noise = _noise(3, count, len(firmness))[:, order]
        return np.asarray(self._by_decision(surprises * heavier, rows) / firmness + noise / np.sqrt(firmness))

    def _by_weight(self, outcomes: "Outcomes", values: Floats, light: Floats) -> Floats:
        """The heavy rows' costs, and what the tilts add to those of the `light` rows."""
        decisions, tilts = self.model.predictions.decisions, self._tilts(len(outcomes.weights))
        if_right = at_decisions(values, decisions)
        dearer = _row_sums(self.expected * values) - if_right
        added = tilts @ self._by_decision(light * self._heavier * (1 - self._wrong) * dearer)

        rows, tally, rng = self._heavy, outcomes.tally, np.random.default_rng(2)
        mistakes = (((1 - outcomes.right) * tally.free) @ tally.deciding).clip(0)
        odds = log_odds((mistakes + 1) / (tally.free @ tally.deciding + 2))
        moved = (odds - odds[0])[:, decisions[rows]] + tilts[:, decisions[rows]] * self._heavier[rows]
        wrong = expit(log_odds(self._wrong[rows]) + moved)
        others = (self.expected[rows] + 1e-12) * (decisions[rows, None] != np.arange(values.shape[1]))
        others /= others.sum(axis=1, keepdims=True)
        truths = rng.multinomial(1, others, size=(_TRUTHS_DRAWN, len(rows))).argmax(axis=2)
        if_wrong = np.resize(values[rows, truths], wrong.shape)
        if_wrong[0] = _row_sums(others * values[rows])
        wrong[1:] = rng.random(wrong[1:].shape) < wrong[1:]
        return np.asarray(added + _row_sums(wrong * if_wrong + (1 - wrong) * if_right[rows]))


def _row_sums(values: Floats) -> Floats:
    return np.asarray(values @ np.ones(values.shape[1]))


def _noise(seed: int, outcomes: int, columns: int) -> Floats:
    """Normal, and 0 in the expected outcome."""
    noise = np.random.default_rng(seed).standard_normal((outcomes, columns))
    noise[0] = 0
    return noise
