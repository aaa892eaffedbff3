"""Fitting a user's function to the registry, and holding it to the contract of a shift."""

import copy
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from shiftgauge.core.arrays import Batch, Modality, on_host
from shiftgauge.core.errors import InputError
from shiftgauge.shifts.draws import Draws

UserFunction = Callable[[Batch, int, np.random.Generator], Batch]


@dataclass(frozen=True)
class CheckedFunction:
    name: str
    modality: Modality
    function: UserFunction

    def __call__(self, batch: Batch, severity: int, draws: Draws) -> Batch:
        if self.modality == "image" and isinstance(batch, list):
            # Images of mixed sizes go one at a time, so the function only ever meets arrays.
            pairs = zip(batch, draws.generators, strict=True)
            return [self._checked(image[None], severity, rng)[0] for image, rng in pairs]
        return self._checked(on_host(batch), severity, draws.generators[0])

    def _checked(self, batch: Batch, severity: int, rng: np.random.Generator) -> Batch:
        # The copy lets the function work in place.
        shifted = self.function(copy.deepcopy(batch), severity, rng)
        for aspect, read in _ASPECTS.items():
            expected, actual = read(batch), read(shifted)
            if expected != actual:
                raise InputError(
                    f"The shift {self.name!r} must keep the {aspect} of its batch: expected {expected}, "
                    f"got {actual}. Convert the result back before returning it."
                )
        return shifted


def _dtypes(batch: Batch) -> list[str]:
    if isinstance(batch, list):
        return sorted({"str" if isinstance(row, str) else type(row).__name__ for row in batch})
    return [str(dtype) for dtype in ([batch.dtype] if isinstance(batch, np.ndarray) else batch.dtypes)]


# In this order, since each reader relies on the checks before it.
_ASPECTS: dict[str, Callable[[Batch], object]] = {
    "type": lambda batch: f"{type(batch).__module__.partition('.')[0]}.{type(batch).__name__}",
    "shape": lambda batch: (len(batch),) if isinstance(batch, list) else batch.shape,
    "columns": lambda batch: list(getattr(batch, "columns", ())),
    "dtypes": _dtypes,
}
