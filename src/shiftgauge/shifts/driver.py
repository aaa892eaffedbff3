"""Running shifts on a batch of any modality."""

from collections.abc import Sequence
from importlib import import_module
from itertools import groupby

import numpy as np

from shiftgauge.core.arrays import Batch, Ints
from shiftgauge.shifts.draws import Draws
from shiftgauge.shifts.registry import Shift

Step = tuple[Shift, int]
"""A shift and its severity."""


def run(steps: Sequence[Step], batch: Batch, seed: int, rows: Ints) -> Batch:
    """Apply `steps` in turn. `rows` numbers the batch's rows, which fixes their random draws.

    Each modality's package has a `run` of this signature that converts to its working form and back.
    Steps that pick rows go first, so that `picked` can tell where each row came from.
    """
    if not steps or len(rows) == 0:
        return batch
    ordered = sorted(steps, key=lambda step: step[0].picks is None)
    for takes_batch, stretch in groupby(ordered, key=lambda step: step[0].takes_batch):
        runner = in_turn if takes_batch else import_module(f"shiftgauge.shifts.{steps[0][0].modality}").run
        batch = runner(list(stretch), batch, seed, rows)
    return batch


def picked(steps: Sequence[Step], batch: Batch, seed: int, rows: Ints) -> Ints:
    """The position in `batch` of each row that `run` returns, so `labels[picked(...)]` are their labels."""
    positions: Ints = np.arange(len(rows))
    for shift, severity in steps:
        if shift.picks is not None and len(rows):
            positions = positions[shift.picks(batch, severity, Draws(seed, shift.name, rows))]
            batch = run([(shift, severity)], batch, seed, rows)
    return positions


def in_turn(steps: Sequence[Step], form: Batch, seed: int, rows: Ints) -> Batch:
    """Call each step's function on a batch that is already in the form they take."""
    for shift, severity in steps:
        form = shift.function(form, severity, Draws(seed, shift.name, rows))
    return form
