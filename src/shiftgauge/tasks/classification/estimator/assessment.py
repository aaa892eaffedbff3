"""Reading new predictions against a leaflet: from signals to a belief, and with any labels to outcomes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from math import hypot
from typing import Any

import numpy as np

from shiftgauge.core.answers import Scoring, scoring_of
from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.core.classes import NO_ANSWER
from shiftgauge.core.errors import InputError
from shiftgauge.core.notices import Notice
from shiftgauge.tasks.assessment import Assessment, OperatingPoint, Part, ShareChange
from shiftgauge.tasks.base import Metric
from shiftgauge.tasks.belief import Belief
from shiftgauge.tasks.classification import flagging
from shiftgauge.tasks.classification.cells import Cells
from shiftgauge.tasks.classification.estimator import (
    cautions,
    details,
    learned,
    linear,
    moves,
    segments,
    sites,
    thesis,
)
from shiftgauge.tasks.classification.estimator.evidence import Evidence
from shiftgauge.tasks.classification.estimator.explanations import Explanations, explanations_of, judges
from shiftgauge.tasks.classification.estimator.learned import Coefficients
from shiftgauge.tasks.classification.estimator.neighbours import Placement, place
from shiftgauge.tasks.classification.metrics import OVER_THRESHOLDS
from shiftgauge.tasks.classification.outcomes import Outcomes
from shiftgauge.tasks.classification.outlook import Outlook
from shiftgauge.tasks.classification.rows import RowModel
from shiftgauge.tasks.classification.signals import Reading, measure
from shiftgauge.tasks.classification.summaries import summarise_site
from shiftgauge.tasks.outcomes import BaseOutcomes
from shiftgauge.tasks.summary import Distance, StressTest

# The model's confidence is the same everywhere if it varies by less than this.
_NO_VARIETY = 0.005
# The model is stuck if under this share of the other decisions is left, and this many were expected.
_DECISIONS_LEFT, _DECISIONS_EXPECTED = 0.02, 10
# Given class shares are taken to be right to about this much.
_SHARES_SLACK = 0.01
_OPEN_MIND, _ONE_DEVIATION = 0.25, 0.683
_MORE = 10
# A prompted model stays as sure on harder rows. In place of `Coefficients.unseen`: see benchmarks/answers.py.
_UNSEEN_IN_ANSWERS = 0.3
# Its confidence also sorts the rows less well than on the source, which costs about this many labels.
_LABELS_LOST = 4


class ClassAssessment(Assessment):
    @cached_property
    def reading(self) -> Reading:
        return Reading(self.contents.reference, self.sample, self.class_shares)

    @cached_property
    def evidence(self) -> Evidence:
        source = self.contents.source
        return Evidence(
            source_accuracy=source.value,
            source_signals=source.signals,
            tests=self.contents.tests,
            signals={name: value for name, value in measure(self.reading).items() if name in source.signals},
            classes=len(self.contents.classes),
            source_rows=self.contents.independent_rows,
            rows=self.independent_rows,
            model_stressed=self.contents.model_stressed,
            skill=self.contents.reference.profile.skill,
            shares_known=self.class_shares is not None,
        )

    @cached_property
    def explanations(self) -> Explanations:
        return explanations_of(self.evidence)

    @property
    def coefficients(self) -> Coefficients:
        return learned.shipped(self.class_shares is not None)

    @cached_property
    def decided(self) -> Floats:
        """Each class's share of the decisions."""
        return self.reading.decided

    @property
    def is_blind(self) -> bool:
        """One-hot or constant scores do not tell an easy row from a hard one."""
        constant = np.ptp(np.exp(self.reading.scored.max(axis=1))) < _NO_VARIETY
        return bool(constant or self.contents.reference.scoring == "none")

    @cached_property
    def scoring(self) -> Scoring:
        """Stored rows no longer know that they were answers, but their leaflet does."""
        own = scoring_of(self.predictions)
        return self.contents.reference.scoring if own == "scores" else own

    @property
    def is_rough(self) -> bool:
        return {self.scoring, self.contents.reference.scoring} != {"scores"}

    @property
    def is_stuck(self) -> bool:
        """Whether the model gives one answer to all but a trace of the rows, unlike before."""
        if self.class_shares is None:
            others = 1 - self.contents.source.signals["top_share"]
        else:
            others = 1 - self.class_shares[self.decided.argmax()]
        expected = others * len(self.sample) >= _DECISIONS_EXPECTED
        return bool(expected and 1 - self.decided.max() <= _DECISIONS_LEFT * others)

    def belief(self, level: float = learned.LEARNED_LEVEL) -> Belief:
        """About the accuracy, before any label. The other methods give only an interval at one level."""
        if self.contents.method == "linear":
            return Belief.through(linear.estimate(self.evidence, level), level)
        if self.contents.method == "thesis":
            interval = thesis.estimate(self.evidence, level, self._distance(), self.contents.seed)
            return Belief.through(interval, level)
        return self._default_belief

    @cached_property
    def _default_belief(self) -> Belief:
        belief = learned.belief(self.explanations, self.coefficients)
        belief = sites.corrected(belief, self.explanations, self.evidence, self.coefficients)
        if self.is_rough:
            unseen = _UNSEEN_IN_ANSWERS * np.sqrt(
                np.prod(np.clip([belief.centre, 1 - belief.centre], 0.03, 1))
            )
            belief = belief.but(below=hypot(belief.below, unseen), above=hypot(belief.above, unseen))
        if self.scoring == "none" != self.contents.reference.scoring:  # Bare answers look wholly sure.
            belief = belief.but(centre=self.contents.source.value)
        if self.is_blind or self.is_stuck:
            belief = belief.reaching(0, 1 if self.is_blind else belief.centre)
        return belief.within(*self.bounds)

    @property
    def bounds(self) -> tuple[float, float]:
        """What accuracies these decisions can have, in the class shares if they are given."""
        answered = 1 - float(np.average(self.predictions.decisions == NO_ANSWER, weights=self.sizes))
        if (shares := self.class_shares) is None:
            return 0.0, answered
        least, most = (self.decided + shares).max() - 1, np.minimum(self.decided, shares).sum()
        return float(max(least - _SHARES_SLACK, 0)), float(min(most + _SHARES_SLACK, answered))

    @cached_property
    def blended_posterior(self) -> Floats:
        """Each row's class probabilities under the explanations, weighed as the estimate weighs them."""
        reading, weights = self.reading, learned.weights(self.explanations, self.coefficients)
        clustered = [getattr(reading, name) for name in judges(self.evidence)]
        groups = [reading.calibrated], [reading.label_shifted], [reading.matched], clustered
        # Added one at a time, since a stack would copy them all.
        blend = np.zeros_like(reading.calibrated)
        for weight, group in zip(weights, groups, strict=True):
            for posterior in group:
                blend += weight / len(group) * posterior
        blend = reading.unlifted(blend)
        if self.in_sample.all():
            return blend
        everywhere = self._row_by_row.calibrated.copy()
        everywhere[self.in_sample] = blend
        return everywhere

    @cached_property
    def _row_by_row(self) -> Reading:
        return self.reading if self.in_sample.all() else Reading(self.contents.reference, self.predictions)

    @cached_property
    def confidences(self) -> Floats:
        """The calibrated chance that each decision is right."""
        return self._row_by_row.chosen(self._row_by_row.calibrated)

    @cached_property
    def row_model(self) -> RowModel:
        return self.rows_under(self.blended_posterior)

    def rows_under(self, posterior: Floats) -> RowModel:
        # Labelled sites and the other methods speak only through the belief.
        by_scores = self.contents.method == "default" and not self.evidence.of_kind("site", "group")
        return RowModel(
            self.predictions,
            posterior,
            self.confidences,
            self.in_sample,
            self.sizes,
            self.labelled.rows,
            self.labelled.labels,
            self.flagging and flagging.decisions_at(self.predictions, self.flagging),
            self.weighing,
            (lambda: self.blended_posterior) if by_scores else None,
            self.contents.reference.ranking_gaps,
        )

    @property
    def ease(self) -> Floats:
        return self.confidences

    @property
    def sample_ease(self) -> Floats:
        return self.reading.chosen(self.reading.matched)

    @property
    def traits(self) -> Sequence[Floats]:
        decisions = self.predictions.decisions - NO_ANSWER
        return self.ease, (decisions == np.bincount(decisions[self.labelled.rows]).argmax()).astype(float)

    def outcomes(self, level: float = learned.LEARNED_LEVEL, costs: Any = None) -> Outcomes:
        """What may be true of the rows, given the labels."""
        outlook = self.outlook.model_copy(update={"belief": self.belief(level)})
        count = len(self.labelled.rows)
        heeded = count / (count + _LABELS_LOST) if count and self.is_rough else 1
        found = self.row_model.outcomes(outlook, self.worth * heeded, costs)
        return replace(found, ranks=None, ranked=None) if self.scoring == "none" else found

    def why_undefined(self, metric: Metric) -> str:
        if self.scoring == "none" and metric.kind in ("roc_auc", *OVER_THRESHOLDS):
            return "It needs scores that rank the rows, and these answers have none."
        return metric.undefined

    @property
    def places(self) -> Ints:
        """Each row's cell in `outlook`."""
        return self.row_model.places

    @cached_property
    def outlook(self) -> Outlook:
        return self.outlook_of(self.belief(), self.row_model.cells)

    def outlook_of(self, belief: Belief, cells: Cells) -> Outlook:
        reference = self.contents.reference
        return Outlook(
            belief=belief,
            cells=cells,
            source_counts=np.array(reference.class_counts) * self.contents.independent_rows / reference.rows,
            shares=self.class_shares,
            crowding=self.rows / self.evidence.rows,
            spread=self.coefficients.spread,
        )

    @cached_property
    def placement(self) -> Placement:
        return place(self.evidence)

    def intervals(self, outcomes: BaseOutcomes, metrics: Sequence[Metric], level: float) -> Floats:
        found = outcomes.intervals(metrics, level)
        deployed = np.array_equal(self.row_model.scored, self.predictions.decisions)
        if deployed and not len(self.labelled.rows):  # The draws only approximate this.
            found[[metric.kind == "accuracy" for metric in metrics]] = self.belief(level).interval(level)
        return found

    def parts(
        self, outcomes: Outcomes, members: Mapping[str, tuple[Ints, int]], costs: Any
    ) -> dict[str, Part]:
        return segments.parts_of(self, outcomes, members, costs)

    def details(self, outcomes: Outcomes) -> dict[str, Any]:
        return details.details_of(self, outcomes)

    def tradeoff(
        self, outcomes: Outcomes, metric: Metric, level: float
    ) -> tuple[str | None, list[OperatingPoint]]:
        if self.is_blind and self.flagging:
            raise InputError(
                "A threshold needs scores that tell rows apart, but every new row has the same confidence. "
                "Log the model's probabilities, or leave the threshold out."
            )
        place = self.flagging.place if self.flagging else flagging.flagged_class(metric, self.contents)
        if place is None or self.is_blind:
            return None, []
        return self.contents.classes[place], list(flagging.tradeoff(self, outcomes, place, level))

    def posterior(self) -> Floats:
        return self.row_model.expected(self.outcomes())

    def label_noise(self, outcomes: Outcomes, metric: Metric) -> float:
        return float(np.nanstd(self.outlook.sampling_alone(outcomes).values([metric])) * np.sqrt(self.rows))

    def audited_share(self, outcomes: Outcomes, metric: Metric) -> float:
        if metric.kind != "precision" or metric.place is None or self.flagging:
            return 1.0
        return float(
            outcomes.tally.free @ outcomes.tally.deciding[:, metric.place] / outcomes.tally.free.sum()
        )

    def narrowings(self, level: float) -> Iterator[tuple[str, str, float]]:
        if self.contents.method != "default" or self.is_rough or self.is_blind or self.is_stuck:
            return

        def width(**changes: Any) -> float:
            supposed = replace(self.explanations, **changes)
            _, low, high = learned.belief(supposed, learned.shipped(supposed.shares_known)).interval(level)
            return high - low

        now, more_source = width(), _MORE * self.explanations.source_rows
        yield "more_rows", f"{_MORE} times the new rows", width(rows=_MORE * self.explanations.rows) / now
        yield (
            "more_source_rows",
            f"a fit on {_MORE} times the labelled rows",
            width(source_rows=more_source) / now,
        )
        yield "class_shares", "the new data's class shares", width(shares_known=True, correction=0) / now
        yield "model", "the model itself to stress", width(stressed=True) / now

    def as_site(self, name: str) -> StressTest:
        belief = Belief(centre=self.belief().centre, below=_OPEN_MIND, above=_OPEN_MIND, noise=0)
        outcomes = self.row_model.outcomes(self.outlook.model_copy(update={"belief": belief}), self.worth)
        [[value, low, high]] = outcomes.intervals([self.contents.task.headline], _ONE_DEVIATION).tolist()
        fields = {"name": name, "kind": "site", "value": value, "doubt": (high - low) / 2}
        return summarise_site(self.contents.reference, self.sample, outcomes.actual[0], **fields)

    @cached_property
    def moved(self) -> bool:
        return moves.scores_moved(self)

    def share_changes(self, moved: bool) -> tuple[list[ShareChange], Floats]:
        return moves.share_changes(self, moved)

    def data_notices(self) -> Iterator[Notice]:
        yield from cautions.data_notices(self)
        yield from super().data_notices()

    def label_notices(self) -> Iterator[Notice]:
        yield from super().label_notices()
        yield from cautions.label_notices(self)

    def method_notices(self, level: float) -> Iterator[Notice]:
        yield from cautions.method_notices(self)
        yield from super().method_notices(level)

    def _distance(self) -> Distance:
        distance = self.contents.distance or ("gde" if "gde" in self.evidence.signals else "atc")
        if distance not in self.evidence.signals:
            lacking = "the second model" if distance == "gde" else "the model's features"
            raise InputError(f"This leaflet estimates from the distance {distance!r}, which needs {lacking}.")
        return distance
