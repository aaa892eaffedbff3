"""What an estimate says."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from importlib import import_module
from typing import Any

from shiftgauge.core.notices import Notice
from shiftgauge.estimation.evidence import Interval
from shiftgauge.estimation.verdicts import Verdict
from shiftgauge.tasks.classification.metric_names import COST, shown

_SEGMENTS_SHOWN = 20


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
        value, low, high = (shown(number, metric) for number in self.interval)
        return f"{value} ({low} to {high})"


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
    """The accuracy, and the metric that the verdict is about."""
    warnings: tuple[Notice, ...]


@dataclass(frozen=True)
class NextStep:
    """Something that would help to close an open verdict."""

    code: str
    """ "class_shares", "model", "second_model", "more_rows", "more_source_rows" or "labels"."""
    message: str
    width: float
    """About how wide the interval would then be."""
    labels: int | None = None


@dataclass(frozen=True)
class Estimate:
    accuracy: float
    low: float
    high: float
    """`low` and `high` bound the accuracy. The interval is empirical, not guaranteed."""
    level: float
    metric: str
    """What `require` and `verdict` are about."""
    require: float | None
    verdict: Verdict | None
    metrics: Mapping[str, MetricEstimate]
    warnings: tuple[Notice, ...]
    next_steps: tuple[NextStep, ...]
    """When the verdict is "label", what would narrow the interval, the most useful first."""
    source_accuracy: float
    rows: int
    class_shares: Mapping[str, float]
    """As given, or else as estimated."""
    drift_chance: float
    """The probability that the scores show more than a change in class shares."""
    resembles: tuple[str, ...]
    """The stress tests that the new data is most like."""
    signals: Mapping[str, float]
    missing_signals: Mapping[str, str]
    """The signals that were left out, and the input that each lacked."""
    entropy_counts: tuple[int, ...]
    method: str
    confusion: Mapping[str, Mapping[str, float]]
    """Expected rows by true, then decided class. Above 50 classes, only each true class's largest cells."""
    segments: tuple[Segment, ...] = ()
    """The worst first, and last those that have no estimate."""

    def to_dict(self) -> dict[str, Any]:
        """The fields as plain JSON values."""
        plain: dict[str, Any] = json.loads(json.dumps(asdict(self)))
        return plain

    def __str__(self) -> str:
        lines = [
            f"Estimated accuracy  {self.accuracy:.1%} on {self.rows:,} rows "
            f"({self.source_accuracy:.1%} on the labelled data)",
            f"{self.level * 100:g}% interval".ljust(20) + f"{self.low:.1%} to {self.high:.1%} (empirical)",
            *(f"{name:<19} {self.metrics[name].text(name)}" for name in self._further_shown()),
            f"Most resembles      {'; '.join(self.resembles)}",
        ]
        if self.missing_signals:
            lines.append(f"Signals left out    {', '.join(self.missing_signals)}")
        if self.verdict is not None:
            lines.append(f"Verdict             {self.verdict}: {self._reason(self.verdict)}")
        lines += [f"  - {step.message}" for step in self.next_steps]
        lines += self._segment_lines()
        return "\n".join(lines + [f"Warning: {notice.message}" for notice in self.warnings])

    def _repr_html_(self) -> str:
        # A notebook calls this. The report is a later layer, so it is looked up only then.
        return str(import_module("shiftgauge.reporting.notebook").result_html(estimate=self))

    def _further_shown(self) -> list[str]:
        wanted = dict.fromkeys([self.metric, COST])
        return [name for name in wanted if name != "accuracy" and name in self.metrics]

    def _reason(self, verdict: Verdict) -> str:
        assert self.require is not None
        reason = (_COST_REASONS if self.metric == COST else _REASONS)[verdict]
        about = "" if self.metric == "accuracy" else f"for {self.metric}, "
        return f"{about}{reason} {shown(self.require, self.metric)}"

    def _segment_lines(self) -> list[str]:
        if not self.segments:
            return []
        listed = self.segments[:_SEGMENTS_SHOWN]
        width = max(len(segment.name) for segment in listed)
        lines = [f"Segments            worst {self.metric} first"]
        for segment in listed:
            verdict = f"{segment.verdict:<6}  " if segment.verdict else ""
            found = segment.metrics[self.metric].text(self.metric)
            lines.append(f"  {segment.name:<{width}}  {segment.rows:>7,} rows  {verdict}{found}")
        if hidden := len(self.segments) - len(listed):
            lines.append(f"  and {hidden:,} more, which `segments` (--json) lists")
        return lines


_REASONS = {
    "deploy": "the whole interval reaches",
    "reject": "the whole interval is below",
    "label": "without labels, cannot tell whether it reaches",
}
_COST_REASONS = {
    "deploy": "the whole interval is at most",
    "reject": "the whole interval is above",
    "label": "without labels, cannot tell whether it stays within",
}
