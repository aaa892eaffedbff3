"""What every audit reports."""

import copy
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from shiftgauge.audit import cautions, checks
from shiftgauge.audit.bounds.betting import NO_BET
from shiftgauge.audit.bounds.forecast import labels_to_verdict
from shiftgauge.audit.bounds.questions import auditing_in
from shiftgauge.audit.identity import AuditedModel
from shiftgauge.audit.inputs.origin import Origin
from shiftgauge.audit.judges.results import Judge, judge_of
from shiftgauge.audit.pool import OUTSIDE, Pool
from shiftgauge.audit.saving import Saved
from shiftgauge.audit.team.book import Book
from shiftgauge.audit.wording import described
from shiftgauge.core.arrays import Ints
from shiftgauge.core.notices import Notice
from shiftgauge.data.paths import within
from shiftgauge.data.sheets import SKIPPED, Mark
from shiftgauge.estimation.verdicts import Claim, Verdict, decide
from shiftgauge.tasks import Metric
from shiftgauge.tasks.auditing import Answers


class BaseAudit(Saved):
    @property
    def name(self) -> str:
        """Tells this audit from one of other rows or settings."""
        return self._settings.name

    @property
    def classes(self) -> tuple[str, ...]:
        return self._pool.classes

    @property
    def labels(self) -> dict[int, Any]:
        """The class, number, tags or grade of each row that has one, in the order of drawing."""
        return {row: self._reader.value(self._answers[row]) for row in self._draws if self._answers.get(row)}

    @property
    def excluded(self) -> Ints:
        """The rows that are no part of the audit: those named, skipped as bad, or learned by the model."""
        return np.flatnonzero(self._pool.decisions[0] == OUTSIDE)

    @property
    def pending(self) -> Ints:
        """The drawn rows that have neither a label nor a skip, in the order of drawing."""
        return np.array([row for row in self._draws if not self._book.on(row)], dtype=np.intp)

    @property
    def conflicts(self) -> Ints:
        """The rows on which labellers differ. Each counts against both bounds until it is settled."""
        return np.array(list(filter(self._book.in_conflict, self._draws)), dtype=np.intp)

    @property
    def entries(self) -> list[dict[str, Any]]:
        """Every answer in the order given: its "row", "label", "labeller" and "state".

        The state is "counts", "conflict", "settles", "overruled" or "skip".
        """
        return [
            {
                "row": mark.row,
                "label": self._reader.value(mark.label) if mark.label else None,
                "labeller": mark.by or None,
                "state": self._book.state(mark),
            }
            for mark in self._book.marks
        ]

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
        totals = [tally.exact for tally in self._tallies]
        if self._pool.outputs is not None and None not in totals:
            return self._question.interval([(total or 0,) * 2 for total in totals])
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
    def warnings(self) -> tuple[Notice, ...]:
        bets = list(self._draws.values())[len(self._sampled) :] if self._tallies[0].bets else []
        spent = not self._drawable and len(self._answers) == len(self._draws)
        found = (
            cautions.trained_rows(self._pool.trained),
            cautions.own_sample(len(self._sampled), sum(not self._tally_of(row) for row in self._sampled)),
            *self._notices,
            *self._reader.notices({row: text for row, text in self._answers.items() if text}),
            cautions.capped(self._pool.cap, self._at_cap(), self._labelled),
            cautions.open_conflicts(self.conflicts.tolist()),
            cautions.after_settling(list(filter(self._book.contested, self._draws))),
            cautions.skipped_rows(self.skipped.tolist()),
            cautions.late_rows({row: bool(self._book.on(row)) for row in self._draws}),
            cautions.parallel_draws(bets.count(NO_BET)),
            cautions.undefined_metric(self._question.metric([tally.bounds()[1] for tally in self._tallies])),
            cautions.nothing_left(spent and self.verdict == "label"),
        )
        return tuple(notice for notice in found if notice is not None)

    def _at_cap(self) -> list[int]:
        if self._pool.cap is None:
            return []
        auditing, answers = auditing_in(self._settings.metric, self._pool), self._pool.answers
        truths = {row: self._reader.number(text) for row, text in self._answers.items() if text}
        return [row for row, truth in truths.items() if auditing.at_cap(answers[:, row], truth)]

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
            "task": None if self._pool.scale else self._pool.task,
            "cap": self._pool.cap,
            "at_cap": self._pool.cap and len(self._at_cap()),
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
            **self._team(),
            "warnings": [{"code": notice.code, "message": notice.message} for notice in self.warnings],
        }

    def _team(self) -> dict[str, Any]:
        rota = self._rota()
        labelled = Counter(mark.by for mark in self._book.marks if mark.label and not mark.settles)
        out = Counter(name for _, name in rota.holds)
        return {
            "labellers": [
                {"name": name, "labelled": labelled[name], "out": out[name]} for name in sorted(self._names())
            ],
            "agreement": self._book.agreement(),
            "conflicts": len(self.conflicts),
            "second_labels_due": rota.seconds_due,
        }

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}({self._settings.metric} from {self.low:.3f} to {self.high:.3f}, "
            f"{len(self.labels):,} labels, verdict {self.verdict!r})"
        )

    def __str__(self) -> str:
        return described(self.summary(), self._metric)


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


def book_in(audit: BaseAudit) -> Book:
    return audit._book


def imported_in(audit: BaseAudit) -> dict[str, str]:
    return audit._imported


def drawn_in(audit: BaseAudit) -> Collection[int]:
    return audit._draws.keys()


def known_in(audit: BaseAudit, labeller: str | None) -> str:
    return audit._known(labeller)


def check_drawn(audit: BaseAudit, row: int) -> None:
    audit._drawn([row])


def name_in(audit: BaseAudit, labeller: str | None) -> str:
    return audit._named(labeller)


def next_rows(audit: BaseAudit, count: int, labeller: str | None, only_new: bool = False) -> list[int]:
    """The rows for a sheet or the page. Those that are still out come first, unless others have them."""
    return audit._hand(count, audit._named(labeller), only_new)


def put_marks(audit: BaseAudit, sources: Mapping[str, Sequence[Mark]], labeller: str | None) -> None:
    """Record several files' answers, all or none. `labeller` gave those that have no name."""
    marks = checks.together(sources, labeller, audit._names(), audit._reader)
    with within(", ".join(sources)):
        audit._put(marks)


def take_back(audit: BaseAudit, mark: Mark) -> None:
    """Undo one answer, and hand its row to whoever gave it."""
    audit._remove([mark])
    audit._hold([mark.row], mark.by)


def name_after(audit: BaseAudit, origin: Origin) -> None:
    """For a new audit of grades, so that it refuses a sheet of other rows."""
    audit._settings = audit._settings.model_copy(update={"data": origin.fingerprint})
