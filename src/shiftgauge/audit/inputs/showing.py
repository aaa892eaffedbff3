"""Finding an audit's rows again in the file or folder that they came from."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from shiftgauge.audit.base import BaseAudit, pool_in, reader_in
from shiftgauge.audit.inputs import folder_rows
from shiftgauge.audit.inputs.answer_columns import shown_by_format_1, without_answers, without_grades
from shiftgauge.audit.inputs.origin import Origin
from shiftgauge.core.arrays import Ints
from shiftgauge.core.errors import InputError, listed
from shiftgauge.data import Dataset, is_table, open_data
from shiftgauge.data.columns import loose
from shiftgauge.data.paths import existing
from shiftgauge.data.tables import TableFile
from shiftgauge.storage.files import PathLike
from shiftgauge.tasks.auditing import Answers


def origin_of_data(
    place: Path, data: Dataset, columns: Sequence[str], answer_columns: Sequence[str] = ()
) -> Origin:
    """`data` was opened from `place`, which is absolute."""
    if _is_one_source(place):
        return origin_of_log(place, columns, answer_columns).model_copy(update={"modality": data.modality})
    names = folder_rows.names_in(place, data)
    return Origin(
        path=str(place),
        fingerprint=folder_rows.fingerprint(names),
        is_folder=True,
        modality=data.modality,
        columns=_spelled(place, columns),
        answer_columns=tuple(answer_columns),
        listing=folder_rows.packed(names),
    )


def origin_of_log(path: PathLike, columns: Sequence[str], answer_columns: Sequence[str] = ()) -> Origin:
    place = existing(path).resolve()
    return Origin(
        path=str(place),
        fingerprint=_file_fingerprint(place),
        columns=_spelled(place, columns),
        answer_columns=tuple(answer_columns),
    )


def origin_for(audit: BaseAudit, data: Path | None, show: Sequence[str]) -> Origin | None:
    """The audit's own, unless `data` says where its rows are or `show` names other columns."""
    origin = audit.origin
    if data is not None:
        place = existing(data).resolve()
        if origin is None or not (origin.modality or _is_the_log(origin, place)):
            return _first_inputs(audit, place, show)
        origin = origin.model_copy(update={"path": str(place)})
    if origin is None and show:
        raise InputError("This audit has no table whose columns could be shown. Name one with --data.")
    if origin is None or not (origin.modality or origin.columns or show):
        return origin
    if show:
        chosen = _spelled(place_of(origin), show)
        return origin.model_copy(update={"columns": chosen, "answer_columns": origin.answer_columns or ()})
    if data is not None and not origin.is_folder:
        check_unchanged(origin, place)
    return origin if origin.answer_columns is not None else _upgraded(origin, audit.classes)


def _is_the_log(origin: Origin, place: Path) -> bool:
    return bool(origin.columns) and _is_one_source(place) and _file_fingerprint(place) == origin.fingerprint


def _first_inputs(audit: BaseAudit, place: Path, show: Sequence[str]) -> Origin:
    """For an audit that was started without its rows' inputs."""
    data = folder_rows.with_bad_files(open_data(place, skip_bad=True))
    check_length(place, data, pool_in(audit).decisions.shape[1])
    judges = (name for judge in pool_in(audit).judges for name in (judge.name, judge.second_name) if name)
    declared = list(dict.fromkeys([*((audit.origin and audit.origin.answer_columns) or ()), *judges]))
    reader = None if pool_in(audit).scale else reader_in(audit)
    return origin_of_data(place, data, show or input_columns(place, reader, declared), declared)


def _upgraded(origin: Origin, classes: Sequence[str]) -> Origin:
    """Format 1 listed no folder's files, and knew fewer names for the columns of answers."""
    if origin.is_folder:
        return origin_of_data(place_of(origin), reopened(origin), ())
    columns = origin.columns
    if origin.modality and columns and columns == shown_by_format_1(TableFile(place_of(origin)).columns):
        columns = tuple(without_answers(columns, classes))
    return origin.model_copy(update={"columns": columns, "answer_columns": ()})


def input_columns(place: Path, reader: Answers | None, declared: Sequence[str]) -> list[str]:
    """A table's columns, but for the `declared` ones and those with the usual names for answers.

    Rows that are graded have no `reader`.
    """
    if not is_table(place):
        return []
    columns = TableFile(place).columns
    hidden = set(map(loose, [*declared, *(reader.telling(columns) if reader else ())]))
    usual = without_answers(columns, reader.asking().options) if reader else without_grades(columns)
    return [name for name in usual if loose(name) not in hidden]


def hidden_columns(origin: Origin | None) -> list[str]:
    """The columns of the inputs' table that a labeller does not see."""
    if origin is None or not origin.modality or not is_table(origin.path):
        return []
    return [name for name in TableFile(origin.path).columns if name not in origin.columns]


def check_length(place: Path, data: Dataset, rows: int) -> None:
    if len(data.rows) == rows:
        return
    advice = "Give the same rows, in the same order."
    if len(data.rows) - len(data.skipped) == rows:
        advice = f"If they lack the unreadable {listed(data.skipped, 3)}, remove what cannot be read."
    elif not _is_one_source(place) and len(data.rows) < rows:
        advice += " If you removed a damaged file, put it back, or an empty one of its name."
    raise InputError(f"{place} has {len(data.rows):,} rows, but the predictions have {rows:,}. {advice}")


def place_of(origin: Origin) -> Path:
    if not Path(origin.path).exists():
        raise InputError(
            f"The audit's rows were in {origin.path}, which is gone. Name their place with --data."
        )
    return Path(origin.path)


def reopened(origin: Origin) -> Dataset:
    place = place_of(origin)
    return as_audited(origin, place, open_data(place, modality=origin.modality, skip_bad=True))


def as_audited(origin: Origin, place: Path, data: Dataset) -> Dataset:
    """`data`, which was opened from `place`, with each row under its number in the audit."""
    if not (origin.is_folder and place.is_dir()):
        check_unchanged(origin, place)
        return data
    data = folder_rows.with_bad_files(data)
    found = folder_rows.names_in(place, data)
    if folder_rows.fingerprint(found) == origin.fingerprint:
        return data
    names = folder_rows.unpacked(origin.listing) if origin.listing else []
    # Some files may have been removed, but a folder that lacks most of them is another one.
    if not set(found) <= set(names) or 2 * len(found) < len(names):
        raise _changed(place, " An empty file may stand in for a damaged one that was removed.")
    return folder_rows.with_files(data, [place / name for name in names])


def check_unchanged(origin: Origin, place: Path) -> None:
    if not _is_one_source(place) or _file_fingerprint(place) != origin.fingerprint:
        raise _changed(place)


def _changed(place: Path, hint: str = "") -> InputError:
    return InputError(
        f"{place} has changed since the audit began: it is not as it was, so its rows may be another pool. "
        f"Restore it, or start a new audit.{hint}"
    )


def shown_columns(origin: Origin | None, rows: Ints) -> dict[str, list[str]]:
    """What tells a labeller about these rows: each one's file, or the table's columns as they are written."""
    if origin is None or not len(rows):
        return {}
    if origin.is_folder:
        files = folder_rows.files_of(reopened(origin))
        return {"file": [str(files[row]) for row in rows]}
    if not origin.columns:
        return {}
    check_unchanged(origin, place_of(origin))
    table = TableFile(origin.path)
    cells = table.select(dict.fromkeys(origin.columns, "text"), like_pandas=False).take(rows)
    return {name: cells[name].fillna("").tolist() for name in origin.columns}


def _spelled(path: Path, columns: Sequence[str]) -> tuple[str, ...]:
    if columns and not is_table(path):
        raise InputError(f"{path} is not a table, so it has no columns to show. Leave out --show.")
    return tuple(dict.fromkeys(TableFile(path).header.require(columns))) if columns else ()


def _is_one_source(place: Path) -> bool:
    """A file, or a folder of one table's parts. In any other folder, each file is a row."""
    return place.is_file() or is_table(place)


def _file_fingerprint(path: Path) -> str:
    if path.is_dir():
        return TableFile(path).fingerprint()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
