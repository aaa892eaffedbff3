"""Splitting by blocks of time. Neighbouring pings are near copies, so a random split flatters a model."""

from collections.abc import Iterator

import numpy as np
from scipy.ndimage import binary_dilation

from shiftgauge.applications.echograms.pings import Pings
from shiftgauge.core.arrays import Bools, Ints
from shiftgauge.core.errors import InputError

BLOCKS, FOLDS = 20, 4
_GUARD = 2
_FEWEST_PINGS, _FEWEST_OF_A_CLASS = 100, 10


def blocks_of(count: int) -> Ints:
    return np.arange(count) * min(BLOCKS, count) // count


def folds(count: int) -> Iterator[tuple[Bools, Bools]]:
    """The rows to train on and those held out: every fourth block, with a few pings unused on each side."""
    for fold in range(FOLDS):
        held_out = blocks_of(count) % FOLDS == fold
        yield ~binary_dilation(held_out, iterations=_GUARD), held_out


def learnable(pings: Pings) -> Pings:
    """The labelled pings, if every fold has both classes to learn from."""
    known = pings.take(pings.labelled)
    bad = int(known.bad.sum())
    if len(known) < _FEWEST_PINGS or min(bad, len(known) - bad) < _FEWEST_OF_A_CLASS:
        raise InputError(
            f"Training needs {_FEWEST_PINGS} labelled pings, with {_FEWEST_OF_A_CLASS} good and "
            f"{_FEWEST_OF_A_CLASS} bad among them. Of {len(pings):,} pings with a seabed, {len(known):,} "
            f"have a corrected depth, and {bad:,} of those are off by {pings.preparation.tolerance:g} m or "
            "more. Give a corrected line (--corrected) for more pings, or another tolerance (--tolerance)."
        )
    if any(len(np.unique(known.bad[rows])) < 2 for rows, _ in folds(len(known))):
        raise InputError(
            "The bad pings, or the good ones, lie in too few blocks of time for a model to be tested on "
            "blocks that it has not seen. Add labelled pings from other parts of the survey."
        )
    return known
