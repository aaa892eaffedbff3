"""A regression, as a monitor sees it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.core.values import Values
from shiftgauge.tasks.base import Metric
from shiftgauge.tasks.regression.loss_model import LossModel
from shiftgauge.tasks.regression.metrics import RegressionMetric, checked
from shiftgauge.tasks.regression.outcomes import exact_values
from shiftgauge.tasks.regression.reference import Reference
from shiftgauge.tasks.watching import Histograms, Watching

_TREES, _BINS = 3, 5


class ValueWatching(Watching):
    def on_source(self, reference: Reference, metric: RegressionMetric) -> float:
        return np.nan if (value := reference.value_of(metric)) is None else value

    def exact(self, metrics: Sequence[Metric], predictions: Values, truths: Floats) -> Floats:
        return exact_values(metrics, predictions.values, truths)

    def flawless(self, predictions: Values) -> Floats:
        return predictions.values

    def histograms(self, reference: Reference) -> Histograms:
        """Of the predictions, and then of the errors that the first trees expect from the inputs."""
        lines = [[band.rows for band in reference.bands]]
        if model := reference.loss_model:
            lines += [np.bincount(*pair).tolist() for pair in zip(_bins(model), model.counts, strict=False)]
        return Histograms(edges=np.array([reference.edges]), counts=_padded(lines, reference))

    def counts(self, reference: Reference, predictions: Values, extras: Mapping[str, Ints]) -> Ints:
        lines = [reference.counts(predictions.values)]
        if model := reference.loss_model:
            leaves = extras.get("kept_leaves", np.zeros((0, _TREES), dtype=int))
            lines += (np.bincount(bins[rows]) for bins, rows in zip(_bins(model), leaves.T, strict=False))
        return _padded(lines, reference)

    def numbers(self, predictions: Values) -> Floats:
        return checked(predictions.values, "predictions")[:, None]

    def extras(self, reference: Reference, predictions: Values) -> dict[str, Ints]:
        leaves = reference.leaves(predictions)
        return {} if leaves is None else {"kept_leaves": leaves.T.astype(np.int8)}


def _bins(model: LossModel) -> Iterator[Ints]:
    """For each tree, its leaves in bins of about as many source rows, from the easiest."""
    for sizes, counts in zip(model.sizes[:_TREES], model.counts, strict=False):
        easier = (sizes < sizes[:, None]) @ counts
        yield np.minimum(easier * _BINS // counts.sum(), _BINS - 1)


def _padded(lines: Sequence[Any], reference: Reference) -> Ints:
    width = max(len(reference.bands), _BINS)
    return np.array([np.pad(line, (0, width - len(line))) for line in lines], dtype=int)
