"""The monitor's file, and what ties it to its leaflet."""

import hashlib
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path

from shiftgauge.core.errors import InputError
from shiftgauge.leaflet.contents import LeafletContents
from shiftgauge.monitor.state import LeafletFacts, State
from shiftgauge.storage import locks, records
from shiftgauge.storage.files import PathLike


def source_of(contents: LeafletContents) -> LeafletFacts:
    return LeafletFacts(
        digest=next(_digests(contents)),
        classes=contents.classes,
        accuracy=contents.source.accuracy,
        rows=contents.reference.rows,
        independent_rows=contents.independent_rows,
    )


def is_tied(source: LeafletFacts, contents: LeafletContents) -> bool:
    """Whether this is the leaflet that the monitor started with, which may have gained sites since."""
    return source.digest in _digests(contents)


def _digests(contents: LeafletContents) -> Iterator[str]:
    """The leaflet's digest as it is now, and then as it was before each of its sites was added.

    Stored monitors hold these, so what is hashed must never change: named values, and no whole record.
    """
    reference = contents.reference
    fit = (
        (contents.classes, contents.method, contents.distance, reference.temperature),
        (reference.profile.edges, reference.profile.counts.tolist()),
    )
    sites = [place for place, test in enumerate(contents.tests) if test.kind == "site"]
    for count in range(len(sites), -1, -1):
        later = sites[count:]
        tests = [(test.name, test.accuracy) for at, test in enumerate(contents.tests) if at not in later]
        yield hashlib.sha256(repr((*fit, tests)).encode()).hexdigest()


def read(path: PathLike) -> State:
    return records.load(State, path, "monitor")


def write(state: State, path: Path) -> None:
    records.save(state, path, "monitor")


def version_of(path: Path) -> str | None:
    """Tells whether a file has changed. None if there is none."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise InputError(f"Cannot read the monitor {path}: {error.strerror}.") from error


def locked(path: Path) -> AbstractContextManager[None]:
    return locks.locked(path, "monitor", patience_seconds=600)
