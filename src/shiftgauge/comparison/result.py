"""What a comparison says."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from pydantic import TypeAdapter, ValidationError

from shiftgauge.core.errors import InputError
from shiftgauge.core.notebook import ShownInNotebooks
from shiftgauge.core.notices import Notice
from shiftgauge.estimation.verdicts import Verdict
from shiftgauge.leaflet.contents import LeafletContents


@dataclass(frozen=True)
class RankedModel:
    name: str
    accuracy: float
    low: float
    high: float
    alone: float
    """What its own leaflet estimates, without the other models' answers."""
    source_accuracy: float
    verdict: Verdict | None
    warnings: tuple[Notice, ...]
    leaflet: str | None = None
    """A short digest, by which a report finds its own model here."""


def mark_of(contents: LeafletContents) -> str:
    return hashlib.sha256(
        repr((contents.classes, sorted(contents.source.signals.items()))).encode()
    ).hexdigest()[:12]


@dataclass(frozen=True)
class Difference:
    """The accuracy of `first`, which ranks higher, less that of `second`. The interval is empirical."""

    first: str
    second: str
    value: float
    low: float
    high: float
    disagreeing_rows: int
    """The two accuracies differ by at most this many rows, whatever the labels are."""
    told_apart: bool


@dataclass(frozen=True)
class Comparison(ShownInNotebooks):
    ranking: tuple[RankedModel, ...]
    """The highest estimate first."""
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
        width = max(len(model.name) for model in self.ranking)
        labels = f"{self.labels_used:,} label{'s' * (self.labels_used > 1)} and " if self.labels_used else ""
        made = f"with {labels}{self.level * 100:g}% intervals (empirical)"
        rows = f"on {self.rows:,} rows"
        lines = [
            f"Accuracy {rows}, all labelled (exact)" if self.exact else f"Estimated accuracy {rows}, {made}"
        ]
        for place, model in enumerate(self.ranking, start=1):
            ends = "" if self.exact else f" ({model.low:.1%} to {model.high:.1%})"
            lines.append(
                f"{place:>3}. {model.name:<{width}}  {model.accuracy:.1%}{ends}; "
                f"{model.source_accuracy:.1%} on its labelled data"
                + (f"; {model.verdict}" if model.verdict else "")
            )
        lines += [self._finding(pair) for pair in self.differences if pair.first == self.best]
        lines += [f"Warning: {notice}" for notice in self.warnings]
        lines += [f"Warning ({model.name}): {notice}" for model in self.ranking for notice in model.warnings]
        return "\n".join(lines)

    def _finding(self, pair: Difference) -> str:
        ends = "" if pair.low == pair.high else f" ({pair.low * 100:.1f} to {pair.high * 100:.1f})"
        span, made = f"{pair.value * 100:.1f} points{ends}", "with these" if self.labels_used else "without"
        if pair.told_apart:
            return f"{pair.first} is ahead of {pair.second} by {span}."
        if pair.disagreeing_rows == 0:
            return f"{pair.first} and {pair.second} decide every row alike, so they are equally accurate."
        if pair.low == pair.high == 0:
            return f"{pair.first} and {pair.second} are equally accurate."
        return (
            f"{pair.first} and {pair.second} cannot be told apart {made} labels: the lead is {span}.\n"
            f"  They disagree on {pair.disagreeing_rows:,} rows, so they differ by at most "
            f"{pair.disagreeing_rows / self.rows * 100:.3g} points. A paired audit labels only among those "
            "rows: sg.PairedAudit, or shiftgauge audit start --versus."
        )
