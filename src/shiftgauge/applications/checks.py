"""Checks of the numbers that users pass as options."""

import math
from numbers import Integral, Real

from shiftgauge.core.errors import InputError


def check_count(name: str, value: object, least: int, most: int) -> None:
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        raise InputError(f"Expected {name} to be a whole number from {least:,} to {most:,}, got {value!r}.")


def check_number(name: str, value: object, least: float, most: float) -> None:
    if not isinstance(value, Real) or not math.isfinite(value) or not least <= float(value) <= most:
        raise InputError(f"Expected {name} to be a number from {least:g} to {most:g}, got {value!r}.")


def check_seed(seed: object) -> None:
    check_count("seed", seed, 0, 2**31 - 1)
