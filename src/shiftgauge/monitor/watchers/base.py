"""What a monitor asks of the kind of prediction that it watches."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import Any

import numpy as np

from shiftgauge.causes import InputSummary
from shiftgauge.core.arrays import Bools, Floats, Ints
from shiftgauge.core.errors import InputError
from shiftgauge.core.notices import Notice
from shiftgauge.core.predictions import Predictions, restored
from shiftgauge.leaflet.contents import LeafletContents
from shiftgauge.monitor.alarms import Measured, Reason
from shiftgauge.monitor.batches import Piece
from shiftgauge.monitor.ledger import Page, Places
from shiftgauge.monitor.pending import Counts, Pending
from shiftgauge.monitor.settings import Settings
from shiftgauge.monitor.state import Estimates, Finding, State, Tally
from shiftgauge.tasks.assessment import Assessment
from shiftgauge.tasks.base import Metric
from shiftgauge.tasks.belief import Interval

Streak = Sequence[tuple[int, ...]]


@dataclass(frozen=True)
class Watcher(ABC):
    contents: LeafletContents
    settings: Settings

    @cached_property
    def metric(self) -> Metric:
        return self.contents.task.asked(self.settings.metric, self.contents.classes)

    @cached_property
    def costs(self) -> Floats | None:
        return None if self.settings.costs is None else np.array(self.settings.costs)

    @cached_property
    def metrics(self) -> list[Metric]:
        """Those that a window has."""
        every = [self.contents.task.headline, self.metric, *self.companions()]
        return list({metric.full_name: metric for metric in every}.values())

    @cached_property
    def known_inputs(self) -> InputSummary | None:
        return self.contents.known_inputs

    @property
    def worth(self) -> float:
        """How much of an independent row each row is, as in the source."""
        return self.contents.independent_rows / self.contents.source.rows

    @property
    def reads_rows(self) -> bool:
        """Whether a label needs its row's outputs, and not only its decision and band."""
        return True

    def restored(self, arrays: Mapping[str, Any]) -> Predictions:
        return restored(self.contents.task_name, self.contents.classes, arrays)

    def companions(self) -> list[Metric]:
        return []

    @property
    @abstractmethod
    def on_source(self) -> dict[str, Measured]:
        """The watched metric, and any other in which labels may show a fall."""

    @property
    def identity(self) -> tuple[Any, ...]:
        """What tells this leaflet from others, beside its tests. It must never change."""
        source = self.contents.source
        return self.contents.task_name, self.contents.classes, source.rows, source.value

    def notices(self) -> list[Notice]:
        """About the settings."""
        return []

    # A batch's rows.

    @abstractmethod
    def fingerprints(self, predictions: Any) -> Ints:
        """Whole numbers for each row, by which a batch that comes again is known."""

    @abstractmethod
    def strata(self, predictions: Any) -> tuple[Ints, Ints]:
        """Each row's decision and band."""

    @abstractmethod
    def counts(self, predictions: Any, extras: Mapping[str, Any]) -> Ints:
        """For `reasons`. Those of two batches add up."""

    def census(self, decisions: Ints, bands: Ints) -> Counts | None:
        return None

    @abstractmethod
    def outputs(self, predictions: Any) -> dict[str, Any]:
        """What must be kept of each row until its label comes."""

    def extras(self, piece: Piece) -> dict[str, Any]:
        """Further numbers for each row, which go with its outputs."""
        return {}

    def options(self, arrays: Mapping[str, Any]) -> dict[str, Any]:
        """The fields of an assessment that the `extras` among these arrays fill."""
        return {}

    # Closing a window.

    def assessed(self, predictions: Predictions, rows: int, **options: Any) -> Assessment:
        return self.contents.task.assessment(self.contents, predictions, total=rows, **options)

    def estimates(self, assessment: Assessment) -> Estimates:
        level = self.settings.level
        found = assessment.intervals(assessment.outcomes(level, self.costs), self.metrics, level)
        return estimates_of(self.metrics, found, assessment.why_undefined)

    def seems_fallen(self, assessment: Assessment, estimates: Estimates) -> bool:
        """Only then are the outputs tested. A metric that has lost its value counts as fallen."""
        found, source = estimates[self.metric.full_name], self.on_source[self.metric.full_name]
        if isinstance(found, str):
            return True
        fall = self.metric.goodness(source.value) - self.metric.goodness(found.value)
        return bool(fall > self.settings.tolerance)

    @abstractmethod
    def reasons(self, streak: Streak, risk: float) -> tuple[Reason, ...]:
        """The tests that reject, on the streak's last window alone or pooled with those before it."""

    def completed(
        self, state: State, finding: Finding, assessment: Any, pending: Pending
    ) -> tuple[State, Finding]:
        return state, finding

    # Labels.

    @abstractmethod
    def cells(self, labels: Any) -> tuple[Any, Bools]:
        """An array with a cell for each row, and which of those are not blank."""

    @abstractmethod
    def read(self, state: State, cells: Any, places: Places) -> tuple[State, Any, list[Notice]]:
        """The truths of these rows."""

    def relabelled(self, tally: Tally, before: Page, after: Page) -> Tally:
        """The pages hold the rows whose labels have changed."""
        return tally

    @abstractmethod
    def weighed(self, state: State, key: int) -> Tally:
        """With what the window's labels show by themselves."""

    @abstractmethod
    def revised(self, state: State) -> State:
        """With the stale estimates worked out again."""

    def settled(self, state: State) -> State:
        """Without what no label can need any more."""
        return state

    def order_to_label(self, page: Page) -> Ints:
        raise InputError(
            "A draw is of the rows that a classifier did not flag. Here, label any random rows, and start "
            "the monitor with random_labels=True (--random-labels)."
        )


def estimates_of(
    metrics: Sequence[Metric], intervals: Floats, why: Callable[[Metric], str] = attrgetter("undefined")
) -> Estimates:
    return {
        metric.full_name: why(metric) if np.isnan(ends[0]) else Interval(*ends)
        for metric, ends in zip(metrics, intervals.tolist(), strict=True)
    }
