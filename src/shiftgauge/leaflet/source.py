"""The labelled predictions that a leaflet is built on, from a model or from a log."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, get_args

import numpy as np

from shiftgauge.causes import InputSummary
from shiftgauge.core.arrays import Ints
from shiftgauge.core.checks import whole
from shiftgauge.core.classes import UNKNOWN
from shiftgauge.core.errors import InputError, listed
from shiftgauge.core.notices import Notice
from shiftgauge.core.predictions import Predictions
from shiftgauge.data.paths import within
from shiftgauge.estimation.summary import Method
from shiftgauge.estimation.thesis import Distance
from shiftgauge.inference import grouping
from shiftgauge.inference.setup import Setup
from shiftgauge.leaflet.contents import LeafletContents, Scorecard
from shiftgauge.leaflet.sites import at_site
from shiftgauge.metrics.calibration import brier_of, log_loss_of, reliability_of
from shiftgauge.stress.summaries import StressTest, summarise
from shiftgauge.tasks.classification.deciding import Rule
from shiftgauge.tasks.classification.labels import FEWEST_ROWS, read
from shiftgauge.tasks.classification.signals import SIGNALS, Reading, Reference, describe_source
from shiftgauge.version import __version__

_SMALLEST_GROUP = 50
_MOST_GROUPS = 30
_MOST_CONFUSED_PAIRS = 2000


@dataclass(frozen=True)
class Choices:
    method: Method
    distance: Distance | None
    seed: int

    def __post_init__(self) -> None:
        if self.method not in get_args(Method):
            raise InputError(f"Expected a method among {listed(get_args(Method))}, got {self.method!r}.")
        if self.distance is not None and (self.method != "thesis" or self.distance not in get_args(Distance)):
            raise InputError(
                f"Expected method='thesis' with a distance among {listed(get_args(Distance))}, "
                f"got {self.method!r} with {self.distance!r}."
            )
        whole(self.seed, "seed", 0)


@dataclass(frozen=True)
class LabelledSource:
    predictions: Predictions
    labels: Ints
    groups: tuple[list[str], Ints] | None
    choices: Choices
    notices: Sequence[Notice]
    _site_notices: list[Notice] = field(default_factory=list, init=False)

    def __post_init__(self) -> None:
        needs = SIGNALS[self.choices.distance].needs if self.choices.distance else None
        if needs is not None and needs not in self._inputs(self.predictions):
            lacking = {"second": "a second model", "features": "the model's features"}[needs]
            raise InputError(
                f"The distance {self.choices.distance!r} needs {lacking}. Give that, or use 'atc'."
            )

    @cached_property
    def reference(self) -> Reference:
        return describe_source(self.predictions, self.labels)

    @cached_property
    def rule(self) -> Rule:
        return Rule.of(self.predictions)

    def inputs(self, named: Any = None, groups: Any = None) -> InputSummary | None:
        """`named` and `groups` are the user's options."""
        numbers = None if self.groups is None else self.groups[1]
        return InputSummary.of(self.predictions, self.labels, numbers, named, groups, self.choices.seed)

    def _inputs(self, predictions: Predictions) -> frozenset[str]:
        return Reading(self.reference, predictions).inputs

    def site(
        self, name: str, predictions: Predictions, labels: Any, notices: Sequence[Notice] = ()
    ) -> StressTest:
        """Labelled rows from another site or period."""
        if labels is None or len(labels) != len(predictions) or len(labels) < FEWEST_ROWS:
            raise InputError(f"The site {name!r} needs at least {FEWEST_ROWS} rows, each with a label.")
        if self._inputs(predictions) != self._inputs(self.predictions):
            raise InputError(
                f"The site {name!r} needs the same features, second model and views as the source."
            )
        predictions = self.rule.applied(predictions)
        with within(f"The site {name!r}"):
            numbers, found = read(labels, predictions.classes, predictions.decisions)
        self._site_notices.extend(at_site(name, [*notices, *found, *self.rule.notices(predictions)]))
        return summarise(self.reference, predictions, numbers, name=name, kind="site")

    def _group_tests(self) -> list[StressTest]:
        """The largest groups, each as a site. They are numbered, because a name could be a patient's."""
        if self.groups is None or len(self.groups[0]) < 2:
            return []
        numbers = self.groups[1]
        sizes = np.bincount(numbers)
        largest = [group for group in np.argsort(-sizes, kind="stable") if sizes[group] >= _SMALLEST_GROUP]
        members = (numbers == group for group in largest[:_MOST_GROUPS])
        return [
            summarise(
                self.reference,
                self.predictions.take(rows),
                self.labels[rows],
                name=f"group {place}",
                kind="group",
            )
            for place, rows in enumerate(members, start=1)
        ]

    def _scorecard(self) -> Scorecard:
        reliability = reliability_of(self.predictions, self.labels)
        return Scorecard(
            reliability=reliability,
            ece=reliability.ece,
            brier=brier_of(self.predictions, self.labels),
            log_loss=log_loss_of(self.predictions, self.labels),
            mistakes=self._commonest_mistakes(),
        )

    def _commonest_mistakes(self) -> tuple[tuple[int, int, int], ...]:
        decisions, classes = self.predictions.decisions, len(self.predictions.classes)
        wrong = (decisions != self.labels) & (self.labels != UNKNOWN)
        cells, rows = np.unique(self.labels[wrong] * classes + decisions[wrong], return_counts=True)
        largest = np.argsort(-rows, kind="stable")[:_MOST_CONFUSED_PAIRS]
        return tuple((*divmod(int(cells[place]), classes), int(rows[place])) for place in largest)

    def contents(
        self,
        tests: Iterable[StressTest],
        setup: Setup | None,
        inputs: InputSummary | None,
        skipped: dict[str, str],
        late_notices: Iterable[Notice] = (),
    ) -> LeafletContents:
        alike, independent = 0.0, float(len(self.labels))
        if self.groups is not None:
            right = (self.predictions.decisions == self.labels).astype(float)
            alike = grouping.correlation(right, self.groups[1])
            independent = grouping.independent_rows(self.groups[1], alike)
        notices = [*self.notices, *self._site_notices]
        if skipped:
            why = "These shifts were left out, since they change nothing or the model cannot take them"
            notices.append(Notice("shifts_skipped", f"{why}: {listed(skipped, 20)}."))
        return LeafletContents(
            classes=self.predictions.classes,
            named=self.predictions.named,
            method=self.choices.method,
            distance=self.choices.distance,
            seed=self.choices.seed,
            fitted_by=__version__,
            setup=setup,
            reference=self.reference,
            source=summarise(self.reference, self.predictions, self.labels, name="no shift", kind="shift"),
            independent_rows=independent,
            group_correlation=alike,
            tests=(*tests, *self._group_tests()),
            skipped_shifts=skipped,
            warnings=(*notices, *late_notices),
            scorecard=self._scorecard(),
            rule=self.rule,
            inputs=inputs,
        )
