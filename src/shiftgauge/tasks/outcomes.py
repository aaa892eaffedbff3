"""Plausible truths for some new rows, each with a weight. Every metric is read from these."""

from collections.abc import Sequence

import numpy as np

from shiftgauge.core.arrays import Floats
from shiftgauge.tasks.base import Metric


class BaseOutcomes:
    """What a task's metrics take. The first outcome is the expected one, and has no weight."""

    weights: Floats

    def values(self, metrics: Sequence[Metric]) -> Floats:
        """(outcomes, metrics). A formula that serves every class is run once."""
        with np.errstate(all="ignore"):
            found = {formula: formula(self) for formula in {metric.compute for metric in metrics}}
        return np.column_stack(
            [
                each[:, metric.place] if each.ndim == 2 else each
                for metric in metrics
                for each in [found[metric.compute]]
            ]
        )

    def intervals(self, metrics: Sequence[Metric], level: float) -> Floats:
        """For each metric its value, low and high, which are NaN if it has no value."""
        values = self.values(metrics)
        low, high = quantiles(values, self.weights, [(1 - level) / 2, (1 + level) / 2])
        found = np.array([values[0], np.minimum(low, values[0]), np.maximum(high, values[0])])
        return np.asarray(found.clip(*np.array([metric.bounds for metric in metrics]).T).T)


def quantiles(values: Floats, weights: Floats, chances: Sequence[float]) -> Floats:
    """Of each column, leaving out what is NaN."""
    order = np.argsort(values, axis=0)
    values = np.take_along_axis(values, order, axis=0)
    below = np.cumsum(weights[order] * np.isfinite(values), axis=0)
    places = np.array([(below >= chance * below[-1]).argmax(axis=0) for chance in chances])
    return np.take_along_axis(values, places, axis=0)
