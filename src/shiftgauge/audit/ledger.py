"""The rows that an audit has drawn, and the answers that it has taken."""

import hashlib
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from shiftgauge.audit import cautions, checks
from shiftgauge.audit.answers import answers_for
from shiftgauge.audit.bounds import sample
from shiftgauge.audit.bounds.betting import NO_BET, Terms
from shiftgauge.audit.bounds.questions import metric_of, question_for
from shiftgauge.audit.bounds.tally import Tally
from shiftgauge.audit.identity import AuditedModel
from shiftgauge.audit.inputs.origin import Origin
from shiftgauge.audit.pool import Pool
from shiftgauge.audit.state import Progress, Settings
from shiftgauge.audit.team.book import Book, spelt
from shiftgauge.audit.team.rota import Hold, Rota
from shiftgauge.core.arrays import Ints
from shiftgauge.core.checks import whole
from shiftgauge.core.errors import InputError, listed
from shiftgauge.core.notices import Notice
from shiftgauge.data.sheets import SKIPPED, Mark


class Ledger:
    origin: Origin | None
    """Where the rows live, if the audit was started from a file."""

    def _begin(
        self,
        pool: Pool,
        settings: Settings,
        notices: Sequence[Notice] = (),
        models: Sequence[AuditedModel] = (),
    ) -> None:
        self._imported: dict[str, str] = {}
        self._pool, self._settings, self._notices, self._models = (
            pool,
            settings,
            tuple(notices),
            tuple(models),
        )
        self._metric = metric_of(settings.metric, pool)
        self._question = question_for(settings.metric, pool)
        self._risk = (1 - settings.level) / 2
        self._reader = answers_for(pool)
        self._on_disk: dict[Path, Progress] = {}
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
        """Those that stand, as they were written, since that shows what later ones mean."""
        self._spellings: Counter[str] = Counter()
        self._book = Book(self._reader.same)
        self._holds: list[Hold] = []

    def draw(self, count: int = 1, *, labeller: str | None = None) -> Ints:
        """The numbers of `count` more rows to label. Fewer come when the pool or the budget runs out.

        A `labeller` has them out, so that nobody else is handed them, and first gets the rows that wait for
        a second person.
        """
        count = whole(count, "the number of rows to draw", 0)
        return np.array(self._hand(count, self._named(labeller), only_new=True), dtype=np.intp)

    def _hand(self, count: int, by: str, only_new: bool) -> list[int]:
        rows = self._rota().offered(by, only_new)[:count] if by or not only_new else []
        rows += [self._draw_one() for _ in range(min(count - len(rows), self._drawable))]
        self._hold(rows, by)
        return rows

    def _hold(self, rows: Sequence[int], by: str) -> None:
        if by:
            self._holds = list(dict.fromkeys([*self._rota().holds, *((row, by) for row in rows)]))

    def _rota(self) -> Rota:
        return Rota(self._book, list(self._draws), self._settings.twice, self._holds)

    def _names(self) -> list[str]:
        names = dict.fromkeys([*(mark.by for mark in self._book.marks), *(name for _, name in self._holds)])
        return list(filter(None, names))

    def _named(self, labeller: Any) -> str:
        return spelt(labeller, () if labeller is None else self._names())

    def _draw_one(self) -> int:
        tally = self._question.next_tally(self._tallies)
        row, terms = tally.choose(_uniforms(self._settings.seed, len(self._draws)))
        self._add(row, terms)
        return row

    def _add(self, row: int, terms: Terms) -> None:
        self._draws[row] = terms
        if tally := self._tally_of(row):
            tally.add(row, terms)

    def record_sample(self, rows: Any, labels: Any, *, labeller: str | None = None) -> None:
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
        by = self._named(labeller)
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
            if row in given:
                self._book.put(Mark(row, given[row], by))
                self._count([row])

    def record(self, rows: Any, labels: Any, *, labeller: str | None = None) -> None:
        """Take the labels of any drawn rows, in any order.

        A label replaces an earlier one from the same or an unnamed labeller. Where two people differ, the
        row counts as unlabelled until it is settled.
        """
        self._put(self._marks(rows, labels, labeller, settles=False))

    def settle(self, rows: Any, labels: Any, *, labeller: str | None = None) -> None:
        """Give these rows the labels that stand, whatever their labellers said or will say."""
        self._put(self._marks(rows, labels, labeller, settles=True))

    def _marks(self, rows: Any, labels: Any, labeller: str | None, settles: bool) -> list[Mark]:
        by, given = self._named(labeller), checks.labels_by_row(self._drawn(rows), labels, self._reader)
        return [Mark(row, label, by, settles) for row, label in given.items()]

    def _put(self, marks: Sequence[Mark]) -> None:
        given = {mark.row: mark.label for mark in marks if mark.label}
        replaced = Counter(self._answers[row] for row in given if row in self._answers)
        self._reader.check(self._spellings - replaced + Counter(given.values()), set(given.values()))
        for mark in marks:
            self._book.put(mark)
        self._count(mark.row for mark in marks)

    def skip(self, rows: Any, *, labeller: str | None = None) -> None:
        """Stop waiting for these rows. Each counts against both bounds until it gets a label."""
        by = self._named(labeller)
        self._put([Mark(row, SKIPPED, by) for row in self._drawn(rows)])

    def withdraw(self, rows: Any, *, labeller: str | None = None) -> None:
        """Undo these rows' labels, skips and settlements: everyone's, or only those of one `labeller`."""
        by, numbers = self._known(labeller), self._drawn(rows)
        self._remove([mark for row in numbers for mark in self._book.on(row) if not by or mark.by == by])

    def _remove(self, marks: Sequence[Mark]) -> None:
        self._holds = self._holds and self._rota().holds
        self._book.remove(marks)
        self._count(mark.row for mark in marks)

    def release(self, labeller: str) -> None:
        """Let others have the rows that this person has out."""
        by = self._known(labeller or "")
        self._holds = [(row, name) for row, name in self._holds if name != by]

    def _known(self, labeller: str | None) -> str:
        if (by := self._named(labeller)) and by not in self._names():
            raise InputError(
                f"Nobody called {by!r} has labels or rows in this audit. Its labellers are "
                f"{listed(self._names(), 20) or 'all unnamed'}."
            )
        return by

    def _count(self, rows: Iterable[int]) -> None:
        """Bring the tallies up to date with the book."""
        for row in rows:
            if (answer := self._book.standing(row)) != self._answers.get(row):
                self._answer(row, answer)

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
            value = self._question.value(self._pool.answers[:, row], self._reader.number(answer))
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
    def _drawable(self) -> int:
        return sum(tally.drawable for tally in self._tallies)


def _uniforms(seed: int, turn: int) -> Iterator[float]:
    """Random numbers for one draw. Hashing leaves no generator to store, and is the same in any NumPy."""
    for attempt in itertools.count():
        digest = hashlib.blake2b(f"{seed} {turn} {attempt}".encode(), digest_size=6).digest()
        yield int.from_bytes(digest) / 2**48
