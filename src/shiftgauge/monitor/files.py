"""The files that the command is given: the order of batches, tables of late labels, and draws."""

import copy
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shiftgauge.core.arrays import Ints
from shiftgauge.core.errors import InputError, listed
from shiftgauge.core.notices import Notice
from shiftgauge.data.tables import TableFile
from shiftgauge.monitor.batches import id_texts
from shiftgauge.monitor.history import Update
from shiftgauge.monitor.labelling import differ
from shiftgauge.monitor.ledger import Ledger
from shiftgauge.monitor.monitor import Monitor
from shiftgauge.monitor.periods import period_numbers
from shiftgauge.monitor.settings import Settings
from shiftgauge.monitor.state import State
from shiftgauge.monitor.times import read_times
from shiftgauge.storage.files import write_atomically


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
        if rows := _differing(ledger, trial._state.ledger):
            raise InputError(
                f"{path} and a later table disagree on the rows {listed(rows, 30)}. Settle which is right, "
                "or give a table of corrections in a call of its own."
            )
    return updates


def _differing(ledger: Ledger, other: Ledger) -> list[int]:
    pairs = [
        (page, other.pages[slot]) for slot, page in ledger.pages.items() if page is not other.pages[slot]
    ]
    return [row for page, twin in pairs for row in page.numbers[differ(page.truths, twin.truths)].tolist()]


def label_from(monitor: Monitor, path: Path, id_column: str | None, label_column: str | None) -> Update:
    """The table names its rows by `id_column`, or else by `row` and optionally `batch`."""
    table = TableFile(path)
    labels = _labels_in(table, label_column, monitor._state)
    if id_column and (table.header.find(id_column) or not table.header.find("row")):
        return monitor.label(labels, ids=table.texts([id_column])[id_column])
    if not table.header.find("row"):
        raise InputError(
            f"{path} has no column 'row', but {listed(table.columns)}. Add one, or name its column of ids "
            "with --id-column."
        )
    cells = table.texts(["row", *(["batch"] if table.header.find("batch") else [])])
    if "batch" not in cells:
        return monitor.label(labels, rows=cells["row"])
    chosen = {batch: cells["batch"] == batch for batch in dict.fromkeys(cells["batch"])}
    updates = [
        monitor.label(labels[rows], rows=cells["row"][rows], batch=batch.strip())
        for batch, rows in chosen.items()
    ]
    return Update(
        tuple(window for update in updates for window in update.windows),
        tuple(notice for update in updates for notice in update.warnings),
    )


def _labels_in(table: TableFile, column: str | None, state: State) -> Any:
    """One column or, for tags, one of 0 and 1 for each."""
    classes, label = state.source.classes, column or "label"
    for prefix in () if column or table.header.find(label) else ("label_", ""):
        if classes and all(table.header.find(prefix + name) for name in classes):
            cells = table.texts([prefix + name for name in classes])
            frame = pd.DataFrame(dict(zip(classes, cells.values(), strict=True)))
            return np.asarray(state.task.cells(frame, classes))
    return table.texts([label])[label]


def write_draw(
    monitor: Monitor, rows: Ints, path: Path, batches: Sequence[Path], id_column: str | None
) -> list[Notice]:
    """A table to fill in and give back as labels. Ids are stored only as hashes, so `batches` supply them."""
    state = monitor._state
    receipts = sorted({(one.first_row, one.name) for one in state.receipts.values() if one.rows})
    origins = [receipts[bisect_right(receipts, row, key=itemgetter(0)) - 1] for row in rows.tolist()]
    columns: dict[str, list[object]] = {
        "row": rows.tolist(),
        "from_batch": [_as_text(name) for _, name in origins],
        "row_in_batch": [row - first for row, (first, _) in zip(rows.tolist(), origins, strict=True)],
    }
    notices = []
    if set((state.ledger.places_of_rows(rows).slots // 2).tolist()) & set(state.pending):
        message = "That window is still open. If it gets more rows, draw again, or few labels will count."
        notices.append(Notice("window_open", message))
    if id_column:
        hashes = state.ledger.gathered(state.ledger.places_of_rows(rows), lambda page: page.ids)
        ids = _ids_among(state.ledger, hashes, batches, id_column)
        # Under a name of its own, since the rows are matched by number and a spreadsheet may respell an id.
        columns[f"its_{id_column}"] = [_as_text(ids.get(one, "")) for one in hashes.tolist()]
        if len(ids) < len(rows):
            message = "Some drawn rows lack their ids. Name their files again: they will not count twice."
            notices.append(Notice("ids_unknown", message))
    write_atomically(path, pd.DataFrame(columns).assign(label="").to_csv(index=False, lineterminator="\n"))
    return notices


def _ids_among(ledger: Ledger, wanted: Ints, batches: Sequence[Path], column: str) -> dict[int, str]:
    found: dict[int, str] = {}
    for table in map(TableFile, batches):
        [name] = table.header.require([column])
        for chunk in table.select({name: "text"}, like_pandas=False).chunks():
            hashes = ledger.hashes(ids := id_texts(chunk[name]))
            found |= {int(hashes[at]): ids[at] for at in np.flatnonzero(np.isin(hashes, wanted)).tolist()}
    return found


def check_draw_file(path: Path) -> None:
    """Labels that someone has filled in must not be lost."""
    if not path.exists() or not path.stat().st_size:
        return
    table = TableFile(path)
    if not table.header.find("row_in_batch") or any(map(str.strip, table.texts(["label"])["label"])):
        raise InputError(
            f"{path} holds labels, or is no earlier draw, so it was not replaced. Name a new file."
        )


def _as_text(cell: str) -> str:
    """So that no spreadsheet runs it as a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
