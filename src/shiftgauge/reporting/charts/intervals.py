"""Intervals drawn against the requirement: for the verdict, for several models, and over time."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from shiftgauge.comparison import Comparison
from shiftgauge.monitor import History
from shiftgauge.reporting import words
from shiftgauge.reporting.charts.canvas import (
    BLUE,
    INK,
    MUTED,
    ORANGE,
    PALE_BLUE,
    blank,
    in_percent,
    legend_below,
)
from shiftgauge.reporting.claims import Claim
from shiftgauge.tasks.classification.metric_names import COST

MOST_MODELS, MOST_WINDOWS = 12, 100
_WIDTH = 4.1


def verdict_chart(claims: Sequence[Claim], source_accuracy: float | None) -> Figure:
    """A panel for each metric, and in it a bar for each claim."""
    metrics = list(dict.fromkeys(claim.metric for claim in claims))
    panels = [[claim for claim in claims if claim.metric == metric] for metric in metrics]
    heights = [0.95 + 0.6 * len(panel) for panel in panels]
    figure = Figure((_WIDTH, sum(heights)), layout="constrained")
    grid = figure.add_gridspec(len(panels), height_ratios=heights)
    for place, panel in enumerate(panels):
        _panel(
            figure.add_subplot(grid[place]), panel, source_accuracy if metrics[place] == "accuracy" else None
        )
    return figure


def _panel(axes: Axes, claims: Sequence[Claim], source_accuracy: float | None) -> None:
    first = claims[0]
    required = {claim.require: claim.required for claim in claims if claim.require is not None}
    marks = [*required, *([] if source_accuracy is None else [source_accuracy])]
    _frame(axes, [*marks, *(end for claim in claims for end in (claim.low, claim.high))], first.metric)
    for place, claim in enumerate(claims):
        _bar(axes, place, claim.low, claim.high, claim.value, claim.guaranteed)
        basis = "Audit" if claim.guaranteed else "Without labels"
        _caption(axes, place, f"{basis}: {' to '.join(claim.ends)}, {claim.kind}")
    for value, text in required.items():
        axes.axvline(value, color=INK, linestyle="--", linewidth=1.3, label=f"Required: {text}")
    if source_accuracy is not None:
        label = f"On labelled data: {words.percent(source_accuracy)}"
        axes.axvline(source_accuracy, color=MUTED, linestyle=":", linewidth=1.3, label=label)
    axes.set(ylim=(len(claims) - 0.55, -0.7), xlabel=words.clipped(words.capitalised(first.subject), 45))
    if marks:
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, borderaxespad=0, fontsize=8.5)


def _frame(axes: Axes, values: Sequence[float], metric: str) -> None:
    low, high = min(values), max(values)
    margin = max(0.15 * (high - low), 0.02 * max(abs(high), 1))
    axes.set(yticks=[], xlim=(low - margin, high + margin))
    axes.spines["left"].set_visible(False)
    if metric != COST:
        axes.set_xlim(max(low - margin, -1.002 if low < 0 else -0.002), min(high + margin, 1.002))
        in_percent(axes.xaxis, 7)


def _bar(axes: Axes, place: int, low: float, high: float, value: float | None, solid: bool) -> None:
    axes.barh(place, high - low, 0.34, low, color=BLUE if solid else PALE_BLUE, edgecolor=BLUE, linewidth=1.2)
    if value is not None:
        axes.plot(value, place, "D", color=ORANGE, markeredgecolor="white", markersize=7.5, clip_on=False)


def _caption(axes: Axes, place: int, text: str) -> None:
    paper = {"facecolor": "white", "edgecolor": "none", "pad": 1.5}
    axes.text(0.005, place - 0.31, text, transform=axes.get_yaxis_transform(), fontsize=9, bbox=paper)


def comparison_chart(comparison: Comparison) -> Figure:
    models = comparison.ranking[:MOST_MODELS]
    figure, axes = blank(_WIDTH, 0.9 + 0.52 * len(models))
    required = [] if comparison.require is None else [comparison.require]
    _frame(axes, [*required, *(end for model in models for end in (model.low, model.high))], "accuracy")
    for place, model in enumerate(models):
        _bar(axes, place, model.low, model.high, model.accuracy, solid=False)
        _caption(axes, place, f"{place + 1}. {words.shortened(model.name, 24)}")
    for value in required:
        axes.axvline(value, color=INK, linestyle="--", label=f"Required: {words.exact_percent(value)}")
        legend_below(figure)
    axes.set(ylim=(len(models) - 0.55, -0.7), xlabel="Estimated accuracy")
    return figure


def history_chart(history: History) -> Figure:
    windows = history.windows[-MOST_WINDOWS:]
    figure, axes = blank(_WIDTH, 3.1)
    places, alarms = np.arange(len(windows)), np.array([window.alarm for window in windows])
    # A window with no estimate becomes NaN, and so a gap.
    value, low, high, realised = np.array(
        [(window.accuracy, window.low, window.high, window.realised) for window in windows], dtype=float
    ).T
    axes.bar(places, high - low, 0.8, low, color=PALE_BLUE, label="Empirical interval")
    axes.plot(places, value, ".-", color=BLUE, linewidth=1, markersize=4, label="Estimate")
    if alarms.any():
        axes.plot(places[alarms], value[alarms], "v", color=ORANGE, label="Alarm")
    if not np.isnan(realised).all():
        axes.plot(places, realised, "x", color=INK, markersize=4, label="From labels")
    if history.settings.require is not None:
        axes.axhline(history.settings.require, color=INK, linestyle="--", linewidth=1, label="Required")
    named = np.unique(np.linspace(0, len(windows) - 1, 4).round().astype(int))
    names = [words.shortened(windows[place].name, 20) for place in named]
    axes.set_xticks(named, names, rotation=20, ha="right", rotation_mode="anchor", parse_math=False)
    axes.set(ylabel="Accuracy", xlim=(-0.6, len(windows) - 0.4))
    in_percent(axes.yaxis)
    legend_below(figure)
    return figure
