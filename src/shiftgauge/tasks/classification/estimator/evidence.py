"""What a method works from: the signals of the source, of its stress tests and of the new data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from shiftgauge.core.arrays import Floats
from shiftgauge.tasks.summary import StressTest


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
    skill: float
    """How much of a source row's class its scores tell, from 0 to 1."""
    shares_known: bool = False

    def of_kind(self, *kinds: str) -> list[StressTest]:
        return [test for test in self.tests if test.kind in kinds]

    def changes(self, names: Sequence[str], readings: Sequence[Mapping[str, float]]) -> Floats:
        """Each reading's signals less the source's, as a matrix."""
        values = np.array([[reading[name] for name in names] for reading in readings])
        return np.asarray(values.reshape(-1, len(names)) - [self.source_signals[name] for name in names])

    def change(self, *names: str) -> float:
        """The new data's mean change in these signals."""
        return float(self.changes(names, [self.signals]).mean())


def sampling_variance(accuracy: Any, *sizes: Any) -> Any:
    """The noise of sets of these sizes. Two imagined rows on each side keep it positive at 0 and 1."""
    shares = [(accuracy * size + 2) / (size + 4) for size in sizes]
    return sum(share * (1 - share) / size for share, size in zip(shares, sizes, strict=True))
