"""What a person's answers mean: a task's label, a grade, or a grade for each of two systems."""

import math
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from shiftgauge.audit.pool import Pool, Scale
from shiftgauge.core.classes import name_of
from shiftgauge.core.errors import InputError
from shiftgauge.data.sheets import LABEL
from shiftgauge.tasks import task_named
from shiftgauge.tasks.auditing import Answers, Asking, check_count

BETWEEN = "|"
"""Parts the two grades of a row, where they are one text."""
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d{1,3})?")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_WORDS = {**dict.fromkeys(("yes", "true", "pass"), 1.0), **dict.fromkeys(("no", "false", "fail"), 0.0)}


class Grades(Answers):
    """Each is checked and respelt as it comes, so that its meaning never depends on the others."""

    def __init__(self, scale: Scale, systems: int) -> None:
        self._scale = scale
        self.columns = (LABEL,) if systems == 1 else (f"{LABEL}_a", f"{LABEL}_b")

    def typed(self, cells: Sequence[str]) -> str:
        if len(cells) != len(self.columns) or not all(cell.strip() for cell in cells):
            raise InputError(f"expected a grade for each system, got {list(cells)}. Give both, or neither.")
        return BETWEEN.join(name_of(self._grade(cell)) for cell in cells)

    def _grade(self, cell: str) -> float:
        scale, text = self._scale, cell.strip().removeprefix("'").casefold()
        number, shares = number_in(text.removesuffix("%")), max(-scale.low, scale.high) <= 1
        if text in _WORDS:
            number = _WORDS[text] if (scale.low, scale.high) == (0, 1) else None
            if number is not None and text in ("pass", "fail") and not scale.higher_is_better:
                number = 1 - number
        elif text.endswith("%"):
            number = number / 100 if number is not None and shares else None
        elif _THOUSANDS.fullmatch(text) and max(-scale.low, scale.high) >= 1000:
            raise InputError(
                f"the comma in {cell!r} may mark decimals or thousands. Use a point, or no mark."
            )
        if number is None or not scale.holds(number):
            raise InputError(
                f"expected a grade from {scale.low:g} to {scale.high:g}, got {cell[:60]!r}. Correct it, "
                "or cap it at the bound."
            )
        return min(max(number, scale.low), scale.high)

    def given(self, rows: Sequence[int], labels: Any) -> list[str]:
        if isinstance(labels, np.ndarray) and labels.dtype.kind == "f":
            labels = labels.astype(float)
        alone = np.isscalar(labels) or (
            len(rows) == 1 and len(self.columns) == 2 and np.shape(labels) == (2,)
        )
        if isinstance(labels, Mapping) or not (
            alone or isinstance(labels, Iterator) or hasattr(labels, "__len__")
        ):
            raise InputError(f"Expected a list of grades in the rows' order, got {type(labels).__name__}.")
        listed = [labels] if alone else labels if isinstance(labels, list | tuple) else _listed(labels)
        check_count(rows, len(listed), "grade" if len(self.columns) == 1 else "pair of grades")
        return [self._text(row, each) for row, each in zip(rows, listed, strict=True)]

    def _text(self, row: int, given: Any) -> str:
        parts = given.split(BETWEEN) if isinstance(given, str) else np.ravel(np.asarray(given, dtype=object))
        cells = [name_of(part) for part in parts]
        if not any(map(str.strip, cells)):
            return ""
        if len(cells) > len(self.columns) == 1:
            raise InputError(f"Expected one grade for row {row}, got {len(cells)}. Pass their mean.")
        try:
            return self.typed(cells)
        except InputError as error:
            raise InputError(f"For row {row}, {error} Nothing was changed.") from None

    def number(self, label: str) -> float:
        """The grade, or the first system's less the second's."""
        first, *others = map(float, label.split(BETWEEN))
        return first - sum(others)

    def value(self, label: str) -> float | tuple[float, ...]:
        grades = tuple(map(float, label.split(BETWEEN)))
        return grades if len(grades) > 1 else grades[0]

    def asking(self) -> Asking:
        return Asking("number", bounds=(self._scale.low, self._scale.high), range=self._scale.in_words)


def answers_for(pool: Pool) -> Answers:
    return (
        task_named(pool.task).auditing.reader(pool.classes)
        if pool.scale is None
        else Grades(pool.scale, len(pool.decisions))
    )


def number_in(text: str) -> float | None:
    """A finite number with either decimal mark, or a word for yes or no.

    >>> [number_in(text) for text in ("3,5", "−.25", "1E-3", "Pass", "inf", "1,234.5")]
    [3.5, -0.25, 0.001, 1.0, None, None]
    """
    text = unicodedata.normalize("NFKC", text).strip().casefold().replace("−", "-")
    number = float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else _WORDS.get(text)
    return number if number is None or math.isfinite(number) else None


def _listed(labels: Any) -> list[Any]:
    return list(labels if isinstance(labels, Iterator) else np.atleast_1d(np.asarray(labels)))
