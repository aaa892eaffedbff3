"""The intervals that a report rests on, in one form whichever result gave them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from shiftgauge.audit.wording import outwards
from shiftgauge.estimation.result import Estimate
from shiftgauge.estimation.verdicts import Claim, Verdict
from shiftgauge.reporting import words
from shiftgauge.reporting.findings import Findings
from shiftgauge.reporting.monitors.figures import estimated, is_exact
from shiftgauge.tasks import Metric


@dataclass(frozen=True, kw_only=True)
class Statement(Claim):
    source: Literal["audit", "estimate", "monitor", "comparison"]
    metric: Metric
    value: float | None
    level: float
    rows: int
    where: str
    """Which rows it is about, in words."""
    labels: int
    earlier_labels: int = 0
    """Those of other rows, which recalibrated it."""

    @property
    def ends(self) -> str:
        low, high = self.low, self.high
        if self.kind == "exact":
            return self.metric.shown(low)
        if math.isinf(high):
            return f"at least {self.metric.shown(outwards(low, low, self.metric)[0])}"
        if self.kind == "guaranteed":
            low, high = outwards(low, high, self.metric)
        return f"{self.metric.shown(low)} to {self.metric.shown(high)}"

    @property
    def sentence(self) -> str:
        opening = f"On {self.where}, the {words.metric_words(self.metric)} is"
        between = self.ends if math.isinf(self.high) else f"between {self.ends.replace(' to ', ' and ')}"
        labels = words.counted(self.labels, "label")
        interval = f"{self.kind} {words.exact_percent(self.level)} interval"
        value = None if self.value is None else self.metric.shown(self.value)
        if self.kind == "exact":
            return f"{opening} {self.ends}. That is exact, from {labels}."
        if self.kind == "guaranteed":
            guess = f" The best guess is {value}." if value else ""
            return f"{opening} {between}. That is a {interval}, from {labels}.{guess}"
        made = f"made {words.made_with(self.labels)}"
        if self.earlier_labels:
            made += f" of these rows, and {words.made_with(self.earlier_labels)} of earlier ones"
        return f"{opening} estimated at {value}, and is probably {between}. That is an {interval}, {made}."

    def verdict(self, findings: Findings) -> Verdict | None:
        return findings.verdict(self.metric, self.low, self.high)


def statements_of(findings: Findings) -> tuple[list[Statement], list[Statement]]:
    """Those that decide, the audit's first, and those that can only object.

    The estimate, the monitor and the comparison may be about different rows, so only the first decides.
    Another joins it with a further metric, or with an exact value that is of as many rows or rejects.
    """
    compared = list(_compared(findings))
    known, doubtful = (compared, []) if len(compared) == 1 else ([], compared)
    sources = [list(_estimated(findings)), list(_latest_window(findings)), known]
    main, *others = [found for found in sources if found] or [[]]
    deciding, objecting = [*_audited(findings), *main], doubtful
    for one in (one for found in others for one in found):
        further = all(one.metric != other.metric for other in main)
        exact = one.kind == "exact" and (one.rows == main[0].rows or one.verdict(findings) == "reject")
        (deciding if further or exact else objecting).append(one)
    return [replace(one, require=findings.requirement(one.metric)) for one in deciding], objecting


def _audited(findings: Findings) -> Iterator[Statement]:
    if audit := findings.audit:
        rows, metric = audit["pool_rows"], audit["measure"]
        count = f"{rows:,} " if findings.audits_all_rows else ""
        statement = Statement(
            audit["low"],
            audit["high"],
            "exact" if audit["low"] == audit["high"] else "guaranteed",
            source="audit",
            metric=metric,
            value=audit["estimate"],
            level=audit["level"],
            rows=rows + audit["excluded"],
            where=f"the audit's {count}{findings.noun}s",
            labels=audit["labelled"],
        )
        yield statement
        if audit.get("cap"):
            # A cap only lowers a loss, so the audit can reject the loss itself, but never pass it.
            plain = findings.metric(metric.kind.removeprefix("capped_"))
            floor = replace(statement, metric=plain, high=math.inf, kind="guaranteed", value=None)
            yield from [floor] * (floor.verdict(findings) == "reject")


def _estimated(findings: Findings) -> Iterator[Statement]:
    if estimate := findings.estimate:
        asked, rows = findings.metric(estimate.metric), words.counted(estimate.rows, f"new {findings.noun}")
        for metric in dict.fromkeys([asked, *findings.requirements, findings.task.headline]):
            listed = estimate.metrics.get(estimate.metric if metric == asked else metric.name)
            if listed and (found := listed.interval):
                statement = Statement(
                    found.low,
                    found.high,
                    "exact" if estimate.exact else "empirical",
                    source="estimate",
                    metric=metric,
                    value=found.value,
                    level=estimate.level,
                    rows=estimate.rows,
                    where=", ".join(filter(None, [rows, findings.flagging])),
                    labels=estimate.labels_used,
                )
                if metric == asked and not (findings.audit and findings.audit["measure"] == metric):
                    yield from _guarantee_behind(estimate, statement)
                yield statement


def _guarantee_behind(estimate: Estimate, statement: Statement) -> Iterator[Statement]:
    """An estimate that took its verdict from an audit shows on which side of the requirement that lay."""
    if estimate.basis == "guaranteed" and estimate.verdict != "label" and estimate.require is not None:
        (least, most), require = statement.metric.bounds, estimate.require
        above = (estimate.verdict == "deploy") == statement.metric.higher_is_better
        edge = require if estimate.verdict == "deploy" else math.nextafter(require, most if above else least)
        low, high = (edge, most) if above else (least, edge)
        yield replace(statement, low=low, high=high, kind="guaranteed", value=None)


def _latest_window(findings: Findings) -> Iterator[Statement]:
    if (history := findings.history) is None:
        return
    for window, found in estimated(history)[-1:]:
        if any(later.metrics for later in history.windows[window.number + 1 :]):
            return  # The metric has lost its value since.
        yield Statement(
            found.low,
            found.high,
            "exact" if is_exact(window) else "empirical",
            source="monitor",
            metric=findings.watched,
            value=found.value,
            level=history.settings.level,
            rows=window.rows,
            where=f"the {window.rows:,} rows of the monitor's window {words.quoted(window.name)}",
            labels=window.labelled,
            earlier_labels=window.earlier_labels,
        )


def _compared(findings: Findings) -> Iterator[Statement]:
    """Several if the comparison does not show which of them is this model."""
    if comparison := findings.comparison:
        for model in findings.ranked:
            rank = f"ranks {comparison.ranking.index(model) + 1} of {len(comparison.ranking)}"
            yield Statement(
                model.low,
                model.high,
                "exact" if comparison.exact else "empirical",
                source="comparison",
                metric=findings.task.headline,
                value=model.value,
                level=comparison.level,
                rows=comparison.rows,
                where=f"the {comparison.rows:,} rows where it {rank} as {words.quoted(model.name)}",
                labels=comparison.labels_used,
            )
