"""What can be read only once, an Arrow stream or a pipe, is copied to a private file and read as any other.

The readers make several passes, and take rows by number. The copy gives them that in bounded memory.
"""

import re
import shutil
import sys
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from shiftgauge.core.errors import InputError
from shiftgauge.data.paths import PARQUET_MARK, blamed_on, is_pipe

if TYPE_CHECKING:
    _Path = Path
else:
    _Path = type(Path())  # Before Python 3.12, Path itself cannot be subclassed.

_CELLS_HELD, _ROWS_HELD = 2_000_000, 100_000
_ENDINGS = {PARQUET_MARK: ".parquet", b"PK\x03\x04": ".xlsx", rb"(\xef\xbb\xbf)?[\s[]*\{": ".jsonl"}
_NO_TABLES = {
    rb"ARROW1|\xff{4}": "Arrow's IPC format. Send Parquet, or pass its reader in Python",
    rb"\x1f\x8b|\x28\xb5\x2f\xfd": "compressed data. Unpack it on the way, as with zcat",
}
_ONCE = "can be read only once"
# A spent reader looks just like an empty one, which a monitor would count as a window with no rows.
_spent: "weakref.WeakSet[Any]" = weakref.WeakSet()


class Spool(_Path):
    """The path of a copy, which is removed with this object. Messages name it by where it came from."""

    called = ""
    columns: tuple[str, ...] = ()
    """The stream's own names, where it tells them. DuckDB renames those that differ only in case."""

    def __format__(self, form: str) -> str:
        return format(self.called or str(self), form)

    def __deepcopy__(self, memo: object) -> "Spool":
        return self  # Another object would not keep the file.


def is_stream(source: Any) -> bool:
    """A data frame or column of pandas or polars has a stream too, but is in memory and is used as it is."""
    if hasattr(type(source), "to_numpy"):
        return False
    return hasattr(source, "__arrow_c_stream__") or hasattr(type(source), "sink_parquet")


def is_stored(source: Any) -> bool:
    """Whether `source` is read as a file is: a path, a pipe or a stream."""
    return isinstance(source, str | PathLike) or is_stream(source)


def file_name(source: Any) -> str | None:
    """None for all that the user has given no name: a pipe, a stream, or data in memory."""
    named = isinstance(source, str | PathLike) and not is_pipe(source) and not isinstance(source, Spool)
    return Path(source).name if named else None


def spooled(source: Any) -> Any:
    """`source` in a form that can be read again. Whoever opens it more than once calls this first."""
    if is_stream(source):
        return _from_stream(source)
    if not is_pipe(source):
        return source
    if str(source) not in ("-", "/dev/stdin"):
        with blamed_on(source, OSError, advice="Check the path."), Path(source).open("rb") as pipe:
            return _from_pipe(pipe, str(source))
    if sys.stdin is None or sys.stdin.isatty():
        raise InputError("Expected a table on standard input, but nothing is piped in. Pipe one, or name it.")
    return _from_pipe(sys.stdin.buffer, "standard input")


def _new(called: str, ending: str) -> Spool:
    folder = tempfile.mkdtemp(prefix="shiftgauge-")
    spool = Spool(folder, f"table{ending}")
    spool.called = called
    weakref.finalize(spool, shutil.rmtree, folder, ignore_errors=True)
    return spool


def _from_pipe(pipe: BinaryIO, called: str) -> Spool:
    with blamed_on(called, OSError, advice="Check that the temporary folder (TMPDIR) has room for it."):
        head = pipe.read(4096)
        if not head:
            raise InputError(
                f"Expected a table from {called}, got nothing. Check the command that writes it. "
                f"A pipe {_ONCE}, so name it once."
            )
        for mark, what in _NO_TABLES.items():
            if re.match(mark, head):
                raise InputError(f"Expected CSV, JSON Lines or Parquet from {called}, got {what}.")
        spool = _new(called, next((end for mark, end in _ENDINGS.items() if re.match(mark, head)), ".csv"))
        with spool.open("wb") as file:
            file.write(head)
            shutil.copyfileobj(pipe, file)
    return spool


def _from_stream(source: Any) -> Spool:
    called = f"the {type(source).__name__}"
    if isinstance(source, Iterator):
        with suppress(TypeError):  # Some cannot be remembered.
            if source in _spent:
                raise InputError(f"This {type(source).__name__} {_ONCE}, and has been. Run its query again.")
            _spent.add(source)
    advice = "Check its query and its columns' types, and that the temporary folder (TMPDIR) has room."
    with blamed_on(called, Exception, advice=advice):  # Each driver has errors of its own.
        spool = _new(called, ".parquet")
        if hasattr(source, "__arrow_c_stream__"):
            spool.columns = _names_in(source)
            _copy(source.__arrow_c_stream__(), spool)
        else:
            source.sink_parquet(str(spool))
    return spool


def _names_in(source: Any) -> tuple[str, ...]:
    names = getattr(getattr(source, "schema", None), "names", None)
    names = names if isinstance(names, list) else getattr(source, "columns", None)
    return tuple(names) if isinstance(names, list) and all(isinstance(n, str) for n in names) else ()


def _copy(capsule: Any, spool: Spool) -> None:
    """Given the capsule and not its owner, DuckDB asks for the stream once, and needs no pyarrow."""
    from shiftgauge.data.tables.query import database

    # One thread, the caller's: some drivers work on no other, and batches stay in order with no buffer.
    with database(threads=1) as copier:
        rows = copier.from_arrow(capsule)
        held = min(max(_CELLS_HELD // len(rows.columns), 2048), _ROWS_HELD)
        rows.to_parquet(str(spool), row_group_size=held)
