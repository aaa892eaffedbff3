"""What a task tells a comparison. Its folder's `comparing.py` has the one instance, as `COMPARING`.

One model's lead is the mean of its gains: the other's loss on a row, less its own. The outputs alone bound
each gain. All `predictions` here are of the same rows, with their outputs in one order.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.tasks.belief import Interval


class Rival(NamedTuple):
    predictions: Any
    estimate: Any
    """Its own `Estimate` of these rows."""


class Comparing(ABC):
    loss: str
    """The metric that is the mean of `Task.losses`, or 1 less that if higher is better."""

    @abstractmethod
    def apart(self, first: Any, second: Any) -> Floats:
        """The most by which two models' losses can differ on each row."""

    @abstractmethod
    def kinds(self, first: Any, second: Any) -> Ints:
        """The same number for rows that are disputed alike."""

    @abstractmethod
    def cells(self, truths: Any, classes: Sequence[str]) -> list[Any]:
        """Labels that mean these truths to a model with its outputs in any order."""

    def expected_losses(
        self, predictions: Sequence[Any], posteriors: Iterable[Floats]
    ) -> list[Floats] | None:
        """Each model's, under one guess at the truths. None leaves the gaps to the models' own estimates."""
        return None

    def limits(self, losses: Floats, rows: int) -> tuple[float, float]:
        """What the headline metric can be on all the rows, where some have these losses."""
        return -float("inf"), float("inf")

    def lead(self, gain: Interval, first: Rival, second: Rival) -> Interval:
        """In the headline metric, from the mean gain."""
        return gain

    def bound(self, first: Any, second: Any) -> float:
        """The most by which the headline metric can differ, whatever the truths."""
        return float(self.apart(first, second).mean())
