"""How an audit keeps itself in a file, which other writers may change too."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import numpy as np

from shiftgauge.audit import storage
from shiftgauge.audit.bounds.betting import NO_BET, Terms
from shiftgauge.audit.ledger import Ledger
from shiftgauge.audit.state import Progress, merged
from shiftgauge.audit.team.book import Book
from shiftgauge.core.errors import InputError
from shiftgauge.storage.files import PathLike, resolved


class Saved(Ledger):
    _KIND: str | None = None
    """The only kind that this class opens."""

    def save(self, path: PathLike) -> None:
        """Write the audit, first taking in whatever another writer has added to that file."""
        path = resolved(path)
        with storage.locked(path):
            if path.exists() and path.stat().st_size:
                self._absorb(path, storage.read(path))
            self._write(path)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Resume a saved audit. It needs neither the predictions nor the leaflet."""
        path = resolved(path)
        stored = storage.read(path)
        pool = storage.read_pool(path, stored)
        kind = "Paired" * (len(pool.decisions) == 2) + "Mean" * bool(pool.scale) + "Audit"
        if cls._KIND not in (None, kind):
            raise InputError(f"{path} holds another kind of audit. Open it with {kind}.load.")
        audit = cls.__new__(cls)
        audit._begin(pool, stored.settings)
        audit._replay(stored.progress)
        audit._on_disk[path] = stored.progress
        return audit

    @classmethod
    @contextmanager
    def editing(cls, path: PathLike) -> Iterator[Self]:
        """Load, change and save an audit while other writers wait. An error leaves the file as it was."""
        path = resolved(path)
        if not path.exists():
            raise InputError(f"There is no audit {path}. Check the path, or start one.")
        with storage.locked(path):
            audit = cls.load(path)
            yield audit
            audit.save(path)

    def _absorb(self, path: Path, stored: storage.Stored) -> None:
        differing = [name for name, value in stored.settings if getattr(self._settings, name) != value]
        if differing:
            raise InputError(
                f"{path} holds an audit with another {' and '.join(differing)}, and saving over it would "
                "lose its labels. Choose another file."
            )
        ours = self._progress()
        joined = merged(ours, stored.progress, self._on_disk.get(path), self._reader.same)
        if np.array_equal(joined.rows, ours.rows) and np.array_equal(joined.terms, ours.terms):
            self._adopt(joined)
        else:
            self._replay(joined)
        self._on_disk[path] = stored.progress

    def _write(self, path: Path) -> None:
        progress = self._progress()
        storage.write(path, self._settings, progress, self._pool)
        self._on_disk[path] = progress

    def _progress(self) -> Progress:
        return Progress(
            rows=np.array(list(self._draws)),
            terms=np.array(list(self._draws.values())).reshape(-1, len(NO_BET)),
            marks=self._book.marks,
            holds=tuple(self._holds),
            origin=self.origin,
            notices=self._notices,
            sampled=len(self._sampled),
            models=self._models,
            imported=dict(sorted(self._imported.items())),
        )

    def _replay(self, progress: Progress) -> None:
        self._start_over(progress.rows[: progress.sampled].tolist())
        for turn, (row, terms) in enumerate(
            zip(progress.rows.tolist(), progress.terms.tolist(), strict=True)
        ):
            sampled = turn < progress.sampled and 0 <= row < self._pool.decisions.shape[1]
            if not (sampled or self._tally_of(row)):
                raise InputError(
                    f"The audit's file holds row {row}, which is not in its pool. Restore the file."
                )
            self._add(row, Terms(*terms))
        self._adopt(progress)

    def _adopt(self, progress: Progress) -> None:
        self.origin, self._notices, self._models = progress.origin, progress.notices, progress.models
        self._holds, self._imported = list(progress.holds), dict(progress.imported)
        if progress.marks != self._book.marks:
            self._book = Book(self._reader.same, progress.marks)
            self._count(self._draws)
