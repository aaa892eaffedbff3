"""An audit's labels as a table, in which a slip can be found."""

from collections.abc import Sequence
from typing import Any

from shiftgauge.audit.answers import BETWEEN
from shiftgauge.audit.base import BaseAudit, book_in, known_in, reader_in
from shiftgauge.data.sheets import LABELLER, ROW, SKIP, STATE, Mark
from shiftgauge.tasks.auditing import named_rows


def chosen(audit: BaseAudit, labeller: str | None, only_conflicts: bool) -> dict[Mark, dict[str, Any]]:
    """Each answer, with its entry."""
    by, book = known_in(audit, labeller), book_in(audit)
    return {
        mark: entry
        for mark, entry in zip(book.marks, audit.entries, strict=True)
        if by in ("", mark.by) and (not only_conflicts or entry["state"] == "conflict")
    }


def columns_for(audit: BaseAudit, marks: Sequence[Mark]) -> dict[str, list[str]]:
    reader = reader_in(audit)
    count = len(reader.columns)
    cells = [
        reader.name(mark.label).split(BETWEEN, count - 1) if mark.label else [""] * count for mark in marks
    ]
    return {
        **{name: [each[place] for each in cells] for place, name in enumerate(reader.columns)},
        SKIP: ["" if mark.label else "x" for mark in marks],
        LABELLER: [mark.by for mark in marks],
        STATE: list(map(book_in(audit).state, marks)),
    }


def as_text(audit: BaseAudit, marks: Sequence[Mark]) -> str:
    columns = {ROW: [str(mark.row) for mark in marks], **columns_for(audit, marks)}
    texts = [
        [cell if cell.isprintable() else repr(cell) for cell in (name, *cells)]
        for name, cells in columns.items()
        if name != SKIP
    ]
    widths = [max(map(len, column)) for column in texts]
    lines = ("  ".join(map(str.ljust, line, widths)).rstrip() for line in zip(*texts, strict=True))
    return "\n".join(lines) if marks else "There are no such labels."


def changes_text(audit: BaseAudit, before: Sequence[Mark]) -> str:
    """A line on what a call recorded. An old sheet may undo a correction, so replaced labels are named."""
    now = set(book_in(audit).marks)
    new = now.difference(before)
    same, given = reader_in(audit).same, {mark.row: mark.label for mark in new}
    gone = [mark for mark in before if mark.label and mark not in now]
    lost = [mark.row for mark in gone if not same(mark.label, given.get(mark.row, ""))]
    replaced = f", replacing what stood on {named_rows(lost)}" if lost else ""
    return f"New answers: {len(new):,}{replaced}.\n"
