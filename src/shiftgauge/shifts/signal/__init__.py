"""Shifts of signals. The working form is float64 of shape (N, channels, time)."""

from collections.abc import Sequence

import numpy as np

from shiftgauge.core.arrays import Batch, Ints
from shiftgauge.shifts.driver import Step, in_turn
from shiftgauge.shifts.signal import interference, sensor, timing

__all__ = ["interference", "run", "sensor", "timing"]


def run(steps: Sequence[Step], batch: Batch, seed: int, rows: Ints) -> Batch:
    shifted = in_turn(steps, batch.astype(np.float64, order="C"), seed, rows)
    largest = np.finfo(batch.dtype).max
    return shifted.clip(-largest, largest).astype(batch.dtype)
