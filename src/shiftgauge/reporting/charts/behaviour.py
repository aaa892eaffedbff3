"""How the model behaves: under stronger shifts, in its confidence, and in its doubt."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from shiftgauge.core.arrays import Floats
from shiftgauge.estimation.result import Estimate
from shiftgauge.leaflet.contents import LeafletContents
from shiftgauge.metrics import Reliability
from shiftgauge.reporting.charts.canvas import (
    BLUE,
    INK,
    MUTED,
    ORANGE,
    PALE_BLUE,
    blank,
    in_percent,
    in_units,
    legend_below,
)
from shiftgauge.reporting.stress import ShiftTable
from shiftgauge.shifts.registry import SEVERITIES

_MOST_SHIFTS = 200
_MOST_CHANNELS, _MOST_STEPS = 3, 300


def severity_chart(table: ShiftTable) -> Figure:
    figure, axes = blank(height=2.7)
    grid = table.values[:_MOST_SHIFTS]
    rows, columns = np.nonzero(~np.isnan(grid))
    # The golden ratio spreads the dots sideways evenly, and alike every time.
    x = np.take(SEVERITIES, columns) + 0.44 * (rows * 0.618 % 1 - 0.5)
    axes.plot(x, grid[rows, columns], "o", color=BLUE, markersize=3, markeredgewidth=0, label="A shift")
    run = np.unique(columns)
    means, at = np.nanmean(table.values[:, run], axis=0), np.take(SEVERITIES, run)
    axes.hlines(means, at - 0.33, at + 0.33, color=INK, linewidth=2, label="Mean", zorder=3)
    axes.axhline(table.clean, color=MUTED, linestyle=":", linewidth=1.3, label="No shift")
    axes.set(
        xticks=SEVERITIES, xlim=(0.5, 5.5), xlabel="Severity, from mild to harsh", ylabel=table.metric.heading
    )
    in_units(axes.yaxis, table.metric)
    legend_below(figure)
    return figure


def reliability_chart(reliability: Reliability) -> Figure:
    figure, axes = blank()
    areas = 14 + 150 * np.array(reliability.rows) / max(reliability.rows)
    axes.plot([0, 1], [0, 1], color=MUTED, linestyle="--", linewidth=1, label="As often right as it is sure")
    axes.plot(reliability.confidence, reliability.accuracy, color=BLUE, linewidth=1.2, label="The model")
    axes.scatter(reliability.confidence, reliability.accuracy, areas, BLUE, edgecolors="white", zorder=3)
    axes.set(
        xlim=(-0.02, 1.06), ylim=(-0.04, 1.07), xlabel="How sure it was", ylabel="How often it was right"
    )
    in_percent(axes.xaxis, 6)
    in_percent(axes.yaxis, 6)
    legend_below(figure)
    return figure


def entropy_chart(contents: LeafletContents, estimate: Estimate | None) -> Figure:
    figure, axes = blank()
    stressed = [
        test.entropy_counts for test in contents.tests if test.kind == "shift" and test.entropy_counts
    ]
    axes.stairs(*_density(contents.source.entropy_counts), fill=True, color=PALE_BLUE, label="Labelled data")
    if stressed:
        pooled = _density(np.sum(stressed, axis=0).tolist())
        axes.stairs(*pooled, color=BLUE, linestyle="--", linewidth=1.2, label="Stress tests")
    if estimate:
        axes.stairs(*_density(estimate.entropy_counts), color=ORANGE, linewidth=1.8, label="New data")
    # Most rows of a good model sit in the first bin, which would flatten the rest.
    axes.set_yscale("function", functions=(lambda y: np.sign(y) * np.abs(y) ** 0.5, lambda y: y * np.abs(y)))
    axes.set_yticks([tick for tick in (0, 0.5, 1, 2, 5, 10, 20) if tick <= axes.get_ylim()[1]])
    axes.yaxis.set_major_formatter("{x:g}")
    axes.set(xlabel="Entropy, from sure (0) to no idea (1)", ylabel="Density (square-root scale)")
    legend_below(figure)
    return figure


def _density(counts: Sequence[int]) -> tuple[Floats, Floats]:
    return np.array(counts) * len(counts) / max(sum(counts), 1), np.linspace(0, 1, len(counts) + 1)


def traces_chart(signals: Sequence[Floats], numbers: Sequence[int]) -> Figure:
    figure = Figure((4.4, 0.3 + 0.9 * len(signals)), layout="constrained")
    for place, (signal, number) in enumerate(zip(signals, numbers, strict=True), start=1):
        axes = figure.add_subplot(len(signals), 1, place, ylabel=f"Row {number:,}")
        steps = np.arange(0, signal.shape[1], -(-signal.shape[1] // _MOST_STEPS))
        for channel, line, colour in zip(
            signal[:_MOST_CHANNELS], ("-", "--", ":"), (BLUE, ORANGE, INK), strict=False
        ):
            axes.plot(steps, channel[steps], line, color=colour, linewidth=0.9)
    return figure
