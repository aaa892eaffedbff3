"""Everything that an audit remembers, and how two writers' memories are joined."""

import hashlib
from collections.abc import Callable
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from shiftgauge.audit.bounds.betting import NO_BET
from shiftgauge.audit.identity import AuditedModel
from shiftgauge.audit.inputs.origin import Origin
from shiftgauge.audit.team.book import Book
from shiftgauge.audit.team.rota import Hold
from shiftgauge.core.errors import InputError
from shiftgauge.core.notices import Notice
from shiftgauge.data.sheets import Mark
from shiftgauge.storage.arrays import Doubles, Longs
from shiftgauge.storage.records import Record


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
    twice: float = Field(default=0, ge=0, le=1)
    """The share of the rows that are handed to a second person too."""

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
    marks: tuple[Mark, ...]
    """In the order in which they were given."""
    holds: tuple[Hold, ...] = ()
    origin: Origin | None
    notices: tuple[Notice, ...] = ()
    """What was found when the audit started, or took its sample."""
    sampled: int = Field(default=0, ge=0)
    """How many of the first rows are a sample that the user drew."""
    models: tuple[AuditedModel, ...] = ()
    """Format 1 has none."""
    imported: dict[str, str] = Field(default_factory=dict)
    """When another tool had last changed each person's answer on each row, as far as it was recorded."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        rows = set(self.rows.tolist())
        if self.terms.shape != (len(rows), len(NO_BET)) or len(rows) != len(self.rows):
            raise ValueError("each drawn row must appear once, with its terms")
        if not rows.issuperset(each[0] for each in (*self.marks, *self.holds)):
            raise ValueError("only a drawn row can have a label")
        if self.sampled > len(rows):
            raise ValueError("the sample must be among the rows")
        return self


def merged(
    ours: Progress, theirs: Progress, before: Progress | None, same: Callable[[str, str], bool]
) -> Progress:
    """Join our progress with the file's. `before` is what that held when we last read or wrote it."""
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
    ended = set(before.holds if before else ()) - (set(ours.holds) & set(theirs.holds))
    return Progress(
        rows=rows,
        terms=np.concatenate([theirs.terms, terms]),
        marks=_marks(ours.marks, theirs.marks, set(before.marks if before else ()), same),
        holds=tuple(hold for hold in dict.fromkeys(theirs.holds + ours.holds) if hold not in ended),
        origin=ours.origin or theirs.origin,
        notices=tuple(dict.fromkeys(ours.notices + theirs.notices)),
        sampled=max(ours.sampled, theirs.sampled),
        models=max(ours.models, theirs.models, key=lambda models: sum(bool(one.traits) for one in models)),
        imported=dict(sorted([*ours.imported.items(), *theirs.imported.items()])),
    )


def _marks(
    ours: tuple[Mark, ...], theirs: tuple[Mark, ...], before: set[Mark], same: Callable[[str, str], bool]
) -> tuple[Mark, ...]:
    """Our changes, made again on theirs. So a label beats a skip or a withdrawal, and the later save wins."""
    book = Book(same, theirs)
    book.remove(before.difference(ours))
    for mark in ours:
        if mark not in before:
            book.put(mark)
    return book.marks
