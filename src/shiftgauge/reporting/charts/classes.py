"""How common each class is, which are mistaken for which, and how well each tag is found."""

from typing import Any

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from shiftgauge.estimation.result import Estimate
from shiftgauge.leaflet.contents import LeafletContents
from shiftgauge.reporting.charts.canvas import BLUE, INK, ORANGE, RULE, blank, in_percent, legend_below
from shiftgauge.reporting.charts.confusion import MOST_CLASSES, Confusion
from shiftgauge.reporting.findings import Findings
from shiftgauge.reporting.words import width_of

_SHADES = LinearSegmentedColormap.from_list("shades", ["white", BLUE])
_WIDEST_BESIDE_BARS, _WIDEST_BESIDE_CELLS = 22, 13


def shares_chart(contents: LeafletContents, estimate: Estimate | None) -> Figure:
    """With many classes, the largest."""
    source = np.array(contents.reference.class_counts) / contents.reference.rows
    new = np.array([estimate.class_shares.get(name, 0) if estimate else 0 for name in contents.classes])
    shown = np.sort(np.argsort(-np.maximum(source, new), kind="stable")[:MOST_CLASSES])
    figure, axes = blank(height=1.3 + 0.22 * len(shown))
    places, offset = np.arange(len(shown)), 0.19 if estimate else 0
    axes.barh(places - offset, source[shown], 0.36 if estimate else 0.6, color=BLUE, label="Labelled data")
    if estimate:
        truly = "New data" if estimate.exact else "New data, estimated"
        look = {"color": "white", "edgecolor": ORANGE, "hatch": "//////", "linewidth": 0.8}
        axes.barh(places + offset, new[shown], 0.34, label=truly, **look)  # type: ignore[arg-type]
        if answers := Confusion.expected(estimate).answers:
            given = [answers.get(contents.classes[place], 0) / estimate.rows for place in shown]
            axes.plot(
                given, places + offset, "o", color=INK, ms=3.5, clip_on=False, label="Answers on the new data"
            )
    axes.set_yticks(
        places, figure.labels(contents.classes, shown.tolist(), _WIDEST_BESIDE_BARS), parse_math=False
    )
    axes.set(ylim=(len(shown) - 0.4, -0.6), xlabel="Share of rows")
    axes.grid(axis="x")
    in_percent(axes.xaxis)
    legend_below(figure, 2)
    return figure


def tags_chart(findings: Findings, column: int) -> Figure:
    """The precision, or for column 1 the recall, of the first tags that the page lists."""
    assert findings.contents and findings.source
    metrics = [pair[column] for pair in findings.outputs.values()][:MOST_CLASSES]
    figure, axes = blank(height=1.2 + 0.22 * len(metrics))
    places, estimate = np.arange(len(metrics)), findings.estimate
    before = np.array([findings.source.value_of(metric) for metric in metrics], dtype=float)
    look: dict[str, Any] = {"markersize": 5, "clip_on": False, "linestyle": ""}
    axes.plot(before, places - 0.15 * bool(estimate), marker="o", color=BLUE, label="Labelled data", **look)
    if estimate:
        value, low, high = np.array(
            [estimate.metrics[one.name].interval or [np.nan] * 3 for one in metrics]
        ).T
        axes.hlines(places + 0.15, low, high, color=ORANGE, linewidth=1.4)
        axes.plot(value, places + 0.15, marker="D", color=ORANGE, label="New data", **look)
    labels = figure.labels(
        findings.contents.classes, [one.place or 0 for one in metrics], _WIDEST_BESIDE_BARS
    )
    axes.set_yticks(places, labels, parse_math=False)
    axes.set(xlim=(0, 1.04), ylim=(len(metrics) - 0.4, -0.6), xlabel=metrics[0].heading)
    axes.grid(axis="x")
    in_percent(axes.xaxis, 6)
    legend_below(figure)
    return figure


def confusion_chart(confusion: Confusion) -> Figure:
    names = confusion.shown_classes()
    shares = np.array([[confusion.share(true, decided) for decided in names] for true in names])
    figure, axes = blank()
    classes, edges = list(confusion.totals), np.arange(len(names) + 1) - 0.5
    labels = figure.labels(classes, [classes.index(name) for name in names], _WIDEST_BESIDE_CELLS)
    slanted = max(map(width_of, labels)) * len(labels) > 30
    figure.set_figheight(1.2 + 0.22 * len(names) + 0.3 * slanted)
    axes.pcolormesh(edges, edges, shares, cmap=_SHADES, vmin=0, vmax=1, edgecolors=RULE, linewidth=0.3)
    for true, decided in np.argwhere(shares >= 0.005):
        share = shares[true, decided]
        colour = "white" if share > 0.7 else INK
        axes.text(decided, true, f"{share * 100:.0f}", ha="center", va="center", color=colour, fontsize=8)
    slant = {"rotation": 50, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    axes.set_xticks(range(len(names)), labels, parse_math=False, **slant)  # type: ignore[arg-type]
    axes.set_yticks(range(len(names)), labels, parse_math=False)
    axes.set(ylim=(edges[-1], edges[0]), xlabel="The model's answer", ylabel="True class")
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return figure
