"""The model under test, with its optional second model: from a batch of rows to full Predictions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from shiftgauge.core.arrays import Batch, Ints
from shiftgauge.core.predictions import Predictions
from shiftgauge.data.memory import take
from shiftgauge.inference.predictor import Predictor
from shiftgauge.models.base import Outputs
from shiftgauge.models.outputs import in_row_order, joined
from shiftgauge.shifts import driver
from shiftgauge.shifts.registry import Shift

# The views are part of the measuring instrument, so they are the same in every run.
_VIEW_SEED = 1729

Settled: TypeAlias = tuple[dict[str, Any], ...]
"""What each model's outputs were found to mean."""
_SETTLED = ("kind", "classes", "label_names", "thresholds")


class Observed(NamedTuple):
    """Raw outputs, kept apart from Predictions until the kind of score is settled."""

    first: Outputs
    second: Outputs | None
    view: Outputs | None


@dataclass
class ModelRunner:
    first: Predictor
    second: Predictor | None
    mild_shifts: Sequence[Shift]

    @property
    def settled(self) -> Settled:
        models = (each for each in (self.first, self.second) if each is not None)
        return tuple({name: getattr(each, name) for name in _SETTLED} for each in models)

    def settled_as(self, settled: Settled) -> "ModelRunner":
        """A cluster's workers receive the models before this is known, and are told it later."""
        first, *second = (
            replace(each, **found)
            for each, found in zip((self.first, self.second), settled, strict=False)
            if each is not None
        )
        return ModelRunner(first, next(iter(second), None), self.mild_shifts)

    def loaded(self, batch: Batch) -> Batch:
        """Images go to a PyTorch network's device as bytes, once, and are shifted there."""
        device = getattr(self.first.model, "device", None)
        if device is None or not isinstance(batch, np.ndarray) or batch.ndim != 4:
            return batch
        from shiftgauge.shifts.image.runner import on_device

        return on_device(batch, device)

    def observe(self, batch: Batch, rows: Ints, views: bool = True) -> Observed:
        batch = self.loaded(batch)
        return Observed(
            self.first.outputs(batch),
            None if self.second is None else self.second.outputs(batch),
            self._view(batch, rows) if views and self.mild_shifts else None,
        )

    def predictions(self, observed: Observed, skip_bad: bool = False) -> Predictions:
        second = None
        if self.second is not None and observed.second is not None:
            second = self.second.predictions(observed.second._replace(features=None), skip_bad=skip_bad)
        views = None if observed.view is None else self.first.answers(observed.view, observed.first)[:, None]
        return self.first.predictions(observed.first, second=second, views=views, skip_bad=skip_bad)

    def _view(self, batch: Batch, rows: Ints) -> Outputs:
        """Each row under one mild shift, taken in turn. One pass then measures stability under them all."""
        turn = rows % len(self.mild_shifts)
        parts, places = [], []
        for number in np.unique(turn):
            chosen = np.flatnonzero(turn == number)
            view = driver.run([(self.mild_shifts[number], 1)], take(batch, chosen), _VIEW_SEED, rows[chosen])
            parts.append(self.first.outputs(view)._replace(features=None))
            places.append(chosen)
        return in_row_order(parts, places)


def joined_observations(parts: Sequence[Observed]) -> Observed:
    def stack(outputs: list[Outputs | None]) -> Outputs | None:
        present = [part for part in outputs if part is not None]
        return joined(present) if present else None

    return Observed(
        joined([part.first for part in parts]),
        stack([part.second for part in parts]),
        stack([part.view for part in parts]),
    )
