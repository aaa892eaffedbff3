"""Changes in how the numeric columns were measured."""

import numpy as np

from shiftgauge.core.arrays import Floats
from shiftgauge.shifts.draws import Draws
from shiftgauge.shifts.registry import shift
from shiftgauge.shifts.table.form import Table, some_cells, some_columns, some_rows


def _cell_noise(table: Table, draws: Draws) -> Floats:
    return draws.each(lambda rng: rng.standard_normal(len(table.columns)))


def _column_errors(table: Table, draws: Draws) -> Floats:
    """One error a column for the whole site, of either sign and never near zero."""
    count = len(table.columns)
    return np.asarray(draws.shared.choice((-1, 1), count) * draws.shared.uniform(0.5, 1.5, count))


@shift("table", mild=True)
def gaussian_noise(table: Table, severity: int, draws: Draws) -> Table:
    size = (0.05, 0.15, 0.35, 0.7, 1.3)[severity - 1]
    return table.with_numbers(table.values + size * table.spread * _cell_noise(table, draws))


@shift("table")
def multiplicative_noise(table: Table, severity: int, draws: Draws) -> Table:
    size = (0.03, 0.08, 0.18, 0.35, 0.6)[severity - 1]
    return table.with_numbers(table.values * np.exp(size * _cell_noise(table, draws)))


@shift("table")
def offset(table: Table, severity: int, draws: Draws) -> Table:
    size = (0.1, 0.25, 0.5, 0.9, 1.5)[severity - 1]
    return table.with_numbers(table.values + size * table.spread * _column_errors(table, draws))


@shift("table")
def scale(table: Table, severity: int, draws: Draws) -> Table:
    size = (0.04, 0.1, 0.22, 0.45, 0.8)[severity - 1]
    return table.with_numbers(table.values * np.exp(size * _column_errors(table, draws)))


@shift("table")
def fading(table: Table, severity: int, draws: Draws) -> Table:
    """Every reading weakens, as when sensors age together."""
    size = (0.05, 0.15, 0.35, 0.7, 1.3)[severity - 1]
    return table.with_numbers(table.values * np.exp(-size * np.abs(_column_errors(table, draws))))


@shift("table", reshapes=True)
def correlated_drift(table: Table, severity: int, draws: Draws) -> Table:
    """Columns move together as they vary together, so each row still looks plausible."""
    size = (0.1, 0.3, 0.6, 1.1, 1.8)[severity - 1]
    scores = table.standardised * table.numeric
    direction = scores.T @ (scores @ draws.shared.standard_normal(len(table.columns)))
    return table.with_numbers(table.values + size * table.spread * direction / (np.abs(direction).max() or 1))


@shift("table", reshapes=True)
def narrowed_range(table: Table, severity: int, draws: Draws) -> Table:
    lost = (0.1, 0.25, 0.45, 0.65, 0.85)[severity - 1] * draws.shared.uniform(0.7, 1.1, len(table.columns))
    return table.with_numbers(table.values - lost * (table.values - table.centre))


@shift("table")
def nonlinear_response(table: Table, severity: int, draws: Draws) -> Table:
    """The calibration holds at a column's mean and fails more and more away from it."""
    size = (0.1, 0.25, 0.5, 0.9, 1.5)[severity - 1]
    bend = np.hypot(1, table.standardised) - 1
    return table.with_numbers(table.values + size * table.spread * _column_errors(table, draws) * bend)


@shift("table")
def changed_units(table: Table, severity: int, draws: Draws) -> Table:
    share = (0.02, 0.05, 0.1, 0.2, 0.35)[severity - 1]
    factor = (1.2, 1.6, 2.54, 4.0, 10.0)[severity - 1]
    measured = table.numeric & ~table.categorical
    columns = some_columns(measured if measured.any() else table.numeric, share, draws)
    return table.with_numbers(table.values * factor ** np.sign(_column_errors(table, draws)), columns)


@shift("table", mild=True)
def rounding(table: Table, severity: int, draws: Draws) -> Table:
    step = (0.1, 0.35, 0.8, 1.6, 3.0)[severity - 1] * table.spread
    origin = table.centre + step * draws.shared.random(len(table.columns))
    return table.with_numbers(origin + step * np.round((table.values - origin) / step), table.varying)


@shift("table")
def clipping(table: Table, severity: int, draws: Draws) -> Table:
    tail = (0.02, 0.08, 0.17, 0.3, 0.42)[severity - 1]
    low, high = np.quantile(np.where(table.present, table.values, table.centre), (tail, 1 - tail), axis=0)
    return table.with_numbers(table.values.clip(low, high))


@shift("table")
def outliers(table: Table, severity: int, draws: Draws) -> Table:
    cells = some_cells(table, (0.01, 0.03, 0.07, 0.15, 0.3)[severity - 1], draws)
    noise = _cell_noise(table, draws)
    return table.with_numbers(table.values + table.spread * (3 * np.sign(noise) + 2 * noise), cells)


@shift("table")
def zeroed_columns(table: Table, severity: int, draws: Draws) -> Table:
    """A feed fails, and its columns are filled with zeros."""
    columns = some_columns(table.numeric & table.varying, (0.05, 0.1, 0.2, 0.35, 0.5)[severity - 1], draws)
    rows = some_rows((0.15, 0.35, 0.6, 0.8, 1.0)[severity - 1], draws)
    return table.with_numbers(np.zeros_like(table.values), rows & columns)
