"""Shifts of texts. The working form is the list of strings itself."""

from collections.abc import Sequence

from shiftgauge.core.arrays import Batch, Ints
from shiftgauge.shifts.driver import Step, in_turn
from shiftgauge.shifts.text import content, spelling, word_order

__all__ = ["content", "run", "spelling", "word_order"]


def run(steps: Sequence[Step], batch: Batch, seed: int, rows: Ints) -> Batch:
    return in_turn(steps, batch, seed, rows)
