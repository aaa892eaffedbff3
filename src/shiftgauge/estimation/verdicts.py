"""The decision that an interval supports, and the options that shape it."""

from numbers import Real
from typing import Literal, TypeAlias

from shiftgauge.core.errors import InputError

Verdict: TypeAlias = Literal["deploy", "reject", "label"]


def verdict_of(low: float, high: float, require: float | None) -> Verdict | None:
    """ "deploy" when the whole interval reaches `require`, "reject" when none of it does, else "label"."""
    if require is None:
        return None
    return "deploy" if low >= require else "reject" if high < require else "label"


def check_level(level: float) -> None:
    if not isinstance(level, Real) or not 0 < level < 1:
        raise InputError(f"Expected a level between 0 and 1, such as 0.9, got {level!r}.")


def check_require(require: float | None) -> None:
    if require is not None and (not isinstance(require, Real) or not 0 <= require <= 1):
        raise InputError(f"Expected require to be from 0 to 1, such as 0.85 for 85%, got {require!r}.")
