"""What differs between a window and the source. This describes a window, and raises no alarm."""

from collections.abc import Iterator, Mapping
from typing import Literal

import numpy as np
from scipy.special import chdtrc

from shiftgauge.core.arrays import Batch, Ints
from shiftgauge.data.inputs import columns_of
from shiftgauge.leaflet.contents import LeafletContents
from shiftgauge.storage.records import Record
from shiftgauge.tasks.classification.signals import Reading

_LEAST_SHARE, _LEAST_CONFIDENCE, _LEAST_COLUMN = 0.05, 0.01, 0.1
_CHANCE, _DEVIATIONS = 0.01, 3
_MOST_CLASSES, _MOST_COLUMNS = 3, 10


class Change(Record):
    kind: Literal["class_shares", "confidence", "column"]
    name: str | None
    """The class or the column."""
    size: float
    """The change in a share or in the mean confidence, or a column's total variation distance."""

    def __str__(self) -> str:
        if self.kind == "column":
            return f"column {self.name!r} ({self.size:.0%} of its rows)"
        what = "confidence" if self.name is None else f"share of {self.name!r}"
        return f"{what} ({100 * self.size:+.1f} points)"


def column_counts(contents: LeafletContents, table: Batch) -> dict[str, Ints]:
    profiles, columns = contents.setup.columns if contents.setup else {}, columns_of(table)
    return {name: profile.count(columns[name][0]) for name, profile in profiles.items() if name in columns}


def changes_in(contents: LeafletContents, reading: Reading, columns: Mapping[str, Ints]) -> list[Change]:
    noise = float(np.sqrt(1 / len(reading.predictions) + 1 / contents.independent_rows))
    return [
        *_confidence(reading, noise),
        *_largest(_class_shares(reading, noise), _MOST_CLASSES),
        *_largest(_columns(contents, columns), _MOST_COLUMNS),
    ]


def _largest(changes: Iterator[Change], most: int) -> list[Change]:
    return sorted(changes, key=lambda change: -round(abs(change.size), 9))[:most]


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


def _columns(contents: LeafletContents, columns: Mapping[str, Ints]) -> Iterator[Change]:
    for name, counts in columns.items():
        assert contents.setup is not None
        both = np.array([contents.setup.columns[name].counts, counts])
        both, sizes = both[:, both.any(axis=0)], both.sum(axis=1, keepdims=True)
        gaps, pooled = np.subtract(*(both / sizes)), both.sum(axis=0) / sizes.sum()
        chance = chdtrc(len(gaps) - 1, (gaps**2 / pooled).sum() / (1 / sizes).sum())
        if (size := np.abs(gaps).sum() / 2) > _LEAST_COLUMN and chance < _CHANCE / len(columns):
            yield Change(kind="column", name=name, size=size)
