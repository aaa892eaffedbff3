"""The values that the templates read."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import fields
from datetime import date
from typing import Any

from matplotlib.figure import Figure

from shiftgauge.estimation.result import MetricEstimate
from shiftgauge.leaflet.contents import LeafletContents
from shiftgauge.monitor.windows import from_labels
from shiftgauge.reporting.answers import leaflet_text
from shiftgauge.reporting.charts import intervals, signals
from shiftgauge.reporting.charts.canvas import Chart, svg
from shiftgauge.reporting.charts.confusion import MOST_CLASSES, Confusion
from shiftgauge.reporting.findings import Findings
from shiftgauge.reporting.headline import headline_of
from shiftgauge.reporting.monitors.falls import latest_alarms
from shiftgauge.reporting.monitors.figures import interval_of
from shiftgauge.reporting.source import Source
from shiftgauge.reporting.stress import ShiftTable
from shiftgauge.reporting.words import made_with
from shiftgauge.storage.formats import format_of
from shiftgauge.tasks import Metric
from shiftgauge.version import __version__

_CONSTANTS = {
    "most_classes": MOST_CLASSES,
    "most_models": intervals.MOST_MODELS,
    "most_windows": intervals.MOST_WINDOWS,
    "band_level": signals.BAND_LEVEL,
}


def view_of(findings: Findings) -> dict[str, Any]:
    headline, contents = headline_of(findings), findings.contents
    view = {
        **_CONSTANTS,
        **{field.name: getattr(findings, field.name) for field in fields(findings)},
        "findings": findings,
        "from_labels": from_labels,
        "interval_of": interval_of,
        "listed_falls": latest_alarms(findings.falls),
        "noun": findings.noun,
        "own": findings.task.headline,
        "headline": headline,
        "measures": _measures(findings),
    }
    if contents is None:
        return view | {"record": {"Report": _written(), **_audit_record(findings)}}
    table, source = ShiftTable.of(contents), Source.of(contents)
    return view | {
        "source": source,
        "answers_drawn": bool(findings.estimate and Confusion.expected(findings.estimate).answers),
        "card": source.calibration,
        "outputs": findings.outputs,
        "table": table,
        "test_rows": max((test.rows for test in contents.tests if test.kind == "shift"), default=0),
        "relative": table.relative_to(ShiftTable.of(findings.baseline)) if findings.baseline else None,
        "leaflet_text": leaflet_text(contents, source, table, headline.claims),
        "mistakes": Confusion.counted(contents, source.card).mistakes if source.card else [],
        "record": dict(_record(contents, findings)),
    }


def charts_view(figures: Mapping[str, Figure]) -> dict[str, Any]:
    names = [name.removeprefix("signal_") for name in figures if name.startswith("signal_")]
    return {
        "charts": {name: svg(figure) for name, figure in figures.items()},
        "keys": defaultdict(dict, {name: one.key for name, one in figures.items() if isinstance(one, Chart)}),
        "signals": [(name, signals.title_of(name)) for name in names],
    }


def _measures(findings: Findings) -> dict[Metric, MetricEstimate]:
    """The one that was asked for, and those that name no class or tag, which are always few."""
    listed = findings.estimate.metrics if findings.estimate else {}
    asked = findings.estimate.metric if findings.estimate else None
    return {
        findings.metric(name): found for name, found in listed.items() if ":" not in name or name == asked
    }


def _record(contents: LeafletContents, findings: Findings) -> Iterator[tuple[str, str]]:
    setup = contents.setup
    yield "Leaflet", f"format {format_of('leaflet')}, fitted by shiftgauge {contents.fitted_by}"
    yield "Report", _written()
    yield (
        "Method",
        contents.method + (f", from the distance {contents.distance}" if contents.distance else ""),
    )
    yield "Seed", str(contents.seed)
    if setup:
        yield (
            "Fitted on",
            f"the model{' and a second one' * bool(setup.second_model)}, with {setup.probes.modality} data",
        )
    else:
        yield "Fitted on", "a log of its outputs"
    if contents.classes:
        yield contents.task.output_nouns[1].capitalize(), f"{len(contents.classes):,}"
    yield "Labelled rows", f"{contents.source.rows:,}"
    if round(contents.independent_rows) < contents.source.rows:
        yield "Independent rows", f"about {contents.independent_rows:,.0f}, since rows come in groups"
    if sizes := [test.rows for test in contents.tests if test.kind == "shift"]:
        yield "Stress tests", f"{len(sizes):,}, of up to {max(sizes):,} rows each"
    if findings.estimate:
        yield "New rows", f"{findings.estimate.rows:,}, estimated {made_with(findings.estimate.labels_used)}"
    yield from _audit_record(findings).items()


def _written() -> str:
    return f"written by shiftgauge {__version__} on {date.today().isoformat()}"


def _audit_record(findings: Findings) -> dict[str, str]:
    counts = "{labelled:,} labelled, {pending:,} pending, {skipped:,} skipped; seed {seed}; {name}"
    return {"Audit": counts.format(**findings.audit)} if findings.audit else {}
