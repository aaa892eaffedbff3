"""Checks of the single numbers and names that users pass as options."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

from shiftgauge.core.errors import InputError, listed


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def whole(value: Any, what: str, least: int = 1, most: float = math.inf) -> int:
    if not is_number(value) or not isinstance(value, Integral) or not least <= int(value) <= most:
        span = f"of at least {least}" if most > 1e18 else f"from {least} to {most:,}"
        raise InputError(f"Expected {what} to be a whole number {span}, got {value!r}.")
    return int(value)


def between(value: Any, what: str, low: float = -math.inf, high: float = math.inf) -> float:
    """A finite number in the closed range."""
    if not is_number(value) or not low <= value <= high or math.isinf(value):
        span = f"of at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
        raise InputError(f"Expected {what} to be a finite number {span}, got {value!r}.")
    return float(value)


def positive(value: Any, what: str, most: float = math.inf) -> float:
    if not is_number(value) or not 0 < value <= most or math.isinf(value):
        span = "above 0" if most == math.inf else f"above 0 up to {most:g}"
        raise InputError(f"Expected {what} to be a finite number {span}, got {value!r}.")
    return float(value)


def fraction(value: Any, what: str) -> float:
    if not is_number(value) or not 0 < value < 1:
        raise InputError(f"Expected {what} to be strictly between 0 and 1, got {value!r}.")
    return float(value)


def one_of(value: Any, what: str, known: Collection[str]) -> None:
    if not isinstance(value, str) or value not in known:
        raise InputError(f"Expected {what} to be one of {listed(known, len(known))}, got {value!r}.")
