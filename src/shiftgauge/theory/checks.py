"""Checks on what callers hand to the theory's functions."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from shiftgauge.core import checks
from shiftgauge.core.arrays import Floats
from shiftgauge.core.checks import is_number
from shiftgauge.core.errors import InputError

MOST_ROWS = 10**18
"""The largest n in a formula."""
MOST_CELLS = 500_000_000
"""The largest table of basis functions, in rows × columns: 4 GB."""


def whole(value: Any, what: str, least: int = 1, most: float = MOST_ROWS) -> int:
    """1e6 counts as whole, since people write sizes that way."""
    return checks.whole(int(value) if is_number(value) and value % 1 == 0 else value, what, least, most)


def capacity(value: Any, what: str) -> float:
    """A VC dimension or a number of cells. It may be infinite, or too large for a float."""
    return math.inf if is_number(value) and value > 1e300 else whole(value, what, most=math.inf)


@contextmanager
def as_input_error(lead: str = "") -> Iterator[None]:
    """For a library call whose only ValueErrors are about the user's data."""
    try:
        yield
    except ValueError as error:
        raise InputError(f"{lead}{error}") from error


def numbers(values: Any, what: str, dimensions: int | None = None) -> Floats:
    """A non-empty array of finite floats. A plain list stands for one column, and the reverse."""
    try:
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"Expected {what} to be an array of numbers: {error}.") from error
    if (dimensions, array.ndim) == (2, 1):
        array = array[:, None]
    elif dimensions == 1 and array.shape[1:] == (1,):
        array = array[:, 0]
    if array.size == 0 or dimensions not in (None, array.ndim):
        wanted = "array" if dimensions is None else f"{dimensions}-D array"
        raise InputError(f"Expected {what} to be a non-empty {wanted}, got shape {array.shape}.")
    if not np.isfinite(array).all():
        row = np.argwhere(~np.isfinite(np.atleast_1d(array)))[0, 0]
        raise InputError(f"Row {row} (counting from 0) of {what} is NaN or infinite. Fix it or remove it.")
    return array


def same_length(**arrays: Any) -> None:
    if len({len(array) for array in arrays.values()}) > 1:
        got = " and ".join(f"{len(array):,} in {name}" for name, array in arrays.items())
        raise InputError(f"Expected equal numbers of rows, got {got}.")


def refuse_large_basis(rows: int, columns: float, remedy: str) -> None:
    if rows * columns > MOST_CELLS:
        raise InputError(
            f"{columns:,} basis functions on {rows:,} rows pass the limit of {MOST_CELLS:,} values. {remedy}"
        )


def generator(seed: Any) -> np.random.Generator:
    if isinstance(seed, np.random.Generator):
        return seed
    return np.random.default_rng(whole(seed, "seed", least=0, most=math.inf))
