"""Rows as points: what the model sees in them, beside their raw traits."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from shiftgauge.advice.traits import Traits
from shiftgauge.core.arrays import Batch, Floats, Ints
from shiftgauge.core.predictions import Predictions
from shiftgauge.core.sketching import sketched
from shiftgauge.inference.predictor import Predictor

_WIDEST = 256
_LEAST_LOG_PROBABILITY = -20.0
_VARIANCE_FLOOR = 0.1

Views = list[Floats]
"""Matrices with a row for each row: the model's view, then each view of the traits."""


class Seen(NamedTuple):
    views: Views
    decisions: Ints

    def take(self, rows: Ints) -> "Seen":
        return Seen([view[rows] for view in self.views], self.decisions[rows])


def joined(parts: Sequence[Seen]) -> Seen:
    views = [np.concatenate(blocks) for blocks in zip(*(part.views for part in parts), strict=True)]
    return Seen(views, np.concatenate([part.decisions for part in parts]))


def model_view(predictions: Predictions) -> Floats:
    """The features or, from a model that has none, the centred log-probabilities.

    Confidence has no view of its own: any damage lowers it, so it would favour scribbles and occlusion.
    """
    if predictions.features is not None:
        return sketched(predictions.features, _WIDEST)
    scores = predictions.log_probabilities.clip(min=_LEAST_LOG_PROBABILITY)
    return sketched(scores - scores.mean(axis=1, keepdims=True), _WIDEST)


@dataclass(frozen=True)
class Scale:
    """Brings one view's columns to like sizes, and its rows to a typical distance of `weight`."""

    centre: Floats
    spread: Floats
    factor: float

    @classmethod
    def of(cls, pooled: Floats, weight: float) -> Self:
        variances = pooled.var(axis=0, dtype=float)
        # The floor keeps a column that hardly varies, such as a dead unit, from being blown up.
        spread = np.sqrt(variances + _VARIANCE_FLOOR * variances.mean()) + 1e-6
        centre = pooled.mean(axis=0, dtype=float)
        typical = np.sqrt(2 * cls(centre, spread, 1.0)(pooled).var(axis=0).sum())
        return cls(centre, spread, float(weight / typical) if typical > 1e-3 else 0.0)

    def __call__(self, view: Floats) -> Floats:
        # Far values are drawn in, so that no one column decides.
        return np.asarray(
            self.factor * np.arcsinh((view - self.centre) / (2 * self.spread)), dtype=np.float32
        )


def scales_of(labelled: Views, new: Views, trait_weights: Sequence[float]) -> list[Scale]:
    """The model's view counts for half of every distance, and the traits share the rest."""
    weights = [weight / 2 for weight in (1, *trait_weights)]
    return [Scale.of(np.vstack(pair), weight) for *pair, weight in zip(labelled, new, weights, strict=True)]


def scaled(scales: Sequence[Scale], views: Views) -> Views:
    return [scale(view) for scale, view in zip(scales, views, strict=True)]


@dataclass(frozen=True)
class Lens:
    """From raw rows to points."""

    classifier: Predictor
    traits: Traits
    scales: list[Scale]

    def see(self, batch: Batch) -> Seen:
        predictions = self.classifier.predictions(self.classifier.outputs(batch))
        views = [model_view(predictions), *self.traits(batch)]
        return Seen(scaled(self.scales, views), predictions.decisions)

    def glance(self, batch: Batch) -> Views:
        """The traits alone, which cost no call of the model."""
        return scaled(self.scales[1:], self.traits(batch))
