"""Plain measurements of raw rows. They show a shift where the model has no features, or has collapsed."""

from collections.abc import Callable
from importlib import import_module

from shiftgauge.core.arrays import Batch, Floats, Modality

Traits = Callable[[Batch], list[Floats]]
"""From a batch to a few matrices, each with one row for each of its rows and comparable columns."""


def traits_for(modality: Modality, labelled: Batch, new: Batch) -> tuple[Traits, tuple[float, ...]]:
    """The traits, and the weight of each matrix.

    Anything learned here is learned from both sides alike, or unshifted rows would seem to differ.
    """
    module = import_module(f"{__name__}.{modality}")
    return module.fitted(labelled, new), module.WEIGHTS
