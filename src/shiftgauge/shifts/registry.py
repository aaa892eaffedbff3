"""The list of shifts, by modality and name."""

from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches
from importlib import import_module
from typing import Any, TypeVar, get_args

from shiftgauge.core.arrays import Batch, Ints, Modality
from shiftgauge.core.checks import one_of
from shiftgauge.core.errors import InputError, listed, require_extra
from shiftgauge.shifts.draws import Draws

SEVERITIES = (1, 2, 3, 4, 5)

# Takes a batch in its modality's working form, a severity and the draws, and returns the same form.
ShiftFunction = Callable[[Any, int, Draws], Any]
_Function = TypeVar("_Function", bound=ShiftFunction)


@dataclass(frozen=True)
class Shift:
    name: str
    modality: Modality
    function: ShiftFunction
    mild: bool = False
    """At severity 1 it changes no sensible label, so it can test whether a prediction is stable."""
    picks: Callable[[Batch, int, Draws], Ints] | None = None
    """For a shift that returns other rows of its batch: their positions, which the labels must follow."""
    takes_batch: bool = False
    """`function` works on the public batch form, not on the modality's working form."""
    reshapes: bool = False
    """Its row could be a true record of something moved, turned or resized, and so of another number."""


_SHIFTS: dict[Modality, dict[str, Shift]] = {modality: {} for modality in get_args(Modality)}


def add(new: Shift) -> None:
    _SHIFTS[new.modality][new.name] = new


def shift(
    modality: Modality, *, mild: bool = False, reshapes: bool = False
) -> Callable[[_Function], _Function]:
    """Register a built-in shift under its function's name."""

    def register(function: _Function) -> _Function:
        add(Shift(function.__name__, modality, function, mild, reshapes=reshapes))
        return function

    return register


def shifts_of(modality: Modality) -> dict[str, Shift]:
    """A modality's shifts. They are loaded on first use, since those for images need PyTorch."""
    one_of(modality, "modality", _SHIFTS)
    if modality == "image":
        require_extra("torch", "torch", "Shifting images")
    import_module(f"shiftgauge.shifts.{modality}")
    return _SHIFTS[modality]


def shift_named(name: str, modality: Modality) -> Shift:
    known = shifts_of(modality)
    if isinstance(name, str) and name in known:
        return known[name]
    close = get_close_matches(str(name).lower(), known)
    hint = f" Close matches: {listed(close)}." if close else ""
    raise InputError(
        f"There is no {modality} shift named {name!r}.{hint} See shiftgauge.shifts.names({modality!r})."
    )
