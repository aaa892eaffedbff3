"""A regression's predictions, and the one reader of numbers as users type them."""

import math
import re
import unicodedata
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

import numpy as np

from shiftgauge.core.arrays import Floats, unmasked
from shiftgauge.core.classes import name_of
from shiftgauge.core.errors import GRADE_IT, InputError
from shiftgauge.core.predictions import Predictions, Rows, TaskName
from shiftgauge.core.scores import as_matrix, refuse_non_finite

_NUMBER = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]+)?")
_MAY_BE_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")


class Values(Predictions):
    """What `Predictions(values=...)` gives.

    >>> Predictions(values=["1,5", "2"]).values.tolist()
    [1.5, 2.0]
    """

    task: ClassVar[TaskName] = "regression"
    _takes = ("values", "views")
    _stored: ClassVar[Mapping[str, tuple[str, type]]] = {
        "scores": ("values", float),
        "features": ("features", float),
        "views": ("views", float),
    }

    values: Floats
    views: Floats | None  # type: ignore[assignment]

    def _scores(self, given: dict[str, Any], skip_bad: bool) -> Floats:
        if "values" not in given:
            raise InputError("Expected a regression's predictions as values=, got none. Give one a row.")
        return read_numbers(given["values"], "values", gaps=skip_bad)[:, None]

    def _fill(self, scores: Floats, given: dict[str, Any], rows: Rows) -> None:
        self.values, self.classes, self.named, self.decided = scores[:, 0], (), True, False
        if "views" in given:
            self.views = as_matrix(given["views"], "views")[rows].astype(float)
            refuse_non_finite(self.views, "views")

    def __repr__(self) -> str:
        return f"Predictions({len(self):,} values)"


def read_numbers(
    cells: Any, what: str = "labels", *, gaps: bool = False, rows: Any = None, commas: bool = False
) -> Floats:
    """One finite number for each row. 1,234 is a fraction only if another cell shows a decimal comma.

    With `gaps`, what is no finite number gives NaN. `rows` has the cells' row numbers, for messages.
    `commas` says that the file's dialect has a decimal comma, unless a cell shows otherwise.

    >>> read_numbers(["1,234", " −0,5", 7]).tolist()
    [1.234, -0.5, 7.0]
    """
    column = _column(cells, what)
    faults: dict[int, str] = {}
    if column.dtype.kind in "biuf":
        numbers: Floats = column.astype(np.float64)
    else:
        numbers, faults = _parsed(column.tolist(), commas)
    bad = ~np.isfinite(numbers)
    if gaps and not faults:
        return np.where(bad, np.nan, numbers)
    if bad.any():
        place = min(faults) if faults else int(bad.argmax())
        advice = faults.get(place) or (
            f"Write it with no unit or thousands separator, or remove the row ({bad.sum():,} such in all)."
        )
        raise InputError(
            f"Expected a finite number in row {place if rows is None else rows[place]} (counting from 0) of "
            f"the {what}, got {str(column[place])[:60]!r}. {advice}"
        )
    return numbers


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text))


def _column(cells: Any, what: str) -> np.ndarray[Any, Any]:
    if hasattr(cells, "detach"):
        cells = cells.detach().cpu().double()
    cells = list(cells) if isinstance(cells, Iterator) else unmasked(cells)
    column = np.asarray(cells, dtype=object if isinstance(cells, list | tuple) else None)
    if column.ndim == 2 and column.shape[1] == 1:
        column = column[:, 0]
    if column.ndim != 1:
        raise InputError(
            f"Expected one number a row in the {what}, got shape {column.shape}. If the model predicts "
            f"several numbers, give one of them at a time. {GRADE_IT}"
        )
    return column.astype(str) if column.dtype.kind in "mM" else column


def _parsed(cells: list[Any], commas: bool) -> tuple[Floats, dict[int, str]]:
    """The numbers, and why the first cell that could mean two numbers is refused."""
    numbers = np.full(len(cells), np.nan)
    sure: set[str] = set()
    unsure: dict[str, int] = {}
    for place, cell in enumerate(cells):
        if not isinstance(cell, str | bytes):
            numbers[place] = _as_float(cell)
            continue
        text = unicodedata.normalize("NFKC", name_of(cell)).strip().removeprefix("'").replace("−", "-")
        if _NUMBER.fullmatch(text):
            numbers[place] = float(text.replace(",", "."))
            mark = "," if "," in text else "." if "." in text else ""
            if _MAY_BE_THOUSANDS.fullmatch(text):
                unsure.setdefault(mark, place)
            elif mark:
                sure.add(mark)
    sure = sure or ({","} if commas else sure)
    settled = {",": sure == {","}, ".": "," not in sure}
    faults = {place: mark for mark, place in unsure.items() if not settled[mark]}
    for place, mark in faults.items():
        numbers[place] = np.nan
        faults[place] = (
            f"Its {mark!r} may mark decimals or thousands. Write every number with a decimal point and no "
            "thousands separator."
        )
    return numbers, faults


def _as_float(cell: Any) -> float:
    try:
        return float(cell)
    except (TypeError, ValueError, OverflowError):
        return math.nan
