"""What a regressor works from, and what it returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from shiftgauge.core.arrays import Floats
from shiftgauge.stress.summaries import StressTest as StressTest


@dataclass(frozen=True)
class Evidence:
    source_accuracy: float
    source_signals: Mapping[str, float]
    tests: Sequence[StressTest]
    signals: Mapping[str, float]
    """The new data's signals. Only those that the source has too are here."""
    classes: int
    source_rows: float
    rows: float
    """This and `source_rows` count independent rows, which are fewer where rows come in groups."""
    model_stressed: bool
    """False if the stress tests were made from logged scores."""
    shares_known: bool = False
    by_chance: float = 0.0

    def of_kind(self, *kinds: str) -> list[StressTest]:
        return [test for test in self.tests if test.kind in kinds]

    def changes(self, names: Sequence[str], readings: Sequence[Mapping[str, float]]) -> Floats:
        """Each reading's signals less the source's, as a matrix."""
        values = np.array([[reading[name] for name in names] for reading in readings])
        return np.asarray(values.reshape(-1, len(names)) - [self.source_signals[name] for name in names])


def sampling_variance(accuracy: float, *sizes: float) -> float:
    """The noise of sets of these sizes. Three imagined rows on each side keep it positive at 0 and 1."""
    shares = [(accuracy * size + 3) / (size + 6) for size in sizes]
    return sum(share * (1 - share) / size for share, size in zip(shares, sizes, strict=True))


class Interval(NamedTuple):
    value: float
    low: float
    high: float

    @classmethod
    def around(cls, value: float, below: float, above: float) -> "Interval":
        value = float(np.clip(value, 0, 1))
        return cls(value, max(0.0, value - float(below)), min(1.0, value + float(above)))
