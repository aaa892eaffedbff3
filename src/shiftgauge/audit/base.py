"""What every audit does: draw rows, take answers, report, and keep itself in a file."""

import hashlib
import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import numpy as np

from shiftgauge.audit import cautions, checks, storage
from shiftgauge.audit.bounds.betting import NO_BET, Terms
from shiftgauge.audit.bounds.forecast import labels_to_verdict
from shiftgauge.audit.bounds.questions import question_for
from shiftgauge.audit.bounds.tally import Tally
from shiftgauge.audit.origin import Origin
from shiftgauge.audit.pool import OUTSIDE, Pool
from shiftgauge.audit.state import SKIPPED, Progress, Settings, merged
from shiftgauge.audit.wording import described
from shiftgauge.core.arrays import Ints
from shiftgauge.core.classes import LabelReader
from shiftgauge.core.errors import InputError
from shiftgauge.core.notices import Notice
from shiftgauge.estimation.verdicts import Verdict, verdict_of
from shiftgauge.storage.files import PathLike, resolved


class BaseAudit:
    origin: Origin | None
    """Where the rows live, if the audit was started from a file."""
    _MODELS: tuple[int, ...] = (1, 2)

    def _begin(self, pool: Pool, settings: Settings, notices: Sequence[Notice] = ()) -> None:
        self._pool, self._settings, self._notices = pool, settings, tuple(notices)
        self._question = question_for(settings.metric, pool)
        self._risk = (1 - settings.level) / 2
        self._tallies = self._question.tallies(self._risk, settings.require, settings.budget)
        self._draws: dict[int, Terms] = {}
        self._answers: dict[int, str] = {}
        """As they were given, since how earlier labels were written shows what later ones mean."""
        self._spellings: Counter[str] = Counter()
        self._reader = LabelReader(pool.classes)
        self._answers_on_disk: dict[Path, dict[int, str]] = {}
        self.origin = None

    def draw(self, count: int = 1) -> Ints:
        """The numbers of `count` more rows to label. Fewer come when the pool or the budget runs out."""
        count = min(checks.whole_number(count, "the number of rows to draw", 0), self._drawable)
        return np.array([self._draw_one() for _ in range(count)], dtype=np.intp)

    def _draw_one(self) -> int:
        tally = self._question.next_tally(self._tallies)
        row, terms = tally.choose(_uniforms(self._settings.seed, len(self._draws)))
        tally.add(row, terms)
        self._draws[row] = terms
        return row

    def record(self, rows: Any, labels: Any) -> None:
        """Take the true classes of any drawn rows, in any order. A later label replaces an earlier one."""
        given = checks.labels_by_row(self._drawn(rows), labels, self._reader)
        replaced = Counter(self._answers[row] for row in given if row in self._answers)
        self._reader.check(self._spellings - replaced + Counter(given.values()), set(given.values()))
        for row, name in given.items():
            self._answer(row, name)

    def skip(self, rows: Any) -> None:
        """Stop waiting for these rows. Each counts against both bounds until it gets a label."""
        for row in self._drawn(rows):
            if row not in self._answers:
                self._answer(row, SKIPPED)

    def withdraw(self, rows: Any) -> None:
        """Undo these rows' labels or skips, so that they are pending again."""
        for row in self._drawn(rows):
            self._answer(row, None)

    def _drawn(self, rows: Any) -> list[int]:
        numbers: list[int] = checks.row_numbers(rows).tolist()
        for row in numbers:
            if row not in self._draws:
                raise InputError(
                    f"Row {row} was never drawn by this audit, and a row chosen in any other way would void "
                    "the guarantee. Give only drawn rows. Nothing was changed."
                )
        return numbers

    def _answer(self, row: int, answer: str | None) -> None:
        value = None
        if answer:
            value = self._question.value(self._pool.decisions[:, row], self._reader.number(answer))
            self._spellings[answer] += 1
        self._tally_of(row).reveal(row, value)
        if before := self._answers.pop(row, None):
            self._spellings -= Counter([before])
        if answer is not None:
            self._answers[row] = answer

    def _tally_of(self, row: int) -> Tally:
        for tally in self._tallies:
            if 0 <= row < len(tally.part.cells) and tally.part.cells[row] != OUTSIDE:
                return tally
        raise InputError(f"The audit's file holds row {row}, which is not in its pool. Restore the file.")

    @property
    def name(self) -> str:
        """Tells this audit from one of other rows or settings."""
        return self._settings.name

    @property
    def classes(self) -> tuple[str, ...]:
        return self._pool.classes

    @property
    def labels(self) -> dict[int, str]:
        """The label of each row that has one, in the order of drawing."""
        return {row: self._reader.name(self._answers[row]) for row in self._draws if self._answers.get(row)}

    @property
    def excluded(self) -> Ints:
        """The rows that are no part of the audit: those named, skipped as bad, or learned by the model."""
        return np.flatnonzero(self._pool.decisions[0] == OUTSIDE)

    @property
    def pending(self) -> Ints:
        """The drawn rows that have neither a label nor a skip, in the order of drawing."""
        return np.array([row for row in self._draws if row not in self._answers], dtype=np.intp)

    @property
    def skipped(self) -> Ints:
        return np.array([row for row in self._draws if self._answers.get(row) == SKIPPED], dtype=np.intp)

    @property
    def low(self) -> float:
        return self._interval()[0]

    @property
    def high(self) -> float:
        return self._interval()[1]

    def _interval(self) -> tuple[float, float]:
        if self._reader.unsettled(self._spellings):
            decisions = self._pool.decisions[:, list(self._answers)]
            # The labels say nothing until it is known where they count from.
            if self._reader.fits_from_one(list(self._answers.values()), decisions):
                return self._question.widest
        return self._question.interval([tally.bounds() for tally in self._tallies])

    @property
    def verdict(self) -> Verdict | None:
        return verdict_of(*self._interval(), self._settings.require)

    @property
    def estimate(self) -> float | None:
        """The best single value, which carries no guarantee. None while nothing is known."""
        low, high = self._interval()
        if low < high and not any(self._answers.values()):
            return None
        value = self._question.metric([tally.estimate() for tally in self._tallies])
        return None if value is None else min(max(value, low), high)

    @property
    def labels_needed(self) -> int | None:
        """Roughly how many more labels a verdict takes. None without a requirement."""
        require, labelled = self._settings.require, len(self.labels)
        if require is None or self.verdict != "label":
            return None if require is None else 0
        if self._settings.budget is not None:
            return sum(tally.budget or 0 for tally in self._tallies) - labelled
        if labelled == self._size:
            return 0
        estimate = require if self.estimate is None else self.estimate
        reach = estimate - self.low if estimate >= require else self.high - estimate
        return labels_to_verdict(labelled, self._size, abs(estimate - require), reach, self._risk)

    @property
    def _size(self) -> int:
        return sum(tally.size for tally in self._tallies)

    @property
    def _drawable(self) -> int:
        return sum(tally.drawable for tally in self._tallies)

    @property
    def warnings(self) -> tuple[Notice, ...]:
        betting = self._settings.budget is None
        spent = not self._drawable and not len(self.pending)
        found = (
            cautions.trained_rows(self._pool.trained),
            *self._notices,
            cautions.unknown_labels(self._reader.unknown(self._spellings.elements())),
            *self._reader.doubts(self._spellings),
            cautions.skipped_rows(len(self.skipped)),
            cautions.late_rows([row in self._answers for row in self._draws]),
            cautions.parallel_draws(sum(terms == NO_BET for terms in self._draws.values()) if betting else 0),
            cautions.undefined_metric(self._question.metric([tally.bounds()[1] for tally in self._tallies])),
            cautions.nothing_left(spent and self.verdict == "label"),
        )
        return tuple(notice for notice in found if notice is not None)

    def summary(self) -> dict[str, Any]:
        """The settings and the result, as plain values for JSON."""
        return {
            "name": self.name,
            **self._settings.model_dump(exclude={"pool"}),
            "estimate": self.estimate,
            "low": self.low,
            "high": self.high,
            "interval": "guaranteed",
            "verdict": self.verdict,
            "labels_needed": self.labels_needed,
            "pool_rows": self._size,
            "excluded": len(self.excluded),
            "drawn": len(self._draws),
            "drawable": self._drawable,
            "labelled": len(self.labels),
            "pending": len(self.pending),
            "skipped": len(self.skipped),
            "warnings": [{"code": notice.code, "message": notice.message} for notice in self.warnings],
        }

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}({self._settings.metric} from {self.low:.3f} to {self.high:.3f}, "
            f"{len(self.labels):,} labels, verdict {self.verdict!r})"
        )

    def __str__(self) -> str:
        return described(self.summary())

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
        if len(pool.decisions) not in cls._MODELS:
            right = "Audit" if len(pool.decisions) == 1 else "PairedAudit"
            raise InputError(f"{path} holds another kind of audit. Open it with {right}.load.")
        audit = cls.__new__(cls)
        audit._begin(pool, stored.settings)
        audit._replay(stored.progress)
        audit._answers_on_disk[path] = stored.progress.answers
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
        joined = merged(ours, stored.progress, self._answers_on_disk.get(path, {}))
        if np.array_equal(joined.rows, ours.rows) and np.array_equal(joined.terms, ours.terms):
            self._adopt(joined.answers)
            self.origin, self._notices = joined.origin, joined.notices
        else:
            self._replay(joined)
        self._answers_on_disk[path] = stored.progress.answers

    def _write(self, path: Path) -> None:
        progress = self._progress()
        storage.write(path, self._settings, progress, self._pool)
        self._answers_on_disk[path] = progress.answers

    def _progress(self) -> Progress:
        return Progress(
            rows=np.array(list(self._draws)),
            terms=np.array(list(self._draws.values())).reshape(-1, len(NO_BET)),
            answers=dict(sorted(self._answers.items())),
            origin=self.origin,
            notices=self._notices,
        )

    def _replay(self, progress: Progress) -> None:
        for tally in self._tallies:
            tally.clear()
        self._draws = dict(
            zip(progress.rows.tolist(), map(Terms._make, progress.terms.tolist()), strict=True)
        )
        for row, terms in self._draws.items():
            self._tally_of(row).add(row, terms)
        self._answers, self._spellings, self.origin = {}, Counter(), progress.origin
        self._notices = progress.notices
        self._adopt(progress.answers)

    def _adopt(self, answers: Mapping[int, str]) -> None:
        for row in self._draws:
            if answers.get(row) != self._answers.get(row):
                self._answer(row, answers.get(row))


def _uniforms(seed: int, turn: int) -> Iterator[float]:
    """Random numbers for one draw. Hashing leaves no generator to store, and is the same in any NumPy."""
    for attempt in itertools.count():
        digest = hashlib.blake2b(f"{seed} {turn} {attempt}".encode(), digest_size=6).digest()
        yield int.from_bytes(digest) / 2**48
