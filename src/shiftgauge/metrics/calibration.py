"""Whether a model's probabilities can be believed.

A label that names none of the model's classes is a mistake, to which the model gave no probability.
"""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import model_validator

from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.core.checks import whole
from shiftgauge.core.classes import UNKNOWN, at_decisions
from shiftgauge.core.predictions import Predictions
from shiftgauge.metrics.scored import Scores, with_labels
from shiftgauge.storage.records import Record

# What `Predictions` reads an exact 0 as.
_LOG_OF_ZERO = np.log(1e-30)


class Reliability(Record):
    """A reliability diagram. Each tuple has a value for each bin that holds any rows, in rising order."""

    rows: tuple[int, ...]
    confidence: tuple[float, ...]
    """The mean probability of the decided class."""
    accuracy: tuple[float, ...]

    @model_validator(mode="after")
    def _bins_agree(self) -> Self:
        if not 0 < len(self.rows) == len(self.confidence) == len(self.accuracy):
            raise ValueError("each bin needs its rows, confidence and accuracy")
        return self

    @property
    def ece(self) -> float:
        return float(np.average(np.abs(np.subtract(self.accuracy, self.confidence)), weights=self.rows))


def reliability(scores: Scores, labels: ArrayLike, bins: int = 10) -> Reliability:
    """The accuracy at each level of confidence in the decided class, in equal bins (a, b] from 0 to 1.

    >>> reliability([[0.25, 0.75], [0.75, 0.25]], [1, 1]).accuracy
    (0.5,)
    """
    whole(bins, "bins")
    return reliability_of(*with_labels(scores, labels), bins)


def ece(scores: Scores, labels: ArrayLike, bins: int = 10) -> float:
    """Expected calibration error: Σ (|B|/N)·|accuracy(B) − confidence(B)| over the bins of `reliability`.

    >>> round(ece([[0.95, 0.05], [1.0, 0.0]], [0, 1]), 6)
    0.475
    """
    return reliability(scores, labels, bins).ece


def brier_score(scores: Scores, labels: ArrayLike) -> float:
    """The mean of Σ_k (p_k − [y = k])², from 0 to 2. For two classes, scikit-learn's default is half this.

    >>> round(brier_score([[0.75, 0.25]], [0]), 6)
    0.125
    """
    return brier_of(*with_labels(scores, labels))


def log_loss(scores: Scores, labels: ArrayLike) -> float:
    """The mean of −ln p_y. A probability of exactly 0 counts as 1e-30, so the loss is finite.

    >>> round(log_loss([[0.5, 0.5]], [0]), 4)
    0.6931
    """
    return log_loss_of(*with_labels(scores, labels))


def reliability_of(predictions: Predictions, labels: Ints, bins: int = 10) -> Reliability:
    confidence = at_decisions(predictions.probabilities, predictions.decisions)
    # Rounding keeps a confidence of 0.7 on its edge after the trip through a logarithm or single precision.
    places = np.searchsorted(np.arange(1, bins) / bins, confidence.round(6))
    _, places, rows = np.unique(places, return_inverse=True, return_counts=True)
    return Reliability(
        rows=tuple(rows.tolist()),
        confidence=tuple(np.bincount(places, confidence) / rows),
        accuracy=tuple(np.bincount(places, predictions.decisions == labels) / rows),
    )


def brier_of(predictions: Predictions, labels: Ints) -> float:
    p = predictions.probabilities
    losses = np.einsum("ij,ij->i", p, p) - 2 * np.exp(_log_of_truth(predictions, labels)) + 1
    return max(float(losses.mean()), 0.0)


def log_loss_of(predictions: Predictions, labels: Ints) -> float:
    return abs(float(_log_of_truth(predictions, labels).mean()))


def _log_of_truth(predictions: Predictions, labels: Ints) -> Floats:
    return np.where(
        labels == UNKNOWN, _LOG_OF_ZERO, predictions.log_probabilities[np.arange(len(labels)), labels]
    )
