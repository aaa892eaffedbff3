"""An open window: counts of all its rows, and a sample of bounded size to estimate from."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from pandas.util import hash_array

from shiftgauge.core.arrays import Ints
from shiftgauge.core.predictions import Predictions
from shiftgauge.monitor.estimates.cells import Counts, codes_of
from shiftgauge.storage.arrays import Doubles, Longs
from shiftgauge.storage.records import Record

MOST_ROWS = 20_000
_MOST_NUMBERS = 4_000_000


class Pending(Record):
    rows: int
    first_row: int
    last_row: int
    cells: Longs
    columns: dict[str, Longs]
    numbers: Longs
    """The sampled rows' numbers."""
    sample: dict[str, Doubles]
    undecided: bool = False
    """Whether some rows lack the decisions that the leaflet needs."""
    census: Counts | None = None
    """All the rows by decision and band of confidence. None if some came in format 1."""

    @classmethod
    def of(
        cls,
        predictions: Predictions,
        numbers: Ints,
        cells: Ints,
        columns: Mapping[str, Ints],
        undecided: bool,
        bands: Ints,
    ) -> Self:
        return cls(
            rows=len(numbers),
            first_row=numbers[0],
            last_row=numbers[-1],
            cells=cells,
            columns=dict(columns),
            undecided=undecided,
            census=Counts.none().plus(codes_of(predictions.decisions, bands)),
            **_thinned(numbers, _parts_of(predictions)),
        )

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
            **_thinned(np.concatenate([self.numbers, later.numbers]), sample),
        )

    def predictions(self, classes: tuple[str, ...]) -> Predictions:
        def model(prefix: str, **parts: Any) -> Predictions:
            built = Predictions(logits=self.sample[f"{prefix}scores"], classes=classes, **parts)
            built.decisions = self.sample[f"{prefix}decisions"].astype(int)
            built.decided = bool(prefix) or not self.undecided
            return built

        second = model("second_") if "second_scores" in self.sample else None
        first = model("", features=self.sample.get("features"), second=second)
        first.views = self.sample["views"].astype(int) if "views" in self.sample else None
        return first


def _parts_of(predictions: Predictions) -> dict[str, Any]:
    second = predictions.second
    parts = {
        "scores": predictions.log_probabilities,
        "decisions": predictions.decisions,
        "features": predictions.features,
        "views": predictions.views,
        "second_scores": None if second is None else second.log_probabilities,
        "second_decisions": None if second is None else second.decisions,
    }
    return {name: part for name, part in parts.items() if part is not None}


def _thinned(numbers: Ints, sample: Mapping[str, Any]) -> dict[str, Any]:
    """Keep the rows whose numbers hash lowest: a uniform sample, and the same one for any batching."""
    most = min(MOST_ROWS, _MOST_NUMBERS // sum(part[0].size for part in sample.values()))
    kept = np.sort(np.argpartition(hash_array(numbers), most)[:most]) if len(numbers) > most else slice(None)
    # Sums round by the order in memory, which must therefore be the same as after a save and a load.
    parts = {name: np.ascontiguousarray(part[kept]) for name, part in sample.items()}
    return {"numbers": numbers[kept], "sample": parts}
