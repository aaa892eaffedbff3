"""What every audit does: draw rows, take answers, report, and keep itself in a file."""

import copy
import hashlib
import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

import numpy as np

from shiftgauge.audit import cautions, checks, storage
from shiftgauge.audit.answers import Answers, answers_for
from shiftgauge.audit.bounds import sample
from shiftgauge.audit.bounds.betting import NO_BET, Terms
from shiftgauge.audit.bounds.forecast import labels_to_verdict
from shiftgauge.audit.bounds.questions import metric_of, question_for
from shiftgauge.audit.bounds.tally import Tally
from shiftgauge.audit.identity import AuditedModel
from shiftgauge.audit.inputs.origin import Origin
from shiftgauge.audit.judges.results import Judge, judge_of
from shiftgauge.audit.pool import OUTSIDE, Pool
from shiftgauge.audit.state import SKIPPED, Progress, Settings, merged
from shiftgauge.audit.wording import described
from shiftgauge.core.arrays import Ints
from shiftgauge.core.checks import whole
from shiftgauge.core.errors import InputError
from shiftgauge.core.notices import Notice
from shiftgauge.estimation.verdicts import Claim, Verdict, decide
from shiftgauge.storage.files import PathLike, resolved
from shiftgauge.tasks import Metric


class BaseAudit:
    origin: Origin | None
    """Where the rows live, if the audit was started from a file."""
    _KIND: str | None = None
    """The only kind that this class opens."""

    def _begin(
        self,
        pool: Pool,
        settings: Settings,
        notices: Sequence[Notice] = (),
        models: Sequence[AuditedModel] = (),
    ) -> None:
        self._pool, self._settings, self._notices, self._models = (
            pool,
            settings,
            tuple(notices),
            tuple(models),
        )
        self._metric = metric_of(settings.metric, pool)
        self._question = question_for(self._metric, pool)
        self._risk = (1 - settings.level) / 2
        self._reader = answers_for(pool)
        self._answers_on_disk: dict[Path, dict[int, str]] = {}
        self._last_empirical: tuple[dict[int, int] | None, dict[str, Any] | None] = None, None
        self.origin = None
        self._start_over([])

    def _start_over(self, sampled: list[int]) -> None:
        """With no row drawn, and ready for these rows of the user's sample to come first."""
        budget = self._settings.budget and self._settings.budget - len(sampled)
        self._tallies = self._question.tallies(self._risk, self._settings.require, budget)
        for tally in self._tallies:
            tally.expect_sample(sum(map(tally.holds, sampled)))
        self._sampled = sampled
        self._draws: dict[int, Terms] = {}
        self._answers: dict[int, str] = {}
        """As they were given, since how earlier labels were written shows what later ones mean."""
        self._spellings: Counter[str] = Counter()

    def draw(self, count: int = 1) -> Ints:
        """The numbers of `count` more rows to label. Fewer come when the pool or the budget runs out."""
        count = min(whole(count, "the number of rows to draw", 0), self._drawable)
        return np.array([self._draw_one() for _ in range(count)], dtype=np.intp)

    def _draw_one(self) -> int:
        tally = self._question.next_tally(self._tallies)
        row, terms = tally.choose(_uniforms(self._settings.seed, len(self._draws)))
        self._add(row, terms)
        return row

    def _add(self, row: int, terms: Terms) -> None:
        self._draws[row] = terms
        if tally := self._tally_of(row):
            tally.add(row, terms)

    def record_sample(self, rows: Any, labels: Any) -> None:
        """Take a sample that you drew yourself. It comes once, before any `draw`, and draws may follow.

        The guarantee then assumes that the rows were drawn uniformly at random, and that their number was
        fixed before any label was seen. So give every one of them, with None for a missing label.

        The sample's exact hypergeometric interval takes 80% of the risk, and the bets keep the rest for
        later draws. With `budget=len(rows)` it takes all. In a paired audit, and with grades, the sample only
        feeds the bets.
        """
        if self._draws:
            raise InputError(
                f"A sample comes once, before any draw, but this audit has {len(self._draws):,} rows. "
                "Correct their labels with `record`, or start a new audit for the sample."
            )
        numbers = checks.sample_rows(rows, self._pool, self._settings.budget)
        given = checks.labels_by_row(numbers.tolist(), labels, self._reader, blanks_allowed=True)
        self._reader.check(Counter(given.values()))
        if sample.follows_order(numbers, self._pool.included):
            self._notices += (cautions.crowded_sample(),)
        self._start_over(sample.shuffled(numbers, self._settings.seed).tolist())
        for row in self._sampled:
            # A later row's label would show that it is in the sample, so a bet knows only earlier ones.
            tally = self._tally_of(row)
            self._add(row, tally.uniform_terms(row) if tally else NO_BET)
            self._answer(row, given.get(row))

    def record(self, rows: Any, labels: Any) -> None:
        """Take the classes or grades of any drawn rows, in any order. A later one replaces an earlier one."""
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
                    "the guarantee. Give only drawn rows; a random sample of your own goes to record_sample "
                    "(audit record-sample). Nothing was changed."
                )
        return numbers

    def _answer(self, row: int, answer: str | None) -> None:
        value = None
        if answer:
            value = self._question.value(self._pool.decisions[:, row], self._reader.number(answer))
            self._spellings[answer] += 1
        if tally := self._tally_of(row):
            tally.reveal(row, value)
        if before := self._answers.pop(row, None):
            self._spellings -= Counter([before])
        if answer is not None:
            self._answers[row] = answer

    def _tally_of(self, row: int) -> Tally | None:
        """None for a row of the user's sample whose label cannot change the metric."""
        return next((tally for tally in self._tallies if tally.holds(row)), None)

    @property
    def name(self) -> str:
        """Tells this audit from one of other rows or settings."""
        return self._settings.name

    @property
    def classes(self) -> tuple[str, ...]:
        return self._pool.classes

    @property
    def labels(self) -> dict[int, Any]:
        """The class or grade of each row that has one, in the order of drawing."""
        return {row: self._reader.value(self._answers[row]) for row in self._draws if self._answers.get(row)}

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
        if counts_from_one(self):
            return self._metric.bounds
        if self._pool.scale and self._labelled == self._size:
            return (self._exact_mean(),) * 2
        return self._question.interval([tally.bounds() for tally in self._tallies])

    def _exact_mean(self) -> float:
        """In the rows' order and the grades' units, so that it is the user's own mean to the last digit."""
        grades = np.zeros(self._pool.decisions.shape[1])
        for row in filter(self._tally_of, self._answers):
            grades[row] = self._reader.number(self._answers[row])
        return float(grades[self._pool.included].mean())

    @property
    def verdict(self) -> Verdict | None:
        """By the guaranteed interval alone."""
        return decide(self._metric, [Claim(*self._interval(), "guaranteed")], self._settings.require).verdict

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
        require, labelled = self._settings.require, self._labelled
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
    def judges(self) -> tuple[Judge, ...]:
        """Each judge's own figure, and how far that is from the truth."""
        found = (self.estimate, *self._interval()) if self._pool.judges else (None, 0, 0)
        return tuple(judge_of(witness, *found) for witness in self._pool.judges)

    @property
    def labels_saved(self) -> int | None:
        """Roughly how many more labels this width would take without the judges. None until that shows."""
        saved = [tally.labels_saved() for tally in self._tallies] if self._pool.judges else [None]
        return None if None in saved else sum(filter(None, saved))

    @property
    def _labelled(self) -> int:
        return sum(tally.labelled for tally in self._tallies)

    @property
    def _size(self) -> int:
        return sum(tally.size for tally in self._tallies)

    @property
    def _drawable(self) -> int:
        return sum(tally.drawable for tally in self._tallies)

    @property
    def warnings(self) -> tuple[Notice, ...]:
        bets = list(self._draws.values())[len(self._sampled) :] if self._tallies[0].bets else []
        spent = not self._drawable and not len(self.pending)
        found = (
            cautions.trained_rows(self._pool.trained),
            cautions.own_sample(len(self._sampled), sum(not self._tally_of(row) for row in self._sampled)),
            *self._notices,
            *self._reader.notices(self._spellings),
            cautions.skipped_rows(len(self.skipped)),
            cautions.late_rows([row in self._answers for row in self._draws]),
            cautions.parallel_draws(bets.count(NO_BET)),
            cautions.undefined_metric(self._question.metric([tally.bounds()[1] for tally in self._tallies])),
            cautions.nothing_left(spent and self.verdict == "label"),
        )
        return tuple(notice for notice in found if notice is not None)

    def summary(self) -> dict[str, Any]:
        """The settings and the result, as plain values for JSON. Nothing else rests on "empirical"."""
        judges = {"judges": list(map(asdict, self.judges)), "labels_saved": self.labels_saved}
        return {**self._guarantee(), **judges, "empirical": self._empirical()}

    def _empirical(self) -> dict[str, Any] | None:
        if self._pool.expectation is None:
            return None
        answers = {} if counts_from_one(self) else self._answers
        labels = {row: int(self._reader.number(answers[row])) for row in self._draws if answers.get(row)}
        if labels != self._last_empirical[0]:
            found = self._pool.expectation.given(labels, self.classes, self._metric, self._settings.level)
            self._last_empirical = labels, found
        return copy.copy(self._last_empirical[1])

    def _guarantee(self) -> dict[str, Any]:
        return {
            "name": self.name,
            **self._settings.model_dump(exclude={"pool", "data"}),
            "bounds": self._pool.scale and [self._pool.scale.low, self._pool.scale.high],
            "higher_is_better": self._metric.higher_is_better,
            "models": model_names(self),
            "estimate": self.estimate,
            "low": self.low,
            "high": self.high,
            "interval": "guaranteed",
            "verdict": self.verdict,
            "labels_needed": self.labels_needed,
            "pool_rows": self._size,
            "excluded": len(self.excluded),
            "drawn": len(self._draws),
            "sampled": len(self._sampled),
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
        return described(self.summary(), self._metric)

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
            self.origin, self._notices, self._models = joined.origin, joined.notices, joined.models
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
            sampled=len(self._sampled),
            models=self._models,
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
        self.origin, self._notices, self._models = progress.origin, progress.notices, progress.models
        self._adopt(progress.answers)

    def _adopt(self, answers: Mapping[int, str]) -> None:
        for row in self._draws:
            if answers.get(row) != self._answers.get(row):
                self._answer(row, answers.get(row))


# The package reads an audit through these functions, which users' programs do not get.


def pool_in(audit: BaseAudit) -> Pool:
    return audit._pool


def guarantee_in(audit: BaseAudit) -> dict[str, Any]:
    """The summary without the empirical estimate, which is the slow part."""
    return audit._guarantee()


def metric_in(audit: BaseAudit) -> Metric:
    return audit._metric


def models_in(audit: BaseAudit) -> tuple[AuditedModel, ...]:
    return audit._models or (AuditedModel(),) * len(audit._pool.decisions)


def forget_leaflets(audit: BaseAudit) -> None:
    """For a model that was never checked against its leaflet, so that the audit does not vouch for it."""
    audit._models = tuple(AuditedModel(name=model.name) for model in audit._models)


def model_names(audit: BaseAudit) -> list[str] | None:
    """None for one model."""
    noun = "system" if audit._pool.scale else "model"
    names = [model.name or f"{noun} {letter}" for model, letter in zip(models_in(audit), "AB", strict=False)]
    return names if len(names) == 2 else None


def counts_from_one(audit: BaseAudit) -> bool:
    return audit._reader.counts_from_one(audit._answers, audit._spellings, audit._pool.decisions)


def reader_in(audit: BaseAudit) -> Answers:
    return audit._reader


def texts_in(audit: BaseAudit) -> dict[int, str]:
    """The labels as a sheet or the page would give them."""
    return {row: audit._reader.name(answer) for row, answer in audit._answers.items() if answer}


def name_after(audit: BaseAudit, origin: Origin) -> None:
    """For a new audit of grades, so that it refuses a sheet of other rows."""
    audit._settings = audit._settings.model_copy(update={"data": origin.fingerprint})


def _uniforms(seed: int, turn: int) -> Iterator[float]:
    """Random numbers for one draw. Hashing leaves no generator to store, and is the same in any NumPy."""
    for attempt in itertools.count():
        digest = hashlib.blake2b(f"{seed} {turn} {attempt}".encode(), digest_size=6).digest()
        yield int.from_bytes(digest) / 2**48
