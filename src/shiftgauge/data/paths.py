"""Checks that every file passes before it is read."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from shiftgauge.core import limits
from shiftgauge.core.errors import InputError

PARQUET_MARK = b"PAR1"


def is_pipe(source: object) -> bool:
    """Standard input, or what a shell's <(command) gives."""
    pipes = r"-|/dev/stdin|/(dev|proc/self)/fd/\d+"
    return isinstance(source, str | PathLike) and re.fullmatch(pipes, str(source)) is not None


def existing(source: str | PathLike[str]) -> Path:
    """The path of a file or folder that exists and is not an empty file."""
    if "://" in str(source):
        raise InputError(f"Expected a file or folder, got the address {source}. Download it first.")
    path = source if isinstance(source, Path) else Path(source)
    with blamed_on(f"{source!s:.300}", OSError, RuntimeError, advice="Check the path."):
        path = path.expanduser()
        if not str(source) or not (path.exists() or is_pipe(path)):
            raise InputError(f"There is no file or folder {str(source)!r}. Check the path.")
        if path.is_dir():
            return path
        if is_pipe(path) or not path.is_file():
            raise InputError(f"{path} is a pipe or device, which can be read only once. Save it as a file.")
        path.open("rb").close()
    if path.stat().st_size == 0:
        raise InputError(f"{path} is empty. Save or copy it again.")
    limits.refuse_above(path.stat().st_size, limits.STREAMED_BYTES, "bytes", path)
    return path


def refuse_large_zip(path: Path, limit: int) -> None:
    """Go by the sizes that the archive declares, so that nothing is unpacked to find out."""
    advice = f"It is truncated, or not really an {path.suffix} file. Save or copy it again."
    with blamed_on(path, zipfile.BadZipFile, advice=advice), zipfile.ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
    limits.refuse_above(unpacked, limit, "bytes when unpacked", path)


@contextmanager
def blamed_on(
    where: object, *errors: type[Exception], advice: str = "Save or copy it again."
) -> Iterator[None]:
    """Turn a library's `errors` into an InputError that names the file."""
    try:
        yield
    except InputError:
        raise
    except errors as error:
        cause = str(error).strip().partition("\n")[0].rstrip(". ") or type(error).__name__
        raise InputError(f"Cannot read {where}: {cause:.400}. {advice}") from error


@contextmanager
def within(where: object) -> Iterator[None]:
    """Name the file in the messages of checks that know only its content."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{where}: {error}") from error
