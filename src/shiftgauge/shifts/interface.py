"""Listing, applying and adding shifts."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, overload

import numpy as np

from shiftgauge.core.arrays import Modality
from shiftgauge.core.checks import whole
from shiftgauge.core.errors import InputError
from shiftgauge.data.memory import as_batch
from shiftgauge.shifts.custom import CheckedFunction, UserFunction
from shiftgauge.shifts.driver import run
from shiftgauge.shifts.registry import SEVERITIES, Shift, add, shift_named, shifts_of
from shiftgauge.shifts.restore import in_form_of

_Function = TypeVar("_Function", bound=UserFunction)


def names(modality: Modality) -> list[str]:
    """The shifts of "image", "table", "text" or "signal", sorted by name.

    >>> "hum" in names("signal")
    True
    """
    return sorted(shifts_of(modality))


def apply(name: str, x: Any, severity: int = 3, seed: int = 0, *, modality: Modality | None = None) -> Any:
    """A shifted copy of `x`, with the same type, shape and dtype.

    Severity runs from 1, barely noticeable, to 5, clearly harmful. The same seed gives the same result.

    >>> apply("truncation", ["one two three four five"], severity=3)
    ['one two']
    """
    severity, seed = whole(severity, "severity", SEVERITIES[0], SEVERITIES[-1]), whole(seed, "seed", 0)
    modality, batch = as_batch(x, modality)
    step = (shift_named(name, modality), severity)
    return in_form_of(x, run([step], batch, seed, np.arange(len(batch))), modality)


@overload
def register(name: str, function: _Function, modality: Modality = ...) -> _Function: ...
@overload
def register(name: str, *, modality: Modality = ...) -> Callable[[_Function], _Function]: ...
def register(name: str, function: UserFunction | None = None, modality: Modality = "image") -> Any:
    """Add your own shift to this process. Without `function`, this is a decorator.

    `function(batch, severity, rng)` returns a batch of the same type, shape and dtype. It gets a copy of
    the rows: uint8 images (N, H, W, C), a table, a list of strings, or float signals (N, channels, time).
    It should draw all its random numbers from `rng`, a NumPy generator.

        @register("flipped_leads", modality="signal")
        def flipped_leads(batch, severity, rng):
            batch[:, :severity] *= -1
            return batch
    """
    if not isinstance(name, str) or not name.strip():
        raise InputError(f'Expected a name for the shift, got {name!r}. Write register("my_shift", ...).')
    if function is None:
        return partial(register, name, modality=modality)
    if not callable(function):
        raise InputError(f"Expected a function(batch, severity, rng), got {function!r}.")
    if name in shifts_of(modality):
        raise InputError(f"The name {name!r} is in use among the {modality} shifts. Choose another.")
    add(Shift(name, modality, CheckedFunction(name, modality, function), takes_batch=True))
    return function
