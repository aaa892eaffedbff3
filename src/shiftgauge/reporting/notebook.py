"""One result alone, as a notebook shows it."""

from typing import Any

from shiftgauge.comparison import Comparison
from shiftgauge.estimation.result import Estimate
from shiftgauge.leaflet.leaflet import Leaflet, contents_of
from shiftgauge.monitor import History
from shiftgauge.reporting import rendering
from shiftgauge.reporting.charts import figures_of
from shiftgauge.reporting.findings import Findings
from shiftgauge.reporting.view import charts_view, view_of


def html_of(result: Leaflet | Estimate | Comparison | History) -> str:
    if isinstance(result, Leaflet):
        return rendering.html("cell.html", **view_of(Findings(contents_of(result))), whole=False)
    field: dict[str, Any] = {type(result).__name__.lower(): result}
    findings = Findings(**field)
    view = view_of(findings)
    charts = charts_view(figures_of(findings, view["headline"].claims))
    return rendering.html("cell.html", **view, **charts, whole=False)
