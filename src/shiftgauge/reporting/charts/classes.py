"""How common each class is, and which are mistaken for which."""

from collections.abc import Sequence

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from shiftgauge.estimation.result import Estimate
from shiftgauge.leaflet.contents import LeafletContents
from shiftgauge.reporting.charts.canvas import BLUE, INK, ORANGE, RULE, blank, in_percent, legend_below
from shiftgauge.reporting.confusion import MOST_CLASSES, Confusion
from shiftgauge.reporting.words import shortened

_SHADES = LinearSegmentedColormap.from_list("shades", ["white", BLUE])
_WIDEST_BESIDE_BARS, _WIDEST_BESIDE_CELLS = 22, 13


def _labels(names: Sequence[str], widest: int) -> list[str]:
    # Characters from here up, such as Chinese ones and emoji, are twice as wide.
    return [
        shortened(name, widest if max(name, default="") < "\u2e80" else widest // 2 + 1) for name in names
    ]


def shares_chart(contents: LeafletContents, estimate: Estimate | None) -> Figure:
    """With many classes, the largest."""
    source = np.array(contents.reference.class_counts) / contents.reference.rows
    new = np.array([estimate.class_shares.get(name, 0) if estimate else 0 for name in contents.classes])
    shown = np.sort(np.argsort(-np.maximum(source, new), kind="stable")[:MOST_CLASSES])
    figure, axes = blank(height=1.2 + 0.22 * len(shown))
    places, offset = np.arange(len(shown)), 0.19 if estimate else 0
    axes.barh(places - offset, source[shown], 0.36 if estimate else 0.6, color=BLUE, label="Labelled data")
    if estimate:
        look = {"color": "white", "edgecolor": ORANGE, "hatch": "//////", "linewidth": 0.8}
        axes.barh(places + offset, new[shown], 0.34, label="New data", **look)  # type: ignore[arg-type]
    axes.set_yticks(
        places, _labels([contents.classes[place] for place in shown], _WIDEST_BESIDE_BARS), parse_math=False
    )
    axes.set(ylim=(len(shown) - 0.4, -0.6), xlabel="Share of rows")
    axes.grid(axis="x")
    in_percent(axes.xaxis)
    legend_below(figure)
    return figure


def confusion_chart(confusion: Confusion) -> Figure:
    names = confusion.shown_classes()
    shares = np.array([[confusion.share(true, decided) for decided in names] for true in names])
    labels, edges = _labels(names, _WIDEST_BESIDE_CELLS), np.arange(len(names) + 1) - 0.5
    slanted = max(map(len, labels)) * len(labels) > 30
    figure, axes = blank(height=1.2 + 0.22 * len(names) + 0.3 * slanted)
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
