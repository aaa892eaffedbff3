"""Putting rows into a batch of any modality."""

import numpy as np

from shiftgauge.core.arrays import Batch, Ints
from shiftgauge.data.memory import take


def replaced(batch: Batch, places: Ints, rows: Batch) -> Batch:
    """A copy of `batch` with `rows` at `places`."""
    order = np.arange(len(batch))
    order[places] = len(batch) + np.arange(len(places))
    return take(_stacked(batch, rows), order)


def _stacked(first: Batch, second: Batch) -> Batch:
    if isinstance(first, list):
        return first + second
    if isinstance(first, np.ndarray):
        return np.concatenate([first, second])
    if hasattr(first, "vstack"):
        return first.vstack(second)
    import pandas as pd

    return pd.concat([first, second])
