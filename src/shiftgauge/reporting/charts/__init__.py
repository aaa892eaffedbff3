"""The charts of a report, as matplotlib figures."""

from collections.abc import Iterator, Sequence

from matplotlib.figure import Figure

from shiftgauge.estimation.result import Estimate
from shiftgauge.leaflet.contents import LeafletContents
from shiftgauge.reporting.charts import behaviour, classes, intervals, signals
from shiftgauge.reporting.charts.canvas import styled
from shiftgauge.reporting.claims import Statement
from shiftgauge.reporting.confusion import Confusion
from shiftgauge.reporting.examples import Examples
from shiftgauge.reporting.findings import Findings
from shiftgauge.reporting.monitors.figures import estimated, source_value
from shiftgauge.reporting.stress import ShiftTable


def figures_of(
    findings: Findings, claims: Sequence[Statement], examples: Examples | None = None
) -> dict[str, Figure]:
    """A chart is left out when its input is absent."""
    with styled():
        figures = dict(_of_results(findings, claims))
        if findings.contents:
            figures.update(_of_leaflet(findings.contents, findings.estimate))
        if examples and examples.modality == "signal":
            figures["examples"] = behaviour.traces_chart(examples.items, examples.numbers)
    return figures


def _of_results(findings: Findings, claims: Sequence[Statement]) -> Iterator[tuple[str, Figure]]:
    if claims:
        on_source = {findings.watched: source_value(findings.history)} if findings.history else {}
        if findings.estimate:
            on_source[findings.task.headline] = findings.estimate.source_accuracy
        if findings.contents:
            on_source[findings.task.headline] = findings.contents.source.accuracy
        yield "verdict", intervals.verdict_chart(claims, on_source)
    if findings.comparison:
        yield "comparison", intervals.comparison_chart(findings.comparison, findings)
    if findings.history and estimated(findings.history):
        yield "history", intervals.history_chart(findings.history, findings)


def _of_leaflet(contents: LeafletContents, estimate: Estimate | None) -> Iterator[tuple[str, Figure]]:
    if (table := ShiftTable.of(contents)).rows:
        yield "severity", behaviour.severity_chart(table)
    for name, figure in signals.signal_charts(contents, estimate).items():
        yield f"signal_{name}", figure
    yield "entropy", behaviour.entropy_chart(contents, estimate)
    yield "class_shares", classes.shares_chart(contents, estimate)
    if contents.scorecard:
        yield "reliability", behaviour.reliability_chart(contents.scorecard.reliability)
        yield "confusion", classes.confusion_chart(Confusion.counted(contents, contents.scorecard))
    if estimate and estimate.confusion:
        yield "expected_confusion", classes.confusion_chart(Confusion.expected(estimate))
