"""Shifts of tables: pandas and polars data frames, and 2-D arrays."""

from collections.abc import Sequence

from shiftgauge.core.arrays import Batch, Ints
from shiftgauge.shifts.driver import Step, in_turn
from shiftgauge.shifts.table import measurement, population, records
from shiftgauge.shifts.table.form import Table

__all__ = ["measurement", "population", "records", "run"]


def run(steps: Sequence[Step], batch: Batch, seed: int, rows: Ints) -> Batch:
    return in_turn(steps, Table.read(batch), seed, rows).written()
