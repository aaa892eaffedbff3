"""What a comparison says."""

import hashlib
import json
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from pydantic import TypeAdapter, ValidationError

from shiftgauge.core.errors import InputError
from shiftgauge.core.notebook import ShownInNotebooks
from shiftgauge.core.notices import Notice
from shiftgauge.core.predictions import TaskName
from shiftgauge.estimation.result import OfClassifier
from shiftgauge.estimation.verdicts import Verdict
from shiftgauge.leaflet.contents import LeafletContents
from shiftgauge.tasks import task_named


@dataclass(frozen=True)
class RankedModel:
    name: str
    accuracy: OfClassifier
    low: float
    high: float
    alone: float
    """What its own leaflet estimates, without the other models' answers."""
    source_accuracy: OfClassifier
    verdict: Verdict | None
    warnings: tuple[Notice, ...]
    leaflet: str | None = None
    """A short digest, by which a report finds its own model here."""
    value: float = math.nan
    """Of the comparison's metric, which `low` and `high` bound."""
    source_value: float = math.nan

    def __post_init__(self) -> None:
        if self.accuracy is not None:
            object.__setattr__(self, "value", self.accuracy)
            object.__setattr__(self, "source_value", self.source_accuracy)


def mark_of(contents: LeafletContents) -> str:
    return hashlib.sha256(
        repr((contents.classes, sorted(contents.source.signals.items()))).encode()
    ).hexdigest()[:12]


@dataclass(frozen=True)
class Difference:
    """By how much `first`, which ranks higher, is better than `second`. The interval is empirical."""

    first: str
    second: str
    value: float
    low: float
    high: float
    disagreeing_rows: int
    told_apart: bool
    bound: float | None = None
    """The two values differ by at most this, whatever the labels are. Older results have none."""


@dataclass(frozen=True)
class Comparison(ShownInNotebooks):
    ranking: tuple[RankedModel, ...]
    """The best estimate first."""
    best: str
    tied: tuple[str, ...]
    """The models that cannot be told apart from the best."""
    differences: tuple[Difference, ...]
    rows: int
    level: float
    require: float | None
    labels_used: int = 0
    warnings: tuple[Notice, ...] = ()
    """About the labels. Each model has its own too."""
    task: TaskName = "classification"
    metric: str = "accuracy"
    """The task's own, by which the models are ranked."""

    @property
    def exact(self) -> bool:
        return self.labels_used == self.rows

    def to_dict(self) -> dict[str, Any]:
        """The fields as plain JSON values."""
        plain: dict[str, Any] = json.loads(json.dumps(asdict(self)))
        return plain

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> "Comparison":
        """Read back what `to_dict` or `shiftgauge compare --json` gave."""
        try:
            return TypeAdapter(cls).validate_python(fields)
        except ValidationError as error:
            problem = error.errors()[0]
            place = ".".join(map(str, problem["loc"]))
            raise InputError(f"Expected a comparison, but at {place!r}: {problem['msg']}.") from None

    def __str__(self) -> str:
        metric, width = task_named(self.task).headline, max(len(model.name) for model in self.ranking)
        labels = f"{self.labels_used:,} label{'s' * (self.labels_used > 1)} and " if self.labels_used else ""
        made = f"with {labels}{self.level * 100:g}% intervals (empirical)"
        rows = f"on {self.rows:,} rows"
        lines = [
            f"{metric.heading} {rows}, all labelled (exact)"
            if self.exact
            else f"Estimated {metric.title} {rows}, {made}"
        ]
        for place, model in enumerate(self.ranking, start=1):
            ends = "" if self.exact else f" ({metric.shown(model.low)} to {metric.shown(model.high)})"
            lines.append(
                f"{place:>3}. {model.name:<{width}}  {metric.shown(model.value)}{ends}; "
                f"{metric.shown(model.source_value)} on its labelled data"
                + (f"; {model.verdict}" if model.verdict else "")
            )
        lines += [self._finding(pair) for pair in self.differences if pair.first == self.best]
        lines += [f"Warning: {notice}" for notice in self.warnings]
        lines += [f"Warning ({model.name}): {notice}" for model in self.ranking for notice in model.warnings]
        return "\n".join(lines)

    def _finding(self, pair: Difference) -> str:
        task = task_named(self.task)
        metric, both = task.headline, f"{pair.first} and {pair.second}"
        shown, unit = ((lambda gap: f"{gap * 100:.1f}"), " points") if metric.is_share else (metric.shown, "")
        ends = "" if pair.low == pair.high else f" ({shown(pair.low)} to {shown(pair.high)})"
        span, made = f"{shown(pair.value)}{unit}{ends}", "with these" if self.labels_used else "without"
        if pair.told_apart:
            return f"{pair.first} is ahead of {pair.second} by {span}."
        if pair.disagreeing_rows == 0:
            return f"{both} decide every row alike, so they are equally accurate."
        if pair.low == pair.high == 0:
            return f"{both} are equally accurate."
        bound = pair.disagreeing_rows / self.rows if pair.bound is None else pair.bound
        advice = (
            "A paired audit labels only among those rows: sg.PairedAudit, or shiftgauge audit start --versus."
            if task.auditing.by_class
            else "Label some of those rows at random, and pass them as labels= (--labels)."
        )
        return (
            f"{both} cannot be told apart {made} labels: the lead is {span}.\n"
            f"  They disagree on {pair.disagreeing_rows:,} rows, so they differ by at most "
            f"{f'{bound * 100:.3g}{unit}' if unit else shown(bound)}. {advice}"
        )
