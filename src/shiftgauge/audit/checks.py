"""Checks on what callers hand to an audit."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from typing import Any

import numpy as np

from shiftgauge.audit.bounds.sample import follows_scores
from shiftgauge.audit.pool import Pool
from shiftgauge.audit.team.book import spelt
from shiftgauge.core.arrays import Ints
from shiftgauge.core.classes import LabelReader
from shiftgauge.core.errors import InputError, listed
from shiftgauge.data.paths import within
from shiftgauge.data.sheets import UNNAMED, Mark
from shiftgauge.tasks.auditing import Answers


def row_numbers(rows: Any, what: str = "rows") -> Ints:
    array = np.atleast_1d(np.asarray(list(rows) if isinstance(rows, Set | Iterator) else rows))
    whole = array.dtype.kind in "iu" or (array.dtype.kind == "f" and (array == array.round()).all())
    if array.ndim != 1 or (len(array) and not whole):
        raise InputError(
            f"Expected {what} to be a list of row numbers, got {array.dtype} values of shape {array.shape}. "
            "For a mask, pass np.flatnonzero(mask)."
        )
    return array.astype(np.int64)


def sample_rows(rows: Any, pool: Pool, budget: int | None) -> Ints:
    """The rows of a sample that could be a uniform one of this pool."""
    numbers = row_numbers(rows)
    distinct, counts = np.unique(numbers, return_counts=True)
    if not len(numbers):
        raise InputError("Expected a sample of at least one row, got none.")
    if counts.max() > 1:
        raise InputError(
            f"Row {distinct[counts.argmax()]} is in the sample more than once. Give each row once."
        )
    if len(strays := np.setdiff1d(numbers, pool.included)):
        raise InputError(
            f"The sample holds rows that the audit lacks or excludes: {listed(strays.tolist())}. Its rows "
            f"run from 0 to {pool.decisions.shape[1] - 1}. Correct the numbers, or leave out excluded rows."
        )
    if budget is not None and len(numbers) > budget:
        raise InputError(
            f"The sample has {len(numbers):,} rows, but the audit's budget is {budget:,}. Start an audit "
            "whose budget is the sample's size."
        )
    if any(follows_scores(numbers, part) for part in pool.parts):
        raise InputError(
            "Expected a uniform random sample, but these rows differ from the pool beyond any luck in their "
            "decisions, confidence or judges' answers, as flagged rows do. Let the audit draw its own rows."
            + ("" if pool.scale else " Give these labels to an estimate (labels=).")
        )
    return numbers


def labels_by_row(
    rows: Sequence[int], labels: Any, reader: Answers, blanks_allowed: bool = False
) -> dict[int, str]:
    given: dict[int, str] = {}
    for row, name in zip(rows, reader.given(rows, labels), strict=True):
        if not name.strip():
            if blanks_allowed:
                continue
            raise InputError(f"The label of row {row} is empty. Leave the row out, or skip it.")
        if not reader.same(given.setdefault(row, name), name):
            raise InputError(f"Row {row} is given twice, as {given[row]!r} and {name!r}. Keep one of them.")
    return given


def together(
    sources: Mapping[str, Sequence[Mark]], labeller: str | None, known: Iterable[str], reader: Answers
) -> list[Mark]:
    """The marks of files that come in one call. Refuses any of which one would replace another."""
    names, marks = list(known), []
    signed = [mark.by for found in sources.values() for mark in found]
    if labeller and signed and all(by and spelt(by, [labeller]) != labeller for by in signed):
        raise InputError(
            f"Every label is signed by {listed(dict.fromkeys(signed))}, so none would count as "
            f"{labeller!r}'s. Clear the 'labeller' column if they are, or leave --labeller out."
        )
    people: dict[str | None, dict[str, dict[int, str]]] = {}
    for source, found in sources.items():
        for mark in found:
            with within(f"In {source}, row {mark.row}"):
                by = spelt(mark.by or labeller, names)
            names += [by] * (by not in names)
            marks.append(mark._replace(by=by))
            if mark.label:
                where = source + f" from {mark.by!r}" * bool(mark.by)
                people.setdefault(None if mark.settles else by, {}).setdefault(where, {})[mark.row] = (
                    mark.label
                )
    for person, labels in people.items():
        agreed({**labels, **(people.get(UNNAMED, {}) if person else {})}, reader)
    return sorted(marks, key=lambda mark: mark.settles)


def agreed(sources: Mapping[str, Mapping[int, str]], reader: Answers | LabelReader) -> dict[int, str]:
    """The labels of several named sources by row. No order of the sources settles a disagreement."""
    first: dict[int, tuple[str, str]] = {}
    clashes: dict[int, str] = {}
    for source, labels in sources.items():
        for row, label in labels.items():
            where, other = first.setdefault(row, (source, label))
            if not reader.same(label, other):
                clashes.setdefault(row, f"Row {row} is {other!r} in {where} and {label!r} in {source}")
    if clashes:
        raise InputError(
            f"The labels disagree on {len(clashes):,} of their rows: {listed(sorted(clashes), 30)}. "
            f"{clashes[min(clashes)]}. Settle which is right, and correct the other. Nothing was changed."
        )
    return {row: label for row, (_, label) in first.items()}
