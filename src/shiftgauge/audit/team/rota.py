"""Which drawn rows each person should label next, so that two people meet only where that is meant."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

from shiftgauge.audit.team.book import Book

Hold = tuple[int, str]
"""A row, and who has it out."""

# A closed tab leaves one row out. It passes on once this many rows that were drawn later have answers.
_OVERTAKEN = 20


class Rota:
    """`twice` is the share of the rows that a second person labels too."""

    def __init__(self, book: Book, rows: Sequence[int], twice: float, holds: Iterable[Hold]) -> None:
        self._book, self._rows = book, rows
        self._wanted = {row: 1 + _is_twice(turn, twice) for turn, row in enumerate(rows)}
        self.holds = [(row, name) for row, name in holds if self._is_open(row, name)]

    def _lacking(self, row: int) -> int:
        """Nobody can be known to be a second person beside an unnamed one."""
        marks = self._book.on(row)
        return 0 if any(mark.settles or not mark.by for mark in marks) else self._wanted[row] - len(marks)

    def _is_open(self, row: int, name: str) -> bool:
        marks = self._book.on(row)
        return self._lacking(row) > 0 and not (marks and (not name or name in (mark.by for mark in marks)))

    @property
    def seconds_due(self) -> int:
        """The rows that have one person's answer and wait for another's."""
        return sum(bool(self._book.on(row)) and self._lacking(row) > 0 for row in self._rows)

    def offered(self, name: str, only_new: bool) -> list[int]:
        """In the order of drawing. `only_new` leaves out rows that this or an unnamed person may have out."""
        own = {row for row, holder in self.holds if holder == name}
        others = Counter(row for row, holder in self._live_holds() if holder != name)

        def is_offered(row: int) -> bool:
            if row in own or not (others[row] or self._book.on(row)):
                return not only_new
            return bool(name) and others[row] < self._lacking(row)

        return [row for row in self._rows if self._is_open(row, name) and is_offered(row)]

    def _live_holds(self) -> list[Hold]:
        answered = [turn for turn, row in enumerate(self._rows) if self._book.on(row)]
        old = set(self._rows[: answered[-_OVERTAKEN]]) if len(answered) >= _OVERTAKEN else set()
        counts = Counter(name for _, name in self.holds)
        return [(row, name) for row, name in self.holds if counts[name] > 1 or row not in old]


def _is_twice(turn: int, share: float) -> bool:
    """Evenly spaced draws, so that no label has a say in which rows are checked."""
    return math.floor((turn + 1) * share + 0.5) > math.floor(turn * share + 0.5)
