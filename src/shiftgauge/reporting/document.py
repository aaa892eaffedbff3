"""The report, and its outlets."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

from matplotlib.figure import Figure

from shiftgauge.core.errors import InputError
from shiftgauge.leaflet.contents import LeafletContents
from shiftgauge.reporting import opening, rendering, tracking
from shiftgauge.reporting.charts import figures_of
from shiftgauge.reporting.charts.canvas import Chart, styled
from shiftgauge.reporting.examples import Examples, examples_of
from shiftgauge.reporting.findings import Findings
from shiftgauge.reporting.view import charts_view, view_of
from shiftgauge.storage.files import PathLike, write_atomically

_Opened = TypeVar("_Opened")
_TITLE = "Model leaflet"


class Report:
    """Made by `report`. A notebook shows it as the page."""

    def __init__(self, findings: Findings, examples: Examples | None, title: str) -> None:
        self._findings, self._examples = findings, examples
        self._view = {**view_of(findings), "examples": examples, "title": title}

    @cached_property
    def html(self) -> str:
        """One page that needs no other file, no network and no script."""
        return rendering.html("page.html", **self._view, **self._charts)

    @cached_property
    def markdown(self) -> str:
        """A section for a model card. It has no charts and no example rows."""
        return rendering.markdown("card.md", **self._view)

    @cached_property
    def figures(self) -> dict[str, Figure]:
        """Each chart by name. They are copies: changing one does not change the page."""
        figures = self._drawn()
        with styled():
            for figure in figures.values():
                if isinstance(figure, Chart):
                    figure.draw_key()
        return figures

    def save(self, path: PathLike) -> None:
        """Write `html` to a file."""
        write_atomically(path, self.html)

    def log_to_mlflow(self, run_id: str | None = None) -> str:
        """Log the numbers, the verdict, the page and the card, and return the run's id.

        They go to the run that is named, or else the active one, or else a new one.
        """
        return tracking.log(self._findings, self._view, self.html, self.markdown, run_id)

    def _drawn(self) -> dict[str, Figure]:
        return figures_of(self._findings, self._view["headline"].claims, self._examples)

    @cached_property
    def _charts(self) -> dict[str, Any]:
        return charts_view(self._drawn())

    def _repr_html_(self) -> str:
        return rendering.html("cell.html", **self._view, **self._charts, whole=True)

    def __repr__(self) -> str:
        return f"Report({self._view['headline'].title!r})"


def report(
    leaflet: Any,
    *,
    estimate: Any = None,
    audit: Any = None,
    comparison: Any = None,
    history: Any = None,
    baseline: Any = None,
    advice: Any = None,
    examples: Any = None,
    title: str = _TITLE,
) -> Report:
    """Write up a leaflet, and any of its results, for the person who signs the model off.

    Each input may be the object or its file's path. A result of another leaflet is refused.

    Args:
        leaflet: Or a `MeanAudit` or `PairedMeanAudit`, for a report of that alone.
        estimate: An `Estimate`, or what `shiftgauge estimate --json` printed.
        audit: An `Audit`, `PairedAudit` or `MeanAudit`. docs/verdicts.md says which evidence outranks which.
        comparison: A `Comparison` that includes this model, or what `shiftgauge compare --json` printed.
        history: A `Monitor`, or its history.
        baseline: Another model's leaflet, to give the error under shifts relative to it.
        advice: An `Advice`, its saved file, or what `shiftgauge advise --json` printed.
        examples: Data to show a few rows of. Without it, the report holds no rows.
        title: What to call the model.

    >>> import numpy as np, shiftgauge as sg
    >>> rng = np.random.default_rng(0)
    >>> p = rng.random(500)
    >>> leaflet = sg.fit_predictions(sg.Predictions(probabilities=p), rng.random(500) < p, budget=5)
    >>> sg.report(leaflet)
    Report('No verdict yet: this report has no estimate on new data.')
    """
    if opening.is_audit(leaflet):
        alone = Findings(audit=opening.grades_of(leaflet))
        if any(
            each is not None for each in (estimate, audit, comparison, history, baseline, advice, examples)
        ):
            raise InputError(
                "Only a leaflet's report takes other results. Give the audit alone, or a leaflet."
            )
        return Report(alone, None, "Audit" if title == _TITLE else str(title))
    contents = opening.leaflet_of(leaflet)

    def opened(given: Any, read: Callable[[Any, LeafletContents], _Opened]) -> _Opened | None:
        return None if given is None else read(given, contents)

    findings = Findings(
        contents,
        opened(estimate, opening.estimate_of),
        opened(audit, opening.audit_of),
        opened(comparison, opening.comparison_of),
        opened(history, opening.history_of),
        opened(baseline, opening.baseline_of),
        opened(advice, opening.advice_of),
    )
    if findings.flagging and (findings.audit or findings.history or findings.comparison):
        raise InputError(
            f"The estimate is for {findings.flagging}, and an audit, monitor or comparison is for the "
            "model's own decisions, so they cannot share a verdict. Report them apart, or estimate without "
            "threshold= (--threshold): the page still shows the other thresholds."
        )
    return Report(findings, opened(examples, examples_of), str(title))
