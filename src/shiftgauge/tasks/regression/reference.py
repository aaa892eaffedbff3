"""What a leaflet keeps of a regression's labelled rows."""

import math
from collections.abc import Mapping
from typing import Self

import numpy as np
from pydantic import Field

from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.core.sampling import at_most
from shiftgauge.core.values import Values
from shiftgauge.data import Kind
from shiftgauge.storage.records import Record
from shiftgauge.tasks.regression.loss_model import LossModel
from shiftgauge.tasks.regression.metrics import PLAIN, RATIOS, RegressionMetric, checked, relative_error
from shiftgauge.tasks.regression.outcomes import Cells, Unlabelled, exact_values
from shiftgauge.tasks.regression.shape import HANDFUL, Histogram, NearZero, Shape
from shiftgauge.tasks.summary import BaseReference

QUANTILES = np.array([0.05, 0.25, 0.5, 0.75, 0.95])
_BANDS, _ROWS_A_BAND, _MOST_FITTED = 12, 25, 5000
# No row is expected to be easier than this, beside the mean. A band's own mean is steadied by this many rows.
EASIEST, _STEADYING = 0.05, 10
_CUTS = np.array([0.01, 0.025, 0.05, *np.arange(1, 10) / 10, 0.95, 0.975, 0.99])
_FINE_CUTS = np.arange(1, 200) / 200


class Band(Record):
    """The rows whose predictions lie in one stretch."""

    rows: int = Field(gt=0)
    prediction: float
    """Their mean."""
    bias: float
    mae: float = Field(ge=0)
    quantiles: tuple[float, float, float, float, float]
    """Of the prediction less the truth, at 5, 25, 50, 75 and 95%."""


class Reference(BaseReference):
    edges: tuple[float, ...]
    """Between the bands. A prediction on an edge is in the band above it."""
    bands: tuple[Band, ...] = Field(min_length=1)
    values: dict[str, float]
    """Every metric that has a value on the source, but for `within`, which `value_of` gives."""
    unit: float = Field(gt=0)
    """The mean absolute error, or a trace above 0 for a model that made none."""
    predictions: Shape
    histogram: Histogram
    """Of the predictions, with finer tails than the bands have."""
    errors: Shape
    """Each over the size that its prediction alone leads one to expect."""
    sizes: Shape
    relative_sizes: Shape
    near_zero: NearZero
    loss_model: LossModel | None = None
    errors_left: Shape | None = None
    """As `errors`, over the size that the loss model expects."""
    disagreement: float | None = None
    """The mean distance from a second model."""

    @classmethod
    def of(cls, predictions: Values, truths: Floats, columns: Mapping[str, Kind], seed: int) -> Self:
        predicted = checked(predictions.values, "predictions")
        errors = predicted - truths
        edges, bands = banded(predicted, errors)
        unit = max(float(np.abs(errors).mean()), 1e-9 * float(np.abs(truths).mean()), 1e-100)
        values = zip(PLAIN, exact_values(PLAIN, predicted, truths).tolist(), strict=True)
        scales = _scales(bands, unit, predicted)
        shape = Shape.over(errors, scales)
        some = at_most(len(truths), _MOST_FITTED, seed)
        model, left = LossModel.fitted(predictions.take(some), abs(errors[some]), columns, seed) or (
            None,
            None,
        )
        relative = np.nan_to_num(relative_error(predicted, truths), nan=1e9).clip(max=1e9) * (errors != 0)
        return cls(
            edges=edges,
            bands=tuple(bands),
            values={metric.kind: value for metric, value in values if math.isfinite(value)},
            unit=unit,
            predictions=Shape.of(predicted),
            histogram=Histogram.of(predicted, _CUTS, 2 * HANDFUL),
            errors=shape,
            sizes=Shape.of(np.abs(errors), _FINE_CUTS),
            relative_sizes=Shape.of(100 * relative, _FINE_CUTS),
            near_zero=_near_zero(predicted, truths, scales, shape),
            loss_model=model,
            errors_left=None if left is None else Shape.over(errors[some], unit * left.clip(EASIEST)),
            disagreement=disagreement(predictions),
        )

    def check_classes(self, count: int) -> None:
        if count or len(self.edges) + 1 != len(self.bands):
            raise ValueError("a regression has no classes, and an edge between each two bands")
        if (self.loss_model is None) != (self.errors_left is None):
            raise ValueError("a loss model goes with the errors that it leaves")

    def facts(self, classes: tuple[str, ...]) -> dict[str, str]:
        shown = (
            f"{one.kind} {one.shown(self.values[one.kind])}" for one in PLAIN[1:] if one.kind in self.values
        )
        return {"Other metrics": ", ".join(shown)}

    def value_of(self, metric: RegressionMetric) -> float | None:
        """On the source. A share within a tolerance is right to half a point, or to 5 rows."""
        if metric.setting is None:
            return self.values.get(metric.kind)
        sizes = self.relative_sizes if metric.relative else self.sizes
        return float(sizes.chances[sizes.nodes <= metric.setting * (1 + 1e-9)].sum())

    def counts(self, predicted: Floats) -> Ints:
        """How many of these predictions lie in each band."""
        return np.bincount(np.searchsorted(self.edges, predicted, side="right"), minlength=len(self.bands))

    def leaves(self, predictions: Values) -> Ints | None:
        return None if self.loss_model is None else self.loss_model.leaves(predictions)

    def scales(self, predicted: Floats) -> Floats:
        """The size of error that each prediction alone leads one to expect."""
        return _scales(self.bands, self.unit, predicted)


def disagreement(predictions: Values) -> float | None:
    second = predictions.second
    return float(np.abs(predictions.values - second.values).mean()) if isinstance(second, Values) else None


def banded(predicted: Floats, errors: Floats) -> tuple[tuple[float, ...], list[Band]]:
    """The edges between the bands, and the bands."""
    found = Histogram.of(predicted, np.arange(1, _BANDS) / _BANDS, _ROWS_A_BAND)
    inside = (found.places(predicted) == one for one in range(len(found.counts)))
    return found.edges, [_band(predicted[rows], errors[rows]) for rows in inside]


def _band(predicted: Floats, errors: Floats) -> Band:
    return Band(
        rows=len(errors),
        prediction=predicted.mean(),
        bias=errors.mean(),
        mae=np.abs(errors).mean(),
        quantiles=Shape.of(errors, _FINE_CUTS).quantiles(QUANTILES).tolist(),
    )


def _scales(bands: list[Band] | tuple[Band, ...], unit: float, predicted: Floats) -> Floats:
    sizes = [(band.rows * band.mae + _STEADYING * unit) / (band.rows + _STEADYING) for band in bands]
    return np.asarray(np.interp(predicted, [band.prediction for band in bands], sizes).clip(EASIEST * unit))


def _near_zero(predicted: Floats, truths: Floats, scales: Floats, shape: Shape) -> NearZero:
    smallest = np.sort(np.abs(truths))[: max(HANDFUL, len(truths) // 100)]
    found = NearZero(
        positive=bool(truths.min() >= 0),
        least_size=float(f"{smallest.mean():.2g}"),
        factors={loss.__name__: 1.0 for loss in RATIOS if np.isfinite(loss(np.ones(1), truths)).all()},
    )
    cells = Cells.of(predicted, scales, np.ones(len(truths)))
    model = Unlabelled(
        cells, 0 * cells.scales[None], cells.scales[None], shape.nodes[None], shape.chances, found
    )
    factors = {}
    for loss in (loss for loss in RATIOS if loss.__name__ in found.factors):
        real, modelled = loss(predicted, truths).sum(), model.means(loss)[0] @ cells.rows
        factors[loss.__name__] = float(real / modelled) if real > 0 and modelled > 0 else 1.0
    return found.model_copy(update={"factors": factors})
