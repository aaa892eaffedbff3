"""A regression's errors against its predictions, in bands of the prediction."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from shiftgauge.estimation.result import Estimate
from shiftgauge.reporting.charts.canvas import (
    BLUE,
    MUTED,
    ORANGE,
    PALE_BLUE,
    blank,
    in_numbers,
    in_percent,
    legend_below,
)

_Bands = Sequence[Mapping[str, Any]]


def error_charts(source: _Bands, estimate: Estimate | None) -> Iterator[tuple[str, Figure]]:
    """The two charts of errors share their scales."""
    new = estimate.errors if estimate else ()
    reach = np.array([(band["prediction"], end) for band in (*source, *new) for end in band["quantiles"]])
    for name, bands in (("errors", source), ("expected_errors", new)):
        if bands:
            figure = _errors_chart(bands)
            figure.axes[0].update_datalim(reach)
            figure.axes[0].autoscale_view()
            yield name, figure
    if estimate and len(estimate.entropy_counts) == len(source) > 1:
        yield "predictions", _predictions_chart(source, estimate.entropy_counts)


def _errors_chart(bands: _Bands) -> Figure:
    figure, axes = blank()
    x = [band["prediction"] for band in bands]
    lowest, low, middle, high, highest = np.array([band["quantiles"] for band in bands]).T
    axes.axhline(0, color=MUTED, linestyle="--", linewidth=1)
    axes.fill_between(x, lowest, highest, color=PALE_BLUE, linewidth=0)
    axes.vlines(x, lowest, highest, color=BLUE, linewidth=0.8, label="90% of rows")
    axes.vlines(x, low, high, color=BLUE, linewidth=4, label="50% of rows")
    axes.plot(x, middle, "D", color=ORANGE, markeredgecolor="white", markersize=5, label="Median")
    axes.set(xlabel="Prediction", ylabel="Prediction less truth")
    in_numbers(axes.xaxis)
    in_numbers(axes.yaxis, 6)
    legend_below(figure)
    return figure


def _predictions_chart(bands: _Bands, counts: Sequence[int]) -> Figure:
    figure, axes = blank(height=2.6)
    x, rows = np.array([(band["prediction"], band["rows"]) for band in bands]).T
    axes.plot(x, rows / rows.sum(), "o-", color=BLUE, markersize=4, label="Labelled data")
    axes.plot(x, np.array(counts) / sum(counts), "D--", color=ORANGE, markersize=4, label="New data")
    axes.set(xlabel="Prediction", ylabel="Share of rows", ylim=(0, 1.1 * axes.get_ylim()[1]))
    in_numbers(axes.xaxis)
    in_percent(axes.yaxis)
    legend_below(figure)
    return figure
