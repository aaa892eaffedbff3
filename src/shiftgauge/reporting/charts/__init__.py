"""The charts of a report, as matplotlib figures."""

from collections.abc import Iterator, Sequence

from matplotlib.figure import Figure

from shiftgauge.leaflet.contents import LeafletContents
from shiftgauge.reporting.charts import behaviour, classes, errors, intervals, signals, thresholds
from shiftgauge.reporting.charts.canvas import styled
from shiftgauge.reporting.charts.confusion import Confusion
from shiftgauge.reporting.claims import Statement
from shiftgauge.reporting.examples import Examples
from shiftgauge.reporting.findings import Findings
from shiftgauge.reporting.monitors.figures import estimated, source_value
from shiftgauge.reporting.source import Source
from shiftgauge.reporting.stress import ShiftTable


def figures_of(
    findings: Findings, claims: Sequence[Statement], examples: Examples | None = None
) -> dict[str, Figure]:
    """A chart is left out when its input is absent."""
    with styled():
        figures = dict(_of_results(findings, claims))
        if findings.contents and findings.source:
            figures.update(_of_leaflet(findings, findings.contents, findings.source))
        if examples and examples.modality == "signal":
            figures["examples"] = behaviour.traces_chart(examples.items, examples.numbers)
    return figures


def _of_results(findings: Findings, claims: Sequence[Statement]) -> Iterator[tuple[str, Figure]]:
    if claims:
        on_source = {findings.watched: source_value(findings.history)} if findings.history else {}
        if findings.estimate:
            on_source[findings.task.headline] = findings.estimate.source_value
        for claim in claims:
            if findings.source and (value := findings.source.value_of(claim.metric)) is not None:
                on_source[claim.metric] = value
        yield "verdict", intervals.verdict_chart(claims, {} if findings.flagging else on_source)
    if findings.estimate and findings.tradeoff:
        yield from thresholds.tradeoff_charts(findings.estimate, findings.tradeoff)
    if findings.comparison:
        yield "comparison", intervals.comparison_chart(findings.comparison, findings)
    if findings.history and estimated(findings.history):
        yield "history", intervals.history_chart(findings.history, findings)


def _of_leaflet(
    findings: Findings, contents: LeafletContents, source: Source
) -> Iterator[tuple[str, Figure]]:
    estimate = findings.estimate
    if (table := ShiftTable.of(contents)).rows:
        yield "severity", behaviour.severity_chart(table)
    if contents.task_name == "classification" and source.scored:
        for name, figure in signals.signal_charts(contents, estimate).items():
            yield f"signal_{name}", figure
        yield "entropy", behaviour.entropy_chart(contents, estimate)
    if source.calibration:
        yield "reliability", behaviour.reliability_chart(source.calibration.reliability)
    if source.bands:
        yield from errors.error_charts([band.model_dump() for band in source.bands], estimate)
    elif findings.outputs:
        yield "tag_precision", classes.tags_chart(findings, 0)
        yield "tag_recall", classes.tags_chart(findings, 1)
    else:
        yield "class_shares", classes.shares_chart(contents, estimate)
    if source.card:
        yield "confusion", classes.confusion_chart(Confusion.counted(contents, source.card))
    if estimate and estimate.confusion:
        yield "expected_confusion", classes.confusion_chart(Confusion.expected(estimate))
