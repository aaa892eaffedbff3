"""A tagger, as a monitor sees it."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import expit

from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.core.tags import Tags
from shiftgauge.tasks.base import Metric
from shiftgauge.tasks.multilabel.outcomes import TagOutcomes
from shiftgauge.tasks.watching import Histograms, Watching

if TYPE_CHECKING:
    from shiftgauge.tasks.multilabel.reference import TagReference


class TagWatching(Watching):
    def on_source(self, reference: "TagReference", metric: Metric) -> float:
        if metric.place is None:
            return reference.values.get(metric.kind, np.nan)
        counts = {
            name: np.array([getattr(reference, name)], dtype=float) for name in ("hits", "decided", "actual")
        }
        return float(metric.compute(SimpleNamespace(**counts))[0, metric.place])

    def exact(self, metrics: Sequence[Metric], predictions: Tags, truths: Ints) -> Floats:
        return np.asarray(TagOutcomes.counted(predictions.decisions, truths).values(metrics)[0])

    def flawless(self, predictions: Tags) -> Ints:
        return np.pad(predictions.decisions, ((0, 0), (0, 1))).astype(np.int8)

    def histograms(self, reference: "TagReference") -> Histograms:
        return reference.histograms

    def numbers(self, predictions: Tags) -> Floats:
        """Each row's doubt over all its tags, how many it is given, and each tag's chance."""
        chances = expit(predictions.log_odds)
        doubt = (chances * (1 - chances)).mean(axis=1)
        return np.column_stack([doubt, predictions.decisions.sum(axis=1), chances])


WATCHING = TagWatching()
