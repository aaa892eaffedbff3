"""The audit's file. A large pool is written once, beside it, so that a label rewrites only the draws."""

from contextlib import AbstractContextManager
from functools import lru_cache
from pathlib import Path

from shiftgauge.audit.pool import Pool
from shiftgauge.audit.state import Progress, Settings
from shiftgauge.core.errors import InputError
from shiftgauge.storage import locks, records
from shiftgauge.storage.records import Record

_LARGEST_INNER_POOL = 50_000
_LARGEST_INNER_OUTLOOK = 100_000


class Stored(Record):
    settings: Settings
    progress: Progress
    pool: Pool | None


def locked(path: Path) -> AbstractContextManager[None]:
    return locks.locked(path, "audit", patience_seconds=60)


def read(path: Path) -> Stored:
    return records.load(Stored, path, "audit")


def read_pool(path: Path, stored: Stored) -> Pool:
    beside = _pool_path(path)
    if stored.pool is None and not beside.exists():
        raise InputError(f"The audit {path} keeps its rows in {beside}, which is missing. Copy both files.")
    pool = stored.pool or records.load(Pool, beside, "audit pool")
    if pool.digest() != stored.settings.pool:
        raise InputError(f"{beside} holds another pool than that of the audit {path}. Copy both files.")
    return pool


def write(path: Path, settings: Settings, progress: Progress, pool: Pool) -> None:
    inner, beside = _is_small(pool), _pool_path(path)
    if not inner and not (path.exists() and _digest_in(beside) == settings.pool):
        records.save(pool, beside, "audit pool", like=path)
    records.save(Stored(settings=settings, progress=progress, pool=pool if inner else None), path, "audit")


def _is_small(pool: Pool) -> bool:
    numbers = pool.expectation.outlook.cells.wrong.size if pool.expectation else 0
    return pool.decisions.shape[1] <= _LARGEST_INNER_POOL and numbers <= _LARGEST_INNER_OUTLOOK


def _pool_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.pool")


def _digest_in(path: Path) -> str | None:
    """None if the pool's file is missing or damaged."""
    try:
        status = path.stat()
        return _digest_while_unchanged(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    except (OSError, InputError):
        return None


@lru_cache(maxsize=16)
def _digest_while_unchanged(path: Path, *_stamp: int) -> str:
    return records.load(Pool, path, "audit pool").digest()
