"""Reading a labelling sheet: a table with the columns `row` and `label`, after a spreadsheet has had it."""

import re
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import TYPE_CHECKING, NamedTuple, Protocol

from shiftgauge.core.classes import UNKNOWN, LabelReader, class_numbers
from shiftgauge.core.errors import InputError, listed
from shiftgauge.data.columns import loose
from shiftgauge.data.paths import within

if TYPE_CHECKING:
    from shiftgauge.data.tables import TableFile

ROW, LABEL, SKIP, AUDIT, LABELLER, STATE = OWN_COLUMNS = (
    "row",
    "label",
    "skip",
    "audit",
    "labeller",
    "state",
)
SKIPPED = ""
"""The answer for a skipped row. No label is empty."""
UNNAMED = ""
# A spreadsheet may show row 1234 as 1234.0 or 1,234, and in another locale as 1234,00 or 1.234.
_ROW_NUMBER = re.compile(r"(\d{1,15}|[1-9]\d{0,2}(?:[,.'\s]\d{3}){1,4})(?:[.,]0{1,2})?")
_EXPONENT_FORM = re.compile(r"(\d)[.,]?(\d{0,14})[eE]\+?(\d\d?)")
_SKIP_MARKS = {
    **dict.fromkeys(("x", "y", "yes", "true", "1", "skip"), True),
    **dict.fromkeys(("", "n", "no", "false", "0"), False),
}


class Mark(NamedTuple):
    """One person's answer on one row."""

    row: int
    label: str
    by: str = UNNAMED
    settles: bool = False
    """Whether it stands, whatever the row's other labels are."""


@dataclass
class Sheet:
    labels: dict[int, str] = field(default_factory=dict)
    """By row number, as they were typed. Blank and skipped rows have none."""
    skipped: list[int] = field(default_factory=list)
    blanks: bool = False
    """Whether some lines are not filled in."""


class SheetCells(Protocol):
    """What the cells that a person fills in mean."""

    @property
    def columns(self) -> tuple[str, ...]: ...

    def column(self, cells: Sequence[str], semicolons: bool) -> Sequence[str]:
        """A column's cells, where some show what others mean."""

    def typed(self, cells: Sequence[str]) -> str:
        """One row's answer, from its cells in `columns`."""

    def same(self, label: str, other: str) -> bool: ...


class ClassCells(LabelReader):
    columns: tuple[str, ...] = (LABEL,)

    def column(self, cells: Sequence[str], semicolons: bool) -> Sequence[str]:
        return cells

    def typed(self, cells: Sequence[str]) -> str:
        """Without the apostrophe that keeps a cell text, or the decimal comma that a spreadsheet adds."""
        [label] = cells
        if class_numbers([label], self.classes) != [UNKNOWN]:
            return label
        bare = label.removeprefix("'")
        return bare if bare in self.classes else re.sub(r"^(-?\d+),0{1,2}$", r"\1", bare.strip()) or label


class Sheets(tuple[str, ...]):
    """The paths of several sheets, where a plain tuple would be taken for labels."""

    def __str__(self) -> str:
        return " and ".join(self)


def read_answers(path: str | PathLike[str] | Sheets, reader: SheetCells) -> Sheet:
    """One label a row: its settlement, or else the one on which all its labellers agree."""
    tables = [_table(one) for one in (path if isinstance(path, Sheets) else [path])]
    marks = [mark for table in tables for mark in _marks(table, reader, None, None)]
    sheet = Sheet(blanks=len(marks) < sum(map(len, tables)))
    settled = {mark.row: mark.label for mark in marks if mark.settles}
    for row, label, by, _ in marks:
        if label and row not in settled and not reader.same(sheet.labels.setdefault(row, label), label):
            raise InputError(
                f"In {path}, {by or 'someone'} gives row {row} the label {label!r}, and another gives it "
                f"{sheet.labels[row]!r}. Keep one of them."
            )
    sheet.labels |= settled
    sheet.skipped += [mark.row for mark in marks if mark.row not in sheet.labels]
    return sheet


def read_marks(
    path: str | PathLike[str],
    reader: SheetCells,
    audit: str | None = None,
    drawn: Container[int] | None = None,
) -> list[Mark]:
    """With `audit`, a name, another audit's sheet is refused. With `drawn`, so is any other row's answer."""
    return _marks(_table(path), reader, audit, drawn)


def _marks(
    table: "TableFile", reader: SheetCells, audit: str | None, drawn: Container[int] | None
) -> list[Mark]:
    optional = [name for name in (SKIP, LABELLER, STATE, AUDIT) if table.header.find(name)]
    columns, blank = table.texts([ROW, *reader.columns, *optional]), [""] * len(table)
    owners, *extras = (columns.pop(name, blank) for name in (AUDIT, SKIP, LABELLER, STATE))
    if audit is not None:
        check_owner(table.path, owners, audit)
    with within(table.path):
        answers = [reader.column(list(columns[name]), table.semicolons) for name in reader.columns]
    marks: list[Mark] = []
    first: dict[tuple[int, str, bool], str] = {}
    for place, (skip, by, state, number, *cells) in enumerate(
        zip(*extras, columns[ROW], *answers, strict=True)
    ):
        try:
            if (found := answer_of(number, cells, _skips(skip), drawn, reader)) is None:
                continue
            row, label = found
            mark = Mark(row, label, by.strip().removeprefix("'"), loose(state) == "settles" and bool(label))
            if label and not reader.same(other := first.setdefault((row, *mark[2:]), label), label):
                raise InputError(f"row {row} is {label!r} here and {other!r} above. Keep one of them.")
            marks.append(mark)
        except InputError:
            with within(f"In {table.path}, {table.locate(place)}"):
                raise
    return marks


def _table(path: str | PathLike[str]) -> "TableFile":
    # It loads DuckDB and pandas, which an audit that never sees a sheet can do without.
    from shiftgauge.data.tables import TableFile

    return TableFile(path)


def listed_rows(path: str | PathLike[str]) -> list[int]:
    """The `row` column of any table, such as an earlier audit's sheet."""
    table = _table(path)
    with within(table.path):
        return [row_number(cell) for cell in table.texts([ROW])[ROW]]


def owners_of(path: str | PathLike[str]) -> set[str]:
    """The names of the audits that drew a sheet's rows. A blank stands for none."""
    table = _table(path)
    return set(map(loose, table.texts([AUDIT])[AUDIT])) if table.header.find(AUDIT) else {""}


def check_owner(where: object, names: Iterable[str], audit: str) -> None:
    others = sorted({loose(name) for name in names} - {"", audit})
    if others:
        raise InputError(
            f"{where} was drawn for {listed(others)}, but this is {audit!r}, which has other rows "
            "or settings. Record the sheet in its own audit."
        )


def _skips(cell: str) -> bool:
    if loose(cell) not in _SKIP_MARKS:
        raise InputError(f"cannot read {cell!r} under 'skip'. Write x to skip the row, or leave it empty.")
    return _SKIP_MARKS[loose(cell)]


def answer_of(
    number: str, cells: Sequence[str], skip: bool, drawn: Container[int] | None, reader: SheetCells
) -> tuple[int, str] | None:
    """A line's row and its label or SKIPPED. None if it is not filled in."""
    label = " ".join(cells)
    if not label.strip() and not skip:
        return None
    row = row_number(number)
    if drawn is not None and row not in drawn:
        raise InputError(f"row {row} was never drawn by this audit. Remove it, or correct its number.")
    if skip and label.strip():
        raise InputError(f"row {row} has both the label {label!r} and a skip. Clear one of them.")
    try:
        return row, SKIPPED if skip else reader.typed(cells)
    except InputError as error:
        raise InputError(f"for row {row}, {error}") from None


def row_number(cell: str) -> int:
    # An exponent form counts only with all its digits, since 1.23E+05 could be any of a thousand rows.
    if short := _EXPONENT_FORM.fullmatch(cell.strip()):
        number = float(f"{short[1]}.{short[2]}e{short[3]}")
        if len(short[2]) >= int(short[3]) and number.is_integer():
            return int(number)
    found = _ROW_NUMBER.fullmatch(cell.strip())
    if found is None:
        raise InputError(f"cannot read {cell!r} as a row number. Restore the sheet's 'row' column.")
    return int(re.sub(r"\D", "", found[1]))
