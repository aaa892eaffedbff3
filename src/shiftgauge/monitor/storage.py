"""The monitor's file, and what ties it to its leaflet."""

import hashlib
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path

from shiftgauge.core.errors import InputError
from shiftgauge.monitor.alarms import SPANS, Measured
from shiftgauge.monitor.state import LeafletFacts, State
from shiftgauge.monitor.watchers.base import Watcher
from shiftgauge.monitor.watchers.classes.accuracy import with_accuracy
from shiftgauge.monitor.watchers.classes.revising import bounded
from shiftgauge.storage import locks, records
from shiftgauge.storage.files import PathLike


def source_of(watcher: Watcher) -> LeafletFacts:
    contents = watcher.contents
    return LeafletFacts(
        digest=next(_digests(watcher)),
        classes=contents.classes,
        task=contents.task_name,
        value=contents.source.value,
        rows=contents.source.rows,
        independent_rows=contents.independent_rows,
        measured=watcher.on_source,
        spans=SPANS,
    )


def is_tied(source: LeafletFacts, watcher: Watcher) -> bool:
    """Whether this is the leaflet that the monitor started with, which may have gained sites since."""
    return source.digest in _digests(watcher)


def _digests(watcher: Watcher) -> Iterator[str]:
    """The leaflet's digest as it is now, and then as it was before each of its sites was added.

    Stored monitors hold these, so what is hashed must never change: named values, and no whole record.
    """
    contents, fit = watcher.contents, watcher.identity
    sites = [place for place, test in enumerate(contents.tests) if test.kind == "site"]
    for count in range(len(sites), -1, -1):
        later = sites[count:]
        tests = [(test.name, test.value) for at, test in enumerate(contents.tests) if at not in later]
        yield hashlib.sha256(repr((*fit, tests)).encode()).hexdigest()


def read(path: PathLike) -> State:
    state = records.load(State, path, "monitor")
    return state if state.source.measured else _from_format_1(state)


def _from_format_1(state: State) -> State:
    """It watched the accuracy, and worked out what the labels show whenever it was read."""
    source, level = state.source, state.settings.level
    measured = {"accuracy": Measured(source.value, source.independent_rows, source.independent_rows)}
    tallies = {
        key: with_accuracy(tally, state.window(key).rows, level, source.independent_rows / source.rows)
        for key, tally in state.tallies.items()
        if tally.labelled
    }
    state = state.but(
        source=source.model_copy(update={"measured": measured}), tallies=state.tallies | tallies
    )
    return state.but(closed=tuple(bounded(state, window) for window in state.closed))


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
