"""The CSV sheet that a person fills in. It never shows the model's answer, which would bias the label."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from shiftgauge.audit.base import BaseAudit
from shiftgauge.audit.checks import agreed
from shiftgauge.audit.showing import shown_columns
from shiftgauge.core.classes import UNKNOWN, LabelReader, class_numbers
from shiftgauge.core.errors import InputError, listed
from shiftgauge.data.columns import loose
from shiftgauge.data.paths import within
from shiftgauge.data.tables import TableFile
from shiftgauge.storage.files import PathLike, write_atomically

_ROW, _LABEL, _SKIP, _AUDIT = _OWN_COLUMNS = ("row", "label", "skip", "audit")
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_NEGATIVE_NUMBER = re.compile(r"-\d+(\.\d+)?(e[+-]?\d+)?")
# A spreadsheet may show row 1234 as 1234.0 or 1,234, and in another locale as 1234,00 or 1.234.
_ROW_NUMBER = re.compile(r"(\d+|[1-9]\d{0,2}(?:[,.'\s]\d{3})+)(?:[.,]0{1,2})?")
_EXPONENT_FORM = re.compile(r"(\d)[.,]?(\d*)[eE]\+?(\d\d?)")
_SKIP_MARKS = {
    **dict.fromkeys(("x", "y", "yes", "true", "1", "skip"), True),
    **dict.fromkeys(("", "n", "no", "false", "0"), False),
}


@dataclass
class Answers:
    labels: dict[int, str] = field(default_factory=dict)
    skipped: list[int] = field(default_factory=list)


def next_rows(audit: BaseAudit, count: int, only_new: bool) -> tuple[list[int], dict[str, list[str]]]:
    """The rows for a sheet, and the columns to show for them. Rows that are still out come first."""
    late = audit.pending[: 0 if only_new else count]
    rows = np.concatenate([late, audit.draw(count - len(late))])
    return rows.tolist(), shown_columns(audit.origin, rows)


def write_sheet(
    path: PathLike, audit: BaseAudit, rows: Sequence[int], shown: Mapping[str, Sequence[str]]
) -> None:
    """`shown` holds the columns that tell a labeller what each row is."""
    text = io.StringIO()
    writer = csv.writer(text)
    names = [f"{name} (data)" if loose(name) in _OWN_COLUMNS else name for name in shown]
    writer.writerow([_ROW, _LABEL, _SKIP, *map(_inert, names), _AUDIT])
    for row, *cells in zip(rows, *shown.values(), strict=True):
        writer.writerow([row, "", "", *map(_inert, cells), audit.name])
    # Without the byte order mark, Excel reads the file in a local code page.
    write_atomically(path, text.getvalue().encode("utf-8-sig"))


def _inert(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) and not _NEGATIVE_NUMBER.fullmatch(cell) else cell


def record_sheets(paths: Sequence[PathLike], audit: BaseAudit) -> None:
    """Sheets that come together must agree. A label in one beats a skip in another."""
    sheets = {str(path): read_sheet(path, audit) for path in paths}
    labels = agreed({name: sheet.labels for name, sheet in sheets.items()}, audit._reader)
    with within(", ".join(sheets)):
        audit.record(list(labels), list(labels.values()))
    audit.skip([row for sheet in sheets.values() for row in sheet.skipped])


def read_sheet(path: PathLike, audit: BaseAudit) -> Answers:
    """The rows that have a label or a mark under `skip`. The others are still pending."""
    table = TableFile(path)
    optional = [name for name in (_SKIP, _AUDIT) if table.header.find(name)]
    columns = table.texts([_ROW, _LABEL, *optional])
    _check_owner(table, columns.get(_AUDIT, ()), audit)
    drawn = {*audit.labels, *audit.pending.tolist(), *audit.skipped.tolist()}
    answers = Answers()
    marks = columns.get(_SKIP, [""] * len(table))
    for place, cells in enumerate(zip(columns[_ROW], columns[_LABEL], marks, strict=True)):
        try:
            _take(answers, *cells, drawn=drawn, reader=audit._reader)
        except InputError:
            with within(f"In {table.path}, {table.locate(place)}"):
                raise
    return answers


def _check_owner(table: TableFile, names: Iterable[str], audit: BaseAudit) -> None:
    others = sorted({loose(name) for name in names} - {"", audit.name})
    if others:
        raise InputError(
            f"{table.path} was drawn for {listed(others)}, but this is {audit.name!r}, which has other rows "
            "or settings. Record the sheet in its own audit."
        )


def _take(answers: Answers, number: str, label: str, mark: str, drawn: set[int], reader: LabelReader) -> None:
    skip = _SKIP_MARKS.get(loose(mark))
    if skip is None:
        raise InputError(f"cannot read {mark!r} under 'skip'. Write x to skip the row, or leave it empty.")
    if not label.strip() and not skip:
        return
    row = _row_number(number)
    if row not in drawn:
        raise InputError(f"row {row} was never drawn by this audit. Remove it, or correct its number.")
    if not label.strip():
        answers.skipped.append(row)
        return
    if skip:
        raise InputError(f"row {row} has both the label {label!r} and a skip. Clear one of them.")
    label = _as_typed(label, reader)
    if not reader.same(answers.labels.setdefault(row, label), label):
        raise InputError(f"row {row} is {label!r} here and {answers.labels[row]!r} above. Keep one of them.")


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


def _as_typed(label: str, reader: LabelReader) -> str:
    """Without the apostrophe that keeps a cell text, or the decimal comma that a spreadsheet adds."""
    if class_numbers([label], reader.classes) != [UNKNOWN]:
        return label
    bare = label.removeprefix("'")
    return bare if bare in reader.classes else re.sub(r"^(-?\d+),0{1,2}$", r"\1", bare.strip()) or label


def listed_rows(path: PathLike) -> list[int]:
    """The `row` column of any table, such as an earlier audit's sheet."""
    table = TableFile(path)
    with within(table.path):
        return [_row_number(cell) for cell in table.texts([_ROW])[_ROW]]


def check_replaceable(path: Path, audit: BaseAudit) -> None:
    """A new sheet may replace only one of this audit's that has nothing left to record."""
    if path.suffix.lower() != ".csv":
        raise InputError(f"Expected the sheet's name to end in .csv, got {path}.")
    if not path.exists() or not path.stat().st_size:
        return
    try:
        TableFile(path).header.require([_AUDIT])
        answers = read_sheet(path, audit)
    except InputError:
        raise InputError(f"{path} exists, and is not a sheet of this audit. Choose another name.") from None
    known = audit.labels
    recorded = (
        row in known and audit._reader.same(label, known[row]) for row, label in answers.labels.items()
    )
    if not all(recorded) or np.isin(answers.skipped, audit.pending).any():
        raise InputError(
            f"{path} holds labels or skips that the audit lacks. Record it, or choose another name."
        )
