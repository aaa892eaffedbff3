"""A change in who is in the table, with every row left as it was."""

import numpy as np

from shiftgauge.core.arrays import Batch, Ints
from shiftgauge.shifts.draws import Draws
from shiftgauge.shifts.registry import Shift, add
from shiftgauge.shifts.table.form import Table, some_columns
from shiftgauge.shifts.table.storage import joined, split


def _favoured_rows(batch: Batch, severity: int, draws: Draws) -> Ints:
    """Rows survive with a chance that falls along one column, and survivors fill the places of the rest."""
    table = Table.read(batch)
    column = some_columns(table.varying, 1 / len(table.columns) / 2, draws)
    trait = table.standardised[:, column].sum(axis=1) * draws.shared.choice((-1, 1))
    # Ranks, so that an outlier cannot take all the weight.
    rank = np.searchsorted(np.sort(trait), trait) + np.searchsorted(np.sort(trait), trait, side="right")
    chance = np.exp((0.5, 1.2, 2.5, 4.5, 8.0)[severity - 1] * (rank - rank.max()) / (2 * len(rank)))
    survives = draws.shared.random(len(rank)) < chance
    return np.where(survives, np.arange(len(rank)), draws.shared.choice(np.flatnonzero(survives), len(rank)))


def subpopulation(batch: Batch, severity: int, draws: Draws) -> Batch:
    positions = _favoured_rows(batch, severity, draws)
    return joined([storage.take(positions) for storage in split(batch)], batch)


add(Shift("subpopulation", "table", subpopulation, picks=_favoured_rows, takes_batch=True))
