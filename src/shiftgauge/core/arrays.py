"""Names for the array types that the package passes around."""

from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]

Modality: TypeAlias = Literal["image", "table", "text", "signal"]

# Some rows of one modality, as a model or a shift takes them:
#   image   uint8 (N, H, W, C) with C of 1 or 3, or a list of (H, W, C) arrays when their sizes differ
#   table   a pandas or polars data frame, or a 2-D array
#   text    a list of strings
#   signal  float (N, channels, time)
Batch: TypeAlias = Any


def is_tensor(batch: Batch) -> bool:
    """Inside a run, images may be a PyTorch tensor (N, H, W, C) that stays on the network's device."""
    return hasattr(batch, "is_cpu")


def on_host(batch: Batch) -> Batch:
    return batch.cpu().numpy() if is_tensor(batch) else batch


def unmasked(values: Any) -> Any:
    """A masked array as a list with None for each masked cell, whose stored value means nothing."""
    return values.tolist() if isinstance(values, np.ndarray) and hasattr(values, "mask") else values
