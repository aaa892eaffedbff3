"""An open window: counts of all its rows, and a sample of bounded size to estimate from."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from pandas.util import hash_array

from shiftgauge.causes import InputSample
from shiftgauge.core.arrays import Ints
from shiftgauge.core.predictions import Predictions, restored
from shiftgauge.storage.arrays import Doubles, Longs
from shiftgauge.storage.records import Record
from shiftgauge.tasks.summary import Summary

MOST_ROWS = 20_000
_MOST_NUMBERS = 4_000_000


class Counts(Record):
    codes: Longs
    """Rising."""
    counts: Longs

    @classmethod
    def none(cls) -> Self:
        return cls.model_validate({"codes": [], "counts": []})

    def plus(self, codes: Ints, counts: Ints | int = 1) -> Self:
        found, places = np.unique(np.concatenate([self.codes, codes]), return_inverse=True)
        sums = np.bincount(places, np.concatenate([self.counts, np.broadcast_to(counts, len(codes))]))
        return type(self)(codes=found[sums != 0], counts=sums[sums != 0])


class Pending(Record):
    rows: int
    first_row: int
    last_row: int
    cells: Longs
    """The counts that are tested against the source's."""
    columns: dict[str, Longs]
    numbers: Longs
    """The sampled rows' numbers."""
    sample: dict[str, Doubles]
    undecided: bool = False
    """Whether some rows lack the decisions that the leaflet needs."""
    census: Counts | None = None
    """All the rows by decision and band. None if some came in format 1."""
    inputs: InputSample | None = None
    """None unless all the rows came with their inputs."""

    @classmethod
    def of(cls, arrays: Mapping[str, Any], numbers: Ints, **fields: Any) -> Self:
        ends = {"rows": len(numbers), "first_row": numbers[0], "last_row": numbers[-1]}
        return cls.model_validate(ends | fields | _thinned(numbers, arrays))

    def joined(self, later: Self) -> Self:
        """Features, views and a second model are kept only if all of the window's rows have them."""
        sample = {
            name: np.concatenate([part, later.sample[name]])
            for name, part in self.sample.items()
            if name in later.sample and part.shape[1:] == later.sample[name].shape[1:]
        }
        shared = {name: counts + later.columns.get(name, 0) for name, counts in self.columns.items()}
        return type(self)(
            rows=self.rows + later.rows,
            first_row=self.first_row,
            last_row=later.last_row,
            cells=self.cells + later.cells,
            columns=later.columns | shared,
            undecided=self.undecided or later.undecided,
            census=self.census.plus(later.census.codes, later.census.counts)
            if self.census and later.census
            else None,
            inputs=self.inputs.joined(later.inputs) if self.inputs and later.inputs else None,
            **_thinned(np.concatenate([self.numbers, later.numbers]), sample),
        )

    def predictions(self, contents: Summary) -> Predictions:
        return restored(contents.task_name, contents.classes, self.sample, not self.undecided)


def sampled(numbers: Ints, arrays: Mapping[str, Any]) -> Ints:
    """The rows whose numbers hash lowest: a uniform sample, and the same one for any batching."""
    most = min(MOST_ROWS, _MOST_NUMBERS // sum(part[0].size for part in arrays.values()))
    if len(numbers) <= most:
        return np.arange(len(numbers))
    return np.sort(np.argpartition(hash_array(numbers), most)[:most])


def _thinned(numbers: Ints, sample: Mapping[str, Any]) -> dict[str, Any]:
    kept = sampled(numbers, sample)
    # Sums round by the order in memory, which must therefore be the same as after a save and a load.
    parts = {name: np.ascontiguousarray(part[kept]) for name, part in sample.items()}
    return {"numbers": numbers[kept], "sample": parts}
