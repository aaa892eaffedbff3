"""Class names, and matching labels to them."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from shiftgauge.arrays import Ints
from shiftgauge.errors import InputError, listed

UNKNOWN = -1
"""The number of a label that names none of the model's classes. It always counts as a mistake."""


def name_of(value: object) -> str:
    """The text of a class or label, so that 1, 1.0 and "1" are one class. Missing gives ""."""
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else str(int(value)) if float(value).is_integer() else str(value)
    return "" if value is None or type(value).__name__ in ("NAType", "NaTType") else str(value)


def class_names(values: Iterable[object]) -> tuple[str, ...]:
    names = tuple(name_of(value) for value in (values.tolist() if hasattr(values, "tolist") else values))
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise InputError(f"Each class needs its own name, but {listed(repeated)} is given more than once.")
    return names


def numbered(count: int) -> tuple[str, ...]:
    """The names of classes that have none."""
    return tuple(str(number) for number in range(count))


def distinct_names(values: Any, what: str = "labels") -> tuple[list[str], Ints]:
    """The distinct names among `values`, and each row's place in that list."""
    array = np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise InputError(
            f"Expected one value a row in the {what}, got shape {array.shape}. "
            "If they are one-hot, pass their argmax."
        )
    if array.dtype.kind in "biuf":
        unique, inverse = np.unique(array, return_inverse=True)
        return [name_of(value) for value in unique], inverse
    places: dict[str, int] = {}
    rows = [places.setdefault(name_of(value), len(places)) for value in array.tolist()]
    return list(places), np.array(rows, dtype=np.intp)


def _loose(name: str) -> str:
    """What is left of a name once a person or a spreadsheet has retyped it."""
    name = unicodedata.normalize("NFC", name).strip().casefold()
    name = {"true": "1", "false": "0"}.get(name, name)
    try:
        return name_of(float(name)) or name
    except ValueError:
        return name


def class_numbers(names: Sequence[str], classes: Sequence[str]) -> list[int]:
    """Each name's place in `classes`: by its exact spelling, or else by the one class that it can mean."""
    exact = {name: number for number, name in enumerate(classes)}
    loose: dict[str, int] = {}
    for number, name in enumerate(classes):
        key = _loose(name)
        loose[key] = UNKNOWN if key in loose else number
    return [exact.get(name, loose.get(_loose(name), UNKNOWN)) for name in names]


def encode(values: Any, classes: Sequence[str], what: str = "labels") -> tuple[Ints, list[str]]:
    """Turn labels into class numbers. Also returns the names that match no class, which become UNKNOWN.

    Integers stand for places in `classes` only when no class is itself named by a number.
    """
    names, rows = distinct_names(values, what)
    if "" in names:
        row = int(np.argmax(rows == names.index("")))
        raise InputError(f"Row {row} (counting from 0) is empty in the {what}. Fill it in or remove the row.")
    numbers = class_numbers(names, classes)
    if all(number == UNKNOWN for number in numbers) and not any(_loose(name).isdigit() for name in classes):
        numbers = class_numbers(names, numbered(len(classes)))
    unknown = [name for name, number in zip(names, numbers, strict=True) if number == UNKNOWN]
    return np.array(numbers, dtype=np.intp)[rows], unknown


OTHER = " (another class)"
"""Ends a label that is none of the model's classes, whatever comes before it."""


def another_class(text: str, classes: Sequence[str]) -> str:
    """A label that says `text` and counts as a mistake. It is marked only if it could be read as a class."""
    label = text.strip()
    lone = tuple(classes) == (f"not {classes[-1]}", classes[-1])
    if label and (lone or encode([label], classes)[0][0] != UNKNOWN):
        label += OTHER
    while label in classes:
        label += OTHER
    return label
