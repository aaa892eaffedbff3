"""Reading a labelling sheet: a table with the columns `row` and `label`, after a spreadsheet has had it."""

import re
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import TYPE_CHECKING, Protocol

from shiftgauge.core.classes import UNKNOWN, LabelReader, class_numbers
from shiftgauge.core.errors import InputError, listed
from shiftgauge.data.columns import loose
from shiftgauge.data.paths import within

if TYPE_CHECKING:
    from shiftgauge.data.tables import TableFile

ROW, LABEL, SKIP, AUDIT = OWN_COLUMNS = ("row", "label", "skip", "audit")
# A spreadsheet may show row 1234 as 1234.0 or 1,234, and in another locale as 1234,00 or 1.234.
_ROW_NUMBER = re.compile(r"(\d{1,15}|[1-9]\d{0,2}(?:[,.'\s]\d{3}){1,4})(?:[.,]0{1,2})?")
_EXPONENT_FORM = re.compile(r"(\d)[.,]?(\d{0,14})[eE]\+?(\d\d?)")
_SKIP_MARKS = {
    **dict.fromkeys(("x", "y", "yes", "true", "1", "skip"), True),
    **dict.fromkeys(("", "n", "no", "false", "0"), False),
}


@dataclass
class Sheet:
    labels: dict[int, str] = field(default_factory=dict)
    """By row number, as they were typed. Blank and skipped rows have none."""
    skipped: list[int] = field(default_factory=list)


class SheetCells(Protocol):
    """What the cells that a person fills in mean."""

    @property
    def columns(self) -> tuple[str, ...]: ...

    def typed(self, cells: Sequence[str]) -> str:
        """One row's answer, from its cells in `columns`."""

    def same(self, label: str, other: str) -> bool: ...


class ClassCells(LabelReader):
    columns = (LABEL,)

    def typed(self, cells: Sequence[str]) -> str:
        """Without the apostrophe that keeps a cell text, or the decimal comma that a spreadsheet adds."""
        [label] = cells
        if class_numbers([label], self.classes) != [UNKNOWN]:
            return label
        bare = label.removeprefix("'")
        return bare if bare in self.classes else re.sub(r"^(-?\d+),0{1,2}$", r"\1", bare.strip()) or label


def read_sheet(path: str | PathLike[str], classes: Sequence[str]) -> Sheet:
    return read_answers(path, ClassCells(classes))


def read_answers(
    path: str | PathLike[str],
    reader: SheetCells,
    audit: str | None = None,
    drawn: Container[int] | None = None,
) -> Sheet:
    """With `audit`, a name, another audit's sheet is refused. With `drawn`, so is any other row's answer."""
    table = _table(path)
    if audit is not None and table.header.find(AUDIT):
        _check_owner(table, table.texts([AUDIT])[AUDIT], audit)
    columns = table.texts([ROW, *reader.columns, *[SKIP] * bool(table.header.find(SKIP))])
    sheet, marks = Sheet(), columns.pop(SKIP, [""] * len(table))
    for place, (mark, number, *cells) in enumerate(zip(marks, *columns.values(), strict=True)):
        try:
            _take(sheet, number, cells, mark, drawn, reader)
        except InputError:
            with within(f"In {table.path}, {table.locate(place)}"):
                raise
    return sheet


def _table(path: str | PathLike[str]) -> "TableFile":
    # It loads DuckDB and pandas, which an audit that never sees a sheet can do without.
    from shiftgauge.data.tables import TableFile

    return TableFile(path)


def listed_rows(path: str | PathLike[str]) -> list[int]:
    """The `row` column of any table, such as an earlier audit's sheet."""
    table = _table(path)
    with within(table.path):
        return [_row_number(cell) for cell in table.texts([ROW])[ROW]]


def _check_owner(table: "TableFile", names: Iterable[str], audit: str) -> None:
    others = sorted({loose(name) for name in names} - {"", audit})
    if others:
        raise InputError(
            f"{table.path} was drawn for {listed(others)}, but this is {audit!r}, which has other rows "
            "or settings. Record the sheet in its own audit."
        )


def _take(
    sheet: Sheet,
    number: str,
    cells: Sequence[str],
    mark: str,
    drawn: Container[int] | None,
    reader: SheetCells,
) -> None:
    skip = _SKIP_MARKS.get(loose(mark))
    if skip is None:
        raise InputError(f"cannot read {mark!r} under 'skip'. Write x to skip the row, or leave it empty.")
    label = " ".join(cells)
    if not label.strip() and not skip:
        return
    row = _row_number(number)
    if drawn is not None and row not in drawn:
        raise InputError(f"row {row} was never drawn by this audit. Remove it, or correct its number.")
    if not label.strip():
        sheet.skipped.append(row)
        return
    if skip:
        raise InputError(f"row {row} has both the label {label!r} and a skip. Clear one of them.")
    label = reader.typed(cells)
    if not reader.same(sheet.labels.setdefault(row, label), label):
        raise InputError(f"row {row} is {label!r} here and {sheet.labels[row]!r} above. Keep one of them.")


def _row_number(cell: str) -> int:
    # An exponent form counts only with all its digits, since 1.23E+05 could be any of a thousand rows.
    if short := _EXPONENT_FORM.fullmatch(cell.strip()):
        number = float(f"{short[1]}.{short[2]}e{short[3]}")
        if len(short[2]) >= int(short[3]) and number.is_integer():
            return int(number)
    found = _ROW_NUMBER.fullmatch(cell.strip())
    if found is None:
        raise InputError(f"cannot read {cell!r} as a row number. Restore the sheet's 'row' column.")
    return int(re.sub(r"\D", "", found[1]))
