"""Reading new predictions against a leaflet: from signals to a belief, and with any labels to outcomes."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from shiftgauge.core.arrays import Bools, Floats, Ints
from shiftgauge.core.errors import InputError
from shiftgauge.core.predictions import Predictions
from shiftgauge.estimation import learned, linear, sites, thesis
from shiftgauge.estimation.evidence import Evidence
from shiftgauge.estimation.explanations import Explanations, explanations_of, judges
from shiftgauge.estimation.labelled import Labelled, worth_of
from shiftgauge.estimation.learned import Coefficients
from shiftgauge.estimation.summary import SourceSummary
from shiftgauge.inference import grouping
from shiftgauge.tasks.belief import Belief
from shiftgauge.tasks.classification.outcomes import Outcomes
from shiftgauge.tasks.classification.outlook import Outlook
from shiftgauge.tasks.classification.rows import RowModel
from shiftgauge.tasks.classification.signals import Reading, measure

FEWEST_NEW_ROWS = 10
# The model's confidence is the same everywhere if it varies by less than this.
_NO_VARIETY = 0.005
# The model is stuck if under this share of the other decisions is left, and this many were expected.
_DECISIONS_LEFT, _DECISIONS_EXPECTED = 0.02, 10
# Given class shares are taken to be right to about this much.
_SHARES_SLACK = 0.01


@dataclass(frozen=True)
class Assessment:
    contents: SourceSummary
    predictions: Predictions
    """With their columns in the leaflet's order."""
    class_shares: Floats | None = None
    groups: Ints | None = None
    total: int | None = None
    """How many rows the predictions stand for, if they are a sample."""
    uniform: Bools | None = None
    """Which of them are that sample, if others were read for their labels."""
    labelled: Labelled = field(default_factory=Labelled.none)
    segments: Ints | None = None

    def __post_init__(self) -> None:
        if len(self.sample) < FEWEST_NEW_ROWS and not (self.is_exact and len(self.sample)):
            raise InputError(
                f"An estimate needs at least {FEWEST_NEW_ROWS} new rows, got {len(self.sample)}. "
                "200 or more give a useful interval. With so few, label them all."
            )

    @property
    def rows(self) -> int:
        return self.total or len(self.predictions)

    @property
    def is_exact(self) -> bool:
        return len(self.labelled.rows) == self.rows

    @cached_property
    def in_sample(self) -> Bools:
        return np.ones(len(self.predictions), dtype=bool) if self.uniform is None else self.uniform

    @cached_property
    def sample(self) -> Predictions:
        return self.predictions if self.in_sample.all() else self.predictions.take(self.in_sample)

    @cached_property
    def sizes(self) -> Floats:
        """How many of all the rows each prediction stands for. A labelled row stands for itself."""
        standing_in = self.in_sample.copy()
        standing_in[self.labelled.rows] = False
        return np.asarray(1 + standing_in * (self.rows - len(self.predictions)) / max(standing_in.sum(), 1))

    @cached_property
    def reading(self) -> Reading:
        return Reading(self.contents.reference, self.sample, self.class_shares)

    @cached_property
    def evidence(self) -> Evidence:
        source = self.contents.source
        return Evidence(
            source_accuracy=source.accuracy,
            source_signals=source.signals,
            tests=self.contents.tests,
            signals={name: value for name, value in measure(self.reading).items() if name in source.signals},
            classes=len(self.contents.classes),
            source_rows=self.contents.independent_rows,
            rows=self._independent_rows(),
            model_stressed=self.contents.setup is not None,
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
        return np.bincount(self.sample.decisions, minlength=len(self.sample.classes)) / len(self.sample)

    @property
    def is_blind(self) -> bool:
        """One-hot or constant scores do not tell an easy row from a hard one."""
        return bool(np.ptp(np.exp(self.sample.log_probabilities.max(axis=1))) < _NO_VARIETY)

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
        if self.is_blind or self.is_stuck:
            belief = belief.reaching(0, 1 if self.is_blind else belief.centre)
        return belief.within(*self.bounds)

    @property
    def bounds(self) -> tuple[float, float]:
        """What accuracies these decisions can have in the given class shares."""
        if (shares := self.class_shares) is None:
            return 0.0, 1.0
        least, most = (self.decided + shares).max() - 1, np.minimum(self.decided, shares).sum()
        return float(max(least - _SHARES_SLACK, 0)), float(min(most + _SHARES_SLACK, 1))

    @cached_property
    def blended_posterior(self) -> Floats:
        """Each row's class probabilities under the explanations, weighed as the estimate weighs them."""
        reading, weights = self.reading, learned.weights(self.explanations, self.coefficients)
        clustered = np.mean([getattr(reading, name) for name in judges(self.evidence)], axis=0)
        posteriors = reading.calibrated, reading.label_shifted, reading.matched, clustered
        blend = reading.unlifted(np.tensordot(np.array(weights), posteriors, 1))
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
        return RowModel(
            self.predictions,
            self.blended_posterior,
            self.confidences,
            self.in_sample,
            self.sizes,
            self.labelled.rows,
            self.labelled.labels,
        )

    @cached_property
    def worth(self) -> float:
        """How much of an independent row each label is."""
        rows, decisions = self.labelled.rows, self.predictions.decisions
        if len(rows) == 0 or self.is_exact:
            return 1.0
        traits = self.confidences, (decisions == np.bincount(decisions[rows]).argmax()).astype(float)
        return worth_of(
            rows, traits, [one for one in (self.groups, self.segments) if one is not None], self.sizes
        )

    def outcomes(self, level: float = learned.LEARNED_LEVEL, costs: Floats | None = None) -> Outcomes:
        """What may be true of the rows, given the labels."""
        outlook = self.outlook.model_copy(update={"belief": self.belief(level)})
        return self.row_model.outcomes(outlook, self.worth, costs)

    @property
    def places(self) -> Ints:
        """Each row's cell in `outlook`."""
        return self.row_model.places

    @cached_property
    def outlook(self) -> Outlook:
        reference = self.contents.reference
        return Outlook(
            belief=self.belief(),
            cells=self.row_model.cells,
            source_counts=np.array(reference.class_counts) * self.contents.independent_rows / reference.rows,
            shares=self.class_shares,
            crowding=self.rows / self.evidence.rows,
            spread=self.coefficients.spread,
        )

    def _independent_rows(self) -> float:
        if self.groups is None:
            return len(self.sample)
        # Without labels, how alike a group's confidences are stands in for how alike its mistakes are.
        groups = self.groups[self.in_sample]
        alike = grouping.correlation(self.reading.chosen(self.reading.matched), groups)
        return grouping.independent_rows(groups, max(alike, self.contents.group_correlation))

    def _distance(self) -> thesis.Distance:
        distance = self.contents.distance or ("gde" if "gde" in self.evidence.signals else "atc")
        if distance not in self.evidence.signals:
            lacking = "the second model" if distance == "gde" else "the model's features"
            raise InputError(f"This leaflet estimates from the distance {distance!r}, which needs {lacking}.")
        return distance
