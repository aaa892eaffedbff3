"""Plausible truths for the new rows, each with a weight. Every metric is read from these."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.core.classes import NO_ANSWER, UNKNOWN
from shiftgauge.tasks.classification.cells import Tally, log_odds, summed, tilted
from shiftgauge.tasks.classification.curves import Curve, RankedRows
from shiftgauge.tasks.outcomes import BaseOutcomes

# The doubt is a share of what the scores claim to tell, and that claim counts for this many labels.
_RANK_DOUBT, _RANKS_BELIEVED = 0.3, 5


class Ranks(NamedTuple):
    """How many rows score lower for a class."""

    cells: Floats
    """(cells, classes): the mean over each cell's rows, as far as they may have the class."""
    known: Floats
    """For each labelled row and its own class."""
    blind: Floats
    """As `cells`, if the scores said nothing of which of a cell's rows have the class."""

    @classmethod
    def of(
        cls, scores: Floats, sizes: Floats, places: Ints, posterior: Floats, rows: Ints, labels: Ints
    ) -> "Ranks":
        """`rows` are those that have `labels`, and each row of `scores` stands for `sizes` rows."""
        below = np.column_stack([_rows_below(column, sizes) for column in scores.T])
        chances = posterior + 1e-12
        means = summed(places, sizes, chances * below) / summed(places, sizes, chances)
        blind = summed(places, sizes, below) / np.bincount(places, sizes)[:, None]
        return cls(means, below[rows, labels], blind)


def _rows_below(scores: Floats, sizes: Floats) -> Floats:
    # Scores that differ only by the rounding of a sum are tied.
    places = np.unique(scores.astype(np.float32), return_inverse=True)[1]
    tied = np.bincount(places, sizes)
    return np.asarray((tied.cumsum() - tied / 2)[places])


@dataclass(frozen=True)
class Outcomes(BaseOutcomes):
    """The `Counts` that a metric takes."""

    tally: Tally
    right: Floats
    """(outcomes, cells): the share of the unlabelled rows that are right."""
    leanings: Floats
    """(outcomes, classes): a factor on each class's chance of being the truth behind a mistake."""
    weights: Floats
    ranks: Callable[[], Ranks] | None = None
    costs: Floats | None = None
    ranked: Callable[[int], RankedRows] | None = None

    @property
    def rows(self) -> float:
        return float(self.tally.cells.sizes.sum())

    @cached_property
    def hits(self) -> Floats:
        return np.asarray((self.right * self.tally.free + self.tally.right) @ self.tally.deciding)

    @cached_property
    def decided(self) -> Floats:
        return np.broadcast_to(self.tally.cells.sizes @ self.tally.deciding, self.leanings.shape)

    @cached_property
    def actual(self) -> Floats:
        return self._unlabelled_sums(1.0) + self.tally.by_true_class()

    @cached_property
    def rank_sums(self) -> Floats:
        if self.ranks is None:
            return np.full(self.leanings.shape, np.nan)
        ranks = self.ranks()
        unlabelled = self._unlabelled_sums(ranks.cells) + self.missed * self._rank_offsets(ranks)[:, None]
        return np.asarray(unlabelled + self.tally.by_true_class(ranks.known))

    def _rank_offsets(self, ranks: Ranks) -> Floats:
        """Among many classes, it is open how highly a mistake ranks its true class, until labels show it."""
        tally, (cells, labels) = self.tally, self.tally.known
        told = ((ranks.cells - ranks.blind) * tally.cells.wrong).sum(axis=1)
        doubt = _RANK_DOUBT * np.average(told, weights=self._mistakes[0].clip(0) + 1e-12)
        seen = (labels != UNKNOWN) & (labels != tally.cells.decisions[cells])
        surprises = ranks.known[seen] - (ranks.cells * tally.cells.wrong).sum(axis=1)[cells[seen]]
        firmness = _RANKS_BELIEVED + seen.sum()
        noise = np.append(0, np.random.default_rng(0).standard_normal(len(self.weights) - 1))
        return np.asarray(surprises.sum() / firmness + noise * doubt * np.sqrt(_RANKS_BELIEVED / firmness))

    @cached_property
    def total_cost(self) -> Floats:
        if self.costs is None:
            return np.full(len(self.weights), np.nan)
        (cells, labels), decisions = self.tally.known, self.tally.cells.decisions
        # A class that the model lacks costs what the decision's worst mistake does, and no answer what the
        # true class's worst does.
        by_cell = np.where(decisions[:, None] == NO_ANSWER, self.costs.max(axis=1), self.costs.T[decisions])
        known = np.where(labels == UNKNOWN, by_cell.max(axis=1)[cells], by_cell[cells, labels])
        return np.asarray(self._unlabelled_sums(by_cell).sum(axis=1) + known.sum())

    def over_thresholds(self, place: int, formula: Callable[[Curve], Floats]) -> Floats:
        if self.ranked is None:
            return np.full(len(self.weights), np.nan)
        by_cell = self.right * self.tally.free * self.tally.deciding[:, place]
        by_cell += self._mistakes * self.tally.cells.wrong[:, place] * self.leanings[:, [place]]
        exact, coarse = map(formula, self.ranked(place).curves(by_cell))
        return np.asarray(coarse - coarse[0] + exact[0])

    @cached_property
    def missed(self) -> Floats:
        """The unlabelled rows of each class that are given another."""
        return np.asarray(self._mistakes @ self.tally.cells.wrong * self.leanings)

    @cached_property
    def _mistakes(self) -> Floats:
        return np.asarray((1 - self.right) * self.tally.free / (self.leanings @ self.tally.cells.wrong.T))

    def _unlabelled_sums(self, values: Floats | float) -> Floats:
        """For each true class, the sum over its unlabelled rows of (cells, classes) values."""
        hits = (self.right * self.tally.free) @ (self.tally.deciding * values)
        return np.asarray(hits + self._mistakes @ (self.tally.cells.wrong * values) * self.leanings)

    def table(self) -> Floats:
        """The expected rows by true class and then decided class."""
        tally, (cells, labels) = self.tally, self.tally.known
        by_cell = self._mistakes[0, :, None] * tally.cells.wrong * self.leanings[0]
        by_cell += (self.right[0] * tally.free)[:, None] * tally.deciding
        np.add.at(by_cell, (cells[labels != UNKNOWN], labels[labels != UNKNOWN]), 1)
        return np.asarray(by_cell.T @ tally.deciding)

    def expecting(self, right: float) -> "Outcomes":
        """With this share of the unlabelled rows right in the expected outcome."""
        moved = tilted(log_odds(self.right[:1]), self.tally.free, np.array([right]))
        return replace(self, right=np.vstack([expit(moved), self.right[1:]]))
