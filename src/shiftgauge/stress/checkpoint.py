"""The finished stress tests of a fit that is under way, kept so that an interrupted one can resume."""

import hashlib
import time
from typing import TypeAlias

from shiftgauge.storage import records
from shiftgauge.storage.files import PathLike, check_output, resolved
from shiftgauge.tasks.summary import StressTest
from shiftgauge.version import __version__

_KIND = "checkpoint"
_SECONDS_BETWEEN_SAVES = 2.0

Outcome: TypeAlias = list[StressTest] | str
"""A stress test's summaries, or why the model could not take it."""


class _Saved(records.Record):
    fit: str
    outcomes: list[Outcome]


class Checkpoint:
    """`outcomes` starts as what an earlier run of the same fit left. Those of another fit are dropped."""

    def __init__(self, path: PathLike | None, *identity: object) -> None:
        self._path = None if path is None else resolved(path)
        self._fit = hashlib.sha256(repr((__version__, identity)).encode()).hexdigest()
        self._saved_at = time.monotonic()
        self.outcomes: list[Outcome] = []
        if path is not None:
            check_output(path, _KIND)
        if self._path is not None and self._path.exists():
            saved = records.load(_Saved, self._path, _KIND)
            self.outcomes = saved.outcomes if saved.fit == self._fit else []

    def add(self, outcome: Outcome) -> None:
        self.outcomes.append(outcome)
        if time.monotonic() - self._saved_at > _SECONDS_BETWEEN_SAVES:
            self.save()

    def save(self) -> None:
        if self._path is not None and self.outcomes:
            records.save(_Saved(fit=self._fit, outcomes=self.outcomes), self._path, _KIND)
        self._saved_at = time.monotonic()

    def discard(self) -> None:
        if self._path is not None:
            self._path.unlink(missing_ok=True)
