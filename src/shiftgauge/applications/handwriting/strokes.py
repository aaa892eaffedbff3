"""Pen strokes, and their form as a stroke-5 sequence."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from shiftgauge.core.arrays import Floats
from shiftgauge.core.errors import InputError

DOWN, UP, END = 2, 3, 4
"""The columns of a stroke-5 row that follow Δx and Δy."""


@dataclass(frozen=True, eq=False)
class Character:
    """One written character."""

    letter: str
    writer: str
    strokes: Sequence[Floats]
    """Each is (points, 2). x grows to the right, and y downwards."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "strokes", tuple(_checked(stroke) for stroke in self.strokes))
        if not self.strokes:
            raise InputError(
                f"The character {self.letter!r} of {self.writer!r} has no strokes. Leave it out."
            )

    def stroke5(self) -> Floats:
        """Rows of (Δx, Δy, pen down, pen up, end), as in Ha and Eck (2018).

        The flags say what follows the row's point, and a last row marks the end. The first offset is from
        the origin, so that `from_stroke5` gives the same points back.

        >>> Character("l", "me", [[[0, 0], [0, 5]]]).stroke5().tolist()
        [[0.0, 0.0, 1.0, 0.0, 0.0], [0.0, 5.0, 0.0, 1.0, 0.0], [0.0, 0.0, 0.0, 0.0, 1.0]]
        """
        points = np.concatenate(self.strokes)
        rows = np.zeros((len(points) + 1, 5))
        rows[:-1, :2] = np.diff(points, axis=0, prepend=0)
        rows[np.cumsum([len(stroke) for stroke in self.strokes]) - 1, UP] = 1
        rows[-1, END] = 1
        rows[:, DOWN] = 1 - rows[:, UP] - rows[:, END]
        return rows

    @classmethod
    def from_stroke5(cls, rows: Any, letter: str = "", writer: str = "") -> "Character":
        """The inverse of `stroke5`. Rows from the first end onwards are ignored."""
        rows = np.asarray(rows, dtype=float)
        if rows.ndim != 2 or rows.shape[1] != 5:
            raise InputError(f"Expected stroke-5 rows of shape (points, 5), got the shape {rows.shape}.")
        rows = rows[np.cumsum(rows[:, END]) == 0]
        strokes = np.split(np.cumsum(rows[:, :2], axis=0), np.flatnonzero(rows[:, UP]) + 1)
        return cls(letter, writer, [stroke for stroke in strokes if len(stroke)])


def _checked(stroke: Any) -> Floats:
    expected = "Expected a stroke to be finite numbers of shape (points, 2)"
    try:
        points = np.array(stroke, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{expected}: {error}.") from error
    if points.ndim != 2 or points.shape[1] != 2 or not len(points) or not np.isfinite(points).all():
        raise InputError(f"{expected}, got {points!r:.80} of shape {points.shape}.")
    return points


def boxed(character: Character) -> Character:
    """Centred on the origin, with a longer side of 1."""
    points = np.concatenate(character.strokes)
    low, high = points.min(axis=0), points.max(axis=0)
    size = (high - low).max() or 1.0
    strokes = [(stroke - (low + high) / 2) / size for stroke in character.strokes]
    return Character(character.letter, character.writer, strokes)


def resampled(character: Character, points: int) -> Character:
    """About `points` points, evenly spaced along the ink, which removes the tablet's rate and pauses."""
    travelled = [
        np.append(0, np.cumsum(np.hypot(*np.diff(stroke, axis=0).T))) for stroke in character.strokes
    ]
    total = sum(along[-1] for along in travelled) or 1.0
    strokes = []
    for stroke, along in zip(character.strokes, travelled, strict=True):
        count = max(2, round(points * along[-1] / total)) if along[-1] else 1
        places = np.linspace(0, along[-1], count)
        strokes.append(np.column_stack([np.interp(places, along, axis) for axis in stroke.T]))
    return Character(character.letter, character.writer, strokes)
