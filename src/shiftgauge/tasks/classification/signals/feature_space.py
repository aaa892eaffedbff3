"""What a leaflet keeps of the source's features: a projection, and moments in the projected space."""

import numpy as np

from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.core.sketching import sketched
from shiftgauge.storage.arrays import Array
from shiftgauge.storage.records import Record

_DIMENSIONS = 24
_WIDEST = 1024


class FeatureSpace(Record):
    width: int
    """How many features the model gives."""
    centre: Array
    projection: Array
    covariance: Array
    class_means: Array
    class_deviations: Array

    @classmethod
    def of(cls, features: Floats, labels: Ints, classes: int) -> "FeatureSpace":
        narrow = sketched(features, _WIDEST).astype(np.float64)
        centre, projection = narrow.mean(axis=0), _principal_axes(narrow)
        # Turned so that the classes' pooled covariance is diagonal,
        # which lets each class keep only a diagonal.
        points = (narrow - centre) @ projection
        residuals = points - class_moments(points, labels, classes)[0][labels]
        projection = projection @ np.linalg.eigh(residuals.T @ residuals)[1]
        projection *= np.sign(projection[np.abs(projection).argmax(axis=0), np.arange(projection.shape[1])])
        points = (narrow - centre) @ projection
        means, deviations = class_moments(points, labels, classes)
        return cls(
            width=features.shape[1],
            centre=centre,
            projection=projection,
            covariance=points.T @ points / len(points),
            class_means=means,
            class_deviations=deviations,
        )

    def project(self, features: Floats) -> Floats:
        return np.asarray((sketched(features, _WIDEST) - self.centre) @ self.projection)

    def draw(self, shares: Floats, count: int, rng: np.random.Generator) -> tuple[Floats, Ints]:
        """Stand-ins for source rows, and their classes."""
        order = np.argsort(self.class_means[:, -1])  # Any order that does not depend on the classes' names.
        labels = order[np.searchsorted(np.cumsum(shares[order]), (np.arange(count) + 0.5) / count)]
        labels = rng.permutation(labels)
        noise = rng.standard_normal((count, self.class_means.shape[1]))
        return self.class_means[labels] + noise * self.class_deviations[labels], labels


def _principal_axes(features: Floats) -> Floats:
    """The main directions of the standardised features, scaled to a total variance of 1."""
    deviations = features.std(axis=0)
    alive = deviations > 1e-9 * (1 + np.abs(features.mean(axis=0)))
    if not alive.any():
        return np.zeros((features.shape[1], 1))
    # A nearly dead unit must not be blown up to the size of the others.
    scale = np.maximum(deviations, 0.1 * np.median(deviations[alive]))
    standard = (features - features.mean(axis=0)) / scale
    variances, axes = np.linalg.eigh(standard.T @ standard / len(standard))
    kept = np.flatnonzero(variances > 1e-9 * variances[-1])[-_DIMENSIONS:]
    return np.asarray(axes[:, kept] / scale[:, None] / np.sqrt(variances[kept].sum()))


def class_moments(points: Floats, labels: Ints, classes: int) -> tuple[Floats, Floats]:
    """Each class's mean and deviation. Both lean on the whole, so a class of one row does not show it."""
    sizes = np.bincount(labels, minlength=classes)[:, None]
    sums, squares = np.zeros((2, classes, points.shape[1]))
    np.add.at(sums, labels, points)
    means = np.where(sizes > 2, sums / np.maximum(sizes, 1), points.mean(axis=0))
    np.add.at(squares, labels, (points - means[labels]) ** 2)
    return means, np.sqrt((squares + squares.sum(axis=0) / len(points)) / (sizes + 1))
