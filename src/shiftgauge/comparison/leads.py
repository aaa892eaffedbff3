"""Each model's lead over each other, from one shared guess at the labels and from any real ones."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from shiftgauge.comparison.candidates import Candidate
from shiftgauge.comparison.labels import Labels
from shiftgauge.comparison.pairing import Disputes, Span
from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.core.sampling import at_most
from shiftgauge.estimation.result import Estimate
from shiftgauge.inference.logs import MAX_LOGGED_ROWS
from shiftgauge.inference.selection import most_rows
from shiftgauge.tasks.classification.signals.posteriors import softmax

# No one model may rule a class out.
_LEAST_PROBABILITY = 1e-3


@dataclass(frozen=True)
class Leads:
    candidates: Sequence[Candidate]
    labels: Labels
    shares: Floats | None
    groups: Ints | None
    level: float

    def own_estimates(self) -> list[Estimate]:
        """Each model's, from its own leaflet and the labels that it may learn from."""
        disputed = np.any([one.decisions != self.candidates[0].decisions for one in self.candidates], axis=0)
        taught = ((one, self.labels.for_estimate(one, disputed)) for one in self.candidates)
        return [self._estimate(one, its) if its else self._unlabelled[one.name] for one, its in taught]

    @cached_property
    def _unlabelled(self) -> dict[str, Estimate]:
        return {one.name: self._estimate(one, None) for one in self.candidates}

    def _estimate(self, one: Candidate, labels: dict[int, str] | None) -> Estimate:
        # Labels and groups go by place among the compared rows, so no skipped row may count.
        rows = one.predictions.take(np.arange(len(one.rows))) if one.predictions.skipped else one.predictions
        return one.leaflet.estimate_predictions(
            rows, labels=labels, level=self.level, class_shares=one.own(self.shares), groups=self.groups
        )

    @cached_property
    def gaps(self) -> Floats:
        """Each model's accuracy less their mean, fitted to the leads so that the surest count most."""
        places = np.array(list(combinations(range(len(self.candidates)), 2)))
        value, low, high = np.transpose(list(self._spans.values()))
        weights, unit = 1 / (high - low + 1e-4), np.eye(len(self.candidates))
        design = (unit[places[:, 0]] - unit[places[:, 1]]) * weights[:, None]
        return np.asarray(np.linalg.lstsq(design, value * weights, rcond=None)[0])

    def of(self, first: str, second: str) -> Span:
        return self._spans[first, second] if (first, second) in self._spans else -self._spans[second, first]

    @cached_property
    def _spans(self) -> dict[tuple[str, str], Span]:
        return {(a.name, b.name): self._span(a, b) for a, b in combinations(self.candidates, 2)}

    def _span(self, first: Candidate, second: Candidate) -> Span:
        """The labelled rows' part is known, and the other rows on which the two disagree bound the rest."""
        labels, rows = self.labels, len(first.rows)
        gains, differ = np.full(rows, np.nan), first.decisions != second.decisions
        gains[labels.rows] = labels.right(first).astype(float) - labels.right(second)
        known, free = float(np.nansum(gains)), int(np.isnan(gains[differ]).sum())
        gain = self._open_gain(first, second, gains, free).within(-1, 1) if free else Span(0, 0, 0)
        span = Span(*((known + free * end) / rows for end in gain))
        if sure := labels.guarantees.get((first.name, second.name)):
            return span.within(sure.low, sure.high)
        sure = labels.guarantees.get((second.name, first.name))
        return span.within(-sure.high, -sure.low) if sure else span

    def _open_gain(self, first: Candidate, second: Candidate, gains: Floats, free: int) -> Span:
        """Before any label, the two models' reaches are joined as if independent."""
        a, b, differ = (
            self._unlabelled[first.name],
            self._unlabelled[second.name],
            first.decisions != second.decisions,
        )
        below = math.hypot(a.accuracy - a.low, b.high - b.accuracy) / differ.mean()
        above = math.hypot(a.high - a.accuracy, b.accuracy - b.low) / differ.mean()
        read = self._read[differ[self._read]]
        expected = (self._chances[first.name] - self._chances[second.name])[differ[self._read]]
        unknown = np.isnan(gains[read])
        if unknown.all() or not self.labels.teach(first, second):
            value = float(expected[unknown].sum() / max(unknown.sum(), 1))
            return Span(value, value - below, value + above)
        kinds = first.decisions[read] * len(first.places) + second.decisions[read]
        groups = read if self.groups is None else self.groups[read]
        return Disputes(kinds, expected, gains[read], groups).open_gain(below, above, free, self.level)

    @cached_property
    def _read(self) -> Ints:
        first, labelled = self.candidates[0], self.labels.rows
        most = most_rows(len(first.places), MAX_LOGGED_ROWS)
        return np.union1d(at_most(len(first.rows), most, 0), labelled[at_most(len(labelled), most // 10, 0)])

    @cached_property
    def _chances(self) -> dict[str, Floats]:
        """That each model is right on each row that is read, by the geometric mean of all the posteriors."""
        rows = self._read
        total = np.zeros((len(rows), len(self.candidates[0].places)))
        for one in self.candidates:
            posterior = one.leaflet.posterior(one.predictions.take(rows), class_shares=one.own(self.shares))
            total[:, one.places] += np.log(posterior + _LEAST_PROBABILITY)
        pooled = softmax(total / len(self.candidates))
        return {one.name: pooled[np.arange(len(rows)), one.decisions[rows]] for one in self.candidates}
