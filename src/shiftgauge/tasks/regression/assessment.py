"""Reading a regression's new predictions against a leaflet."""

from functools import cached_property
from typing import Any

import numpy as np

from shiftgauge.core.arrays import Bools, Floats
from shiftgauge.tasks.assessment import Assessment
from shiftgauge.tasks.base import Metric
from shiftgauge.tasks.belief import Belief
from shiftgauge.tasks.regression.errors import ErrorModel
from shiftgauge.tasks.regression.outcomes import Cells, Outcomes
from shiftgauge.tasks.regression.reference import Reference, banded
from shiftgauge.tasks.regression.shape import Shape
from shiftgauge.tasks.summary import StressTest


class ValueAssessment(Assessment):
    @property
    def reference(self) -> Reference:
        reference: Reference = self.contents.reference
        return reference

    @cached_property
    def _from_inputs(self) -> Floats | None:
        return self.reference.scales_from_inputs(self.predictions)

    @cached_property
    def ease(self) -> Floats:
        found = self._from_inputs
        return self.reference.scales(self.predictions.values) if found is None else found

    @cached_property
    def free(self) -> Bools:
        free = self.in_sample.copy()
        free[self.labelled.rows] = False
        return free if free.any() or self.is_exact else self.in_sample

    @cached_property
    def model(self) -> ErrorModel:
        shape = self.reference.errors if self._from_inputs is None else self.reference.errors_left
        if not shape.nodes.any():
            shape = Shape(nodes=[-1, 1], chances=[0.5, 0.5])
        calm = float(np.log(np.average(self.ease, weights=self.sizes) * (shape.chances @ abs(shape.nodes))))
        belief = Belief(
            centre=calm + 0.08,
            below=0.08,
            above=0.4,
            noise=self.contents.independent_rows**-0.5,
            least=calm - 20,
            most=calm + 20,
        )
        return ErrorModel(
            Cells.of(self.predictions.values, self.ease, self.sizes), shape, belief, calm, np.zeros(4)
        )

    @cached_property
    def draws(self) -> Floats:
        rows, truths = self.labelled
        predicted = self.predictions.values[rows]
        return self.model.draws(predicted, self.ease[rows], predicted - truths, self.worth)

    def outcomes(self, level: float = 0.9, costs: Any = None) -> Outcomes:
        predicted, (rows, truths), free = self.predictions.values, self.labelled, self.free
        if self.is_exact:
            return Outcomes(predicted, truths)
        left = self.rows - len(rows)
        cells = Cells.of(predicted[free], self.ease[free], np.full(free.sum(), left / free.sum()))
        independent = left * self.independent_rows / len(self.sample)
        unlabelled = self.model.unlabelled(self.draws, cells, max(independent, 1), self.reference.near_zero)
        return Outcomes(predicted[rows], truths.astype(float), unlabelled, self.worth)

    def posterior(self) -> Floats:
        predicted, shape = self.predictions.values, self.model.shape
        offsets, spreads = self.model.offsets_and_spreads(self.draws[:1], predicted, self.ease)
        expected = predicted - offsets[0] - spreads[0] * (shape.chances @ shape.nodes)
        expected[self.labelled.rows] = self.labelled.labels
        return np.asarray(expected)

    def details(self, outcomes: Outcomes) -> dict[str, Any]:
        predicted, (rows, truths) = self.predictions.values, self.labelled
        errors = np.zeros(len(predicted))
        if not self.is_exact:
            errors = self.model.typical_errors(self.draws[:1], predicted, self.ease)
        errors[rows] = predicted[rows] - truths
        bands = banded(predicted[self.in_sample], errors[self.in_sample])[1]
        scale = self.rows / len(self.sample)
        return {
            "errors": tuple(band.model_dump() | {"rows": round(band.rows * scale)} for band in bands),
            "entropy_counts": tuple(self.reference.counts(self.sample.values).tolist()),
        }

    def label_noise(self, outcomes: Outcomes, metric: Metric) -> float:
        cells, draws = self.model.cells, self.draws[:1].repeat(101, axis=0)
        some = self.model.unlabelled(draws, cells, 100, self.reference.near_zero)
        return float(10 * np.std(Outcomes(np.zeros(0), np.zeros(0), some).values([metric])))

    def as_site(self, name: str) -> StressTest:
        rows, truths = self.labelled
        value = float(np.abs(self.predictions.values[rows] - truths).mean())
        return StressTest(name=name, kind="site", rows=self.rows, value=value, signals={})

    @cached_property
    def moved(self) -> bool:
        before = np.array([band.rows for band in self.reference.bands])
        now = self.reference.counts(self.sample.values)
        gap = np.abs(np.cumsum(now / now.sum() - before / before.sum())).max()
        return bool(gap > 1.63 * np.sqrt(1 / self.independent_rows + 1 / self.contents.independent_rows))
