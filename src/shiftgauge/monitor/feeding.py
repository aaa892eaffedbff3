"""Sorting a batch's rows into windows."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from shiftgauge.core.arrays import Ints
from shiftgauge.core.errors import InputError
from shiftgauge.core.notices import Notice
from shiftgauge.leaflet.contents import LeafletContents
from shiftgauge.monitor.batches import Piece, id_texts, texts_of
from shiftgauge.monitor.changes import column_counts
from shiftgauge.monitor.closing import close_batch, close_before
from shiftgauge.monitor.estimates.cells import bands_of
from shiftgauge.monitor.labelling import marked
from shiftgauge.monitor.ledger import ABSENT, NO_ID, NO_WINDOW, id_hashes
from shiftgauge.monitor.pending import Pending
from shiftgauge.monitor.periods import leaps_into_the_future, period_name, period_numbers
from shiftgauge.monitor.significance import cell_counts
from shiftgauge.monitor.state import Receipt, State
from shiftgauge.monitor.times import read_times

_LONGEST_GAP = 1000


@dataclass(frozen=True)
class Survey:
    """What must be known of a whole batch before any of it is counted."""

    digest: str
    labels: str
    rows: int
    usable: int
    periods: list[Ints]
    """The distinct periods of each piece, in order."""


@dataclass
class Feed:
    """One batch on its way in."""

    contents: LeafletContents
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
        for place, piece in enumerate(self._decided()):
            self._take(piece, receipt.first_row)
            self._close_finished(survey.periods[place + 1 :])
        self._close_finished([])
        if self.state.settings.window == "batch" and (self.added or not self.repeated):
            self.state = close_batch(self.state, self.contents, name)
        receipts = {content: receipt, **receipts, key: receipt}
        self.state = self.state.but(rows=self.state.rows + survey.rows, receipts=receipts)
        self._note_left_out(survey)
        return receipt

    def _decided(self) -> Iterator[Piece]:
        rule = self.contents.deciding
        for piece in self.pieces():
            self._note(rule.notices(piece.predictions))
            yield replace(piece, predictions=rule.applied(piece.predictions.aligned(self.contents.classes)))

    def _note(self, notices: Iterable[Notice]) -> None:
        self.notices += [notice for notice in notices if notice not in self.notices]

    def _survey(self) -> Survey:
        digest, labels, rows, usable, periods = hashlib.sha256(), hashlib.sha256(), 0, 0, []
        for piece in self._decided():
            keys, predictions = self._periods(piece), piece.predictions
            scores = np.rint(predictions.probabilities * 1e6)
            lines = np.column_stack([scores.astype(np.int64), predictions.decisions, keys, _ids(piece)])
            digest.update(lines.astype("<i8").tobytes())
            if piece.beside.labels is not None:
                labels.update("\0".join([*texts_of(piece.beside.labels, "labels"), ""]).encode())
            rows, usable = piece.end, usable + len(keys)
            periods += [np.unique(keys)] if len(keys) else []
        return Survey(digest.hexdigest()[:32], labels.hexdigest()[:16], rows, usable, periods)

    def _again(self, key: str, survey: Survey) -> Receipt:
        """A batch that was counted before may bring new labels. Its old ones must not undo corrections."""
        receipt = self.state.receipts[key]
        if receipt.digest != survey.digest:
            raise InputError(
                f"The batch {receipt.name!r} came before with other rows. Give this one a new id."
            )
        if receipt.labels != survey.labels:
            for piece in self.pieces():
                self._label(piece, receipt.first_row)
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

    def _take(self, piece: Piece, first_row: int) -> None:
        ids, bands = _ids(piece), bands_of(self.contents, piece.predictions)
        fresh = self._fresh(piece, ids)
        keys, first_open = self._keys(piece, fresh), self.state.first_open
        late = keys < (NO_WINDOW if first_open is None else first_open)
        for key, places in pd.Series(keys).groupby(keys).indices.items():
            if late[places[0]]:
                self.state = self.state.tallied(int(key), late=self.state.tally(key).late + len(places))
            else:
                self._hold(int(key), piece, fresh[places], first_row, bands)
        decisions, keys = piece.predictions.decisions[fresh], np.where(late, NO_WINDOW, keys)
        ledger = self.state.ledger.extended(
            first_row + piece.rows[fresh], ids[fresh], keys, decisions, bands[fresh]
        )
        self.state = self.state.but(ledger=ledger)
        self._label(piece, first_row)
        self.state = self.state.but(ledger=self.state.ledger.latest(self.state.settings.keep_rows))
        self.added += int((~late).sum())
        self.late += int(late.sum())
        self.repeated += len(ids) - len(fresh)

    def _fresh(self, piece: Piece, ids: Ints) -> Ints:
        """The places of the rows whose ids are new. Exports often overlap."""
        if piece.beside.ids is None:
            return np.arange(len(ids))
        ledger, decisions = self.state.ledger, piece.predictions.decisions
        _, firsts, groups = np.unique(ids, return_index=True, return_inverse=True)
        places, before = ledger.places_of_ids(ids), decisions[firsts[groups]]
        before[places != ABSENT] = ledger.decisions[places[places != ABSENT]]
        if (clash := before != decisions).any():
            place = int(clash.argmax())
            raise InputError(
                f"{piece.at(place)}: the id {texts_of(piece.beside.ids, 'ids')[place]!r} came before with "
                "another decision. An id must name one row, across all batches."
            )
        return np.sort(firsts[places[firsts] == ABSENT])

    def _keys(self, piece: Piece, fresh: Ints) -> Ints:
        size, key = self.state.settings.window, len(self.state.closed)
        if not isinstance(size, int):
            return self._periods(piece)[fresh] + (key if size == "batch" else 0)
        held = sum(pending.rows for pending in self.state.pending.values())
        return key + (held + np.arange(len(fresh))) // size

    def _hold(self, key: int, piece: Piece, places: Ints, first_row: int, bands: Ints) -> None:
        contents, rows = self.contents, piece.rows[places]
        predictions = piece.predictions.take(places)
        columns = column_counts(contents, piece.inputs(rows)) if piece.inputs else {}
        cells = cell_counts(contents, predictions.log_probabilities)
        undecided = bool(contents.deciding.notices(predictions))
        new = Pending.of(predictions, first_row + rows, cells, columns, undecided, bands[places])
        old = self.state.pending.get(key)
        self.state = self.state.but(pending={**self.state.pending, key: old.joined(new) if old else new})

    def _label(self, piece: Piece, first_row: int) -> None:
        if piece.beside.labels is None:
            return
        ledger, by_id = self.state.ledger, piece.beside.ids is not None
        places = ledger.places_of_ids(_ids(piece)) if by_id else ledger.places_of_rows(first_row + piece.rows)
        self.state, notices = marked(self.state, places, piece.beside.labels)
        self._note(dict.fromkeys([*piece.label_notices, *notices]))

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
        self.state = close_before(self.state, self.contents, end)

    def _note_left_out(self, survey: Survey) -> None:
        for code, count, what in (
            ("rows_late", self.late, "came after their windows had closed. `grace` keeps them open longer"),
            ("rows_repeated", self.repeated, "have ids that were counted before"),
            ("rows_skipped", survey.rows - survey.usable, "were unreadable"),
        ):
            if count:
                self.notices.append(Notice(code, f"{count:,} rows are left out, because they {what}."))


def _ids(piece: Piece) -> Ints:
    if piece.beside.ids is None:
        return np.full(len(piece.rows), NO_ID, dtype=np.int64)
    names = id_texts(piece.beside.ids)
    if "" in names:
        raise InputError(f"{piece.at(names.index(''))} has no id. Fill it in, or give no ids.")
    return id_hashes(names)
