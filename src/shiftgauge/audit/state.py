"""Everything that an audit remembers, and how two writers' memories are joined."""

import hashlib
from collections.abc import Mapping
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from shiftgauge.audit.bounds.betting import NO_BET
from shiftgauge.audit.identity import AuditedModel
from shiftgauge.audit.inputs.origin import Origin
from shiftgauge.core.errors import InputError
from shiftgauge.core.notices import Notice
from shiftgauge.storage.arrays import Doubles, Longs
from shiftgauge.storage.records import Record

SKIPPED = ""
"""The answer for a skipped row. No label is empty."""


class Settings(Record):
    pool: str
    """The pool's digest."""
    metric: str
    level: float = Field(gt=0, lt=1)
    require: float | None
    budget: int | None = Field(ge=1)
    seed: int
    data: str | None = None
    """The fingerprint of graded rows, if known. They have no decisions to tell two pools apart."""

    @property
    def name(self) -> str:
        """Starts with letters, so that a spreadsheet never takes it for a number.

        Sheets carry it, so it must outlast new settings. One with a default counts only when changed.
        """
        chosen = sorted(self.model_dump(exclude_defaults=True).items())
        return "audit-" + hashlib.sha256(repr(chosen).encode()).hexdigest()[:10]


class Progress(Record):
    rows: Longs
    """In the order of drawing."""
    terms: Doubles
    answers: dict[int, str]
    origin: Origin | None
    notices: tuple[Notice, ...] = ()
    """What was found when the audit started, or took its sample."""
    sampled: int = Field(default=0, ge=0)
    """How many of the first rows are a sample that the user drew."""
    models: tuple[AuditedModel, ...] = ()
    """Format 1 has none."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        rows = set(self.rows.tolist())
        if self.terms.shape != (len(rows), len(NO_BET)) or len(rows) != len(self.rows):
            raise ValueError("each drawn row must appear once, with its terms")
        if not rows.issuperset(self.answers):
            raise ValueError("only a drawn row can have a label")
        if self.sampled > len(rows):
            raise ValueError("the sample must be among the rows")
        return self


def merged(ours: Progress, theirs: Progress, before: Mapping[int, str]) -> Progress:
    """Join our progress with the file's. `before` holds the answers when we last read or wrote it."""
    shared = min(len(ours.rows), len(theirs.rows))
    if shared and not np.array_equal(ours.rows[: ours.sampled], theirs.rows[: theirs.sampled]):
        raise InputError(
            "This copy of the audit and its file began with different rows, and a sample counts only if it "
            "comes first. Load the file to go on with it, or save this copy under another name."
        )
    in_step = np.array_equal(ours.rows[:shared], theirs.rows[:shared])
    in_step = in_step and np.array_equal(ours.terms[:shared], theirs.terms[:shared])
    new = ~np.isin(ours.rows, theirs.rows)
    # Rows drawn without knowledge of the file's were not drawn from what those left, so they carry no bet.
    terms = ours.terms[new] if in_step else np.tile(NO_BET, (int(new.sum()), 1))
    rows = np.concatenate([theirs.rows, ours.rows[new]])
    answers = {
        row: _newer(before.get(row), ours.answers.get(row), theirs.answers.get(row)) for row in rows.tolist()
    }
    return Progress(
        rows=rows,
        terms=np.concatenate([theirs.terms, terms]),
        answers={row: answer for row, answer in answers.items() if answer is not None},
        origin=ours.origin or theirs.origin,
        notices=tuple(dict.fromkeys(ours.notices + theirs.notices)),
        sampled=max(ours.sampled, theirs.sampled),
        models=max(ours.models, theirs.models, key=lambda models: sum(bool(one.traits) for one in models)),
    )


def _newer(before: str | None, ours: str | None, theirs: str | None) -> str | None:
    if ours == before:
        return theirs
    if theirs == before:
        return ours
    # Both changed it. A label beats a skip or a withdrawal, and the later save corrects the earlier.
    return ours or theirs or ours
