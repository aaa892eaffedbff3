"""Faults in how records were entered, coded and joined. They act on columns of any type."""

import numpy as np

from shiftgauge.core.arrays import Bools, Floats
from shiftgauge.shifts.draws import Draws
from shiftgauge.shifts.registry import shift
from shiftgauge.shifts.table.form import Table, some_cells, some_columns, some_rows


def _faulty_cells(among: Bools, severity: int, draws: Draws) -> Bools:
    """Both the columns and the rows grow in number, so that a narrow table has five severities too."""
    columns = some_columns(among, (0.1, 0.2, 0.3, 0.45, 0.65)[severity - 1], draws)
    return columns & some_rows((0.2, 0.4, 0.65, 0.85, 1.0)[severity - 1], draws)


def _holds_missing(table: Table) -> Bools:
    return np.array([column.storage.holds_missing() for column in table.columns])


def _recoded(values: Floats, rng: np.random.Generator) -> Floats:
    """Give each distinct value another one's place."""
    levels, codes = np.unique(values, return_inverse=True)
    cycle = rng.permutation(len(levels))
    levels[cycle] = levels[np.roll(cycle, 1)]
    return levels[codes]


@shift("table")
def missing_values(table: Table, severity: int, draws: Draws) -> Table:
    cells = some_cells(table, (0.03, 0.08, 0.18, 0.35, 0.6)[severity - 1], draws)
    return table.with_cells(cells & _holds_missing(table), np.nan)


@shift("table")
def missing_columns(table: Table, severity: int, draws: Draws) -> Table:
    return table.with_cells(_faulty_cells(_holds_missing(table), severity, draws), np.nan)


@shift("table")
def stuck_column(table: Table, severity: int, draws: Draws) -> Table:
    """Each faulty column repeats one of its own values."""
    holders = np.argmax(table.present * draws.shared.uniform(1, 2, table.values.shape), axis=0)
    stuck = table.values[holders, np.arange(len(table.columns))]
    return table.with_cells(_faulty_cells(table.varying, severity, draws), stuck)


@shift("table")
def permuted_column(table: Table, severity: int, draws: Draws) -> Table:
    """A bad join: the faulty columns keep their values, but in other rows."""
    cells, values = _faulty_cells(table.varying, severity, draws), table.values.copy()
    rows = draws.shared.permutation(np.flatnonzero(cells.any(axis=1)))
    values[rows] = values[np.roll(rows, 1)]
    return table.with_cells(cells, values)


@shift("table")
def swapped_categories(table: Table, severity: int, draws: Draws) -> Table:
    """Another code book. In a table without categories, the distinct numbers play their part."""
    categories = table.categorical & table.varying
    among = categories if categories.any() else table.varying
    cells, values = _faulty_cells(among, severity, draws) & table.present, table.values.copy()
    for column in np.flatnonzero(cells.any(axis=0)):
        present = table.present[:, column]
        values[present, column] = _recoded(values[present, column], draws.shared)
    return table.with_cells(cells, values)


@shift("table")
def entry_errors(table: Table, severity: int, draws: Draws) -> Table:
    """Scattered cells hold another row's value."""
    cells = some_cells(table, (0.03, 0.08, 0.18, 0.35, 0.6)[severity - 1], draws)
    others = draws.shared.permuted(table.values, axis=0)
    return table.with_cells(cells & ~np.isnan(others), others)
