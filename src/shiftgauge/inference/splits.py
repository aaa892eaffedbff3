"""The new rows, split by the values of a column such as site or device."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from shiftgauge.core.arrays import Ints
from shiftgauge.core.errors import InputError, listed
from shiftgauge.core.notices import Notice
from shiftgauge.data.spellings import gist, joined_names, share
from shiftgauge.inference.selection import Selection

MISSING = "(missing)"
_MOST_SEGMENTS = 1000


@dataclass(frozen=True)
class Split:
    names: list[str]
    sizes: Ints
    """How many of all the new rows each segment has."""
    numbers: Ints
    """The segment of each row that was read."""
    notices: tuple[Notice, ...]

    @classmethod
    def of(cls, values: Any, selection: Selection) -> Self:
        names, numbers = joined_names(values, "segments")
        if len(numbers) != selection.given:
            raise InputError(
                f"Expected a segment for each of the {selection.given:,} rows, got {len(numbers):,}."
            )
        if len(names) > _MOST_SEGMENTS:
            raise InputError(
                f"Expected at most {_MOST_SEGMENTS:,} segments, got {len(names):,} different values. "
                "Put them into bands, or use a coarser column."
            )
        read = numbers[selection.rows]
        counts = np.bincount(numbers if len(read) < selection.total else read, minlength=len(names))
        sizes = np.rint(counts * selection.total / counts.sum()).astype(np.intp)
        notices = _respelt_notices(names, sizes, getattr(values, "name", None))
        return cls([name or MISSING for name in names], sizes, read, tuple(notices))


def _respelt_notices(names: list[str], sizes: Ints, column: object) -> Iterator[Notice]:
    alike: dict[str, list[int]] = {}
    for place, name in enumerate(names):
        alike.setdefault(gist(name), []).append(place)
    if doubtful := [place for places in alike.values() if len(places) > 1 for place in places]:
        where = f" of column {column!r}" if column else ""
        yield Notice(
            "segments_respelt",
            f"The segments {listed(names[place] for place in doubtful)}{where}, with "
            f"{share(sizes[doubtful].sum(), sizes.sum())} of the rows, may be spellings of the same. "
            "They are kept apart. To join them, spell them alike.",
        )
