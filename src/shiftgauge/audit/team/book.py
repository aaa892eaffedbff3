"""Everyone's answers on the drawn rows, and the one that stands for each."""

import unicodedata
from collections.abc import Callable, Iterable
from typing import Any

from shiftgauge.core.errors import InputError
from shiftgauge.data.sheets import SKIPPED, UNNAMED, Mark

_LONGEST_NAME = 100


class Book:
    """`same` says whether two labels mean one thing."""

    def __init__(self, same: Callable[[str, str], bool], marks: Iterable[Mark] = ()) -> None:
        self._same = same
        self._marks: dict[Mark, None] = {}
        self._by_row: dict[int, list[Mark]] = {}
        for mark in marks:
            self._add(mark)

    @property
    def marks(self) -> tuple[Mark, ...]:
        """In the order in which they were given."""
        return tuple(self._marks)

    def on(self, row: int) -> list[Mark]:
        return self._by_row.get(row, [])

    def labels_on(self, row: int) -> list[Mark]:
        """Those that people gave before or beside any settlement."""
        return [mark for mark in self.on(row) if mark.label and not mark.settles]

    def settlement(self, row: int) -> Mark | None:
        return next((mark for mark in self.on(row) if mark.settles), None)

    def differ(self, row: int) -> bool:
        labels = self.labels_on(row)
        return not all(self._same(labels[0].label, other.label) for other in labels[1:])

    def in_conflict(self, row: int) -> bool:
        return len(self.on(row)) > 1 and not self.settlement(row) and self.differ(row)

    def standing(self, row: int) -> str | None:
        """The row's label, or SKIPPED. None while it has no answer, or answers that differ."""
        if len(marks := self.on(row)) < 2:
            return marks[0].label if marks else None
        if settlement := self.settlement(row):
            return settlement.label
        if self.differ(row):
            return None
        return min((mark.label for mark in self.labels_on(row)), default=SKIPPED)

    def state(self, mark: Mark) -> str:
        if mark.settles or not mark.label:
            return "settles" if mark.settles else "skip"
        standing = self.standing(mark.row)
        return "conflict" if not standing else "counts" if self._same(mark.label, standing) else "overruled"

    def contested(self, row: int) -> bool:
        """Whether a label that differs from the row's settlement came after it."""
        marks = self.on(row)
        return any(mark.settles for mark in marks[:-1]) and self.state(marks[-1]) == "overruled"

    def put(self, mark: Mark) -> None:
        """An answer that is sent again changes nothing."""
        if mark not in self._marks and (replaced := self._replaced_by(mark)) is not None:
            self.remove(replaced)
            self._add(mark)

    def _replaced_by(self, mark: Mark) -> list[Mark] | None:
        """None if the mark adds nothing."""
        present = self.on(mark.row)
        if mark.settles:
            return [other for other in present if other.settles]
        own = [other for other in present if other.by in (mark.by, UNNAMED) and not other.settles]
        if not mark.label:
            return None if own or (present and not mark.by) else []
        if mark.by or own == present:
            return own
        if self._same(mark.label, self.standing(mark.row) or SKIPPED):
            return None
        # An unnamed label may be anyone's correction, but it must not undo the work of two people.
        labels = self.labels_on(mark.row)
        return [*own, *labels] if len(labels) == 1 and not self.settlement(mark.row) else own

    def _add(self, mark: Mark) -> None:
        self._marks[mark] = None
        self._by_row[mark.row] = [*self.on(mark.row), mark]

    def remove(self, marks: Iterable[Mark]) -> None:
        for mark in marks:
            self._marks.pop(mark, None)
            self._by_row[mark.row] = [other for other in self.on(mark.row) if other != mark]

    def agreement(self) -> dict[str, Any] | None:
        """On the rows that two or more people labelled. Settling a row does not change it."""
        rows = [row for row, marks in self._by_row.items() if marks[1:] and self.labels_on(row)[1:]]
        agreed = sum(not self.differ(row) for row in rows)
        return {"rows": len(rows), "agreed": agreed, "share": agreed / len(rows)} if rows else None


def spelt(name: Any, known: Iterable[str]) -> str:
    """A labeller's name as it was first written, so that "ana " is not a second opinion beside "Ana"."""
    if name is None:
        return UNNAMED
    text = " ".join(unicodedata.normalize("NFKC", name).split()) if isinstance(name, str) else ""
    if not 0 < len(text) <= _LONGEST_NAME or any(unicodedata.category(each) in ("Cc", "Cs") for each in text):
        raise InputError(
            f"Expected a labeller's name of 1 to {_LONGEST_NAME} characters, got {str(name)[:120]!r}. "
            "Give a name such as 'ana', or leave it out."
        )
    return next((other for other in known if other.casefold() == text.casefold()), text)
