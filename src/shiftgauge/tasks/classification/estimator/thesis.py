"""The method of Sarr's thesis (2023, chapter 8): one distance, and a network that outputs μ and σ.

The network has two hidden layers of 50 SELU units. It minimises (y − μ)²/(2σ²) + log σ with Adam at
0.001 for 250 epochs, where y is |acc(S) − acc(S_i)| over the source and each shift at one severity.
The thesis gives no batch size; each step here uses all the pairs.
The gradients are written out because scikit-learn's MLPRegressor has neither SELU nor this loss.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy.special import expit, ndtri

from shiftgauge.core.arrays import Floats
from shiftgauge.tasks.belief import Interval
from shiftgauge.tasks.classification.estimator.evidence import Evidence
from shiftgauge.tasks.summary import Distance, StressTest

_WIDTHS = (1, 50, 50, 2)
_EPOCHS, _RATE = 250, 0.001
_SELU_SCALE, _SELU_ALPHA = 1.0507009873554805, 1.6732632423543772
_SMALLEST_SIGMA = 1e-3


def estimate(evidence: Evidence, level: float, distance: Distance, seed: int) -> Interval:
    first_severity = {
        test.steps[0][0]: test for test in reversed(evidence.of_kind("shift")) if len(test.steps) == 1
    }
    return estimate_from(list(first_severity.values()), evidence, level, distance, seed)


def estimate_from(
    tests: list[StressTest], evidence: Evidence, level: float, distance: Distance, seed: int
) -> Interval:
    readings = [evidence.source_signals, *(test.signals for test in tests), evidence.signals]
    distances = np.abs(evidence.changes([distance], readings))
    distances /= max(distances[:-1].max(), 1e-9)
    errors = np.abs([0.0, *(test.value - evidence.source_accuracy for test in tests)])
    weights = train(distances[:-1], errors, np.random.default_rng(seed))
    mean, sigma = predict(weights, distances[-1:])
    half = ndtri((1 + level) / 2) * sigma[0]
    centre = evidence.source_accuracy - max(mean[0], 0)
    return Interval(*np.clip([centre, centre - half, centre + half], 0, 1).tolist())


def predict(weights: list[Floats], inputs: Floats) -> tuple[Floats, Floats]:
    outputs = _activations(weights, inputs)[-1]
    return outputs[:, 0], np.logaddexp(0, outputs[:, 1]) + _SMALLEST_SIGMA


def train(inputs: Floats, targets: Floats, rng: np.random.Generator) -> list[Floats]:
    """Each layer's weights, with its biases as the last row."""
    weights = [
        rng.uniform(-1, 1, (fan_in + 1, fan_out)) / np.sqrt(fan_in) for fan_in, fan_out in pairwise(_WIDTHS)
    ]
    means, squares = ([np.zeros_like(layer) for layer in weights] for _ in range(2))
    for step in range(1, _EPOCHS + 1):
        for number, gradient in list(gradients(weights, inputs, targets)):
            means[number] += 0.1 * (gradient - means[number])
            squares[number] += 0.001 * (gradient**2 - squares[number])
            size = np.sqrt(squares[number] / (1 - 0.999**step)) + 1e-8
            weights[number] -= _RATE * means[number] / (1 - 0.9**step) / size
    return weights


def gradients(weights: list[Floats], inputs: Floats, targets: Floats) -> Iterator[tuple[int, Floats]]:
    """The mean loss's gradient for each layer, last layer first."""
    *layers, outputs = _activations(weights, inputs)
    sigma = np.logaddexp(0, outputs[:, 1]) + _SMALLEST_SIGMA
    scaled = (outputs[:, 0] - targets) / sigma
    slope = np.column_stack([scaled / sigma, (1 - scaled**2) / sigma * expit(outputs[:, 1])]) / len(targets)
    for number in reversed(range(len(weights))):
        below = layers[number]
        yield number, np.vstack([below.T @ slope, slope.sum(axis=0)])
        slope = (
            slope
            @ weights[number][:-1].T
            * np.where(below > 0, _SELU_SCALE, below + _SELU_SCALE * _SELU_ALPHA)
        )


def _activations(weights: list[Floats], inputs: Floats) -> list[Floats]:
    layers = [inputs]
    for number, layer in enumerate(weights, start=1):
        sums = layers[-1] @ layer[:-1] + layer[-1]
        selu = _SELU_SCALE * np.where(sums > 0, sums, _SELU_ALPHA * np.expm1(np.minimum(sums, 0)))
        layers.append(sums if number == len(weights) else selu)
    return layers
