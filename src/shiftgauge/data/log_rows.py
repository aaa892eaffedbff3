"""Checking every row of a predictions table as it streams past, and keeping all or a sample."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from shiftgauge.core.arrays import Bools, Floats, Ints
from shiftgauge.core.classes import name_of
from shiftgauge.core.errors import SKIP_IT, InputError
from shiftgauge.core.scores import floored

Arrays = dict[tuple[str, str], NDArray[Any]]
"""Arrays with one entry a row, by role and column."""
Locate: TypeAlias = Callable[[int], str]
"""Gives the start of a message about a row."""

ROWS, NUMBERS, _DRAWS = ("rows", ""), ("numbers", ""), ("draws", "")
FAULTS = ("faults", "")
"""A layout's check may give this: what is wrong with each row, or ""."""


class Needs(NamedTuple):
    """The columns that a layout reads. A row is bad if it lacks one of the numbers or choices."""

    numbers: Sequence[str]
    choices: Sequence[str] = ()
    texts: Sequence[str] = ()
    amounts: Sequence[str] = ()
    """Numbers that may be missing."""
    marks: Sequence[str] = ()
    """The same, where true and false stand for 1 and 0."""
    cells: Sequence[str] = ()
    """What only the layout's check reads. A data frame's come as they are."""
    logits: int = 0
    """How many of the first numbers are one model's logits."""

    @property
    def names(self) -> list[str]:
        return [*self.numbers, *self.coded, *self.amounts, *self.marks, *self.cells]

    @property
    def coded(self) -> list[str]:
        return list(dict.fromkeys([*self.choices, *self.texts]))


@dataclass
class Names:
    """The distinct texts of a column, so that each row needs only a code."""

    codes: dict[str, int] = field(default_factory=dict)
    first_rows: dict[str, int] = field(default_factory=dict)

    def encode(self, column: Any) -> Ints:
        places, distinct = pd.factorize(column, use_na_sentinel=False)
        names = [name if (name := name_of(value)).strip() else "" for value in distinct]
        if not self.codes.keys() >= set(names):
            _, firsts = np.unique(places, return_index=True)
            for name, row in zip(names, column.index[firsts], strict=True):
                self.codes.setdefault(name, len(self.codes))
                self.first_rows.setdefault(name, row)
        return np.array([self.codes[name] for name in names], dtype=np.int32).take(np.asarray(places))


@dataclass
class Scan:
    """One pass over a log."""

    needs: Needs
    check: Callable[[Any, Floats, Locate], Arrays]
    extras: Sequence[str]
    at: Locate
    skip_bad: bool
    names: dict[str, Names] = field(default_factory=dict)
    usable: int = 0
    skipped: int = 0

    def run(self, chunks: Iterable[Any], max_rows: int | None, seed: int) -> Arrays:
        """Keep the rows with the smallest random draws, which are a uniform sample for any chunking."""
        random = np.random.default_rng(seed)
        parts: list[Arrays] = []
        cutoff = 1.0
        for chunk in chunks:
            part = self._checked(chunk)
            if max_rows is None:
                parts.append(part)
                continue
            part[_DRAWS] = random.random(len(part[ROWS]))
            parts.append(_some(part, part[_DRAWS] <= cutoff))
            if sum(len(part[ROWS]) for part in parts) > 1.5 * max_rows:
                parts = [_smallest_draws(_joined(parts), max_rows)]
                cutoff = parts[0][_DRAWS].max()
        kept = _joined(parts)
        return kept if max_rows is None or not kept else _smallest_draws(kept, max_rows)

    def distinct(self, kept: Arrays, column: str) -> tuple[list[str], Ints]:
        """The distinct texts of the kept rows, and each row's place among them."""
        rows, codes = pd.factorize(kept["codes", column])
        names = list(self.names[column].codes)
        return [names[code] for code in codes], rows

    def _checked(self, chunk: Any) -> Arrays:
        numbers = chunk[list(self.needs.numbers)].to_numpy(dtype=np.float64)
        if (width := self.needs.logits) and np.isneginf(numbers).any():
            numbers = np.hstack([floored(numbers[:, :width]), numbers[:, width:]])
        good = self._complete(chunk, numbers)
        if not good.all():
            chunk, numbers = chunk[good], numbers[good]
        part = {ROWS: chunk.index.to_numpy(), NUMBERS: numbers, **self.check(chunk, numbers, self.at)}
        for name in self.needs.coded:
            part["codes", name] = self.names.setdefault(name, Names()).encode(chunk[name])
        part |= {("extra", name): chunk[name].to_numpy() for name in self.extras}
        if (faults := part.pop(FAULTS, None)) is not None and (bad := faults != "").any():
            if not self.skip_bad:
                raise InputError(f"{self.at(part[ROWS][bad.argmax()])} {faults[bad.argmax()]}. {SKIP_IT}")
            part = _some(part, ~bad)
        self.usable += len(part[ROWS])
        self.skipped += len(good) - len(part[ROWS])
        return part

    def _complete(self, chunk: Any, numbers: Floats) -> Bools:
        choices = chunk[list(self.needs.choices)]
        present = np.hstack([np.isfinite(numbers), ~(choices.isna() | choices.isin([""])).to_numpy(bool)])
        if not self.skip_bad and not present.all():
            row, place = np.argwhere(~present)[0]
            fault = "is empty, NaN or infinite" if place < numbers.shape[1] else "is empty"
            name = [*self.needs.numbers, *self.needs.choices][place]
            raise InputError(f"{self.at(chunk.index[row])}, column {name!r} {fault}. {SKIP_IT}")
        return np.asarray(present.all(axis=1))


def _some(arrays: Arrays, rows: Ints | Bools) -> Arrays:
    return {key: array[rows] for key, array in arrays.items()}


def _joined(parts: list[Arrays]) -> Arrays:
    return {key: np.concatenate([part.pop(key) for part in parts]) for key in list(parts[0])} if parts else {}


def _smallest_draws(arrays: Arrays, count: int) -> Arrays:
    return _some(arrays, np.sort(np.argsort(arrays[_DRAWS])[:count]))
