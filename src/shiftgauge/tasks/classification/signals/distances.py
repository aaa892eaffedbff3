"""Published signals that read the features. Source rows are stood in for by draws from class Gaussians."""

import warnings

import numpy as np
from scipy.cluster.vq import kmeans2
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.core.sampling import at_most
from shiftgauge.tasks.classification.signals.feature_space import FeatureSpace, class_moments
from shiftgauge.tasks.classification.signals.reading import Reading
from shiftgauge.tasks.classification.signals.registry import signal

_CLASSIFIER_ROWS = 2000
_TRANSPORT_ROWS = 128
# The draws are part of the measuring instrument, so they are the same for every reading.
_SEED = 0


def _space(reading: Reading) -> FeatureSpace:
    assert reading.reference.features is not None
    return reading.reference.features


@signal(needs="features")
def frechet(reading: Reading) -> float:
    """‖m_S − m_T‖² + tr(C_S + C_T − 2(C_S C_T)^½), over the source's variance (Deng and Zheng 2021)."""
    mean, source = reading.points.mean(axis=0), _space(reading).covariance
    centred = reading.points - mean
    target = centred.T @ centred / len(centred)
    overlap = np.sqrt(np.linalg.eigvals(source @ target).real.clip(0)).sum()
    return max(0.0, float(mean @ mean + np.trace(source + target) - 2 * overlap))


@signal(needs="features")
def h_distance(reading: Reading) -> float:
    """2(1 − 2e), where e is the held-out error of a linear classifier that tells source from target."""
    rng = np.random.default_rng(_SEED)
    target = rng.permutation(reading.points)[:_CLASSIFIER_ROWS]
    source = _space(reading).draw(reading.reference.shares, len(target), rng)[0]
    design = np.column_stack([np.vstack([source, target]), np.ones(2 * len(target))])
    side = np.repeat([-1.0, 1.0], len(target))
    half = np.tile(np.arange(len(target)) % 2 == 0, 2)
    wrong = 0
    for train in (half, ~half):
        gram = design[train].T @ design[train] + 0.1 * np.eye(design.shape[1])
        weights = np.linalg.solve(gram, design[train].T @ side[train])
        wrong += int(((design[~train] @ weights > 0) != (side[~train] > 0)).sum())
    return 2 * (1 - 2 * wrong / len(side))


@signal(needs="features")
def otdd(reading: Reading) -> float:
    """Transport at cost ‖f − f′‖² + W₂²(class, class′) (Alvarez-Melis and Fusi 2020), on predicted classes.

    Two finite samples of one distribution are some way apart, so that much is taken off.
    """
    space, shares, rng = _space(reading), reading.reference.shares, np.random.default_rng(_SEED)
    source = np.hstack([space.class_means, space.class_deviations])
    decisions = reading.predictions.decisions.clip(0)
    target = np.hstack(class_moments(reading.points, decisions, len(shares)))
    rows = at_most(len(reading.points), _TRANSPORT_ROWS, _SEED)
    first, second = (_with_class(*space.draw(shares, len(rows), rng), source) for _ in range(2))
    new = _with_class(reading.points[rows], decisions[rows], target)
    return _transport_distance(first, new) - _transport_distance(first, second)


def _with_class(points: Floats, labels: Ints, moments: Floats) -> Floats:
    """Between diagonal Gaussians, W₂ is the distance between their means and deviations, side by side."""
    return np.hstack([points, moments[labels]])


def _transport_distance(first: Floats, second: Floats) -> float:
    costs = cdist(first, second, "sqeuclidean")
    return float(np.sqrt(costs[linear_sum_assignment(costs)].mean()))


@signal(needs="features")
def cluster_agreement(reading: Reading) -> float:
    """The share of decisions that match k-means on the features, started from the predicted classes."""
    _, decisions, sizes = np.unique(reading.predictions.decisions, return_inverse=True, return_counts=True)
    centres = np.zeros((len(sizes), reading.points.shape[1]))
    np.add.at(centres, decisions, reading.points / sizes[decisions, None])
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # A cluster may empty.
        clusters = kmeans2(reading.points, centres, iter=10, minit="matrix")[1]
    return float((clusters == decisions).mean())
