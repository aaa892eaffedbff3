"""Confusion matrices by class name, cut down to what a page can show."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

from shiftgauge.estimation.result import Estimate
from shiftgauge.leaflet.contents import LeafletContents
from shiftgauge.tasks.classification.scorecard import Scorecard

MOST_CLASSES = 10


class Mistake(NamedTuple):
    rows: float
    true: str
    decided: str


@dataclass(frozen=True)
class Confusion:
    cells: Mapping[tuple[str, str], float]
    """Rows by true and decided class. Small cells may be missing."""
    totals: Mapping[str, float]
    """Rows by true class."""

    @classmethod
    def counted(cls, contents: LeafletContents, scorecard: Scorecard) -> Self:
        names, reference = contents.classes, contents.reference
        cells = {(name, name): hits for name, hits in zip(names, reference.class_hits, strict=True)}
        cells |= {(names[true], names[decided]): rows for true, decided, rows in scorecard.mistakes}
        return cls(cells, dict(zip(names, reference.class_counts, strict=True)))

    @classmethod
    def expected(cls, estimate: Estimate) -> Self:
        cells = {(true, decided): n for true, row in estimate.confusion.items() for decided, n in row.items()}
        return cls(cells, {name: share * estimate.rows for name, share in estimate.class_shares.items()})

    @property
    def mistakes(self) -> list[Mistake]:
        """The commonest first."""
        found = [Mistake(rows, *pair) for pair, rows in self.cells.items() if pair[0] != pair[1]]
        return sorted(found, key=lambda mistake: -mistake.rows)

    @property
    def answers(self) -> dict[str, float]:
        """Rows by decided class, or nothing if cells are missing."""
        counts = dict.fromkeys(self.totals, 0.0)
        for (_, decided), rows in self.cells.items():
            counts[decided] += rows
        return counts if len(self.cells) == len(counts) ** 2 else {}

    def shown_classes(self) -> list[str]:
        """All of a few classes, or else those in the commonest mistakes, in the model's order."""
        confused = [name for mistake in self.mistakes[:100] for name in (mistake.true, mistake.decided)]
        largest = [name for name, _ in Counter(self.totals).most_common(MOST_CLASSES)]
        chosen = list(dict.fromkeys(confused + largest))[:MOST_CLASSES]
        return [name for name in self.totals if name in chosen]

    def share(self, true: str, decided: str) -> float:
        return self.cells.get((true, decided), 0) / self.totals[true] if self.totals[true] else 0.0
