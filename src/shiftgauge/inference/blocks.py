"""Walking through rows in blocks of bounded memory."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from shiftgauge.core.arrays import Batch, Ints, Modality
from shiftgauge.core.predictions import Inputs, Predictions, with_inputs
from shiftgauge.core.sampling import evenly
from shiftgauge.data.dataset import ChangedRows, Rows
from shiftgauge.data.memory import HeldRows

_BLOCK_BYTES = 16_000_000
_HELD_BYTES = 400_000_000
_ROWS_WEIGHED = 8


def _row_bytes(source: Rows) -> float:
    batch = source.take(np.linspace(0, len(source) - 1, _ROWS_WEIGHED).astype(int))
    if isinstance(batch, list):
        return max(1.0, *(getattr(row, "nbytes", len(row)) for row in batch))
    return float(getattr(batch, "nbytes", 8 * batch.shape[0] * batch.shape[1])) / len(batch)


@dataclass(frozen=True)
class Sample:
    """Some rows of a source, numbered from 0. The blocks depend on the data alone, never on an option."""

    source: Rows
    rows: Ints
    block: int

    @classmethod
    def of(cls, source: Rows, rows: Ints) -> "Sample":
        return cls(source, rows, max(1, int(_BLOCK_BYTES / _row_bytes(source))))

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, rows: Ints) -> Batch:
        return self.source.take(self.rows[rows])

    def spread(self, most: int) -> Batch:
        """At most this many rows, from all over the sample."""
        return self.take(evenly(np.arange(len(self)), most))

    def changed(self, change: Callable[[Batch], Batch]) -> "Sample":
        return replace(self, source=ChangedRows(self.source, change))

    def after(self, predictions: Predictions) -> "Sample":
        """Without the rows that `skip_bad` dropped from these rows' predictions."""
        return self if predictions.kept is None else replace(self, rows=self.rows[predictions.kept])

    def attached(self, predictions: Predictions, modality: Modality) -> Predictions:
        """These rows' predictions, with the way back to the rows."""
        return with_inputs(predictions, Inputs(self.source, self.after(predictions).rows, modality=modality))

    def blocks(self, rows: Ints, most: int | None = None) -> Iterator[Ints]:
        size = min(self.block, most or self.block)
        return (rows[start : start + size] for start in range(0, len(rows), size))

    @property
    def room(self) -> int:
        """How many such rows may be held in memory."""
        return self.block * (_HELD_BYTES // _BLOCK_BYTES)

    def decoded(self) -> "Sample":
        """The same rows held in memory, so that they are read only once, unless they are too large."""
        return self if isinstance(self.source, HeldRows) else self.part(np.arange(len(self)))

    def part(self, rows: Ints) -> "Sample":
        """Some of the rows, in order. If there is room they are held, with no others, and so can be sent."""
        if len(rows) > self.room:
            return Sample(self.source, self.rows[rows], self.block)
        if isinstance(self.source, HeldRows) and len(rows) == len(self.source):
            return self
        return Sample(HeldRows(self.take(rows)), np.arange(len(rows)), self.block)
