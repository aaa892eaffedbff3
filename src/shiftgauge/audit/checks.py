"""Checks on what callers hand to an audit."""

from collections.abc import Collection, Iterator, Sequence, Set
from numbers import Integral
from typing import Any

import numpy as np

from shiftgauge.arrays import Ints
from shiftgauge.classes import OTHER, UNKNOWN, distinct_names, encode, numbered
from shiftgauge.errors import InputError

_ENOUGH_TO_TELL = 10


def whole_number(value: Any, what: str, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"Expected {what} to be a whole number of at least {least}, got {value!r}.")
    return int(value)


def row_numbers(rows: Any, what: str = "rows") -> Ints:
    array = np.atleast_1d(np.asarray(list(rows) if isinstance(rows, Set | Iterator) else rows))
    whole = array.dtype.kind in "iu" or (array.dtype.kind == "f" and (array == array.round()).all())
    if array.ndim != 1 or (len(array) and not whole):
        raise InputError(
            f"Expected {what} to be a list of row numbers, got {array.dtype} values of shape {array.shape}. "
            "For a mask, pass np.flatnonzero(mask)."
        )
    return array.astype(np.int64)


def labels_by_row(rows: Sequence[int], labels: Any) -> dict[int, str]:
    names, places = distinct_names([labels] if np.isscalar(labels) else labels)
    if len(places) != len(rows):
        raise InputError(f"Expected one label for each of the {len(rows):,} rows, got {len(places):,}.")
    given: dict[int, str] = {}
    for row, place in zip(rows, places.tolist(), strict=True):
        name = names[place]
        if not name.strip():
            raise InputError(f"The label of row {row} is empty. Leave the row out, or skip it.")
        if given.setdefault(row, name) != name:
            raise InputError(f"Row {row} is given twice, as {given[row]!r} and {name!r}. Keep one of them.")
    return given


def class_number(label: str, classes: Sequence[str]) -> int:
    """Reads one label alone, so that its meaning never depends on the labels that came with it."""
    number = int(encode([label], classes)[0][0])
    if label.endswith(OTHER):
        return number
    # A log with the one column p_spam has the classes "not spam" and "spam", and "ham" is the first.
    return 0 if number == UNKNOWN and tuple(classes) == (f"not {classes[-1]}", classes[-1]) else number


def refuse_counting_from_one(labels: Collection[str], classes: int) -> None:
    """For score columns that have no names."""
    names = set(labels)
    if len(labels) >= _ENOUGH_TO_TELL and str(classes) in names and names <= set(numbered(classes + 1)[1:]):
        raise InputError(
            f"The labels run from 1 to {classes}, but the unnamed score columns are classes 0 to "
            f"{classes - 1}. They probably count from 1: subtract 1, or name the columns with classes=."
        )
