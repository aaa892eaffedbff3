"""Knowing a model that learned from a pool's labels by its scores alone.

Bare scores say nothing of the model behind them. So a model that trained on a new domain's rows is saved with
a note, which has a few of its scores and no inputs or labels. An audit reads the notes that the user names.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from shiftgauge.core.arrays import Bools, Floats, Ints
from shiftgauge.core.errors import InputError
from shiftgauge.core.notices import Notice
from shiftgauge.core.predictions import Predictions
from shiftgauge.storage import records
from shiftgauge.storage.arrays import Array, Longs
from shiftgauge.storage.files import PathLike
from shiftgauge.storage.records import Record

KIND = "note of trained rows"
_GAPS = 4
# Two runtimes in single precision give logits that differ by an amount between these.
_LEAST_ERROR, _MOST_ERROR = 1e-5, 1e-3
_RATIOS = np.array([1e-4, 1e-3, 1e-2, 1e-1])
_BY_CHANCE = 1e-6
_ROUNDING, _SHARE_CLOSE = 0.02, 0.9
_CORRELATION, _FEWEST_CORRELATED = 0.95, 30


class KnownPool(Record):
    """An audit's pool, which the same model's scores show again even when they are rounded or rescaled."""

    length: int
    rows: Longs
    """Those that the model learned from."""
    witnesses: Longs
    confidences: Array
    """The model's top probability on each witness row."""

    def shows_in(self, predictions: Predictions, places: Ints, length: int) -> bool:
        from scipy.stats import spearmanr

        _, ours, theirs = np.intersect1d(self.witnesses, places, return_indices=True)
        if length != self.length or not len(ours):
            return False
        stored, found = self.confidences[ours], confidences(predictions.take(theirs))
        doubtful = np.argsort(stored)[: len(stored) // 4 + 1]
        if np.mean(np.abs(stored - found)[doubtful] <= _ROUNDING) >= _SHARE_CLOSE:
            return True
        varied = len(ours) >= _FEWEST_CORRELATED and np.ptp(stored) > 0 and np.ptp(found) > 0
        return bool(varied and spearmanr(stored, found).statistic >= _CORRELATION)


class Note(Record):
    classes: int
    signatures: Array
    """Of the rows that the model learned from. They find those rows in a pool of any size and order."""
    pool: KnownPool | None = None
    members: tuple["Note", ...] = ()
    """An ensemble's, since each is a model with scores of its own."""


def confidences(predictions: Predictions) -> Floats:
    return np.asarray(np.exp(predictions.log_probabilities.max(axis=1)))


def signatures(predictions: Predictions) -> Floats:
    """How far each row's next few logits lie below its top one, whatever the order of the classes."""
    highest = np.sort(predictions.log_probabilities, axis=1)[:, : -_GAPS - 2 : -1]
    return highest[:, :1] - highest[:, 1:]


def path_beside(model: PathLike) -> Path:
    return Path(model).with_suffix(".trained-rows.json")


class Scored(NamedTuple):
    """An audit's rows, as each of its models scored them. `places` numbers them among `length` rows."""

    scores: Sequence[Predictions]
    places: Ints
    length: int

    def rows_of(self, note: Note) -> Ints:
        """The rows that the note's model learned from, if it gave any of these scores."""
        notes = [each for each in (note, *note.members) if each.classes == len(self.scores[0].classes)]
        found = [self.places[:0]]
        for predictions in filter(len, self.scores):
            unplaced = []
            for each in notes:
                if each.pool is not None and each.pool.shows_in(predictions, self.places, self.length):
                    found.append(each.pool.rows)
                else:
                    unplaced.append(each.signatures)
            if unplaced:
                found.append(self.places[_matching(signatures(predictions), unplaced)])
        return np.intersect1d(np.concatenate(found), self.places)


def named_rows(notes: Any, scored: Scored) -> dict[str, Ints]:
    """The rows that each of the user's notes finds."""
    several = isinstance(notes, Iterable) and not isinstance(notes, str)
    paths = [] if notes is None else list(notes) if several else [notes]
    for path in paths:
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"Expected notes to be a note's path, or a list of paths, got {path!r:.60}.")
    return {str(path): scored.rows_of(records.load(Note, Path(path).expanduser(), KIND)) for path in paths}


def unmatched(found: dict[str, Ints]) -> Iterator[Notice]:
    for path, rows in found.items():
        if not len(rows):
            yield Notice(
                "note_unmatched",
                f"The note {path} matches none of these rows, so it left none out. If the model learned from "
                "some, check that the note is this model's, or give the model and the data.",
            )


def unnamed(scored: Scored, included: Ints) -> Iterator[Notice]:
    """Release 0.1 left its notes in the home folder. Another model's may match, so they only ever warn."""
    home = Path(os.environ.get("SHIFTGAUGE_HOME") or "~/.shiftgauge")
    paths = []
    with suppress(OSError, RuntimeError):  # The user may have no home, or no right to read it.
        paths = sorted(home.expanduser().glob("trained-rows/*.json"))
    for path in paths:
        try:
            rows = np.intersect1d(scored.rows_of(records.load(Note, path, KIND)), included)
        except InputError:
            continue
        if len(rows):
            yield Notice(
                "note_not_used",
                f"The note {path} suggests that the model learned from {len(rows):,} of these rows, which "
                "would flatter it. They are still in the audit. If that note is this model's, start again "
                "and name it with notes= (--notes).",
            )


def _matching(pool: Floats, notes: list[Floats]) -> Bools:
    """The pool's rows that have a note's signatures, where more of those are there than chance explains."""
    from scipy.spatial import KDTree
    from scipy.stats import binom

    distinct, places = np.unique(pool, axis=0, return_inverse=True)
    tree, matched = KDTree(distinct), np.zeros(len(distinct), dtype=bool)
    for noted in notes:
        noted = np.unique(noted, axis=0)
        nearest, second = tree.query(noted, k=2, p=np.inf)[0].T
        # For a row that is not in the pool, nearest/second is below r with a chance of about r at most,
        # however the scores crowd together.
        clear = (nearest <= _MOST_ERROR) & (nearest <= _RATIOS[:, None] * second)
        surprises = binom.logsf(clear.sum(axis=1) - 1, len(noted), _RATIOS)
        if surprises.min() < np.log(_BY_CHANCE):
            # Any row within the runtime's error could be the one, so all are left out.
            error = np.clip(10 * nearest[clear[surprises.argmin()]].max(), _LEAST_ERROR, _MOST_ERROR)
            matched[list(chain(*tree.query_ball_point(noted, error, p=np.inf)))] = True
    return matched[places.ravel()]
