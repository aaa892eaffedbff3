"""The intervals that a report rests on, in one form whichever result gave them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from shiftgauge.audit.bounds.questions import DIFFERENCE
from shiftgauge.estimation.result import Estimate
from shiftgauge.estimation.verdicts import Verdict, verdict_of
from shiftgauge.monitor import History
from shiftgauge.reporting import words
from shiftgauge.reporting.findings import Findings
from shiftgauge.tasks.classification.metric_names import CLASS_KINDS, COST, shown


@dataclass(frozen=True)
class Claim:
    metric: str
    value: float | None
    low: float
    high: float
    level: float
    require: float | None
    verdict: Verdict | None
    rows: str
    """Which rows it is about, in words."""
    labels: int | None = None
    """How many labels an audit has had. None without an audit."""
    labels_needed: int | None = None
    exhausted: bool = False
    """Whether the audit has no row left to ask about."""

    @property
    def guaranteed(self) -> bool:
        return self.labels is not None

    @property
    def kind(self) -> str:
        return "guaranteed" if self.guaranteed else "empirical"

    @property
    def subject(self) -> str:
        if self.metric == DIFFERENCE:
            return "accuracy of model A less that of model B"
        return words.metric_words(self.metric)

    def number(self, value: float) -> str:
        return shown(value, self.metric)

    @property
    def ends(self) -> tuple[str, str]:
        if not self.guaranteed:
            return self.number(self.low), self.number(self.high)
        # Rounding outwards keeps the printed interval guaranteed.
        low, high = math.floor(round(self.low * 1000, 6)), math.ceil(round(self.high * 1000, 6))
        return self.number(low / 1000), self.number(high / 1000)

    @property
    def required(self) -> str:
        assert self.require is not None
        return f"{self.require:g}" if self.metric == COST else words.exact_percent(self.require)

    @property
    def sentence(self) -> str:
        low, high = self.ends
        interval = f"{self.kind} {words.exact_percent(self.level)} interval"
        if self.labels is None:
            assert self.value is not None
            return (
                f"On {self.rows}, the {self.subject} is estimated at {self.number(self.value)}, and is "
                f"probably between {low} and {high}. That is an {interval}, made without labels."
            )
        return (
            f"On {self.rows}, the {self.subject} is between {low} and {high}. "
            f"That is a {interval}, from {words.counted(self.labels, 'label')}."
        )

    def contradicts(self, other: "Claim") -> bool:
        return self.metric == other.metric and (self.high < other.low or other.high < self.low)


def claims_of(findings: Findings) -> list[Claim]:
    """The audit's claim first, since it outranks a label-free one."""
    if findings.estimate:
        claims = _estimated(findings.estimate, findings.noun)
    else:
        claims = _latest_window(findings.history) if findings.history else []
    if findings.audit is None:
        return claims
    claims = [_audited(findings.audit, findings.noun), *claims]
    return [_held_to_the_strictest(claim, claims) for claim in claims]


def _held_to_the_strictest(claim: Claim, claims: Sequence[Claim]) -> Claim:
    """An audit that was started with a lower requirement must not pass a model that misses the higher."""
    asked = [other.require for other in claims if other.metric == claim.metric and other.require is not None]
    if not asked or max(asked) == claim.require:
        return claim
    verdict = verdict_of(claim.low, claim.high, max(asked))
    return replace(claim, require=max(asked), verdict=verdict, labels_needed=None)


def metric_of(estimate: Estimate) -> str:
    """As an audit spells it. With two classes, an estimate's plain "recall" is that of the second."""
    plain = estimate.metric in CLASS_KINDS
    return f"{estimate.metric}:{list(estimate.class_shares)[-1]}" if plain else estimate.metric


def _estimated(estimate: Estimate, noun: str) -> list[Claim]:
    rows = words.counted(estimate.rows, f"new {noun}")
    accuracy = Claim(
        "accuracy", estimate.accuracy, estimate.low, estimate.high, estimate.level, None, None, rows
    )
    asked = estimate.metrics[estimate.metric].interval
    if asked is None:
        return [accuracy]
    claim = Claim(metric_of(estimate), *asked, estimate.level, estimate.require, estimate.verdict, rows)
    return [claim] if estimate.metric == "accuracy" else [claim, accuracy]


def _latest_window(history: History) -> list[Claim]:
    for window in reversed(history.windows):
        if window.low is not None and window.high is not None:
            rows = f"the {window.rows:,} rows of the latest estimated window, {words.quoted(window.name)}"
            asked = history.settings.level, history.settings.require, window.verdict
            return [Claim("accuracy", window.accuracy, window.low, window.high, *asked, rows)]
    return []


def _audited(summary: Mapping[str, Any], noun: str) -> Claim:
    rows = summary["pool_rows"]
    return Claim(
        **{name: summary[name] for name in ("metric", "low", "high", "level", "require", "verdict")},
        value=summary["estimate"],
        rows=f"the audit's {rows:,} {noun}s" if summary["metric"] == "accuracy" else f"the audit's {noun}s",
        labels=summary["labelled"],
        labels_needed=summary["labels_needed"],
        exhausted=not summary["pending"] + summary["drawable"],
    )
