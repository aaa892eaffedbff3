"""A number for each row that weighs its cost, such as an amount."""

from dataclasses import replace
from typing import Any

import numpy as np

from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.core.errors import InputError
from shiftgauge.core.values import read_numbers
from shiftgauge.inference.selection import Selection, named_or_given

_HEAVIEST = 1e100
_SAMPLE_PER_HEAVY_ROW = 20


def weighed(given: Any, extras: Any, whole: Selection, sample: Selection) -> tuple[Floats | None, Selection]:
    """The weights of the rows to read, and those rows. `given` is values, or a name among `extras`.

    A few rows may hold most of the weight, and a sample would miss them or count them many times. So the
    heaviest are always read, and stand for themselves alone.
    """
    if given is None:
        return None, sample
    weights = _read(named_or_given(given, extras, "weights"), whole)
    if len(sample.rows) == len(whole.rows):
        return weights, sample
    heavy = weights > np.sort(weights)[-1 - sample.uniform.sum() // _SAMPLE_PER_HEAVY_ROW]
    read = heavy | np.isin(whole.rows, sample.rows)
    uniform = ~heavy & np.isin(whole.rows, sample.rows[sample.uniform])
    return weights[read], replace(sample, rows=whole.rows[read], uniform=uniform[read])


def _read(values: Any, whole: Selection) -> Floats:
    if np.ndim(values) == 0 or len(values) != whole.given:
        got = f"{len(values):,}" if np.ndim(values) else repr(values)
        raise InputError(
            f"Expected a weight for each of the {whole.given:,} rows, or a column's name, got {got}."
        )
    weights = read_weights(whole.values(values), whole.numbers)
    if not weights.any():
        raise InputError("Expected some weight above 0, got none. Check the column.")
    return weights


def read_weights(cells: Any, rows: Ints) -> Floats:
    """`rows` has the cells' row numbers, for messages."""
    weights = read_numbers(cells, "weights", rows=rows)
    for place in np.flatnonzero((weights < 0) | (weights > _HEAVIEST)):
        raise InputError(
            f"Expected a weight from 0 to {_HEAVIEST:g} in row {rows[place]} (counting from 0), got "
            f"{weights[place]:g}. For a refund, give its size or 0."
        )
    return weights
