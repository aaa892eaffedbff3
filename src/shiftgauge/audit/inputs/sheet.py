"""The CSV sheet that a person fills in. It never shows the model's answer, which would bias the label."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from shiftgauge.audit.base import BaseAudit, model_names, pool_in, reader_in, texts_in
from shiftgauge.audit.checks import agreed
from shiftgauge.audit.inputs.showing import shown_columns
from shiftgauge.core.errors import InputError, listed
from shiftgauge.data import spooled
from shiftgauge.data.columns import loose
from shiftgauge.data.paths import within
from shiftgauge.data.sheets import AUDIT, OWN_COLUMNS, ROW, SKIP, Sheet, listed_rows, read_answers
from shiftgauge.data.tables import TableFile
from shiftgauge.storage.files import PathLike, write_atomically

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_NEGATIVE_NUMBER = re.compile(r"-\d+(\.\d+)?(e[+-]?\d+)?")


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
    answers = reader_in(audit).columns
    names = [f"{name} (data)" if loose(name) in (*OWN_COLUMNS, *answers) else name for name in shown]
    writer.writerow([ROW, *answers, SKIP, *map(_inert, names), AUDIT])
    for row, *cells in zip(rows, *shown.values(), strict=True):
        writer.writerow([row, *[""] * len(answers), "", *map(_inert, cells), audit.name])
    # Without the byte order mark, Excel reads the file in a local code page.
    write_atomically(path, text.getvalue().encode("utf-8-sig"))


def what_to_fill_in(audit: BaseAudit) -> str:
    scale, columns = pool_in(audit).scale, reader_in(audit).columns
    if scale is None:
        return f"its label column with {listed(audit.classes, 20)}"
    systems = [
        f"{column} for {name!r}" for column, name in zip(columns, model_names(audit) or (), strict=False)
    ]
    return f"{' and '.join(systems) or 'its label column'} with a grade {scale.in_words}"


def _inert(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) and not _NEGATIVE_NUMBER.fullmatch(cell) else cell


def record_sheets(paths: Sequence[PathLike], audit: BaseAudit) -> None:
    """Sheets that come together must agree. A label in one beats a skip in another."""
    sheets = {str(path): _answers(path, audit) for path in paths}
    labels = agreed({name: sheet.labels for name, sheet in sheets.items()}, reader_in(audit))
    with within(", ".join(sheets)):
        audit.record(list(labels), list(labels.values()))
    audit.skip([row for sheet in sheets.values() for row in sheet.skipped])


def record_sample_sheet(path: PathLike, audit: BaseAudit) -> None:
    """Every row that the sheet lists is of the sample, whether or not it has a label yet."""
    path = spooled(path)
    sheet, rows = read_answers(path, reader_in(audit), audit.name), listed_rows(path)
    with within(path):
        audit.record_sample(rows, [sheet.labels.get(row) for row in rows])
    audit.skip(sheet.skipped)


def _answers(path: PathLike, audit: BaseAudit) -> Sheet:
    drawn = {*audit.labels, *audit.pending.tolist(), *audit.skipped.tolist()}
    return read_answers(path, reader_in(audit), audit.name, drawn)


def check_replaceable(path: Path, audit: BaseAudit) -> None:
    """A new sheet may replace only one of this audit's that has nothing left to record."""
    if path.suffix.lower() != ".csv":
        raise InputError(f"Expected the sheet's name to end in .csv, got {path}.")
    if not path.exists() or not path.stat().st_size:
        return
    try:
        TableFile(path).header.require([AUDIT])
        answers = _answers(path, audit)
    except InputError:
        raise InputError(f"{path} exists, and is not a sheet of this audit. Choose another name.") from None
    known, reader = texts_in(audit), reader_in(audit)
    recorded = (row in known and reader.same(label, known[row]) for row, label in answers.labels.items())
    if not all(recorded) or np.isin(answers.skipped, audit.pending).any():
        raise InputError(
            f"{path} holds labels or skips that the audit lacks. Record it, or choose another name."
        )
