"""The labelled predictions that a leaflet is built on, from a model or from a log."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, get_args

import numpy as np

from shiftgauge.causes import InputSummary
from shiftgauge.core.arrays import Ints
from shiftgauge.core.checks import whole
from shiftgauge.core.errors import InputError, listed
from shiftgauge.core.notices import Notice
from shiftgauge.core.predictions import Predictions
from shiftgauge.data import grouping
from shiftgauge.data.paths import within
from shiftgauge.inference.setup import Setup
from shiftgauge.leaflet.contents import LeafletContents
from shiftgauge.leaflet.sites import at_site
from shiftgauge.tasks import Task, task_named
from shiftgauge.tasks.labelled import FEWEST_ROWS
from shiftgauge.tasks.summary import Distance, Method, StressTest
from shiftgauge.version import __version__

_SMALLEST_GROUP = 50
_MOST_GROUPS = 30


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
    labels: Any
    """The task's truths."""
    groups: tuple[list[str], Ints] | None
    choices: Choices
    notices: Sequence[Notice]
    input_names: Any = None
    group_column: Any = None
    """This and `input_names` are the user's options."""
    _site_notices: list[Notice] = field(default_factory=list, init=False)

    def __post_init__(self) -> None:
        self.task.check_method(self.choices.method, self.choices.distance, self.predictions)

    @property
    def task(self) -> Task:
        return task_named(self.predictions.task)

    @cached_property
    def inputs(self) -> InputSummary | None:
        numbers, options = (
            None if self.groups is None else self.groups[1],
            (self.input_names, self.group_column),
        )
        return InputSummary.of(self.predictions, self.labels, numbers, *options, self.choices.seed)

    @cached_property
    def reference(self) -> Any:
        kinds = {name: column.kind for name, column in self.inputs.columns.items()} if self.inputs else {}
        return self.task.describe(self.predictions, self.labels, kinds, self.choices.seed)

    def site(
        self, name: str, predictions: Predictions, labels: Any, notices: Sequence[Notice] = ()
    ) -> StressTest:
        """Labelled rows from another site or period."""
        if labels is None or len(labels) != len(predictions) or len(labels) < FEWEST_ROWS:
            raise InputError(f"The site {name!r} needs at least {FEWEST_ROWS} rows, each with a label.")
        if _optional_parts(predictions) != _optional_parts(self.predictions):
            raise InputError(
                f"The site {name!r} needs the same features, second model and views as the source."
            )
        deciding = self.reference.deciding
        predictions = deciding.applied(predictions)
        with within(f"The site {name!r}"):
            truths, found = self.task.read(labels, predictions)
        self._site_notices.extend(at_site(name, [*notices, *found, *deciding.notices(predictions)]))
        return self.task.summarise(self.reference, predictions, truths, name=name, kind="site")

    def _group_tests(self) -> list[StressTest]:
        """The largest groups, each as a site. They are numbered, because a name could be a patient's."""
        if self.groups is None or len(self.groups[0]) < 2:
            return []
        numbers = self.groups[1]
        sizes = np.bincount(numbers)
        largest = [group for group in np.argsort(-sizes, kind="stable") if sizes[group] >= _SMALLEST_GROUP]
        members = (numbers == group for group in largest[:_MOST_GROUPS])
        return [
            self.task.summarise(
                self.reference,
                self.predictions.take(rows),
                self.labels[rows],
                name=f"group {place}",
                kind="group",
            )
            for place, rows in enumerate(members, start=1)
        ]

    def contents(
        self,
        tests: Iterable[StressTest],
        setup: Setup | None,
        skipped: dict[str, str],
        late_notices: Iterable[Notice] = (),
    ) -> LeafletContents:
        alike, independent = 0.0, float(len(self.labels))
        if self.groups is not None:
            alike = grouping.correlation(self.task.losses(self.predictions, self.labels), self.groups[1])
            independent = grouping.independent_rows(self.groups[1], alike)
        notices = [*self.notices, *self._site_notices]
        if skipped:
            why = "These shifts were left out, since they change nothing or the model cannot take them"
            notices.append(Notice("shifts_skipped", f"{why}: {listed(skipped, 20)}."))
        return LeafletContents(
            task_name=self.task.name,
            classes=self.predictions.classes,
            named=self.predictions.named,
            method=self.choices.method,
            distance=self.choices.distance,
            seed=self.choices.seed,
            fitted_by=__version__,
            setup=setup,
            reference=self.reference,
            source=self.task.summarise(
                self.reference, self.predictions, self.labels, name="no shift", kind="shift"
            ),
            independent_rows=independent,
            group_correlation=alike,
            tests=(*tests, *self._group_tests()),
            skipped_shifts=skipped,
            warnings=(*notices, *late_notices),
            inputs=self.inputs,
        )


def _optional_parts(predictions: Predictions) -> tuple[object, ...]:
    features = None if predictions.features is None else predictions.features.shape[1]
    return features, predictions.second is None, predictions.views is None
