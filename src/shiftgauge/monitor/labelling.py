"""Matching labels to the rows that a monitor remembers."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from shiftgauge.core.arrays import Bools, Ints
from shiftgauge.core.errors import InputError, listed
from shiftgauge.core.notices import Notice
from shiftgauge.data.spellings import share
from shiftgauge.monitor.batches import id_texts, texts_of
from shiftgauge.monitor.ledger import Places
from shiftgauge.monitor.state import State
from shiftgauge.monitor.watchers.base import Watcher
from shiftgauge.monitor.watchers.evenness import is_even, worth_in


def marked(state: State, watcher: Watcher, places: Places, labels: Any) -> tuple[State, list[Notice]]:
    """Label these rows. An empty label changes nothing, and of two the later one counts.

    The open windows are left for the caller to weigh.
    """
    cells, given = watcher.cells(labels)
    if len(cells) != len(places.lines):
        raise InputError(f"Expected a label for each of the {len(places.lines):,} rows, got {len(cells):,}.")
    counted, before = given & places.in_windows, state
    notices = _unmatched(int((given & ~counted).sum()), int(given.sum()), state.settings.keep_rows)
    if not counted.any():
        return state, notices
    places = places.take(counted)
    state, truths, read = watcher.read(state, cells[counted], places)
    clashing = []
    for slot, at in places.by_slot():
        old, lines = state.ledger.pages[slot], places.lines[at]
        last = ~pd.Index(lines).duplicated(keep="last")
        new = old.with_truths(lines[last], truths[at][last])
        assert new.truths is not None
        clashing += old.numbers[np.unique(lines[differ(new.truths[lines], truths[at])])].tolist()
        lines = lines[last]
        if old.truths is not None:
            lines = lines[~old.labelled[lines] | differ(old.truths[lines], new.truths[lines])]
        if len(lines):
            tally = watcher.relabelled(state.tally(slot // 2), old.take(lines), new.take(lines))
            tally = tally.but(labelled=tally.labelled + int((~old.labelled[lines]).sum()))
            state = state.tallied(slot // 2, tally).but(ledger=state.ledger.with_page(slot, new))
    touched = [key for key, tally in state.tallies.items() if tally is not before.tallies.get(key)]
    state = weighed(state, watcher, (key for key in touched if key not in state.pending))
    return state.but(stale=tuple({*state.stale, *touched})), [*read, *notices, *_clashes(clashing)]


def differ(truths: Any, others: Any) -> Bools:
    return np.asarray((truths != others).any(axis=tuple(range(1, truths.ndim))))


def weighed(state: State, watcher: Watcher, keys: Iterable[int]) -> State:
    """Note what these windows' labels show, and how well they stand for the other rows."""
    for key in [key for key in keys if state.tally(key).labelled]:
        if (page := state.ledger.page(key)) is not None:
            state = state.tallied(key, state.tally(key).but(worth=worth_in(page), even=is_even(page)))
        state = state.tallied(key, watcher.weighed(state, key))
    return state


def _clashes(rows: list[int]) -> list[Notice]:
    message = f"The rows {listed(rows)} were each given different labels at once. The last one counts."
    return [Notice("labels_conflict", message)] if rows else []


def _unmatched(count: int, given: int, keep_rows: int) -> list[Notice]:
    if not count:
        return []
    message = (
        f"{count:,} labels were not counted, which is {share(count, given)} of them: their rows "
        "are unknown or have ids that are spelt otherwise, were skipped, came after their window had "
        f"closed, or are older than the last {keep_rows:,} rows (keep_rows)."
    )
    return [Notice("labels_unmatched", message)]


def places_by_id(state: State, ids: Any) -> Places:
    names = id_texts(ids)
    places = state.ledger.places_of_ids(state.ledger.hashes(names))
    if names and not places.found.any() and state.rows <= state.settings.keep_rows:
        raise InputError(
            f"The monitor knows none of the ids {listed(names, 3)}. Add their rows first, with ids= "
            "(--id-column), and spell the ids alike."
        )
    return places


def places_by_row(state: State, rows: Any, batch: str | None) -> Places:
    first, count = (0, state.rows) if batch is None else _rows_of(state, batch)
    whole = getattr(getattr(rows, "dtype", None), "kind", None) == "i" and np.ndim(rows) == 1
    names = np.asarray(rows) if whole else pd.Series(texts_of(rows, "row numbers"), dtype=object)
    numbers = np.asarray(pd.to_numeric(names, errors="coerce"), dtype=float)
    known = (numbers >= 0) & (numbers < count) & (numbers == numbers.round())
    if not known.all():
        owner = "The monitor" if batch is None else f"The batch {batch!r}"
        raise InputError(
            f"{owner} has {count:,} rows, numbered from 0, so it has no row {str(names[known.argmin()])!r}."
        )
    return state.ledger.places_of_rows(first + numbers.astype(np.int64))


def _rows_of(state: State, batch: str) -> tuple[int, int]:
    found = {(entry.first_row, entry.rows) for entry in state.receipts.values() if entry.name == batch}
    if len(found) != 1:
        raise InputError(
            f"Expected one batch named {batch!r}, but the monitor has had {len(found)}. "
            "Give a batch's id or its file's name, or match the labels by row id."
        )
    return found.pop()


def drawn(state: State, watcher: Watcher, count: int, key: int) -> Ints:
    page = state.ledger.page(key)
    if page is None or len(page) < state.window(key).rows:
        raise InputError(
            f"Labels reach the last {state.settings.keep_rows:,} rows (keep_rows), and those do not hold all "
            "of that window, or it is empty. Draw from a later one."
        )
    lines = watcher.order_to_label(page)
    return np.asarray(page.numbers[lines[~page.labelled[lines]][:count]])
