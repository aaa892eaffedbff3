"""What a leaflet kept of its labelled rows. Tasks keep different things, and the page shows what is there."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from shiftgauge.leaflet.contents import LeafletContents
from shiftgauge.tasks import Metric
from shiftgauge.tasks.summary import Tally

_MOST_LISTED = 30


@dataclass(frozen=True)
class Source:
    tallies: Mapping[str, Tally]
    """By class or tag."""
    card: Any
    """The calibration and the mistakes of a choice among classes."""
    scoring: str
    """A model that answers in words has another kind than "scores", or "none"."""
    bands: Sequence[Any]
    """The errors of a number, by the size of the prediction."""
    values: Mapping[str, float]
    """By the metric's name."""

    @classmethod
    def of(cls, contents: LeafletContents) -> Self:
        reference = contents.reference
        return cls(
            dict(zip(contents.classes, reference.tallies, strict=True)),
            getattr(reference, "scorecard", None),
            getattr(reference, "scoring", "scores"),
            getattr(reference, "bands", ()),
            {**getattr(reference, "values", {}), contents.task.headline.name: contents.source.value},
        )

    @property
    def scored(self) -> bool:
        return self.scoring != "none"

    @property
    def calibration(self) -> Any:
        return self.card if self.scored else None

    def value_of(self, metric: Metric) -> float | None:
        if metric.about is None or metric.kind not in ("precision", "recall"):
            return self.values.get(metric.name)
        tally = self.tallies[metric.about]
        rows = tally.actual if metric.kind == "recall" else tally.decided
        return tally.hits / rows if rows else None

    def listed(self, first: str | None) -> list[str]:
        """The outputs that have both a precision and a recall: `first`, and then the commonest."""
        names = [name for name, tally in self.tallies.items() if tally.decided is not None]
        return sorted(names, key=lambda name: (name != first, -self.tallies[name].actual))[:_MOST_LISTED]
