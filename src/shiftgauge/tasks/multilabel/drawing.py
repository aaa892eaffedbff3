"""From what is believed of each tag, and any labels, to plausible outcomes.

The two-class simulation runs three ways. On all the pairs at once, so that a label of one tag informs the
others; on each tag, whose draws are then made to add up to those; and on whole rows, for the exact match.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import expit, ndtr, ndtri

from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.tasks.assessment import Assessment
from shiftgauge.tasks.belief import Belief, reach
from shiftgauge.tasks.classification.cells import Cells, Known, Tally, places_of
from shiftgauge.tasks.classification.estimator.evidence import sampling_variance
from shiftgauge.tasks.classification.estimator.learned import shipped, unit_of
from shiftgauge.tasks.classification.outlook import Outlook
from shiftgauge.tasks.multilabel.believed import Believed
from shiftgauge.tasks.multilabel.outcomes import Mistakes, TagOutcomes
from shiftgauge.tasks.multilabel.reference import TagReference
from shiftgauge.tasks.multilabel.together import crowding_of

SHARED = 0.5
"""The correlation of a shift's effects on two tags that have nothing else in common."""
_DRAWS, _FEWEST_DRAWS, _TAG_DRAWS = 1024, 256, 8192
# A model with fewer mistakes than this, for each tag in play, is no safer from a shift.
_LEAST_ERROR = 0.03
_LABELS_TO_FREE = 10
# What the source shows of how tags fail together counts for this many labels of new rows.
_LABELS_BELIEVED = 20
# And what it shows of the tags that the model lacks, for at most this many of them.
_STRANGERS_BELIEVED = 8


@dataclass(frozen=True)
class Drawing:
    new: Assessment
    believed: Believed

    def outcomes(self) -> TagOutcomes:
        pairs, weights = self._pairs
        return TagOutcomes(weights, pairs, self._strangers(), lambda: self._by_tag, lambda: self._by_row)

    @property
    def _reference(self) -> TagReference:
        reference: TagReference = self.new.contents.reference
        return reference

    @property
    def _tags(self) -> int:
        return len(self._reference.actual)

    @cached_property
    def crowding(self) -> float:
        """How many of a row's tags are worth one independent answer. Labels may show a rise."""
        (rows, labels), before = self.new.labelled, self._reference.together.crowding
        if len(rows) < 2:
            return before
        now = crowding_of(self.believed.chances[rows], self.new.predictions.decisions[rows], labels)
        return max(before, before + (now - before) * len(rows) / (len(rows) + _LABELS_BELIEVED))

    @cached_property
    def _shared(self) -> float:
        alike = (self._reference.together.crowding - 1) / max(self._tags - 1, 1)
        return SHARED + (1 - SHARED) * min(alike, 1)

    @cached_property
    def _tallies(self) -> list[Tally]:
        decisions, labels = (
            self.new.predictions.decisions,
            self.new.labelled.labels.reshape(-1, self._tags + 1),
        )
        return [
            self._tally(decisions[:, at], self.believed.chances[:, at], labels[:, at])
            for at in range(self._tags)
        ]

    def _tally(self, decisions: Any, chances: Floats, labels: Any) -> Tally:
        new = self.new
        return _gathered(decisions, chances, new.in_sample + 1e-9, new.sizes, new.labelled.rows, labels)

    def _drawn(
        self, tally: Tally, sides: Floats, positives: float, draws: int, width: int = 1, crowding: float = 1.0
    ) -> tuple[Mistakes, Floats]:
        """The two-class outcomes and their weights, where each row has `width` answers."""
        new, cells, answers = self.new, tally.cells, width / crowding
        centre = float(np.average(expit(cells.odds), weights=cells.sizes))
        source, rows = new.contents.independent_rows * answers, new.independent_rows * answers
        noise = float(np.sqrt(sampling_variance(centre, source, rows)))
        share = positives / (self._reference.rows * width)
        found = Outlook(
            belief=Belief(centre=centre, below=sides[0], above=sides[1], noise=noise),
            cells=cells,
            source_counts=source * np.array([1 - share, share]),
            shares=None,
            crowding=new.rows * width / rows,
            spread=self._spread,
            # The accuracy over many tags is near 1 only because most are absent.
            **{"edge": 1e-4} if width > 1 else {},
        ).given(tally.known, new.worth / crowding, draws, answers)
        sizes, free, known = (
            np.array([cells.sizes, tally.free, tally.labelled - tally.right]) @ tally.deciding
        )
        free = np.where(free > 1e-6, free, 0)
        rates = (((1 - found.right) * tally.free) @ tally.deciding / np.maximum(free, 1e-6)).clip(0, 1)
        return Mistakes(sizes[None], free[None], known[None], rates[:, None]), found.weights

    @cached_property
    def _errors(self) -> Floats:
        """Each tag's expected share of wrong answers."""
        return np.array(
            [np.average(expit(-one.cells.odds), weights=one.cells.sizes) for one in self._tallies]
        )

    @cached_property
    def _sides(self) -> Floats:
        """The Student scales of the accuracy over all the pairs."""
        doubts, cells, error = self.believed.doubts, self._pooled.cells, self._errors.mean()
        # What a shift does to each tag averages out only in part.
        parts = doubts.tags * (self._errors / self._errors.sum())[:, None]
        joined = np.sqrt(self._shared * parts.sum(axis=0) ** 2 + (1 - self._shared) * (parts**2).sum(axis=0))
        # Only the tags that are given or true count, so that any number of absent ones changes no F1.
        in_play = np.average(
            cells.decisions + expit(np.where(cells.decisions, 1, -1) * cells.odds), weights=cells.sizes
        )
        in_play = max(in_play, sum(self._reference.actual) / self._reference.rows / self._tags)
        unit = min(unit_of(error), in_play * np.sqrt(max(error / in_play, _LEAST_ERROR)))
        return np.asarray(
            np.hypot(unit * np.maximum(joined, doubts.pooled), doubts.rival / reach(0.95, 1, 0))
        )

    @cached_property
    def _spread(self) -> float:
        """How freely the two kinds of mistake may part. F1 hangs on that, so labels must set it."""
        labels = len(self.new.labelled.rows) * self.new.worth / _LABELS_TO_FREE
        rival = self.believed.doubts.rival[0] / self._sides[0]
        return float(shipped(False).spread * np.sqrt(1 + labels**2 + rival**2))

    @cached_property
    def _pooled(self) -> Tally:
        tallies = self._tallies
        decisions, sizes, odds = (
            np.concatenate([getattr(one.cells, name) for one in tallies])
            for name in ("decisions", "sizes", "odds")
        )
        starts = np.cumsum([0, *(len(one.cells.sizes) for one in tallies[:-1])])
        known = np.concatenate([start + one.known.cells for start, one in zip(starts, tallies, strict=True)])
        labels = np.concatenate([one.known.labels for one in tallies])
        return _gathered(decisions, expit(np.where(decisions, odds, -odds)), sizes, sizes, known, labels)

    @cached_property
    def _pairs(self) -> tuple[Mistakes, Floats]:
        return self._drawn(
            self._pooled, self._sides, sum(self._reference.actual), _DRAWS, self._tags, self.crowding
        )

    @cached_property
    def _by_tag(self) -> Mistakes:
        draws = int(np.clip(_TAG_DRAWS // self._tags, _FEWEST_DRAWS, _DRAWS))
        rng, errors = np.random.default_rng(0), self._errors.clip(1 / self._reference.rows, 0.5)
        sides = self.believed.doubts.tags * np.sqrt(errors * (1 - errors))[:, None]
        each = [
            self._coupled(*self._drawn(*tag, draws), rng)
            for tag in zip(self._tallies, sides, self._reference.actual, strict=True)
        ]
        return Mistakes(*(np.concatenate(part, axis=-2) for part in zip(*each, strict=True))).making(
            self._pairs[0]
        )

    @cached_property
    def _by_row(self) -> Mistakes:
        new, reference, (rows, labels) = self.new, self._reference, self.new.labelled
        decisions, labels = new.predictions.decisions, labels.reshape(-1, self._tags + 1)
        right = reference.together.all_right(self.believed.chances, decisions).clip(1e-9)
        right *= 1 - reference.strange_rows / (reference.rows + 1)
        flawed = (decisions[rows] != labels[:, :-1]).any(axis=1) | (labels[:, -1] > 0)
        # A shift multiplies every chance of a mistake, and may also change how mistakes gather in rows.
        slope = -np.mean(right * np.log(right)) / max(self._errors.mean(), self._sides[0])
        sides = np.hypot(slope * self._sides, shipped(False).unseen * unit_of(right.mean()))
        tally = self._tally(np.zeros(len(right)), 1 - right, flawed)
        positives = reference.rows * (1 - reference.values["exact_match"])
        return self._coupled(*self._drawn(tally, sides, positives, _DRAWS), np.random.default_rng(1))

    @cached_property
    def _badness(self) -> Floats:
        """How each draw of all the pairs ranks by its mistakes, as a normal score."""
        pairs, weights = self._pairs
        order = np.argsort(pairs.wrong[1:].sum(axis=(1, 2)), kind="stable")
        chances = weights[1:][order]
        return np.asarray(ndtri((chances.cumsum() - chances / 2).clip(1e-9, 1 - 1e-9))[np.argsort(order)])

    def _coupled(self, mistakes: Mistakes, weights: Floats, rng: np.random.Generator) -> Mistakes:
        """One of these draws for each of all the pairs', so that bad ones tend to meet: a Gaussian copula."""
        own = rng.permutation(ndtri((np.arange(_DRAWS) + 0.5) / _DRAWS))
        chances = ndtr(np.sqrt(self._shared) * self._badness + np.sqrt(1 - self._shared) * own)
        order = 1 + np.argsort(mistakes.wrong[1:].sum(axis=(1, 2)), kind="stable")
        chosen = order[np.searchsorted(weights[order].cumsum(), chances).clip(max=len(order) - 1)]
        return mistakes._replace(rates=mistakes.rates[np.append(0, chosen)])

    def _strangers(self) -> Floats:
        """Tags that the model lacks show in no score, so their rate is the source's, moved by the labels."""
        reference, (rows, labels) = self._reference, self.new.labelled
        seen, free = float(labels[:, -1].sum()) if len(rows) else 0.0, self.new.rows - len(rows)
        before = min(reference.strangers, _STRANGERS_BELIEVED)
        among = before * reference.rows / reference.strangers if before else 1
        count, among = before + seen * self.new.worth, among + len(rows) * self.new.worth
        rng = np.random.default_rng(2)
        drawn = rng.poisson(free * rng.gamma(count, 1 / among, _DRAWS))
        return np.asarray(seen + np.append(free * count / among, drawn))


def _gathered(
    decisions: Any, chances: Floats, weights: Floats, sizes: Floats, rows: Ints, labels: Any
) -> Tally:
    """Yes-or-no answers in cells, from each one's chance of yes. `rows` are those that have `labels`."""
    decisions, chances = decisions.astype(np.intp), chances.astype(float)
    places = places_of(decisions, np.where(decisions, chances, 1 - chances), 2)
    cells = Cells.of(places, decisions, np.column_stack([1 - chances, chances]), weights, sizes)
    return Tally(cells, Known(places[rows], labels.astype(np.intp)))
