"""The judges' answers, in whatever form they come, as a column for each."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shiftgauge.audit.answers import number_in
from shiftgauge.core.arrays import Bools, Floats
from shiftgauge.core.classes import distinct_names
from shiftgauge.core.errors import InputError, listed
from shiftgauge.core.predictions import Predictions
from shiftgauge.data import frames
from shiftgauge.data.memory import is_frame
from shiftgauge.data.streams import is_stored

_MOST_KINDS = 8
_RAREST_KIND = 0.01
_OUT_OF = re.compile(r"\s*(/|out of)\s*\d+")
_NUMBER = re.compile(r"(?<![\w.])-?\d+(?:[.,]\d+)?(?!\w)")
_NOTHING = ("", "na", "n/a", "nan", "null")


class Reading(NamedTuple):
    """What one judge says of each row."""

    numbers: Floats
    """NaN where its answer is no number."""
    answered: Bools
    flags: list[NDArray[np.int8]]
    """One for each of its common answers, and larger for one that `numbers` does not already tell."""

    def less(self, other: "Reading") -> "Reading":
        flags = [ours - theirs for ours, theirs in zip(self.flags, other.flags, strict=True)]
        return Reading(self.numbers - other.numbers, self.answered & other.answered, flags)

    def take(self, rows: slice) -> "Reading":
        return Reading(self.numbers[rows], self.answered[rows], [flag[rows] for flag in self.flags])


def columns_of(judges: Any) -> dict[str, Any]:
    """By name. Each is an array of one dimension or `Predictions`, and all are of one length."""
    named = _named(judges)
    columns = {str(name): _column(str(name), values) for name, values in named}
    if len(columns) < len(named):
        raise InputError(f"Each judge needs its own name, got {listed(name for name, _ in named)}.")
    if len({len(column) for column in columns.values()}) > 1:
        lengths = [f"{name}: {len(column):,}" for name, column in columns.items()]
        raise InputError(
            f"Expected each judge's column to have every row, got the lengths {listed(lengths)}. Put None or "
            "NaN where a judge gave no answer."
        )
    return columns


def _named(judges: Any) -> list[tuple[Any, Any]]:
    if is_stored(judges):
        from shiftgauge.data.tables import TableFile

        table = TableFile(judges)
        return list(table.texts(table.columns).items())
    if isinstance(judges, Mapping):
        return list(judges.items())
    if is_frame(judges):
        return [(name, frames.values_of(judges, name)) for name in frames.header_of(judges).names]
    if isinstance(judges, Predictions) or hasattr(judges, "to_frame"):
        return [(getattr(judges, "name", None) or "judge 1", judges)]
    return [(f"judge {place}", column) for place, column in enumerate(_unnamed(judges), start=1)]


def _unnamed(judges: Any) -> list[Any]:
    in_list = isinstance(judges, list | tuple)
    first: Any = judges[0] if in_list and len(judges) else None
    # There are more rows than judges, which tells a list of columns from a list of rows.
    if isinstance(first, Predictions) or (np.ndim(first) == 1 and np.size(first) > len(judges)):
        return list(judges)
    array = np.asarray(judges, dtype=object if in_list else None)
    if array.ndim not in (1, 2) or (array.ndim == 2 and array.shape[1] > len(array)):
        got = f"shape {array.shape}" if array.ndim else repr(judges)[:60]
        raise InputError(
            f"Expected a column for each judge and a row for each row, got {got}. Pass a data frame, or a "
            "dictionary from each judge's name to its answers."
        )
    return [array] if array.ndim == 1 else list(array.T)


def _column(name: str, values: Any) -> Any:
    if isinstance(values, Predictions):
        return values
    column = np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)
    if column.ndim != 1 or (column.dtype == object and len(column) and np.ndim(column[0])):
        raise InputError(f"Expected one answer a row from {name!r}, as a number or a text. Pass a flat list.")
    return column


def reading_of(column: NDArray[Any]) -> Reading:
    with suppress(ValueError, TypeError):
        column = column.astype(float)
    if column.dtype.kind == "f":
        numbers, places = np.unique(np.where(np.isfinite(column), column, np.nan), return_inverse=True)
        answered = ~np.isnan(numbers)
    else:
        names, rows = distinct_names(column, "judge's answers")
        kinds: dict[float | str, int] = {}
        places = np.array([kinds.setdefault(_gist(name), len(kinds)) for name in names], dtype=np.intp)[rows]
        numbers = np.array([np.nan if isinstance(kind, str) else kind for kind in kinds])
        answered = np.array([kind != "" for kind in kinds], dtype=bool)
    counts, texts = np.bincount(places), np.isnan(numbers)
    # Two numbers are told apart by their order, and many are a scale.
    flagged = (texts | (2 < np.sum(~texts) <= _MOST_KINDS)) & (counts >= max(_RAREST_KIND * len(column), 2))
    commonest = [kind for kind in np.argsort(-counts, kind="stable") if flagged[kind]][:_MOST_KINDS]
    flags = [(places == kind) * np.int8(1 + texts[kind]) for kind in commonest]
    return Reading(numbers[places].astype(float), answered[places], flags)


def _gist(answer: str) -> float | str:
    """The one number that an answer holds, or else its text.

    >>> [_gist(answer) for answer in ("3,5", "Rating: 4/5.", "Yes.", " Good.", "N/A", "2 or 3")]
    [3.5, 4.0, 1.0, 'good', '', '2 or 3']
    """
    text = " ".join(answer.casefold().split()).removesuffix(".")
    found = _NUMBER.findall(_OUT_OF.sub("", text))
    for candidate in (text, *found * (len(found) == 1)):
        if (number := number_in(candidate)) is not None:
            return number
    return "" if text in _NOTHING else text
