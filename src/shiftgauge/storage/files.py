"""The one way that a file is written: whole or not at all, and never over something of another kind."""

import io
import os
import shutil
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TypeAlias

from shiftgauge.core.errors import InputError
from shiftgauge.storage.kinds import kind_of

PathLike: TypeAlias = str | os.PathLike[str]

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def resolved(path: PathLike) -> Path:
    """Follows links, so that every name for one file leads to the same file and the same lock."""
    return Path(os.path.realpath(Path(path).expanduser()))


@contextmanager
def writing(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Nothing was changed.") from error


def check_output(path: PathLike, kind: str | None, *inputs: object) -> None:
    """Refuse before the long work what the write would refuse after it, and an output that is an input.

    `kind` is what `kind_of` will say of the output: "leaflet", SHEET, or None for a report.
    """
    target = resolved(path)
    with writing(path):
        if not target.parent.is_dir() or not os.access(target.parent, os.W_OK):
            raise InputError(
                f"Cannot write {path}: there is no folder {target.parent}, or it is read-only. "
                "Expected a file name in a folder that exists and is writable."
            )
        if any(other is not None and target == resolved(str(other)) for other in inputs):
            raise InputError(f"The output {path} is also an input. Choose another name.")
        _check_replaceable(path, kind)


def write_atomically(path: PathLike, content: str | bytes, like: Path | None = None) -> None:
    """Replace `path` with `content` in one step. Text is written as UTF-8.

    A link is written through. The file keeps its permissions; a new one takes those of `like`.
    """
    content = content.encode() if isinstance(content, str) else content
    target = resolved(path)
    draft = target.parent / f".{uuid.uuid4().hex}.tmp"
    with writing(path):
        _check_replaceable(path, kind_of(io.BytesIO(content)))
        model = next((file for file in (target, like) if file and file.exists()), None)
        try:
            # The draft is private until it has its permissions, since whoever opens it first can read on.
            with open(draft, "xb", opener=partial(os.open, mode=0o600 if model else 0o666)) as file:
                if model:
                    _copy_permissions(model, draft)
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def _check_replaceable(path: PathLike, kind: str | None) -> None:
    target = resolved(path)
    if not os.path.lexists(target):
        return
    if not target.is_file():
        raise InputError(
            f"Cannot write {path}, which is not a file: a folder, perhaps, or a pipe. Name a file."
        )
    with target.open("rb") as file:
        # A sheet may have been filled in as a workbook, and no output is one.
        held = "workbook" if target.suffix.lower() in _WORKBOOKS and file.read(1) else kind_of(file)
    if held not in (None, kind):
        raise InputError(
            f"The {held} in {path} would be lost, so nothing was written there. "
            "Choose another name, or remove that file."
        )


def _copy_permissions(model: Path, draft: Path) -> None:
    """As far as the system allows: only root may give a file away, and some file systems have no modes."""
    if sys.platform != "win32":
        status = model.stat()
        for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
            with suppress(OSError):
                os.chown(draft, owner, group)
    with suppress(OSError):
        shutil.copystat(model, draft)  # Unlike the mode alone, this keeps an access control list.
