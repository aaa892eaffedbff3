"""The way from rows to cells, and from the cells' outcomes back to rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
from scipy.special import expit

from shiftgauge.core.arrays import Bools, Floats, Ints
from shiftgauge.core.classes import UNKNOWN, at_decisions
from shiftgauge.core.predictions import Predictions
from shiftgauge.tasks.assessment import Weighing
from shiftgauge.tasks.classification.cells import Cells, Known, log_odds, places_of
from shiftgauge.tasks.classification.curves import RankedRows, log_odds_of
from shiftgauge.tasks.classification.outcomes import Outcomes, Ranks
from shiftgauge.tasks.classification.outlook import Outlook
from shiftgauge.tasks.classification.totals import Totals

_MOST_SCORES_RANKED = 2_000_000
_ROUNDS, _RAKING_ROUNDS = 20, 6


@dataclass(frozen=True)
class RowModel:
    predictions: Predictions
    posterior: Floats
    """Each row's class probabilities, before they are brought to agree with a belief."""
    confidences: Floats
    """With the decision, this sets a row's cell."""
    in_sample: Bools
    """The others were read for their labels, and must not sway what is believed before the labels."""
    sizes: Floats
    labelled_rows: Ints
    labels: Ints
    other_decisions: Ints | None = None
    """To be scored in place of the deployed ones."""
    weighing: Weighing | None = None
    ranking: Callable[[], Floats] | None = None
    """The posterior for metrics over thresholds, which owe nothing to a belief about the decisions."""
    ranking_gaps: tuple[float, ...] = ()

    @property
    def scored(self) -> Ints:
        return self.predictions.decisions if self.other_decisions is None else self.other_decisions

    @cached_property
    def places(self) -> Ints:
        classes = len(self.predictions.classes)
        places = places_of(self.predictions.decisions, self.confidences, classes)
        if self.other_decisions is None:
            return places
        return np.unique(places * 2 * classes + self.other_decisions, return_inverse=True)[1]

    @cached_property
    def cells(self) -> Cells:
        decisions = self.predictions.decisions
        return Cells.of(self.places, decisions, self.posterior, self.in_sample + 1e-9, self.sizes)

    def outcomes(self, outlook: Outlook, worth: float, costs: Floats | None = None) -> Outcomes:
        found = outlook.given(Known(self.places[self.labelled_rows], self.labels), worth)
        crowding = max(outlook.crowding * len(self.sizes) / self.sizes.sum(), 1)
        totals = cache(lambda: Totals(self, self.expected(found, pinned=False), crowding))

        def ranked(place: int) -> RankedRows:
            cells = self.places.copy()
            cells[self.labelled_rows] = -1
            chances = totals().expected[:, place].copy()
            if self.ranking is not None:
                chances += found.firmness * (self.ranking()[:, place] - chances)
            chances[self.labelled_rows] = self.labels == place
            gap = self.ranking_gaps[place] * found.firmness if self.ranking_gaps else 0.0
            gap *= 1 - len(self.labelled_rows) / self.sizes.sum()
            return RankedRows(log_odds_of(self.predictions, place), self.sizes, chances, cells, gap)

        scored = np.zeros(len(outlook.cells.sizes), dtype=np.intp)
        scored[self.places] = self.scored
        return replace(
            found,
            ranks=cache(self._ranks),
            costs=costs,
            ranked=ranked,
            totals=totals,
            other_decisions=None if np.array_equal(self.scored, self.predictions.decisions) else scored,
            weighed=self.weighing is not None,
        )

    def _ranks(self) -> Ranks:
        """With very many scores, each cell's unlabelled rows are thinned out."""
        scores, places = self.predictions.log_probabilities, self.places
        order = np.argsort(places, kind="stable")
        turn = np.empty_like(order)
        turn[order] = np.arange(len(order)) - np.searchsorted(places[order], places[order])
        kept = turn % -(-scores.size // _MOST_SCORES_RANKED) == 0
        kept[self.labelled_rows] = True
        free = self.sizes.copy()
        free[self.labelled_rows] = 0
        scaled = free * (np.bincount(places, free) / (np.bincount(places, free * kept) + 1e-300))[places]
        sizes, rows = np.where(free > 0, scaled, 1), np.cumsum(kept)[self.labelled_rows] - 1
        return Ranks.of(scores[kept], sizes[kept], places[kept], self.posterior[kept], rows, self.labels)

    def expected(self, outcomes: Outcomes, pinned: bool = True) -> Floats:
        """Each row's class probabilities, which add up to the expected outcome.

        If `pinned`, a labelled row has its label, or no probability at all if that is no class.
        """
        decisions = self.predictions.decisions
        answered = np.flatnonzero(decisions >= 0)
        chosen = answered, decisions[answered]
        free = self.sizes.copy()
        free[self.labelled_rows] = 1e-9
        weights = free / np.bincount(self.places, free)[self.places]
        odds, aims = log_odds(at_decisions(self.posterior, decisions)), log_odds(outcomes.right[0])
        for _ in range(_ROUNDS):
            means = np.bincount(self.places, weights * expit(odds)).astype(float)
            odds += np.subtract(aims, log_odds(means))[self.places]
        found, wrong = self.posterior + 1e-12, expit(-odds)
        found[chosen] = 0
        for _ in range(_RAKING_ROUNDS):
            found *= (outcomes.missed[0] + 1e-9) / ((free * wrong / found.sum(axis=1)) @ found + 1e-9)
        found *= (wrong / found.sum(axis=1))[:, None]
        found[chosen] = expit(odds[answered])
        if pinned:
            named = self.labels != UNKNOWN
            found[self.labelled_rows] = 0
            found[self.labelled_rows[named], self.labels[named]] = 1
        return np.asarray(found)
