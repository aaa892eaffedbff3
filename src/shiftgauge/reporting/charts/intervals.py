"""Intervals drawn against the requirement: for the verdict, for several models, and over time."""

from collections.abc import Callable, Mapping, Sequence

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
    in_units,
    legend_below,
)
from shiftgauge.reporting.claims import Statement
from shiftgauge.reporting.findings import Findings
from shiftgauge.reporting.monitors.figures import interval_of, realised_of
from shiftgauge.tasks import Metric

MOST_MODELS, MOST_WINDOWS = 12, 100
_WIDTH = 4.1


def verdict_chart(claims: Sequence[Statement], on_source: Mapping[Metric, float]) -> Figure:
    """A panel for each metric, and in it a bar for each claim."""
    metrics = list(dict.fromkeys(claim.metric for claim in claims))
    panels = [[claim for claim in claims if claim.metric == metric] for metric in metrics]
    heights = [0.95 + 0.6 * len(panel) + 0.14 * _title(panel[0].metric).count("\n") for panel in panels]
    figure = Figure((_WIDTH, sum(heights)), layout="constrained")
    grid = figure.add_gridspec(len(panels), height_ratios=heights)
    for place, panel in enumerate(panels):
        _panel(figure.add_subplot(grid[place]), panel, on_source.get(metrics[place]))
    return figure


def _panel(axes: Axes, claims: Sequence[Statement], on_source: float | None) -> None:
    metric, require = claims[0].metric, claims[0].require
    marks = [*_limits(require, metric), *([] if on_source is None else [on_source])]
    _frame(axes, [*marks, *(end for claim in claims for end in (claim.low, claim.high))], metric)
    for place, claim in enumerate(claims):
        _bar(
            axes,
            place,
            claim.low,
            min(claim.high, axes.get_xlim()[1]),
            claim.value,
            claim.kind != "empirical",
        )
        basis = "Audit" if claim.source == "audit" else words.capitalised(words.made_with(claim.labels))
        _caption(axes, place, f"{basis}: {claim.ends}, {claim.kind}")
    _mark_required(axes.axvline, require, metric)
    if on_source is not None:
        label = f"On labelled data: {metric.shown(on_source)}"
        axes.axvline(on_source, color=MUTED, linestyle=":", linewidth=1.3, label=label)
    axes.set(ylim=(len(claims) - 0.55, -0.7), xlabel=_title(metric))
    if marks:
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, borderaxespad=0, fontsize=8.5)


def _title(metric: Metric) -> str:
    direction = (
        "" if metric.higher_is_better else " (best at 0)" if metric.best_at_zero else " (lower is better)"
    )
    return words.wrapped(words.capitalised(words.metric_words(metric)) + direction, 50)


def _limits(require: float | None, metric: Metric) -> list[float]:
    return [] if require is None else [require, -require] if metric.best_at_zero else [require]


def _mark_required(draw: Callable[..., object], require: float | None, metric: Metric) -> None:
    for place, limit in enumerate(_limits(require, metric)):
        label = f"{'Required' if metric.higher_is_better else 'Limit'}: {words.required(limit, metric)}"
        draw(limit, color=INK, linestyle="--", linewidth=1.3, label=None if place else label)


def _frame(axes: Axes, values: Sequence[float], metric: Metric) -> None:
    low, high = min(values), max(filter(np.isfinite, values))
    unit = 1 if metric.is_share else max(abs(low), abs(high)) or 1
    margin, (least, most) = max(0.15 * (high - low), 0.02 * unit), metric.bounds
    axes.set(yticks=[], xlim=(max(low - margin, least - unit / 500), min(high + margin, most + unit / 500)))
    axes.spines["left"].set_visible(False)
    in_units(axes.xaxis, metric, 7)


def _bar(axes: Axes, place: int, low: float, high: float, value: float | None, solid: bool) -> None:
    axes.barh(place, high - low, 0.34, low, color=BLUE if solid else PALE_BLUE, edgecolor=BLUE, linewidth=1.2)
    if value is not None:
        axes.plot(value, place, "D", color=ORANGE, markeredgecolor="white", markersize=7.5, clip_on=False)


def _caption(axes: Axes, place: int, text: str) -> None:
    paper = {"facecolor": "white", "edgecolor": "none", "pad": 1.5}
    axes.text(0.005, place - 0.31, text, transform=axes.get_yaxis_transform(), fontsize=9, bbox=paper)


def comparison_chart(comparison: Comparison, findings: Findings) -> Figure:
    models, metric = comparison.ranking[:MOST_MODELS], findings.task.headline
    figure, axes = blank(_WIDTH, 0.9 + 0.52 * len(models))
    require = findings.requirement(metric)
    _frame(
        axes,
        [*_limits(require, metric), *(end for model in models for end in (model.low, model.high))],
        metric,
    )
    labels = figure.labels([model.name for model in models], range(len(models)), 28)
    for place, model in enumerate(models):
        _bar(axes, place, model.low, model.high, model.value, solid=False)
        _caption(axes, place, labels[place] + " (this model)" * (findings.ranked == [model]))
    if require is not None:
        _mark_required(axes.axvline, require, metric)
        legend_below(figure)
    axes.set(ylim=(len(models) - 0.55, -0.7), xlabel=_title(metric))
    return figure


def history_chart(history: History, findings: Findings) -> Figure:
    metric = findings.watched
    windows = history.windows[-MOST_WINDOWS:]
    figure, axes = blank(_WIDTH, 3.1)
    places, alarms = np.arange(len(windows)), np.array([window.alarm for window in windows])
    # A window with no estimate becomes NaN, and so a gap.
    value, low, high = np.array([interval_of(history, window) or [np.nan] * 3 for window in windows]).T
    realised, *ends = np.array([realised_of(history, window) or [np.nan] * 3 for window in windows]).T
    axes.use_sticky_edges = False  # Otherwise the lowest bar, or a lone marker, sits on the axis.
    axes.bar(places, high - low, 0.8, low, color=PALE_BLUE, label="Empirical interval")
    axes.plot(places, value, ".-", color=BLUE, linewidth=1, markersize=4, label="Estimate")
    if alarms.any():
        axes.plot(places[alarms], np.nan_to_num(value[alarms]), "v", color=ORANGE, label="Alarm")
    if not np.isnan(realised).all():
        axes.plot(places, realised, "x", color=INK, markersize=4, label="From labels")
        axes.vlines(places, *ends, color=INK, linewidth=0.6)
    _mark_required(axes.axhline, findings.requirement(metric), metric)
    named = np.unique(np.linspace(0, len(windows) - 1, 4).round().astype(int))
    earlier = len(history.windows) - len(windows)
    names = figure.labels([window.name for window in history.windows], (earlier + named).tolist(), 20)
    axes.set_xticks(named, names, rotation=20, ha="right", rotation_mode="anchor", parse_math=False)
    title = _title(metric)
    axes.set_ylabel(title if words.width_of(title) <= 36 else metric.heading, parse_math=False)
    axes.set_xlim(-0.6, len(windows) - 0.4)
    in_units(axes.yaxis, metric)
    legend_below(figure)
    return figure
