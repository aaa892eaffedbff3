"""Reading a regression's new predictions against a leaflet: a belief, and with any labels the outcomes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.core.errors import listed
from shiftgauge.core.notices import Notice
from shiftgauge.tasks.assessment import Assessment, Part
from shiftgauge.tasks.base import Metric
from shiftgauge.tasks.regression import learned, segments, sites
from shiftgauge.tasks.regression.errors import ErrorModel
from shiftgauge.tasks.regression.metrics import KINDS, bias, checked, mae
from shiftgauge.tasks.regression.outcomes import Cells, Outcomes
from shiftgauge.tasks.regression.reading import Reading, Statistics
from shiftgauge.tasks.regression.reference import Reference, banded
from shiftgauge.tasks.summary import StressTest

# The model is stuck if this share of its predictions span so little of what the source's did.
_STUCK_SHARE, _STUCK_SPAN = 0.96, 0.01
_OUTSIDE_SHARE, _ROWS_TO_TELL = 0.05, 5
_FAR_OFF = 10
_OPEN_MIND, _ONE_DEVIATION = 1.0, 0.683
# Kolmogorov's statistic exceeds this once in a hundred times.
_BY_CHANCE, _NOVEL = 1.63, 0.03
_NOISE_ROWS = 100


@dataclass(frozen=True)
class ValueAssessment(Assessment):
    kept_leaves: Ints | None = None
    """(rows, trees): where the rows' inputs led, if those have been let go."""

    def __post_init__(self) -> None:
        super().__post_init__()
        checked(self.predictions.values, "predictions")

    @property
    def reference(self) -> Reference:
        reference: Reference = self.contents.reference
        return reference

    @cached_property
    def reading(self) -> Reading:
        kept, rows = self.kept_leaves, self.in_sample.sum()
        leaves = self.reference.leaves(self.predictions) if kept is None else kept.T.astype(int)
        found = Reading(
            self.reference, self.predictions, leaves, self.in_sample, rows, self.contents.independent_rows
        )
        return found if self.groups is None else replace(found, rows=self.independent_rows)

    @property
    def sample_ease(self) -> Floats:
        return self.reference.scales(self.sample.values)

    @cached_property
    def ease(self) -> Floats:
        """The size of error to expect in each row."""
        return self.reading.scales

    @property
    def traits(self) -> list[Floats]:
        return [self.ease, self.predictions.values]

    @cached_property
    def statistics(self) -> Statistics:
        return self.reading.statistics(learned.shipped(self.reading.tier).crowding)

    @cached_property
    def model(self) -> ErrorModel:
        """Before any label."""
        shape, found = self.reading.shape, self.statistics
        belief = learned.belief(found, shape.scatter / np.sqrt(self.contents.independent_rows))
        belief, lean = sites.corrected(belief, found, self.contents.tests)
        cells = Cells.of(self.predictions.values, self.ease, self.sizes)
        return ErrorModel(cells, shape, belief, found.calm).leaning(lean)

    @cached_property
    def draws(self) -> Floats:
        rows, truths = self.labelled
        predicted = self.predictions.values[rows]
        return self.model.draws(predicted, self.ease[rows], predicted - truths, self.worth)

    def outcomes(self, level: float = 0.9, costs: Any = None) -> Outcomes:
        return self._outcomes

    @cached_property
    def _outcomes(self) -> Outcomes:
        predicted, (rows, truths) = self.predictions.values, self.labelled
        if self.is_exact:
            return Outcomes(predicted, truths)
        free, left = self.in_sample.copy(), self.rows - len(rows)
        free[rows] = False
        free = free if free.any() else self.in_sample
        cells = Cells.of(predicted[free], self.ease[free], np.full(free.sum(), left / free.sum()))
        independent = max(left * self.independent_rows / len(self.sample), 1)
        unlabelled = self.model.unlabelled(self.draws, cells, independent, self.reference.near_zero)
        return Outcomes(predicted[rows], truths.astype(float), unlabelled, self.worth)

    def supposing(self, model: ErrorModel, ease: Floats) -> "ValueAssessment":
        """The same rows under another belief."""
        other = replace(self)
        vars(other).update(model=model, ease=ease)
        return other

    def parts(
        self, outcomes: Outcomes, members: Mapping[str, tuple[Ints, int]], costs: Any
    ) -> dict[str, Part]:
        if self.is_exact:
            return super().parts(outcomes, members, costs)
        return segments.parts_of(self, outcomes, members)

    def posterior(self) -> Floats:
        """Each row's expected truth."""
        return np.asarray(self.predictions.values - self._errors(typical=False))

    def _errors(self, typical: bool) -> Floats:
        predicted, (rows, truths) = self.predictions.values, self.labelled
        errors: Floats = np.zeros(len(predicted))
        if not self.is_exact:
            errors = self.model.errors(self.draws[:1], predicted, self.ease, typical)
        errors[rows] = predicted[rows] - truths
        return errors

    def details(self, outcomes: Outcomes) -> dict[str, Any]:
        shown = self.in_sample | self.is_exact
        bands = banded(self.predictions.values[shown], self._errors(typical=True)[shown])[1]
        ends = (np.cumsum([band.rows for band in bands]) * self.rows / shown.sum()).round().astype(int)
        counts = np.diff(ends, prepend=0).tolist()
        return {
            "errors": tuple(
                one.model_dump() | {"rows": rows} for one, rows in zip(bands, counts, strict=True)
            ),
            "entropy_counts": tuple(self.reference.counts(self.sample.values).tolist()),
            "signals": {} if self.is_exact else self.statistics._asdict(),
        }

    def label_noise(self, outcomes: Outcomes, metric: Metric) -> float:
        if self.is_exact:
            return outcomes.sampling_deviation(metric)
        draws = self.draws[:1].repeat(_NOISE_ROWS + 1, axis=0)
        some = self.model.unlabelled(draws, self.model.cells, _NOISE_ROWS, self.reference.near_zero, tails=0)
        values = Outcomes(np.zeros(0), np.zeros(0), some).values([metric])
        # The luck of smooth cells understates that of a count.
        share = float(values[0, 0] * (1 - values[0, 0])) if metric.setting is not None else 0.0
        return float(np.sqrt(max(_NOISE_ROWS * np.var(values), share)))

    def as_site(self, name: str) -> StressTest:
        open_minded = self.model.belief.but(below=_OPEN_MIND, above=_OPEN_MIND)
        outcomes = self.supposing(replace(self.model, belief=open_minded).leaning(None), self.ease).outcomes()
        [[value, low, high]] = outcomes.intervals([KINDS["mae"]], _ONE_DEVIATION).tolist()
        signals = self.statistics._asdict() | {"lean": bias(outcomes)[0] / (mae(outcomes)[0] or 1)}
        doubt = (high - low) / 2
        return StressTest(name=name, kind="site", rows=self.rows, value=value, doubt=doubt, signals=signals)

    @cached_property
    def moved(self) -> bool:
        histogram = self.reference.histogram
        before, now = np.array(histogram.counts), histogram.counted(self.sample.values)
        gap = np.abs(np.cumsum(now / now.sum() - before / before.sum())).max()
        noise = np.sqrt(1 / self.independent_rows + 1 / self.contents.independent_rows)
        return bool(gap > _BY_CHANCE * noise or self._outside > _NOVEL)

    @cached_property
    def _outside(self) -> float:
        """The share of the predictions that lie well beyond the source's, or 0 if they are only a few."""
        (low, *_, high), values = np.tile(self.reference.predictions.nodes, 2), self.sample.values
        margin = max((high - low) / 10, self.reference.unit)
        count = np.count_nonzero((values < low - margin) | (values > high + margin))
        return count / len(values) if count >= _ROWS_TO_TELL else 0.0

    def data_notices(self) -> Iterator[Notice]:
        values, source, shown = self.sample.values, self.reference.predictions, KINDS["mae"].shown
        ends = np.array([1 - _STUCK_SHARE, 1 + _STUCK_SHARE]) / 2
        span = np.ptp(source.quantiles(np.array([0.1, 0.9])))
        if len(values) >= _ROWS_TO_TELL and np.ptp(np.quantile(values, ends)) < _STUCK_SPAN * span:
            yield Notice(
                "stuck_model",
                f"The model answers about {shown(np.median(values))} for nearly every row, and its answers "
                "used to vary. Unless the rows really are alike, check the model and its inputs.",
            )
        if self._outside > _OUTSIDE_SHARE:
            yield Notice(
                "outside_source_range",
                f"{self._outside:.0%} of the predictions lie well outside those of the labelled data, about "
                f"{shown(source.nodes[0])} to {shown(source.nodes[-1])}, so their errors are unknown. "
                "Check the units, and label some of those rows.",
            )
        yield from super().data_notices()

    def label_notices(self) -> Iterator[Notice]:
        yield from super().label_notices()
        rows, truths = self.labelled
        usual = max(self.reference.unit, self.reference.predictions.deviation / _FAR_OFF)
        if (
            len(rows)
            and (size := np.median(np.abs(self.predictions.values[rows] - truths))) > _FAR_OFF * usual
        ):
            yield Notice(
                "labels_far_off",
                f"The labels typically miss the predictions by {KINDS['mae'].shown(size)}, far more than on "
                "the labelled data. Check that they are in the same units, and for the same rows.",
            )

    def method_notices(self, level: float) -> Iterator[Notice]:
        if (model := self.reference.loss_model) and not self.is_exact and self.reading.leaves is None:
            what = "the model's features" if model.features else f"the inputs {listed(model.columns)}"
            yield Notice(
                "signals_left_out",
                f"The leaflet could use {what}, but they were not all given. The estimate rests on the "
                "predictions alone, and sees less of a shift.",
            )
        yield from super().method_notices(level)
