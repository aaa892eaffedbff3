"""Checks of the options that users pass."""

import math
from numbers import Integral, Real

import torch

from shiftgauge.core.errors import InputError
from shiftgauge.models.pytorch import placed, weight_of


def check_whole(name: str, value: object, least: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"Expected {name} to be a whole number, {least} or more, got {value!r}.")


def check_number(name: str, value: object, most: float = math.inf, *, positive: bool = False) -> None:
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not (math.isfinite(number) and 0 <= number <= most) or (positive and number == 0):
        span = ("above 0" if positive else "from 0") + (f" up to {most:g}" if math.isfinite(most) else "")
        raise InputError(f"Expected {name} to be a number {span}, got {value!r}.")


def device_named(name: str | torch.device) -> torch.device:
    return weight_of(placed(torch.nn.PReLU(), str(name))).device
