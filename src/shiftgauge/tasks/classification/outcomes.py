"""Plausible truths for the new rows, each with a weight. Every metric is read from these."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.core.classes import UNKNOWN
from shiftgauge.tasks.classification.cells import Tally, log_odds, summed, tilted
from shiftgauge.tasks.classification.costs import paid, priced
from shiftgauge.tasks.classification.curves import Curve, RankedRows
from shiftgauge.tasks.classification.totals import Totals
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


def whole_hits(hits: Floats, decided: Floats, actual: Floats) -> Floats:
    """Drawn counts as whole rows, so that both none and all of a few can be right."""
    hits = np.vstack([hits[:1], np.rint(hits[1:])])
    return np.asarray(np.minimum(hits, np.minimum(decided, actual)).clip(0))


@dataclass(frozen=True)
class Outcomes(BaseOutcomes):
    """The `Counts` that a metric takes."""

    tally: Tally
    right: Floats
    """(outcomes, cells): the share of the unlabelled rows that are right."""
    leanings: Floats
    """(outcomes, classes): a factor on each class's chance of being the truth behind a mistake."""
    weights: Floats
    firmness: float = 1.0
    """How much of the belief the labels have left standing."""
    ranks: Callable[[], Ranks] | None = None
    costs: Floats | None = None
    ranked: Callable[[int], RankedRows] | None = None
    totals: Callable[[], Totals] | None = None
    other_decisions: Ints | None = None
    """For each cell, the decision to score, if any is not the deployed one. `right` is of the deployed."""
    weighed: bool = False

    @property
    def _decisions(self) -> Ints:
        return self.tally.cells.decisions if self.other_decisions is None else self.other_decisions

    @cached_property
    def _deciding(self) -> Floats:
        return np.asarray(self._decisions[:, None] == np.arange(self.tally.classes), dtype=float)

    @property
    def rows(self) -> float:
        return float(self.tally.cells.sizes.sum())

    @cached_property
    def hits(self) -> Floats:
        tally = self.tally
        if self.other_decisions is None:
            return np.asarray((self.right * tally.free + tally.right) @ tally.deciding)
        known = tally.by_true_class(tally.known.labels == self.other_decisions[tally.known.cells])
        return whole_hits(self._unlabelled_sums(self._deciding) + known, self.decided, self.actual)

    @cached_property
    def decided(self) -> Floats:
        return np.broadcast_to(self.tally.cells.sizes @ self._deciding, self.leanings.shape)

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
        if self.weighed and self.totals is not None:
            return self.totals().cost(self, self.costs, self.totals().model.scored)
        by_cell = priced(self.costs, self._decisions)
        return np.asarray(self._unlabelled_sums(by_cell).sum(axis=1) + paid(by_cell, *self.tally.known))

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

    @cached_property
    def _right_rows(self) -> Floats:
        return self.right * self.tally.free

    def _unlabelled_sums(
        self, values: Floats | float, classes: Sequence[int] | slice = slice(None)
    ) -> Floats:
        """For each true class, the sum over its unlabelled rows of (cells, classes) values."""
        hits = self._right_rows @ (self.tally.deciding[:, classes] * values)
        missed = self._mistakes @ (self.tally.cells.wrong[:, classes] * values)
        return np.asarray(hits + missed * self.leanings[:, classes])

    def summed(self, values: Floats, classes: Sequence[int]) -> Floats:
        """Over the unlabelled rows of those classes."""
        return np.asarray(self._unlabelled_sums(values, classes).sum(axis=1))

    def table(self) -> Floats:
        """The expected rows by true class and then decided class."""
        tally, (cells, labels) = self.tally, self.tally.known
        by_cell = self._mistakes[0, :, None] * tally.cells.wrong * self.leanings[0]
        by_cell += (self.right[0] * tally.free)[:, None] * tally.deciding
        np.add.at(by_cell, (cells[labels != UNKNOWN], labels[labels != UNKNOWN]), 1)
        return np.asarray(by_cell.T @ self._deciding)

    def expecting(self, right: float) -> "Outcomes":
        """With this share of the unlabelled rows right in the expected outcome."""
        moved = tilted(log_odds(self.right[:1]), self.tally.free, np.array([right]))
        return replace(self, right=np.vstack([expit(moved), self.right[1:]]))
