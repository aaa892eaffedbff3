"""Importance sampling that follows the weight, however far from the prior the evidence has moved it."""

import numpy as np
from scipy.special import softmax

from shiftgauge.core.arrays import Floats

_ENOUGH, _FITTED_ON = 1 / 5, 1 / 20
_TAIL = 6
_POWERS = 0.7 ** np.arange(40)


def effective_share(log_weights: Floats) -> float:
    """How many equal draws these are worth, as a share of their number."""
    return float(1 / (softmax(log_weights) ** 2).sum() / len(log_weights))


def is_even(log_weights: Floats) -> bool:
    return effective_share(log_weights) >= _ENOUGH


def redrawn(points: Floats, log_weights: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """As many points again, from a Student distribution about the heavy ones, and their log-densities."""
    # A few points that hold all the weight would give it no width, so the weights are flattened first.
    power = next((power for power in _POWERS if effective_share(power * log_weights) >= _FITTED_ON), 0)
    weights, (count, width) = softmax(power * log_weights), points.shape
    mean = weights @ points
    root = np.linalg.cholesky((points - mean).T * weights @ (points - mean) + 1e-10 * np.eye(width))
    steps = rng.standard_normal(points.shape) / np.sqrt(rng.chisquare(_TAIL, (count, 1)) / _TAIL)
    return mean + steps @ root.T, -(_TAIL + width) / 2 * np.log1p((steps**2).sum(axis=1) / _TAIL)
