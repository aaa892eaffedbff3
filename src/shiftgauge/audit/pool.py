"""The rows that can be drawn, sorted into cells of rows that look alike to the model."""

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from shiftgauge.audit.empirical import Expectation
from shiftgauge.core.arrays import Bools, Floats, Ints
from shiftgauge.core.predictions import TaskName
from shiftgauge.storage.arrays import Array, Doubles, Shorts
from shiftgauge.storage.records import Record
from shiftgauge.tasks.auditing import Candidates

OUTSIDE = -1
_BANDS = 10
_MOST_GROUPS = 16


class Part(Record):
    """Rows whose values are added up together. Recall has two parts, and every other metric one."""

    cells: Shorts
    """Each row's cell, or OUTSIDE."""
    groups: Shorts
    """Each cell's group of predicted classes."""
    scores: Doubles
    """How promising each cell's rows look, in standard deviations."""
    hope: float
    """The mean value that the predictions expect, from 0 to 1."""
    traits: Array | None = None
    """What the judges say of each cell: their consensus, and then their principal components."""


class Scale(Record):
    """The grades that a person may give a row."""

    low: float
    high: float
    higher_is_better: bool

    @property
    def in_words(self) -> str:
        better = "higher" if self.higher_is_better else "lower"
        return f"from {self.low:.12g} to {self.high:.12g}, where {better} is better"

    def holds(self, grades: float | Floats) -> Any:
        """A grade that was computed, such as an overlap, may stray past a bound by rounding."""
        slack = 1e-6 * (self.high - self.low)
        return (self.low - slack <= grades) & (grades <= self.high + slack)


class Witness(Record):
    """What is kept of one judge."""

    name: str
    second_name: str | None = None
    """Of its column for the second system."""
    answered: int
    value: float | None


class Pool(Record):
    classes: tuple[str, ...]
    named: bool
    decisions: Shorts
    """(models, rows), and OUTSIDE for a row that is excluded. Where rows are graded, the others have 0."""
    parts: tuple[Part, ...]
    trained: int = 0
    """How many rows are excluded because a model learned from them."""
    expectation: Expectation | None = None
    """Of an audit that was started with a leaflet. Format 1 has none."""
    scale: Scale | None = None
    """Where rows are graded, in place of `classes`."""
    judges: tuple[Witness, ...] = ()
    task: TaskName = "classification"
    outputs: Shorts | None = None
    """Each row's answer as the task keeps it, if that is not one class. Its decision is then 0."""
    cap: float | None = None

    @property
    def answers(self) -> Ints:
        return self.decisions if self.outputs is None else self.outputs

    @property
    def included(self) -> Ints:
        return np.flatnonzero(self.decisions[0] != OUTSIDE)

    def digest(self) -> str:
        """Part of the audit's name, so what is hashed must never change."""
        digest = hashlib.sha256(repr(self.classes).encode() + self.decisions.tobytes())
        for part in self.parts:
            digest.update(part.cells.tobytes())
        if self.scale:
            digest.update(repr((self.scale.low, self.scale.high, self.scale.higher_is_better)).encode())
        if self.outputs is not None:
            digest.update(repr((self.task, self.cap)).encode() + self.outputs.tobytes())
        return digest.hexdigest()


def pool_of(
    classes: Sequence[str],
    named: bool,
    decisions: Ints,
    places: Ints,
    length: int,
    parts: Sequence[Candidates],
    trained: int = 0,
) -> Pool:
    """Lay out rows that have the numbers `places` among `length` rows. The others are outside."""

    def part(members: Bools, log_odds: Floats, kinds: Ints | None) -> Part:
        cells, groups, scores = _cells((decisions[0] if kinds is None else kinds)[members], log_odds[members])
        chances = (1 + np.tanh(log_odds[members] / 2)) / 2
        hope = float(chances.mean()) if len(chances) else 0.5
        return Part(cells=spread(cells, places[members], length), groups=groups, scores=scores, hope=hope)

    built = tuple(part(*candidates) for candidates in parts)
    return Pool(
        classes=tuple(classes),
        named=named,
        decisions=spread(decisions, places, length),
        parts=built,
        trained=trained,
    )


def spread(values: Ints, at: Ints, length: int) -> Ints:
    full = np.full((*values.shape[:-1], length), OUTSIDE, dtype=np.int16)
    full[..., at] = values
    return full


def normal_scores(values: Floats) -> tuple[Floats, Floats]:
    """Each value's rank from 0 to 1, which tied ones share, and the same in standard deviations."""
    from scipy.special import ndtri

    _, level, tied = np.unique(values, return_inverse=True, return_counts=True)
    ranks = (np.cumsum(tied) - tied / 2) / max(len(values), 1)
    return ranks[level], ndtri(ranks)[level]


def _cells(decisions: Ints, log_odds: Floats) -> tuple[Ints, Ints, Floats]:
    """Each row's cell, and each cell's group and score."""
    # Under shift the order of the guesses means more than their size.
    ranks, scores = normal_scores(log_odds.round(9))
    keys, cells = np.unique(_groups(decisions) * _BANDS + (ranks * _BANDS).astype(int), return_inverse=True)
    return cells, keys // _BANDS, np.bincount(cells, scores) / np.bincount(cells)


def _groups(decisions: Ints) -> Ints:
    """The commonest classes have a group each, and the rest share one.

    Ties go by first appearance, so that reordering the classes changes nothing.
    """
    _, first, inverse, counts = np.unique(
        decisions, return_index=True, return_inverse=True, return_counts=True
    )
    return np.minimum(np.argsort(np.lexsort((first, -counts))), _MOST_GROUPS - 1)[inverse]
