"""How a window's confidence and class shares differ from the source's. This raises no alarm."""

from collections.abc import Iterator

import numpy as np

from shiftgauge.monitor.changes import Change, largest
from shiftgauge.tasks.classification.signals import Reading

_LEAST_SHARE, _LEAST_CONFIDENCE, _DEVIATIONS, _MOST_CLASSES = 0.05, 0.01, 3, 3


def moves_in(reading: Reading, source_rows: float) -> list[Change]:
    noise = float(np.sqrt(1 / len(reading.predictions) + 1 / source_rows))
    return [*_confidence(reading, noise), *largest(_class_shares(reading, noise), _MOST_CLASSES)]


def _confidence(reading: Reading, noise: float) -> Iterator[Change]:
    confidence = reading.chosen(reading.probabilities)
    size = float(confidence.mean()) - reading.reference.confidence
    if abs(size) > max(_LEAST_CONFIDENCE, _DEVIATIONS * noise * confidence.std()):
        yield Change(kind="confidence", name=None, size=size)


def _class_shares(reading: Reading, noise: float) -> Iterator[Change]:
    """The shares are those that the scores suggest, so a model that drifts towards a class moves them too."""
    now, before = reading.mixture.shares, reading.reference.shares
    middle = (now + before) / 2
    least = np.maximum(_LEAST_SHARE, _DEVIATIONS * noise * np.sqrt(middle * (1 - middle)))
    for place in np.flatnonzero(np.abs(now - before) > least):
        name = reading.predictions.classes[place]
        yield Change(kind="class_shares", name=name, size=now[place] - before[place])
