"""Plausible truths for the new rows. The work is in proportion to the labels, and to no other rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.tasks.base import Metric
from shiftgauge.tasks.outcomes import BaseOutcomes
from shiftgauge.tasks.regression.metrics import RATIOS, Loss
from shiftgauge.tasks.regression.shape import GOLDEN, NearZero

_BANDS, _SIZES_A_BAND, _ROWS_A_CELL = 24, 3, 8
# In each band, the model of the errors counts for as much as this many labels.
_MODEL_WORTH = 4.0
_BATCHES, _JACKKNIFE = 199, 23
_AT_ONCE = 8
"""So few outcomes stay in the processor's cache."""


class Cells(NamedTuple):
    """Rows, pooled by their prediction and then by the expected size of their error."""

    predicted: Floats
    scales: Floats
    rows: Floats
    bands: Ints
    starts: Floats
    """The least prediction in each band, and last the greatest of all."""

    @classmethod
    def of(cls, predicted: Floats, scales: Floats, sizes: Floats) -> Self:
        count = int(np.clip(len(predicted) // _ROWS_A_CELL, 1, _BANDS))
        starts = np.unique(np.quantile(predicted, np.arange(count) / count, method="lower"))
        bands = np.searchsorted(starts, predicted, side="right") - 1
        order, counts = np.lexsort((scales, bands)), np.bincount(bands)
        ranks = np.empty(len(order), dtype=np.intp)
        ranks[order] = np.arange(len(order)) - np.repeat(counts.cumsum() - counts, counts)
        keys, places = np.unique(
            bands * _SIZES_A_BAND + ranks * _SIZES_A_BAND // counts[bands], return_inverse=True
        )
        rows = np.bincount(places, sizes).astype(float)
        means = (np.bincount(places, sizes * one) / rows for one in (predicted, scales))
        return cls(next(means), next(means), rows, keys // _SIZES_A_BAND, np.append(starts, predicted.max()))


class Unlabelled(NamedTuple):
    """In each outcome, a cell's errors are its offset plus its spread times the nodes."""

    cells: Cells
    offsets: Floats
    spreads: Floats
    """Both are (outcomes, cells)."""
    nodes: Floats
    """(outcomes, nodes)."""
    chances: Floats
    near_zero: NearZero

    def moved(self, shift: float, stretch: float) -> Self:
        return self._replace(offsets=(self.offsets + shift) * stretch, spreads=self.spreads * stretch)

    def means(self, loss: Loss) -> Floats:
        """(outcomes, cells)."""
        predicted, found = self.cells.predicted[:, None], []
        # Each cell's nodes sit a little aside, so that together they fill the gaps and no count is lumpy.
        gaps = np.diff(np.pad(self.nodes[0], 1, mode="edge"))
        aside = np.arange(len(predicted)) * GOLDEN % 1
        aside = np.outer(aside - np.average(aside, weights=self.cells.rows), np.minimum(gaps[1:], gaps[:-1]))
        for start in range(0, len(self.nodes), _AT_ONCE):
            some = slice(start, start + _AT_ONCE)
            truths = self.nodes[some, None] + aside
            truths *= -self.spreads[some, :, None]
            truths += predicted - self.offsets[some, :, None]
            found.append(loss(predicted, self.near_zero.kept_away(truths, loss)) @ self.chances)
        factor = self.near_zero.factors_for(loss, self.cells.starts[0], len(self.nodes))
        return np.asarray(np.vstack(found) * factor[:, None])


@dataclass(frozen=True)
class Outcomes(BaseOutcomes):
    """The `Rows` that a metric takes.

    Labelled rows count as they are. The others follow a model of the errors, and in each band of the
    predictions that model gives way to the band's own labels as they grow in number.
    """

    predicted: Floats
    truths: Floats
    """Of the labelled rows."""
    unlabelled: Unlabelled | None = None
    worth: float = 1.0
    shift: float = 0.0
    stretch: float = 1.0
    """These two move every unlabelled row's error."""

    @cached_property
    def weights(self) -> Floats:  # type: ignore[override]
        draws = 1 if self.unlabelled is None else len(self.unlabelled.offsets) - 1
        return np.append(0, np.full(draws, 1 / draws))

    @property
    def free(self) -> float:
        return 0.0 if self.unlabelled is None else float(self.unlabelled.cells.rows.sum())

    @property
    def rows(self) -> float:
        return self.free + len(self.truths)

    @cached_property
    def centre(self) -> float:
        return float(np.median(self.truths if self.unlabelled is None else self.unlabelled.cells.predicted))

    def expected_alone(self) -> Self:
        """Quick to read, since it has hardly any other outcome."""
        rest = self.unlabelled
        assert rest is not None
        return replace(
            self,
            unlabelled=rest._replace(
                offsets=rest.offsets[:2], spreads=rest.spreads[:2], nodes=rest.nodes[:2]
            ),
        )

    def sampling_deviation(self, metric: Metric) -> float:
        """Of the metric on one random labelled row, by a jackknife over a few batches."""
        count = min(len(self.truths), _JACKKNIFE)
        kept = (np.arange(len(self.truths)) % count != batch for batch in range(count if count > 1 else 0))
        values = [exact_values([metric], self.predicted[rows], self.truths[rows]) for rows in kept]
        return float(np.sqrt(np.var(values or 0) * (count - 1) * len(self.truths)))

    def mean(self, loss: Loss) -> Floats:
        known = loss(self.predicted, self.truths)
        if self.unlabelled is None:
            return np.full(2, known.mean())
        cells, by_cell = self.unlabelled.cells, self.unlabelled.moved(self.shift, self.stretch).means(loss)
        rows, (places, bands) = np.bincount(cells.bands, cells.rows), self._among_unlabelled
        counts = np.bincount(bands, minlength=len(rows))
        yielded = counts / (counts + _MODEL_WORTH / self.worth)
        modelled = by_cell * cells.rows * (1 - yielded[cells.bands])
        stands_for = (yielded * rows)[bands] / counts[bands]
        losses = known[places]
        if (self.shift, self.stretch) != (0, 1) and loss not in RATIOS:
            errors = (self.predicted[places] - self.truths[places] + self.shift) * self.stretch
            losses = loss(self.predicted[places], self.predicted[places] - errors)
        shown = stands_for * losses
        expected = (np.bincount(cells.bands, modelled[0]) + np.bincount(bands, shown, len(rows))) / rows
        # A wild bootstrap puts back the doubt that the model gave up, and the stand-ins' own scatter.
        variances = stands_for**2 * (2 / yielded[bands] - 1) / self.worth + stands_for
        own_part = stands_for / rows[bands]  # A label has pulled its band's mean towards itself.
        surprises = np.sqrt(variances) * (losses - expected[bands]) / (1 - own_part)
        noise = self._multipliers @ np.bincount(places % _BATCHES, surprises, self._multipliers.shape[1])
        possible = np.append(losses, [by_cell.min(), by_cell.max()]) * self.free
        unknown = (modelled.sum(axis=1) + shown.sum() + noise).clip(possible.min(), possible.max())
        return np.asarray((known.sum() + unknown) / self.rows)

    @cached_property
    def _among_unlabelled(self) -> tuple[Ints, Ints]:
        """The labels within the range of the unlabelled rows, for which they may stand, and their bands."""
        assert self.unlabelled is not None
        starts = self.unlabelled.cells.starts
        places = np.flatnonzero((starts[0] <= self.predicted) & (self.predicted <= starts[-1]))
        return places, np.searchsorted(starts[:-1], self.predicted[places], side="right") - 1

    @cached_property
    def _multipliers(self) -> Floats:
        shape = len(self.weights), min(len(self.truths), _BATCHES)
        drawn = np.random.default_rng(0).exponential(size=shape) - 1
        return np.asarray(drawn * (self.weights > 0)[:, None])


def exact_values(metrics: Sequence[Metric], predicted: Floats, truths: Floats) -> Floats:
    """On rows that all have a truth. NaN means no value."""
    return np.asarray(Outcomes(predicted, truths).values(metrics)[0])
