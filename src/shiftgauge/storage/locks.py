"""Making the writers of one file take turns."""

from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from shiftgauge.core.errors import InputError
from shiftgauge.storage.files import PathLike, check_output, resolved, writing


@contextmanager
def locked(path: PathLike, kind: str, patience_seconds: float) -> Iterator[None]:
    """Keep other writers out. The holder may lock again, and the system frees a dead process's lock."""
    check_output(path, kind)
    target = resolved(path)
    lock = FileLock(target.with_name(f".{target.name}.lock"), is_singleton=True)
    with writing(path):
        try:
            lock.acquire(timeout=patience_seconds)
        except Timeout:
            raise InputError(
                f"Another program has held {path} for {patience_seconds} s. Try again."
            ) from None
    try:
        yield
    finally:
        lock.release()
