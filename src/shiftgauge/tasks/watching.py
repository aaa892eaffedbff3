"""What a task gives the monitor's general watcher, which keeps each row's outputs until its label comes."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.storage.arrays import Doubles, Longs
from shiftgauge.storage.records import Record
from shiftgauge.tasks.base import Metric

_QUANTILES = 0.03, 0.15, 0.35, 0.65, 0.85, 0.97


class Histograms(Record):
    """The source's rows in bins of some numbers that each row has."""

    edges: Doubles
    """(numbers, edges). A number on an edge is in the bin above it."""
    counts: Longs

    @classmethod
    def of(cls, numbers: Floats) -> Self:
        edges = np.array([_edges(column) for column in numbers.T])
        return cls(edges=edges, counts=cls(edges=edges, counts=np.zeros(0, int)).count(numbers))

    def count(self, numbers: Floats) -> Ints:
        each = (
            np.searchsorted(edges, column, "right")
            for edges, column in zip(self.edges, numbers.T, strict=True)
        )
        return np.array([np.bincount(bins, minlength=self.edges.shape[1] + 1) for bins in each])


def _edges(column: Floats) -> Floats:
    """Halfway between two distinct numbers, so that no rounding error moves tied rows across."""
    distinct = np.unique(column)
    above = np.searchsorted(distinct, np.quantile(column, _QUANTILES), "right")
    distinct = np.append(distinct, distinct[-1] + 1)
    return np.asarray((distinct[above - 1] + distinct[above]) / 2)


class Watching(ABC):
    @abstractmethod
    def on_source(self, reference: Any, metric: Any) -> float:
        """NaN if the metric has no value there."""

    @abstractmethod
    def exact(self, metrics: Sequence[Metric], predictions: Any, truths: Any) -> Floats:
        """On rows that all have a truth. NaN means no value."""

    @abstractmethod
    def flawless(self, predictions: Any) -> Any:
        """The truths under which every row is right."""

    @abstractmethod
    def histograms(self, reference: Any) -> Histograms:
        """Of the source's `numbers`."""

    @abstractmethod
    def numbers(self, predictions: Any) -> Floats:
        """The outputs that are tested for drift, as a matrix. The first column sorts the rows into bands."""

    def extras(self, reference: Any, predictions: Any) -> dict[str, Any]:
        """What the assessment would read of each row's inputs, by the name of its field that takes it."""
        return {}

    def counts(self, reference: Any, predictions: Any, extras: Mapping[str, Any]) -> Ints:
        """New rows in the bins of `histograms`. One that they cannot fill stays empty."""
        return self.histograms(reference).count(self.numbers(predictions))
