"""What flagging a class from each threshold would give."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from scipy.special import logit

from shiftgauge.estimation.result import Estimate, Tradeoff
from shiftgauge.reporting.charts.canvas import BLUE, INK, ORANGE, blank, in_units, legend_below
from shiftgauge.tasks import Metric

_LOOKS = (("o-", BLUE), ("D--", ORANGE))


def tradeoff_charts(estimate: Estimate, metrics: Mapping[str, Metric]) -> Iterator[tuple[str, Figure]]:
    yield "tradeoff", _chart(estimate.tradeoff, [metrics["precision"], metrics["recall"]])
    if "cost" in metrics:
        yield "tradeoff_cost", _chart(estimate.tradeoff, [metrics["cost"]])


def _chart(rows: Sequence[Tradeoff], metrics: Sequence[Metric]) -> Figure:
    """The thresholds stand by their log-odds, which is how they were chosen."""
    figure, axes = blank()
    x = logit([row.threshold for row in rows])
    for metric, (line, colour) in zip(metrics, _LOOKS, strict=False):
        value, low, high = np.array([getattr(row, metric.kind).interval or [np.nan] * 3 for row in rows]).T
        axes.fill_between(x, low, high, color=colour, alpha=0.16, linewidth=0)
        axes.plot(x, value, line, color=colour, markersize=3.5, linewidth=1.2, label=metric.heading)
    for place in np.flatnonzero([row.current for row in rows]):
        axes.axvline(x[place], color=INK, linestyle=":", linewidth=1.3, label="As scored")
    named = np.unique([np.abs(x - spot).argmin() for spot in np.linspace(x[0], x[-1], 4)])
    axes.set_xticks(x[named], [f"{rows[place].threshold:.7g}" for place in named])
    axes.set_xlabel("Threshold")
    axes.grid(axis="y")
    in_units(axes.yaxis, metrics[0])
    legend_below(figure)
    return figure
