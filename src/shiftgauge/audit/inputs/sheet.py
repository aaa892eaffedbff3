"""The CSV sheet that a person fills in. It never shows the model's answer, which would bias the label."""

import csv
import io
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from shiftgauge.audit.base import (
    BaseAudit,
    book_in,
    drawn_in,
    model_names,
    name_in,
    pool_in,
    put_marks,
    reader_in,
)
from shiftgauge.audit.inputs.showing import shown_columns
from shiftgauge.audit.team.listing import columns_for
from shiftgauge.core.errors import InputError, listed
from shiftgauge.core.tags import NO_TAG
from shiftgauge.data import spooled
from shiftgauge.data.columns import loose
from shiftgauge.data.paths import within
from shiftgauge.data.sheets import (
    AUDIT,
    LABELLER,
    OWN_COLUMNS,
    ROW,
    SKIP,
    Mark,
    listed_rows,
    read_marks,
)
from shiftgauge.data.tables import TableFile
from shiftgauge.storage.files import PathLike

_Columns = Mapping[str, Sequence[str]]
_WANTED = {
    "class": "{}",
    "number": "the true number",
    "tags": f"its tags among {{}}, parted by commas, or with {NO_TAG}",
}
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_NEGATIVE_NUMBER = re.compile(r"-\d+(\.\d+)?(e[+-]?\d+)?")


def blank(audit: BaseAudit, rows: Sequence[int], labeller: str | None) -> bytes:
    empty = dict.fromkeys([*reader_in(audit).columns, SKIP], [""] * len(rows))
    return _sheet(audit, rows, empty, {LABELLER: [name_in(audit, labeller)] * len(rows)} if labeller else {})


def filled(audit: BaseAudit, marks: Sequence[Mark]) -> bytes:
    """A slip can be corrected in it, and the sheet recorded."""
    return _sheet(audit, [mark.row for mark in marks], columns_for(audit, marks), {})


def _sheet(audit: BaseAudit, rows: Sequence[int], before: _Columns, after: _Columns) -> bytes:
    """What tells a labeller about each row stands between `before` and `after`."""
    taken, shown = (*OWN_COLUMNS, *reader_in(audit).columns), shown_columns(audit.origin, np.array(rows))
    data = {f"{name} (data)" if loose(name) in taken else name: cells for name, cells in shown.items()}
    text, columns = io.StringIO(), {**before, **data, **after}
    writer = csv.writer(text)
    writer.writerow([ROW, *map(_inert, columns), AUDIT])
    for row, *cells in zip(rows, *columns.values(), strict=True):
        writer.writerow([row, *map(_inert, cells), audit.name])
    # Without the byte order mark, Excel reads the file in a local code page.
    return text.getvalue().encode("utf-8-sig")


def what_to_fill_in(audit: BaseAudit) -> str:
    scale, columns = pool_in(audit).scale, reader_in(audit).columns
    if scale is None:
        asking = reader_in(audit).asking()
        return "its label column with " + _WANTED[asking.kind].format(listed(asking.options, 20))
    systems = [
        f"{column} for {name!r}" for column, name in zip(columns, model_names(audit) or (), strict=False)
    ]
    return f"{' and '.join(systems) or 'its label column'} with a grade {scale.in_words}"


def _inert(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) and not _NEGATIVE_NUMBER.fullmatch(cell) else cell


def marks_in(path: PathLike, audit: BaseAudit) -> list[Mark]:
    return read_marks(path, reader_in(audit), audit.name, drawn_in(audit))


def record_sample_sheet(path: PathLike, audit: BaseAudit, labeller: str | None = None) -> None:
    """Every row that the sheet lists is of the sample, whether or not it has a label yet."""
    path = spooled(path)
    marks, rows = read_marks(path, reader_in(audit), audit.name), listed_rows(path)
    # A row is listed once for each person who labelled it.
    people = Counter(row for row, _ in {(mark.row, mark.by) for mark in marks})
    rows = [row for row, count in Counter(rows).items() for _ in range(count - max(people[row] - 1, 0))]
    labels = {mark.row: mark.label for mark in marks if mark.label}
    with within(path):
        audit.record_sample(rows, [labels.get(row) for row in rows])
    audit.withdraw(rows)
    put_marks(audit, {str(path): marks}, labeller)


def check_replaceable(path: Path, audit: BaseAudit) -> None:
    """A new sheet may replace only one of this audit's that has nothing left to record."""
    if path.suffix.lower() != ".csv":
        raise InputError(
            f"Expected the sheet's name to end in .csv, or for Label Studio's tasks in .json, got {path}."
        )
    if not path.exists() or not path.stat().st_size:
        return
    try:
        TableFile(path).header.require([AUDIT])
        marks = marks_in(path, audit)
    except InputError:
        raise InputError(f"{path} exists, and is not a sheet of this audit. Choose another name.") from None
    book, same = book_in(audit), reader_in(audit).same

    def is_recorded(mark: Mark) -> bool:
        known = [other for other in book.on(mark.row) if loose(mark.by) in ("", loose(other.by))]
        return any(not mark.label or (other.label and same(mark.label, other.label)) for other in known)

    if not all(map(is_recorded, marks)):
        raise InputError(
            f"{path} holds labels or skips that the audit lacks. Record it, or choose another name."
        )
