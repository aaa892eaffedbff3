"""Reading what Label Studio exports: JSON, JSON-MIN, CSV and TSV."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from shiftgauge.audit.base import BaseAudit, drawn_in, imported_in, put_marks, reader_in
from shiftgauge.audit.inputs import sheet
from shiftgauge.core import limits
from shiftgauge.core.classes import name_of
from shiftgauge.core.errors import InputError
from shiftgauge.core.tags import NO_TAG, tags_text
from shiftgauge.data import spooled
from shiftgauge.data.paths import existing, within
from shiftgauge.data.sheets import AUDIT, ROW, Mark, answer_of, check_owner, row_number
from shiftgauge.data.tables import TableFile
from shiftgauge.storage.records import LARGEST_FILE

_FLAT = ("annotation_id", "annotator")
"""The columns by which a flat export is told from a sheet."""
_VALUES = ("choices", "number", "rating", "text")
_WHOLE = re.compile(r"([0-9]{1,18})(?:[.,]0+)?")


class _Annotation(NamedTuple):
    data: Mapping[str, Any]
    answers: Mapping[str, Any]
    """By the name of the control."""
    by: Any
    order: tuple[str, int]
    skipped: bool = False


def record_files(paths: Sequence[Path], audit: BaseAudit, labeller: str | None = None) -> None:
    """Exports and sheets, all or none. `labeller` gave the labels that have no name."""
    imported = dict(imported_in(audit))
    put_marks(audit, {str(path): _marks_in(path, audit, imported) for path in paths}, labeller)
    imported_in(audit).update(imported)


def _marks_in(path: Path, audit: BaseAudit, imported: dict[str, str]) -> list[Mark]:
    """Of an export or a sheet. Of one person's annotations of a row, the latest counts.

    Each export repeats the earlier ones. What `imported` has is left out, or it would undo a correction.
    """
    source, table = existing(spooled(path)), None
    if source.suffix.lower() == ".json":
        tasks = _tasks(source)
    elif all(map((table := TableFile(source)).header.find, _FLAT)):
        wanted = [*reader_in(audit).columns, AUDIT, "updated_at", *_FLAT]
        columns = table.texts([ROW, *filter(table.header.find, wanted)])
        tasks = [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
    else:
        return sheet.marks_in(source, audit)
    found: list[tuple[tuple[bool, str, int], Mark]] = []
    for place, task in enumerate(tasks):
        try:
            found += [((not one.skipped, *one.order), _mark(one, audit)) for one in _annotations(task)]
        except InputError:
            with within(f"In {source}, {f'task {place + 1}' if table is None else table.locate(place)}"):
                raise
    latest = {f"{mark.row} {mark.by}": (when, mark) for (_, when, _), mark in sorted(found)}
    fresh = {key: one for key, one in latest.items() if not one[0] or one[0] > imported.get(key, "")}
    # A skip must not shut out a label that is older, which would still count.
    imported.update({key: when for key, (when, mark) in fresh.items() if when and mark.label})
    return [mark for _, mark in fresh.values()]


def _tasks(path: Path) -> list[Any]:
    limits.refuse_above(path.stat().st_size, LARGEST_FILE, "bytes", path)
    try:
        tasks = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"Cannot read {path} as Label Studio's JSON: {error}. Export it again.") from None
    tasks = tasks if isinstance(tasks, list) else [tasks]
    if tasks and all(isinstance(task, dict) and set(task) == {"data"} for task in tasks):
        raise InputError(f"{path} holds tasks with no annotations. Label them, and record their export.")
    return tasks


def _annotations(task: Any) -> Iterator[_Annotation]:
    match task:
        case {"data": {"row": row} as data, "annotations": list(annotations)}:
            yield from (_nested(data, row_number(name_of(row)), each) for each in annotations)
        case {"row": _} if any(name in task for name in _FLAT) or "id" in task:
            # A task that nobody has labelled is exported too, if all are asked for.
            if any(name_of(task.get(name)).strip() for name in (*_FLAT, *_controls(task))):
                yield _Annotation(task, task, task.get("annotator"), _order(task, "annotation_id"))
        case _:
            raise InputError(
                "expected a task with its 'row' and its annotations. Export the project that holds this "
                "audit's tasks, as JSON or CSV."
            )


def _controls(task: Mapping[str, Any]) -> list[str]:
    return [name for name in task if re.fullmatch("label(_[ab])?", name)]


def _nested(data: Mapping[str, Any], row: int, annotation: Any) -> _Annotation:
    results = annotation.get("result") or [] if isinstance(annotation, dict) else None
    if not isinstance(results, list) or not all(isinstance(result, dict) for result in results):
        raise InputError(f"an annotation of row {row} has no list of results. Export the project again.")
    answers: dict[str, list[Any]] = {}
    for result in results:
        answers.setdefault(str(result.get("from_name")), []).append(result.get("value"))
    skipped = annotation.get("was_cancelled") is True
    return _Annotation(data, answers, _author(annotation), _order(annotation, "id"), skipped)


def _author(annotation: Mapping[str, Any]) -> Any:
    """Whoever changed it last. Some exports give its first author as an object, and the last as a number."""
    first, last = annotation.get("completed_by"), annotation.get("updated_by")
    return first if last in (None, first.get("id") if isinstance(first, dict) else first) else last


def _order(annotation: Mapping[str, Any], key: str) -> tuple[str, int]:
    number = _WHOLE.fullmatch(name_of(annotation.get(key)).strip())
    return name_of(annotation.get("updated_at")), int(number[1]) if number else 0


def _mark(annotation: _Annotation, audit: BaseAudit) -> Mark:
    reader, number = reader_in(audit), name_of(annotation.data[ROW])
    check_owner("it", [name_of(annotation.data.get(AUDIT))], audit.name)
    cells = []
    for name in () if annotation.skipped else reader.columns:
        with within(f"row {row_number(number)}"):
            cells.append(_cell(annotation.answers.get(name), name, reader.asking().kind == "tags"))
    found = answer_of(number, cells, annotation.skipped, drawn_in(audit), reader)
    assert found is not None
    return Mark(*found, _person(annotation.by))


def _cell(answer: Any, control: str, several: bool) -> str:
    values = _values(_unwrapped(answer))
    if not values or not all(name_of(value).strip() for value in values):
        raise InputError(
            f"expected an answer from the control named {control!r}, got none. Answer or skip the task, "
            "and use the configuration that came with it."
        )
    if several and (NO_TAG not in values or len(values) == 1):
        return tags_text(name_of(value) for value in values if value != NO_TAG)
    if len(values) > 1:
        raise InputError(f"expected one answer, got {str(values)[:200]}. Correct the annotation.")
    return name_of(values[0])


def _unwrapped(answer: Any) -> Any:
    """A flat export writes anything but a single choice as JSON."""
    if isinstance(answer, str) and re.match(rf'\s*\[?\{{\s*"({"|".join(_VALUES)})"', answer):
        try:
            return json.loads(answer)
        except (ValueError, RecursionError):
            raise InputError(f"cannot read {answer[:60]!r} as JSON. Export the project again.") from None
    return answer


def _values(answer: Any) -> list[Any]:
    if isinstance(answer, dict):
        answer = [answer[key] for key in _VALUES if key in answer]
    if isinstance(answer, list):
        return [value for each in answer for value in _values(each)]
    return [] if answer is None else [answer]


def _person(user: Any) -> str:
    """Label Studio gives a user's number, or in some exports their email address."""
    name = name_of(user.get("email") or user.get("id") if isinstance(user, dict) else user).strip()
    return f"Label Studio user {number[1]}" if (number := _WHOLE.fullmatch(name)) else name
