"""Checked, immutable records, and the versioned JSON files that hold them. Nothing here unpickles."""

import hashlib
import json
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from shiftgauge.core.errors import InputError
from shiftgauge.storage.files import PathLike, write_atomically
from shiftgauge.storage.formats import format_of, migrated
from shiftgauge.version import __version__

LARGEST_FILE = 500_000_000


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


_Stored = TypeVar("_Stored", bound=Record)


def save(record: Record, path: PathLike, kind: str, like: Path | None = None) -> None:
    """Refuses to write what `load` would refuse to read. A new file takes the permissions of `like`."""
    content = content_of(record, path, kind)
    header = {"kind": f"shiftgauge {kind}", "format": format_of(kind), "written_by": __version__}
    text = json.dumps({**header, "sha256": _checksum(content), "content": content}) + "\n"
    if len(text) > LARGEST_FILE:
        raise InputError(
            f"The {kind} would take {len(text):,} bytes, and no file over {LARGEST_FILE:,} can be loaded, so "
            f"{path} was not written. Use fewer rows or classes."
        )
    write_atomically(path, text, like)


def load(shape: type[_Stored], path: PathLike, kind: str) -> _Stored:
    """Read what any release saved. Refuses a file that is cut short, edited, of another kind or newer."""
    stored = _read_json(path, kind)
    found = stored.get("kind") if isinstance(stored, dict) else None
    if found != f"shiftgauge {kind}":
        raise InputError(f"Expected a shiftgauge {kind} in {path}, got {found or 'some other JSON'}.")
    check_format(stored.get("format"), stored.get("written_by"), path, kind)
    check_sum(stored.get("sha256"), _checksum(stored.get("content")), path, kind)
    return record_of(shape, stored.get("content"), stored["format"], path, kind)


def content_of(record: Record, path: PathLike, kind: str) -> Any:
    """The record as plain JSON, checked again because `model_copy` checks nothing."""
    content = record.model_dump(mode="json")
    record_of(type(record), content, format_of(kind), f"to be saved in {path}", kind)
    return content


def record_of(shape: type[_Stored], content: Any, found: int, path: PathLike, kind: str) -> _Stored:
    """The record that `content`, in the format `found`, holds."""
    try:
        return shape.model_validate(migrated(content, kind, found))
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(str(part) for part in problem["loc"])
        raise InputError(f"The {kind} {path} is not valid at {place!r}: {problem['msg']}.") from None
    except (ValueError, TypeError, LookupError, RecursionError) as error:
        raise InputError(f"The {kind} {path} is not valid in format {found}: {error}.") from None


def check_format(found: object, written_by: object, path: PathLike, kind: str) -> None:
    if not isinstance(found, int) or found < 1:
        raise InputError(f"The {kind} {path} has no valid format number, so it was edited. Restore it.")
    if found > format_of(kind):
        raise InputError(
            f"The {kind} {path} has the newer format {found}, and this shiftgauge reads up to "
            f"{format_of(kind)}. Upgrade to shiftgauge {written_by} or later."
        )


def check_sum(stated: object, found: str, path: PathLike, kind: str) -> None:
    if stated != found:
        raise InputError(f"The {kind} {path} was edited or damaged: its checksum is wrong. Restore it.")


def _checksum(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _read_json(path: PathLike, kind: str) -> Any:
    file = Path(path).expanduser()
    try:
        if file.stat().st_size > LARGEST_FILE:
            raise InputError(f"{path} is over {LARGEST_FILE:,} bytes, which is too large for a {kind}.")
        content = file.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read the {kind} {path}: {error.strerror}.") from error
    try:
        return json.loads(content)
    except (ValueError, RecursionError) as error:
        ours = content.startswith(b'{"kind"')
        cause = "it is truncated or damaged. Copy it again" if ours else "it is empty or another kind of file"
        raise InputError(f"Expected a shiftgauge {kind} in {path}, but {cause}.") from error
