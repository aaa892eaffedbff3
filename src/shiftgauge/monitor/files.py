"""The files that the command is given: the order of batches, and tables of late labels."""

import copy
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from shiftgauge.core.errors import InputError, listed
from shiftgauge.data.tables import TableFile
from shiftgauge.monitor.history import Update
from shiftgauge.monitor.monitor import Monitor
from shiftgauge.monitor.periods import period_numbers
from shiftgauge.monitor.settings import Settings
from shiftgauge.monitor.times import read_times


def in_order(paths: Sequence[Path]) -> list[Path]:
    """As given, except that a shell's batch1, batch10, batch2 becomes batch1, batch2, batch10."""
    names = [str(path) for path in paths]
    if names != sorted(names) or len({re.sub(r"\d+", "0", name) for name in names}) > 1:
        return list(paths)
    return sorted(paths, key=lambda path: [int(number) for number in re.findall(r"\d+", str(path))])


def in_turn(
    monitor: Monitor, paths: Sequence[Path], time_column: str | None, time_format: str | None
) -> Iterator[Path]:
    """Each file, while the monitor keeps open the windows that a later one has rows for."""
    settings = monitor._state.settings
    if time_column is None or not settings.by_time:
        yield from paths
        return
    starts = [_first_period(path, time_column, time_format, settings) for path in paths[1:]]
    for place, path in enumerate(paths):
        monitor._awaited = min((start for start in starts[place:] if start is not None), default=None)
        yield path


def _first_period(path: Path, column: str, time_format: str | None, settings: Settings) -> int | None:
    try:
        table = TableFile(path)
        [name] = table.header.require([column])
        chunks = (chunk[name].dropna() for chunk in table.select({name: "text"}, like_pandas=False).chunks())
        periods = (period_numbers(read_times(times, time_format, str), settings) for times in chunks)
        return min((int(found.min()) for found in periods if len(found)), default=None)
    except InputError:  # Counting the file names the fault and its line.
        return None


def labels_from(
    monitor: Monitor, paths: Sequence[Path], id_column: str | None, label_column: str | None
) -> list[Update]:
    """Tables that come together must give one result in any order."""
    updates = [label_from(monitor, path, id_column, label_column) for path in paths]
    ledger = monitor._state.ledger
    for path in paths[:-1]:
        trial = copy.copy(monitor)
        label_from(trial, path, id_column, label_column)
        if len(rows := ledger.numbers[ledger.marks != trial._state.ledger.marks]):
            raise InputError(
                f"{path} and a later table disagree on the rows {listed(rows, 30)}. Settle which is right, "
                "or give a table of corrections in a call of its own."
            )
    return updates


def label_from(monitor: Monitor, path: Path, id_column: str | None, label_column: str | None) -> Update:
    """The table names its rows by `id_column`, or else by `row` and optionally `batch`."""
    table, label = TableFile(path), label_column or "label"
    if id_column:
        cells = table.texts([label, id_column])
        return monitor.label(cells[label], ids=cells[id_column])
    if not table.header.find("row"):
        raise InputError(
            f"{path} has no column 'row', but {listed(table.columns)}. Add one, or name its column of ids "
            "with --id-column."
        )
    cells = table.texts([label, "row", *(["batch"] if table.header.find("batch") else [])])
    if "batch" not in cells:
        return monitor.label(cells[label], rows=cells["row"])
    chosen = {batch: cells["batch"] == batch for batch in dict.fromkeys(cells["batch"])}
    updates = [
        monitor.label(cells[label][rows], rows=cells["row"][rows], batch=batch.strip())
        for batch, rows in chosen.items()
    ]
    return Update(
        tuple(window for update in updates for window in update.windows),
        tuple(notice for update in updates for notice in update.warnings),
    )
