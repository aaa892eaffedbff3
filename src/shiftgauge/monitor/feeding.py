"""Sorting a batch's rows into windows."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from shiftgauge.causes import InputSample
from shiftgauge.core.arrays import Ints
from shiftgauge.core.errors import InputError
from shiftgauge.core.notices import Notice
from shiftgauge.monitor.batches import Piece, id_texts, texts_of
from shiftgauge.monitor.changes import column_counts
from shiftgauge.monitor.closing import close_batch, close_before
from shiftgauge.monitor.labelling import marked, weighed
from shiftgauge.monitor.ledger import NO_ID, Page, groups_of, slot_of
from shiftgauge.monitor.pending import Pending
from shiftgauge.monitor.periods import leaps_into_the_future, period_name, period_numbers
from shiftgauge.monitor.state import Receipt, State
from shiftgauge.monitor.times import read_times
from shiftgauge.monitor.watchers.base import Watcher

_LONGEST_GAP = 1000
# A batch is read twice, unless it has so few numbers that it can be held.
_MOST_NUMBERS_HELD = 1_000_000
# Where the rows' outputs are kept: how many bytes of them in all, and how large a window is always whole.
_MOST_OUTPUT_BYTES, _WHOLE_WINDOW = 64_000_000, 200_000


class Sorted(NamedTuple):
    piece: Piece
    """With its decisions settled."""
    periods: Ints
    ids: Ints


@dataclass(frozen=True)
class Survey:
    """What must be known of a whole batch before any of it is counted."""

    digest: str
    labels: str
    rows: int
    usable: int
    periods: list[Ints]
    """The distinct periods of each piece, in order."""
    held: list[Sorted] | None


@dataclass
class Feed:
    """One batch on its way in."""

    watcher: Watcher
    state: State
    pieces: Callable[[], Iterable[Piece]]
    time_format: str | None
    notices: list[Notice] = field(default_factory=list)
    awaited: int | None = None
    """The earliest period of the batches that are about to follow."""
    added: int = 0
    late: int = 0
    repeated: int = 0

    def run(self, batch_id: str | None, name: str | None) -> Receipt:
        survey, receipts = self._survey(), self.state.receipts
        name = batch_id or name or f"batch {len(self.state.closed) + 1}"
        # Empty batches are all alike, so only their names tell them apart.
        content = f"content:{survey.digest}" if survey.rows else f"empty:{name}"
        key = content if batch_id is None else f"id:{batch_id}"
        if key in receipts:
            self._close_finished([])
            return self._again(key, survey)
        receipt = Receipt(
            digest=survey.digest, labels=survey.labels, name=name, first_row=self.state.rows, rows=survey.rows
        )
        self._refuse_long_gap(survey.periods)
        for place, one in enumerate(survey.held or self._sorted()):
            self._forget_old_rows()
            self._take(one, receipt.first_row)
            self._close_finished(survey.periods[place + 1 :])
        self._close_finished([])
        if self.state.settings.window == "batch" and (self.added or not self.repeated):
            self.state = close_batch(self.state, self.watcher, name)
        self.state = weighed(self.state, self.watcher, self.state.pending)
        self._forget_old_rows()
        receipts = {content: receipt, **receipts, key: receipt}
        self.state = self.state.but(rows=self.state.rows + survey.rows, receipts=receipts)
        self._note_left_out(survey)
        return receipt

    def _sorted(self) -> Iterator[Sorted]:
        contents = self.watcher.contents
        for piece in self.pieces():
            self._note(contents.deciding.notices(piece.predictions))
            piece = replace(piece, predictions=contents.decided(piece.predictions))
            yield Sorted(piece, self._periods(piece), self._ids(piece))

    def _note(self, notices: Iterable[Notice]) -> None:
        self.notices += [notice for notice in notices if notice not in self.notices]

    def _survey(self) -> Survey:
        digest, labels, rows, usable, periods = hashlib.sha256(), hashlib.sha256(), 0, 0, []
        held, numbers = list[Sorted](), 0
        for one in self._sorted():
            piece, keys = one.piece, one.periods
            lines = np.column_stack([self.watcher.fingerprints(piece.predictions), keys, one.ids])
            digest.update(lines.astype("<i8").tobytes())
            if piece.beside.labels is not None:
                labels.update("\0".join([*map(str, self.watcher.cells(piece.beside.labels)[0]), ""]).encode())
            rows, usable = piece.end, usable + len(keys)
            periods += [np.unique(keys)] if len(keys) else []
            numbers += sum(part.size for part in piece.predictions.arrays().values())
            held = [*held, one] if numbers <= _MOST_NUMBERS_HELD else []
        return Survey(digest.hexdigest()[:32], labels.hexdigest()[:16], rows, usable, periods, held or None)

    def _again(self, key: str, survey: Survey) -> Receipt:
        """A batch that was counted before may bring new labels. Its old ones must not undo corrections."""
        receipt = self.state.receipts[key]
        if receipt.digest != survey.digest:
            raise InputError(
                f"The batch {receipt.name!r} came before with other rows. Give this one a new id."
            )
        if receipt.labels != survey.labels:
            for one in survey.held or self._sorted():
                self._label(one, receipt.first_row)
            self.state = weighed(self.state, self.watcher, self.state.pending)
            relabelled = receipt.model_copy(update={"labels": survey.labels})
            self.state = self.state.but(receipts={**self.state.receipts, key: relabelled})
        self.repeated = survey.usable
        message = f"This batch was counted before, as {receipt.name!r}. If it is new, give it a batch id."
        self.notices.append(Notice("batch_repeated", message))
        return receipt

    def _periods(self, piece: Piece) -> Ints:
        settings, times = self.state.settings, piece.beside.times
        if times is not None and not settings.by_time:
            raise InputError("Times were given, but the windows are not by time. Use, say, window='day'.")
        if not settings.by_time or not len(piece.rows):
            return np.zeros(len(piece.rows), dtype=np.int64)
        if times is None:
            raise InputError(f"Windows by {settings.window} need each row's time: times= (--time-column).")
        return period_numbers(read_times(times, self.time_format, piece.at), settings)

    def _refuse_long_gap(self, periods: list[Ints]) -> None:
        """One mistyped year would close every window up to it, and make all later rows late."""
        state = self.state
        known = [*state.pending, *([] if state.first_open is None else [state.first_open])]
        keys = np.unique(np.concatenate([np.array(known, dtype=np.int64), *periods]))
        keys = keys if state.first_open is None else keys[keys >= state.first_open]
        for before, after in pairwise(keys.tolist() if state.settings.by_time else []):
            if after - before > _LONGEST_GAP:
                fault = (
                    f"over {_LONGEST_GAP:,} windows. Check the times. If they are right, close the windows "
                    "between with close(until=) (--until)"
                )
            elif leaps_into_the_future(before, after, state.settings):
                fault = "in the future. Check the times"
            else:
                continue
            first, last = (period_name(key, state.settings) for key in (before, after))
            raise InputError(f"There is no row from {first} to {last}, which is {fault}.")

    def _take(self, one: Sorted, first_row: int) -> None:
        piece, watcher = one.piece, self.watcher
        if not len(piece.rows):
            return
        extras = watcher.extras(piece)
        outputs = watcher.outputs(piece.predictions) | extras
        page = Page.of(first_row + piece.rows, one.ids, *watcher.strata(piece.predictions), outputs)
        fresh, first_open = self._fresh(piece, page), self.state.first_open
        for key, places in groups_of(self._keys(one.periods[fresh])):
            rows = page.take(fresh[places])
            if first_open is None or key >= first_open:
                self._hold(key, piece, fresh[places], rows, {name: rows.outputs[name] for name in extras})
                self.added += len(rows)
                slot = slot_of(key)
            else:
                tally = self.state.tally(key)
                self.state = self.state.tallied(key, tally.but(late=tally.late + len(rows)))
                self.late += len(rows)
                slot, rows = slot_of(first_open - 1, late=True), rows.model_copy(update={"outputs": {}})
            self.state = self.state.but(ledger=self.state.ledger.extended(slot, rows))
        self._label(one, first_row)
        self.repeated += len(page) - len(fresh)

    def _forget_old_rows(self) -> None:
        state = self.state
        count, whole = state.settings.keep_rows, 0
        if self.watcher.reads_rows:
            widths = (
                sum(part[0].nbytes for part in page.outputs.values()) for page in state.ledger.pages.values()
            )
            most = _MOST_OUTPUT_BYTES // max([1, *widths])
            count, whole = min(count, most), min(max(count, _WHOLE_WINDOW), most)
        ledger = state.ledger.latest(count, whole, state.pending)
        if ledger is not state.ledger:
            self.state = (self.watcher.revised(state) if whole else state).but(ledger=ledger)

    def _fresh(self, piece: Piece, page: Page) -> Ints:
        """The places of the rows whose ids are new. Exports often overlap."""
        if piece.beside.ids is None:
            return np.arange(len(page))
        _, firsts, groups = np.unique(page.ids, return_index=True, return_inverse=True)
        ledger, before = self.state.ledger, page.decisions[firsts[groups]]
        places = ledger.places_of_ids(page.ids)
        before[places.found] = ledger.gathered(places.take(places.found), lambda old: old.decisions)
        if (clash := before != page.decisions).any():
            place = int(clash.argmax())
            raise InputError(
                f"{piece.at(place)}: the id {texts_of(piece.beside.ids, 'ids')[place]!r} came before with "
                "another decision. An id must name one row, across all batches."
            )
        return np.sort(firsts[~places.found[firsts]])

    def _keys(self, periods: Ints) -> Ints:
        size, key = self.state.settings.window, len(self.state.closed)
        if not isinstance(size, int):
            return periods + (key if size == "batch" else 0)
        held = sum(pending.rows for pending in self.state.pending.values())
        return key + (held + np.arange(len(periods))) // size

    def _hold(self, key: int, piece: Piece, places: Ints, page: Page, extras: dict[str, Any]) -> None:
        watcher, contents, predictions = self.watcher, self.watcher.contents, piece.predictions.take(places)
        new = Pending.of(
            predictions.arrays() | extras,
            page.numbers,
            cells=watcher.counts(predictions, extras),
            columns=column_counts(contents, piece.inputs(piece.rows[places])) if piece.inputs else {},
            undecided=bool(contents.deciding.notices(predictions)),
            census=watcher.census(page.decisions, page.bands),
            inputs=InputSample.of(watcher.known_inputs, predictions, page.numbers),
        )
        old = self.state.pending.get(key)
        self.state = self.state.but(pending={**self.state.pending, key: old.joined(new) if old else new})

    def _label(self, one: Sorted, first_row: int) -> None:
        piece, ledger = one.piece, self.state.ledger
        if piece.beside.labels is None:
            return
        by_id = piece.beside.ids is not None
        places = ledger.places_of_ids(one.ids) if by_id else ledger.places_of_rows(first_row + piece.rows)
        self.state, notices = marked(self.state, self.watcher, places, piece.beside.labels)
        self._note(dict.fromkeys([*piece.label_notices, *notices]))

    def _ids(self, piece: Piece) -> Ints:
        if piece.beside.ids is None:
            return np.full(len(piece.rows), NO_ID, dtype=np.int64)
        names = id_texts(piece.beside.ids)
        if "" in names:
            raise InputError(f"{piece.at(names.index(''))} has no id. Fill it in, or give no ids.")
        return self.state.ledger.hashes(names)

    def _close_finished(self, still_to_come: list[Ints]) -> None:
        settings, pending = self.state.settings, self.state.pending
        if not pending or settings.window == "batch":
            return
        last = max(pending)
        if settings.by_time:
            end = min([last - settings.grace, *(int(periods[0]) for periods in still_to_come)])
            end = end if self.awaited is None else min(end, self.awaited)
        else:
            end = last + (pending[last].rows == settings.window)
        self.state = close_before(self.state, self.watcher, end)

    def _note_left_out(self, survey: Survey) -> None:
        for code, count, what in (
            ("rows_late", self.late, "came after their windows had closed. `grace` keeps them open longer"),
            ("rows_repeated", self.repeated, "have ids that were counted before"),
            ("rows_skipped", survey.rows - survey.usable, "were unreadable"),
        ):
            if count:
                self.notices.append(Notice(code, f"{count:,} rows are left out, because they {what}."))
