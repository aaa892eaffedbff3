"""The labels that a user has for some new rows, in each form that they come in."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np

from shiftgauge.core.arrays import Ints, unmasked
from shiftgauge.core.classes import distinct_names, is_given, name_of
from shiftgauge.core.errors import InputError, listed
from shiftgauge.core.notices import Notice
from shiftgauge.core.predictions import Predictions
from shiftgauge.data import spooled
from shiftgauge.data.paths import is_pipe
from shiftgauge.data.sheets import Sheets, read_answers
from shiftgauge.estimation.question import Question
from shiftgauge.estimation.verdicts import Claim
from shiftgauge.inference.logs import Logged
from shiftgauge.storage.kinds import kind_of
from shiftgauge.tasks import task_named
from shiftgauge.tasks.labelled import Labelled
from shiftgauge.tasks.summary import Summary


@dataclass(frozen=True)
class GivenLabels:
    contents: Summary
    by_row: dict[int, str] = field(default_factory=dict)
    column: str | None = None
    """The data's own column that holds them."""
    length: int | None = None
    """How many rows there must be, if they came as a whole column."""
    audit: Any = None
    own: bool = False
    """Whether they are the data's own, in a column or in whatever else holds them."""
    blanks: bool = False
    """Whether cells beside those of `by_row` were left blank."""

    @classmethod
    def of(cls, labels: Any, audit: Any, data: Any, contents: Summary, own: bool = False) -> Self:
        """`data` is what the rows come from. Only a pandas frame's index is read."""
        labels = unmasked(spooled(labels))
        if isinstance(labels, str | PathLike) and _kind(labels) == "audit" and audit is None:
            labels, audit = None, labels
        audit = None if audit is None else _audits().opened(audit)
        if labels is None:
            return cls(contents, audit=audit, own=own)
        if column_named(labels):
            return cls(contents, column=labels, audit=audit, own=True)
        if isinstance(labels, str | PathLike | Sheets):
            sheet = read_answers(labels, contents.task.auditing.reader(contents.classes))
            return cls(contents, sheet.labels, audit=audit, blanks=sheet.blanks)
        cells = partial(contents.task.cells, classes=contents.classes)
        labels = _by_position(labels if isinstance(labels, Mapping) else cells(labels), data)
        if isinstance(labels, Mapping):
            return cls(
                contents, _filled(_row_numbers(list(labels)), cells(list(labels.values()))), audit=audit
            )
        if np.ndim(labels) == 0:
            raise InputError(
                f"Expected labels as a mapping from row number to label, a column with blanks, a column's "
                f"name or a sheet's path, got {labels!r}."
            )
        filled = _filled(np.arange(len(labels)), labels)
        return cls(contents, filled, length=len(labels), audit=audit, blanks=len(filled) < len(labels))

    @property
    def rows(self) -> list[int]:
        """Those that must be read, however the data is sampled."""
        return [*self.by_row, *(self.audit.labels if self.audit else ())]

    def joined(self, new: Logged, predictions: Predictions) -> tuple[Labelled, list[Notice]]:
        """With the rows that were read, whose decisions are settled in `predictions`."""
        numbers, task = new.selection.numbers, task_named(predictions.task)
        own = {}
        if new.labels is not None:
            own = _filled(numbers, new.selection.values(task.cells(new.labels, predictions.classes)))
        audited = _audits().labels_for(self.audit, predictions, numbers) if self.audit else {}
        cells = own if self.own else self.by_row
        given = {row: text for row, text in cells.items() if is_given(text, predictions.classes)}
        if self.blanks or len(given) < len(numbers if self.own else cells):
            self.contents.reference.check_beside_blanks(given.values(), predictions.classes)
        if clash := [
            row
            for row in given.keys() & audited
            if not task.same(given[row], audited[row], predictions.classes)
        ]:
            raise InputError(
                f"The audit and the other labels differ on the rows {listed(sorted(clash))}. Correct one."
            )
        notices = [*(new.label_notices if self.own else ()), *self._lost(new, {**given, **audited})]
        if own and not given and not self.audit:
            message = "The new data has labels, and they were not used. To use them, pass labels='label'"
            notices.append(Notice("labels_unused", f"{message} (--labels label)."))
        if self.blanks and not given:
            notices.append(Notice("labels_blank", "Every given label is blank, so none was used."))
        texts = given | audited
        rows = np.flatnonzero(np.isin(numbers, list(texts)))
        if not len(rows):
            return Labelled.none(), notices
        in_order = [texts[row] for row in numbers[rows].tolist()]
        labels, found = task.read(in_order, predictions.take(rows), few=True)
        return Labelled(rows, labels), notices + found

    def guarantees(self, question: Question, rows: int) -> list[Claim]:
        """What the audit guarantees of the metric on these rows, if anything."""
        if self.audit is None:
            return []
        return list(_audits().claims_for(self.audit, question.metric, rows, question.level))

    def _lost(self, new: Logged, texts: dict[int, str]) -> list[Notice]:
        selection = new.selection
        count = selection.total + selection.skipped - len(selection.skipped_files)
        if self.length not in (None, count):
            raise InputError(
                f"Expected a label or a blank for each of the {count:,} rows, got {self.length:,}. "
                "For a few rows, give a mapping from row number to label."
            )
        if selection.skipped_files and (self.by_row or self.audit):
            raise InputError(
                "Some files were skipped as unreadable, so it is not clear which rows the labels mean. "
                "Remove those files, and number the rows without them."
            )
        lost = np.setdiff1d(list(texts), selection.numbers)
        if len(beyond := lost[lost >= count]):
            raise InputError(
                f"The labels are for the rows {listed(beyond.tolist())}, but the {count:,} rows are numbered "
                f"from 0 to {count - 1:,}. Check that they are for this data, and count from 0."
            )
        message = f"The rows {listed(lost.tolist())} were skipped or not read, so their labels were not used."
        return [Notice("labels_lost", message)] if len(lost) else []


def _audits() -> Any:
    # Audits are a later layer. Whoever has one has already paid for this import.
    from shiftgauge.audit import reuse

    return reuse


def column_named(labels: Any) -> str | None:
    """A column's name may hold a dot, but it does not end as a table file's name does."""
    endings = (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".parquet", ".json", ".jsonl", ".gz", ".audit")
    if not isinstance(labels, str) or is_pipe(labels) or labels.lower().endswith(endings) or _kind(labels):
        return None
    return labels


def _kind(path: str | PathLike[str]) -> str | None:
    try:
        with Path(path).expanduser().open("rb") as file:
            return kind_of(file)
    except OSError:
        return None


def _by_position(labels: Any, data: Any) -> Any:
    """A pandas column is matched to a pandas frame by its index, as pandas would."""
    if not _has_index(labels) or np.ndim(labels) != 1:
        return labels
    if not _has_index(data):
        rows = len(data) if isinstance(data, Predictions | np.ndarray | list) else None
        if len(labels) == rows or labels.index.tolist() == list(range(len(labels))):
            return labels.tolist()
        raise InputError(
            f"The {len(labels):,} labels have an index, and the data has none to match it with. If the index "
            "holds row numbers, pass labels.to_dict(). If they are the whole column, pass labels.tolist()."
        )
    if labels.index.equals(data.index):
        return labels.tolist()
    if not (data.index.is_unique and labels.index.is_unique and labels.index.isin(data.index).all()):
        raise InputError(
            "The labels' index does not name each of their rows in the data's index just once. "
            "Pass a mapping from row number to label, or a plain list."
        )
    return dict(zip(data.index.get_indexer(labels.index).tolist(), labels.tolist(), strict=True))


def _has_index(values: Any) -> bool:
    return hasattr(getattr(values, "index", None), "get_indexer")


def _row_numbers(keys: list[Any]) -> Ints:
    def is_row(key: Any) -> bool:
        # JSON turns every key into text.
        return not isinstance(key, bool) and name_of(key).isdecimal() and len(name_of(key)) < 16

    if strays := [key for key in keys if not (isinstance(key, Integral | str | float) and is_row(key))]:
        raise InputError(f"Expected the labels' keys to be row numbers from 0, got {listed(strays)}.")
    numbers = np.array([int(key) for key in keys], dtype=np.intp)
    if len(np.unique(numbers)) < len(numbers):
        raise InputError("The labels name a row twice, as a number and as text. Keep one of them.")
    return numbers


def _filled(rows: Ints, values: Any) -> dict[int, str]:
    names, places = distinct_names(values)
    filled = np.array([bool(name.strip()) for name in names], dtype=bool)[places]
    return {
        row: names[place] for row, place in zip(rows[filled].tolist(), places[filled].tolist(), strict=True)
    }
