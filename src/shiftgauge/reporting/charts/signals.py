"""Each label-free signal against the value of the stress tests."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from shiftgauge.core.arrays import Floats
from shiftgauge.core.sampling import evenly
from shiftgauge.estimation.result import Estimate
from shiftgauge.leaflet.contents import LeafletContents
from shiftgauge.reporting.band import band_of
from shiftgauge.reporting.charts.canvas import BLUE, INK, ORANGE, PALE_BLUE, in_units
from shiftgauge.reporting.words import capitalised, clipped, spaced
from shiftgauge.tasks.summary import StressTest

BAND_LEVEL = 0.9
TITLES = {
    "ac": "Average confidence",
    "doc": "Change in confidence",
    "atc": "Share of confident rows",
    "cot": "Fit to the class shares",
    "cott": "Rows fitting the shares",
    "nuclear": "Sure and varied answers",
    "calibrated": "Calibrated confidence",
    "gde": "Two models disagreeing",
    "invariance": "Steady under mild shifts",
    "frechet": "Feature distance",
    "h_distance": "Ease of telling apart",
    "otdd": "Distance by class",
    "cluster_agreement": "Agreeing with clusters",
    "label_shift": "If only shares moved",
    "misfit": "Unfamiliar scores",
    "share_change": "Change in class shares",
    "top_share": "Commonest answer",
    "top_excess": "Excess of one answer",
    "matched": "Rebalanced confidence",
    "anchored": "Anchored clusters",
    "clustered": "Score clusters",
    "clustered_features": "Feature clusters",
    "matched_pair": "Two models, rebalanced",
    "clustered_pair": "Two models' clusters",
}
_UNBOUNDED = ("frechet", "otdd")
_MOST_DOTS = 150


def signal_charts(contents: LeafletContents, estimate: Estimate | None) -> dict[str, Figure]:
    """By the signal's name, those that follow the metric most closely first."""
    tests = sorted((test for test in contents.tests if test.kind != "crossed"), key=lambda test: test.value)
    # The noise levels describe the size of a sample, and say nothing of the metric.
    names = [name for name in contents.source.signals if not name.endswith("_noise")]
    names = [name for name in names if any(name in test.signals for test in tests if test.kind == "shift")]
    names.sort(key=lambda name: -_closeness(name, tests))
    return {name: _chart(name, tests, contents, estimate) for name in names}


def title_of(name: str) -> str:
    return TITLES.get(name, capitalised(clipped(spaced(name), 24)))


def _points(name: str, tests: Sequence[StressTest]) -> tuple[Floats, Floats]:
    tests = [test for test in tests if name in test.signals]
    return _scaled(name, [test.signals[name] for test in tests]), np.array([test.value for test in tests])


def _scaled(name: str, values: Sequence[float]) -> Floats:
    return np.log1p(np.maximum(values, 0)) if name in _UNBOUNDED else np.array(values)


def _closeness(name: str, tests: Sequence[StressTest]) -> float:
    x, y = _points(name, tests)
    return (
        abs(float(np.corrcoef(x, y)[0, 1]))
        if np.ptp(x) > 1e-9 and np.ptp(y) > 1e-9 * np.abs(y).max()
        else 0.0
    )


def _chart(
    name: str, tests: Sequence[StressTest], contents: LeafletContents, estimate: Estimate | None
) -> Figure:
    figure, metric = Figure((2.35, 2.0)), contents.task.headline
    # Fixed margins: a layout engine would double the time that these many charts take.
    axes = figure.add_axes((0.2, 0.22, 0.73, 0.66))
    x, y = _points(name, tests)
    band, dots = band_of(x, y, BAND_LEVEL, metric.bounds), evenly(np.arange(len(x)), _MOST_DOTS)
    axes.fill_between(band.x, band.low, band.high, color=PALE_BLUE, linewidth=0, label="Band")
    axes.plot(band.x, band.centre, color=BLUE, linewidth=1, label="Trend")
    axes.plot(x[dots], y[dots], "o", color=BLUE, markersize=2.4, markeredgewidth=0, label="Stress test")
    axes.plot(
        *_points(name, [contents.source]),
        "s",
        color="white",
        markeredgecolor=INK,
        markersize=5,
        label="No shift",
    )
    if estimate and name in estimate.signals:
        _new_data(axes, _scaled(name, [estimate.signals[name]]), estimate)
    figure.text(0.03, 0.93, title_of(name), weight="bold")
    axes.set_xlabel(f"ln(1 + {name})" if name in _UNBOUNDED else clipped(name, 24), labelpad=2)
    axes.xaxis.set_major_locator(MaxNLocator(3))
    axes.ticklabel_format(axis="x", style="plain", useOffset=False)
    in_units(axes.yaxis, metric, 4)
    return figure


def _new_data(axes: Axes, x: Floats, estimate: Estimate) -> None:
    axes.vlines(x, estimate.low, estimate.high, color=ORANGE, linewidth=1.6, zorder=3)
    axes.plot(x, [estimate.value], "D", color=ORANGE, markeredgecolor="white", zorder=4, label="New data")
