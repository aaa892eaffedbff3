"""Matching labels to the rows that a monitor remembers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.core.classes import UNKNOWN, LabelReader
from shiftgauge.core.errors import InputError, listed
from shiftgauge.core.notices import Notice
from shiftgauge.data.spellings import share
from shiftgauge.monitor.batches import id_texts, texts_of
from shiftgauge.monitor.estimates.cells import codes_of, label_codes
from shiftgauge.monitor.ledger import ABSENT, NO_LABEL, NO_WINDOW, id_hashes
from shiftgauge.monitor.state import State
from shiftgauge.tasks.labelled import worth_of

_MOST_OTHER_SPELLINGS = 100
_UNEVEN_BY_LUCK = 1e-4


def marked(state: State, places: Ints, labels: Any) -> tuple[State, list[Notice]]:
    """Label these lines of the ledger. An empty label changes nothing, and of two the later one counts."""
    names, ledger = np.array(texts_of(labels, "labels"), dtype=object), state.ledger
    if len(names) != len(places):
        raise InputError(f"Expected a label for each of the {len(places):,} rows, got {len(names):,}.")
    given, counted = np.array([bool(name.strip()) for name in names], dtype=bool), places != ABSENT
    counted[counted] = ledger.keys[places[counted]] != NO_WINDOW
    names, places, reader = names[given & counted], places[given & counted], LabelReader(state.source.classes)
    numbers, seen = reader.read(names, decisions=ledger.decisions[places], earlier=state.labels_seen)
    distinct = list(dict.fromkeys(names))
    notices = [
        *_notices(
            reader.unknown(distinct),
            int((given & ~counted).sum()),
            int(given.sum()),
            state.settings.keep_rows,
        ),
        *(reader.doubts(seen) if set(distinct) - set(reader.classes) else ()),
        *_clashes(ledger.numbers[places], numbers),
    ]
    last = ~pd.Index(places).duplicated(keep="last")
    state = _relabelled(state, places[last], numbers[last])
    kept = sorted(seen, key=lambda name: (reader.number(name) == UNKNOWN, name))
    seen = {name: seen[name] for name in kept[: 2 * len(reader.classes) + _MOST_OTHER_SPELLINGS]}
    return state.but(labels_seen=seen), notices


def _relabelled(state: State, places: Ints, numbers: Ints) -> State:
    old = state.ledger
    marks, labels = old.marks.copy(), old.labels.copy()
    marks[places], labels[places] = numbers == old.decisions[places], numbers
    state = state.but(ledger=old.model_copy(update={"marks": marks, "labels": labels}))
    places = places[(marks[places] != old.marks[places]) | (numbers != old.labels[places])]
    touched = {
        int(key): places[at] for key, at in pd.Series(places).groupby(old.keys[places]).indices.items()
    }
    for key, lines in touched.items():
        tally, had = state.tally(key), old.marks[lines] != NO_LABEL
        cells = codes_of(old.decisions[lines], old.bands[lines])
        replaced = label_codes(cells, old.labels[lines])[had]
        state = state.tallied(
            key,
            labelled=tally.labelled + int((~had).sum()),
            right=tally.right + int(marks[lines].sum() - old.marks[lines[had]].sum()),
            labels=tally.labels.plus(label_codes(cells, labels[lines])).plus(replaced, -1),
        )
        state = weighed(state, key)
    return state.but(stale=tuple({*state.stale, *touched}))


def weighed(state: State, key: int) -> State:
    """Note how far a window's labelled rows are from a random sample of it."""
    if not state.tally(key).labelled:
        return state
    ledger, lines = state.ledger, np.flatnonzero(state.ledger.keys == key)
    rows = np.flatnonzero(ledger.marks[lines] != NO_LABEL)
    if len(rows) in (0, len(lines)):
        return state.tallied(key, worth=1.0, even=True)
    decisions, bands = ledger.decisions[lines], ledger.bands[lines].astype(float)
    traits = bands, (decisions == np.bincount(decisions[rows]).argmax()).astype(float)
    worth = worth_of(rows, traits, [], np.ones(len(lines)))
    return state.tallied(key, worth=worth, even=_is_even(rows, decisions, bands))


def _is_even(rows: Ints, decisions: Ints, bands: Floats) -> bool:
    """Whether these rows crowd into no decision, and at neither end of the confidence, beyond luck."""
    middle = np.median(bands)
    sizes, found = (
        np.append(
            np.bincount(decisions[some], minlength=decisions.max() + 1),
            [(bands[some] < middle).sum(), (bands[some] > middle).sum()],
        )
        for some in (slice(None), rows)
    )
    chances = bdtrc(found - 1, len(rows), sizes / len(decisions))
    return bool(chances.min() * np.count_nonzero(sizes) > _UNEVEN_BY_LUCK)


def _clashes(rows: Ints, numbers: Ints) -> list[Notice]:
    pairs = pd.DataFrame({"row": rows, "number": numbers}).drop_duplicates()
    clashing = pairs["row"][pairs["row"].duplicated()].unique()
    message = f"The rows {listed(clashing)} were each given different labels at once. The last one counts."
    return [Notice("labels_conflict", message)] if len(clashing) else []


def _notices(unknown: Sequence[str], unmatched: int, given: int, keep_rows: int) -> list[Notice]:
    notices = []
    if unknown:
        message = f"The model has no class {listed(unknown)}, so those labels count as mistakes."
        notices.append(Notice("unknown_label", message))
    if unmatched:
        message = (
            f"{unmatched:,} labels were not counted, which is {share(unmatched, given)} of them: their rows "
            "are unknown or have ids that are spelt otherwise, were skipped, came after their window had "
            f"closed, or are older than the last {keep_rows:,} rows (keep_rows)."
        )
        notices.append(Notice("labels_unmatched", message))
    return notices


def places_by_id(state: State, ids: Any) -> Ints:
    names = id_texts(ids)
    places = state.ledger.places_of_ids(id_hashes(names))
    if names and (places == ABSENT).all() and state.rows <= state.settings.keep_rows:
        raise InputError(
            f"The monitor knows none of the ids {listed(names, 3)}. Add their rows first, with ids= "
            "(--id-column), and spell the ids alike."
        )
    return places


def places_by_row(state: State, rows: Any, batch: str | None) -> Ints:
    first, count = (0, state.rows) if batch is None else _rows_of(state, batch)
    names = texts_of(rows, "row numbers")
    numbers = pd.to_numeric(pd.Series(names, dtype=object), errors="coerce").to_numpy(float)
    known = (numbers >= 0) & (numbers < count) & (numbers == numbers.round())
    if not known.all():
        owner = "The monitor" if batch is None else f"The batch {batch!r}"
        raise InputError(
            f"{owner} has {count:,} rows, numbered from 0, so it has no row {names[known.argmin()]!r}."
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
