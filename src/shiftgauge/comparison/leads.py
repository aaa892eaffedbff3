"""Each model's lead over each other, from one shared guess at the labels and from any real ones."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from shiftgauge.comparison.candidates import Candidate
from shiftgauge.comparison.labels import Labels
from shiftgauge.comparison.pairing import Disputes, Span, equal_rows
from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.core.sampling import at_most
from shiftgauge.estimation.result import Estimate
from shiftgauge.inference.logs import MAX_LOGGED_ROWS
from shiftgauge.inference.selection import most_rows
from shiftgauge.tasks import Task
from shiftgauge.tasks.comparing import Rival


@dataclass(frozen=True)
class Leads:
    """A lead is positive where the first model is the better, whichever way the metric runs."""

    candidates: Sequence[Candidate]
    labels: Labels
    shares: Floats | None
    groups: Ints | None
    level: float

    @property
    def task(self) -> Task:
        return self.candidates[0].task

    @cached_property
    def own_estimates(self) -> dict[str, Estimate]:
        """Each model's, from its own leaflet and the labels that it may learn from."""
        first = self.candidates[0]
        disputed = np.any([self.apart(first, one) > 0 for one in self.candidates], axis=0)
        taught = ((one, self.labels.for_estimate(one, disputed)) for one in self.candidates)
        return {
            one.name: self._estimate(one, its) if its else self._unlabelled[one.name] for one, its in taught
        }

    @cached_property
    def _unlabelled(self) -> dict[str, Estimate]:
        return {one.name: self._estimate(one, None) for one in self.candidates}

    def _estimate(self, one: Candidate, labels: dict[int, Any] | None) -> Estimate:
        # Labels and groups go by place among the compared rows, so no skipped row may count.
        rows = one.predictions.take(np.arange(len(one.rows))) if one.predictions.skipped else one.predictions
        return one.leaflet.estimate_predictions(
            rows, labels=labels, level=self.level, class_shares=one.own(self.shares), groups=self.groups
        )

    def named(self, *names: str) -> list[Candidate]:
        return [next(one for one in self.candidates if one.name == name) for name in names]

    def apart(self, first: Candidate, second: Candidate) -> Floats:
        return self.task.comparing.apart(first.aligned, second.aligned)

    def loss(self, estimate: Estimate) -> Span:
        """The mean loss of a row."""
        name = self.task.comparing.loss
        span = Span(*estimate.metrics[name].interval or ())
        return Span(*(1 + end for end in -span)) if self.task.kinds[name].higher_is_better else span

    @cached_property
    def gaps(self) -> Floats:
        """Each model's lead over their mean, fitted to the leads so that the surest count most."""
        places = np.array(list(combinations(range(len(self.candidates)), 2)))
        value, low, high = np.transpose(list(self._spans.values()))
        weights, unit = 1 / (high - low + 1e-3 * (high - low).max() + 1e-300), np.eye(len(self.candidates))
        weights /= weights.max()
        design = (unit[places[:, 0]] - unit[places[:, 1]]) * weights[:, None]
        return np.asarray(np.linalg.lstsq(design, value * weights, rcond=None)[0])

    def of(self, first: str, second: str) -> Span:
        return self._spans[first, second] if (first, second) in self._spans else -self._spans[second, first]

    @cached_property
    def _spans(self) -> dict[tuple[str, str], Span]:
        return {(a.name, b.name): self._span(a, b) for a, b in combinations(self.candidates, 2)}

    def _span(self, first: Candidate, second: Candidate) -> Span:
        labels, comparing, both = self.labels, self.task.comparing, (first, second)
        if len(labels.rows) == len(first.rows):
            better, worse = (self.task.headline.goodness(labels.measured(one)) for one in both)
            return Span(*[better - worse] * 3)
        rivals = (Rival(one.aligned, self.own_estimates[one.name]) for one in both)
        bound = comparing.bound(first.aligned, second.aligned)
        span = Span(*np.clip(comparing.lead(self._gain(first, second), *rivals), -bound, bound).tolist())
        if sure := labels.guarantees.get((first.name, second.name)):
            return span.within(sure.low, sure.high)
        sure = labels.guarantees.get((second.name, first.name))
        return span.within(-sure.high, -sure.low) if sure else span

    def _gain(self, first: Candidate, second: Candidate) -> Span:
        """The labelled rows' part is known, and how far apart the two are on the others bounds the rest."""
        labels, apart = self.labels, self.apart(first, second)
        gains = np.full(len(apart), np.nan)
        gains[labels.rows] = labels.losses(second) - labels.losses(first)
        known, free = float(np.nansum(gains)), float(apart[np.isnan(gains)].sum())
        gain = self._open_gain(first, second, gains, apart).within(-1, 1) if free else Span(0, 0, 0)
        return Span(*((known + free * end) / len(apart) for end in gain))

    def _open_gain(self, first: Candidate, second: Candidate, gains: Floats, apart: Floats) -> Span:
        """As a share of the most that it could be. Before labels, the two reaches join as if independent."""
        a, b = (self.loss(self._unlabelled[one.name]) for one in (first, second))
        below = math.hypot(a.high - a.value, b.value - b.low) / apart.mean()
        above = math.hypot(a.value - a.low, b.high - b.value) / apart.mean()
        disputed = apart[self._read] > 0
        read = self._read[disputed]
        if (losses := self._expected_losses) is None:
            expected = np.full(len(read), np.clip((b.value - a.value) / apart.mean(), -1, 1))
        else:
            expected = (losses[second.name] - losses[first.name])[disputed] / apart[read]
        unknown = np.isnan(gains[read])
        if unknown.all() or not self.labels.teach(first, second):
            value = (
                float(np.average(expected[unknown], weights=apart[read][unknown])) if unknown.any() else 0.0
            )
            return Span(value, value - below, value + above)
        kinds = self.task.comparing.kinds(first.aligned.take(read), second.aligned.take(read))
        # Labels that favour doubtful rows, as an audit's may, must not speak surely for the clear ones.
        kinds = 2 * kinds + (expected > np.median(expected))
        groups = read if self.groups is None else self.groups[read]
        disputes = Disputes(kinds, expected, gains[read] / apart[read], groups, apart[read])
        return disputes.open_gain(below, above, equal_rows(apart[np.isnan(gains)]), self.level)

    @cached_property
    def _read(self) -> Ints:
        first, labelled = self.candidates[0], self.labels.rows
        most = most_rows(len(first.places) or 1, MAX_LOGGED_ROWS)
        return np.union1d(at_most(len(first.rows), most, 0), labelled[at_most(len(labelled), most // 10, 0)])

    @cached_property
    def _expected_losses(self) -> dict[str, Floats] | None:
        """Of each model on each row that is read."""
        rows = self._read
        posteriors = (
            one.leaflet.posterior(one.predictions.take(rows), class_shares=one.own(self.shares))[
                :, np.argsort(one.places)
            ]
            for one in self.candidates
        )
        found = self.task.comparing.expected_losses(
            [one.aligned.take(rows) for one in self.candidates], posteriors
        )
        return (
            None
            if found is None
            else {one.name: each for one, each in zip(self.candidates, found, strict=True)}
        )
