"""A user's cost matrix: what it costs to decide one class when another is true."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any

import numpy as np

from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.core.classes import NO_ANSWER, UNKNOWN, class_numbers, name_of
from shiftgauge.core.errors import InputError, listed

_DECIDED = ("decided", "decision", "predicted", "prediction")


def costs_of(given: Any, classes: Sequence[str], unsaid: float = np.nan) -> Floats | None:
    """A (true, decided) matrix, from one in class order, a mapping, a pandas frame or a table file.

    `unsaid` is the cost of a mistake that a mapping leaves out. By default that is refused.
    """
    if given is None:
        return None
    if isinstance(given, str | PathLike):
        from shiftgauge.data.paths import within

        table = _read(given, classes)
        with within(given):
            return costs_of(table, classes, unsaid)
    if hasattr(given, "iloc") and given.ndim == 2:
        given = given.T  # A frame's items are its columns, and here they must be its rows.
    try:
        matrix = _by_name(given, classes, unsaid) if hasattr(given, "items") else np.array(given, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"Cannot read the costs: {error}") from None
    if matrix.shape != (len(classes), len(classes)):
        raise InputError(
            f"Expected costs with a row (true) and a column (decided) for each of {listed(classes)}, "
            f"got shape {matrix.shape}."
        )
    for true, decided in np.argwhere(~np.isfinite(matrix)):
        raise InputError(
            f"Expected a finite cost for deciding {classes[decided]!r} when {classes[true]!r} is true. "
            "Every kind of mistake needs one."
        )
    return matrix


def priced(costs: Floats, decisions: Ints) -> Floats:
    """(decisions, true classes). No answer costs what the true class's worst mistake does."""
    return np.where(decisions[:, None] == NO_ANSWER, costs.max(axis=1), costs.T[decisions])


def paid(prices: Floats, rows: Ints, labels: Ints) -> float:
    """For labelled rows of `prices`. A class that the model lacks costs what the row's worst mistake does."""
    return float(np.where(labels == UNKNOWN, prices[rows].max(axis=1), prices[rows, labels]).sum())


def _by_name(given: Mapping[Any, Any], classes: Sequence[str], unsaid: float) -> Floats:
    matrix = np.where(np.eye(len(classes)), 0.0, unsaid)
    for true, row in _placed(given, classes):
        if not hasattr(row, "items"):
            raise ValueError(f"expected {classes[true]!r} to map each decided class to a cost, got {row!r}.")
        for decided, cost in _placed(row, classes):
            matrix[true, decided] = float(cost)
    return matrix


def _placed(given: Mapping[Any, Any], classes: Sequence[str]) -> list[tuple[int, Any]]:
    items = list(given.items())
    names = [name_of(name) for name, _ in items]
    places = class_numbers(names, classes)
    if UNKNOWN in places:
        raise ValueError(f"there is no class {names[places.index(UNKNOWN)]!r} among {listed(classes)}.")
    if len(set(places)) < len(places):
        raise ValueError(f"a class is given twice in {listed(names)}.")
    return [(place, value) for place, (_, value) in zip(places, items, strict=True)]


def _read(path: str | PathLike[str], classes: Sequence[str]) -> Any:
    """Each decided class has a column. The first other one names the true class, and the rest are notes."""
    from shiftgauge.data.tables import TableFile

    table = TableFile(path)
    names = table.header.names
    others = [
        name for name, place in zip(names, class_numbers(names, classes), strict=True) if place == UNKNOWN
    ]
    first = (others or names)[0]
    decided = [name for name in names if name not in (first, *others)]
    if first.casefold() in _DECIDED or len(decided) != len(classes):
        raise InputError(
            f"Expected the costs in {path} to have a column of true classes, and one for deciding each of "
            f"{listed(classes)}. It has {listed(names)}. If its rows are the decisions, transpose it."
        )
    frame = table.select({first: "text", **dict.fromkeys(decided, "number")}).take(np.arange(len(table)))
    for row in np.flatnonzero(frame[first].isna()):
        raise InputError(
            f"In {path}, {table.locate(int(row))}, column {first!r} is empty. Name the true class."
        )
    return frame.set_index(first)
