"""What an estimate says."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, TypeAlias

from shiftgauge.core.arrays import Floats
from shiftgauge.core.notebook import ShownInNotebooks
from shiftgauge.core.notices import Notice
from shiftgauge.core.predictions import TaskName
from shiftgauge.estimation.printing import text_of
from shiftgauge.estimation.verdicts import Kind, Verdict
from shiftgauge.tasks.assessment import Assessment, OperatingPoint
from shiftgauge.tasks.base import Metric, general_metric
from shiftgauge.tasks.belief import Interval

OfClassifier: TypeAlias = float | Any
"""None for another task."""


@dataclass(frozen=True)
class MetricEstimate:
    value: float | None
    low: float | None
    high: float | None
    undefined: str | None = None
    """Why the metric has no value on these rows. The three numbers are None exactly when this is set."""

    @classmethod
    def lacking(cls, reason: str) -> "MetricEstimate":
        return cls(None, None, None, reason)

    @property
    def interval(self) -> Interval | None:
        if self.value is None or self.low is None or self.high is None:
            return None
        return Interval(self.value, self.low, self.high)

    def text(self, metric: str) -> str:
        if self.interval is None:
            return f"no value. {self.undefined}"
        value, low, high = map(general_metric(metric).shown, self.interval)
        return value if self.low == self.high else f"{value} ({low} to {high})"


def estimates(
    assessment: Assessment, metrics: Sequence[Metric], intervals: Floats
) -> dict[str, MetricEstimate]:
    return {
        metric.name: MetricEstimate.lacking(assessment.why_undefined(metric))
        if math.isnan(found[0])
        else MetricEstimate(*found)
        for metric, found in zip(metrics, intervals.tolist(), strict=True)
    }


@dataclass(frozen=True)
class Segment:
    """The estimate for the rows that share one value. With too few rows, its numbers are None."""

    name: str
    rows: int
    accuracy: float | None
    low: float | None
    high: float | None
    verdict: Verdict | None
    metrics: Mapping[str, MetricEstimate]
    """The task's own metric, and the one that the verdict is about."""
    warnings: tuple[Notice, ...]
    labels_used: int = 0
    value: float | None = None
    """The task's own metric, which `low` and `high` bound. Only a classifier has `accuracy`."""

    def __post_init__(self) -> None:
        if self.accuracy is not None:
            object.__setattr__(self, "value", self.accuracy)


@dataclass(frozen=True)
class Tradeoff:
    """What flagging the result's `flagged_class` from one probability would give."""

    threshold: float
    current: bool
    """Whether it gives the decisions that the rest of the result is about."""
    flagged: MetricEstimate
    precision: MetricEstimate
    recall: MetricEstimate
    f1: MetricEstimate
    cost: MetricEstimate | None = None

    @classmethod
    def of(cls, point: OperatingPoint) -> "Tradeoff":
        found = {
            metric.kind: MetricEstimate.lacking("No row is flagged, or none seems to have the class.")
            if math.isnan(numbers[0])
            else MetricEstimate(*numbers)
            for metric, numbers in zip(point.metrics, point.intervals.tolist(), strict=True)
        }
        return cls(point.threshold, point.current, **found)


@dataclass(frozen=True)
class NextStep:
    """Something that would help to close an open verdict, or to mend a "reject"."""

    code: str
    """Such as "labels", "class_shares" or "mend_feed"."""
    message: str
    width: float
    """About how wide the interval would then be."""
    labels: int | None = None
    command: str | None = None


@dataclass(frozen=True)
class Cause:
    """Something that has moved since the fit. docs/causes.md lists the kinds."""

    name: str
    """The column, class, segment or shift."""
    message: str
    kind: str
    broken: bool = False
    """Whether it looks like a fault in the feed, which no new population would explain."""
    share: float | None = None
    """A column's share of what the columns do to the scores, or a segment's of the fall in accuracy."""

    def __str__(self) -> str:
        return self.message


@dataclass(frozen=True)
class Estimate(ShownInNotebooks):
    accuracy: OfClassifier
    low: float
    high: float
    """`low` and `high` bound `value`. The interval is empirical, not guaranteed."""
    level: float
    metric: str
    """What `require` and `verdict` are about."""
    require: float | None
    verdict: Verdict | None
    metrics: Mapping[str, MetricEstimate]
    warnings: tuple[Notice, ...]
    next_steps: tuple[NextStep, ...]
    """When the verdict is "label", what would narrow the interval. Labelling comes last. When it is
    "reject", what to do."""
    source_accuracy: OfClassifier
    rows: int
    class_shares: Mapping[str, float]
    """As given, or else as estimated."""
    drift_chance: OfClassifier
    """The probability that the scores show more than a change in class shares."""
    resembles: tuple[str, ...]
    """The nearest stress tests, however far. `causes` says whether the likeness is real."""
    signals: Mapping[str, float]
    missing_signals: Mapping[str, str]
    """The signals that were left out, and the input that each lacked."""
    entropy_counts: tuple[int, ...]
    method: str
    confusion: Mapping[str, Mapping[str, float]]
    """Expected rows by true, then decided class. Above 50 classes, only each true class's largest cells."""
    segments: tuple[Segment, ...] = ()
    """The worst first, and last those that have no estimate."""
    labels_used: int = 0
    exact: bool = False
    """Whether every row has a label, so that every value is measured and not estimated."""
    basis: Kind | None = None
    """What the verdict rests on: the "exact" value, an audit's "guaranteed" interval, or this one."""
    reservations: tuple[str, ...] = ()
    """What qualifies a "deploy", such as a segment that is rejected."""
    causes: tuple[Cause, ...] = ()
    """What has moved, the likeliest cause first. Empty if nothing has."""
    task: TaskName = "classification"
    value: float = math.nan
    """The task's own metric: the accuracy, the mean absolute error or the micro F1."""
    source_value: float = math.nan
    """The same on the labelled data."""
    errors: tuple[Mapping[str, Any], ...] = ()
    """A regression's expected errors, in bands of rising predictions. docs/regression.md lists the keys."""
    threshold: float | None = None
    """The one that was asked for. None if the deployed decisions are scored."""
    flagged_class: str | None = None
    """The class that `threshold` and `tradeoff` flag."""
    tradeoff: tuple[Tradeoff, ...] = ()
    """From the lowest threshold up. Empty if there is no class to flag, or no scores to flag it by."""

    def __post_init__(self) -> None:
        if self.accuracy is not None:
            object.__setattr__(self, "value", self.accuracy)
            object.__setattr__(self, "source_value", self.source_accuracy)

    def to_dict(self) -> dict[str, Any]:
        """The fields as plain JSON values."""
        plain: dict[str, Any] = json.loads(json.dumps(asdict(self)))
        return plain

    def text(self, verbose: bool = False) -> str:
        """What `print` shows. `verbose` adds the statistics and the nearest stress tests."""
        return text_of(self, verbose)

    def __str__(self) -> str:
        return self.text()
