"""An echogram as a picture, with its lines and the stretches to review."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from shiftgauge.applications.echograms.echogram import Echogram, in_chunks
from shiftgauge.applications.echograms.pings import at_pings, cell_edges
from shiftgauge.applications.echograms.stretches import Stretch
from shiftgauge.core.arrays import Floats
from shiftgauge.core.errors import InputError
from shiftgauge.storage.files import PathLike, write_atomically

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_ROWS, _MOST_COLUMNS = 600, 2000
_NUMBERED = 10
_COLOURS = {"likely wrong": "#d55e00", "weak echo": "#cc79a7", "no line": "#bbbbbb"}


def picture_format(path: PathLike) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in (".png", ".svg", ".pdf"):
        raise InputError(f"Expected the picture's name to end in .png, .svg or .pdf, got {path}.")
    return suffix[1:]


def draw(
    echogram: Echogram,
    path: PathLike,
    *,
    line: Any = None,
    corrected: Any = None,
    stretches: Sequence[Stretch] | None = None,
) -> None:
    """Write a picture as PNG, SVG or PDF. Each line is a `Line`, or one depth a ping."""
    from matplotlib.figure import Figure

    kind = picture_format(path)
    figure = Figure(figsize=(13, 6), layout="constrained")
    if stretches is None:
        axes = figure.subplots()
    else:
        strip, axes = figure.subplots(2, sharex=True, height_ratios=[1, 6])
        _draw_stretches(strip, axes, stretches, len(echogram))
    figure.colorbar(_draw_samples(axes, echogram), ax=axes, label="Sv (dB)", pad=0.01)
    for name, given, colour in (("corrected", corrected, "#00c853"), ("automatic", line, "#ff1f1f")):
        if given is not None:
            depths = at_pings(given, echogram, f"the {name} line")
            axes.plot(depths, color=colour, linewidth=0.9, label=f"{name} line")
    if any(each.get_legend_handles_labels()[0] for each in figure.axes):
        figure.legend(loc="outside upper left", ncols=5, frameon=False)
    picture = io.BytesIO()
    figure.savefig(picture, format=kind, dpi=110)
    write_atomically(path, picture.getvalue())


def _draw_samples(axes: "Axes", echogram: Echogram) -> Any:
    from matplotlib import colormaps, ticker

    rows, columns = (
        np.linspace(0, count, min(count, most) + 1).astype(int)
        for count, most in zip(echogram.sv.shape, (_MOST_ROWS, _MOST_COLUMNS), strict=True)
    )
    edges = cell_edges(echogram.depth)[rows]
    colours = colormaps["YlGnBu"].with_extremes(bad="#dddddd")
    loudest = _loudest(echogram.sv, rows[:-1], columns[:-1])
    mesh = axes.pcolormesh(columns - 0.5, edges, loudest, cmap=colours, vmin=-80, vmax=-10, rasterized=True)
    axes.set(xlim=(-0.5, len(echogram) - 0.5), ylim=(edges[-1], edges[0]), xlabel="Ping", ylabel="Depth (m)")

    def name(place: float, _: object) -> str:
        if not 0 <= place < len(echogram):
            return ""
        time = "" if echogram.time is None else "\n" + str(echogram.time[int(place)])[11:19]
        return f"{echogram.number[int(place)]}{time}"

    axes.xaxis.set(major_locator=ticker.MaxNLocator(integer=True), major_formatter=ticker.FuncFormatter(name))
    return mesh


def _loudest(sv: Floats, rows: Any, columns: Any) -> Floats:
    """The loudest sample of each pixel, so that a thin seabed does not fall between pixels."""
    thinned = [np.fmax.reduceat(sv[:, some], rows, axis=0) for some in in_chunks(sv.shape[1], len(sv))]
    return np.asarray(np.fmax.reduceat(np.hstack(thinned), columns, axis=1))


def _draw_stretches(strip: "Axes", axes: "Axes", stretches: Sequence[Stretch], pings: int) -> None:
    for reason, colour in _COLOURS.items():
        if some := [stretch for stretch in stretches if stretch.reason == reason]:
            # One outline for all the bars, since a survey can have thousands of them.
            heights = np.zeros(pings)
            for stretch in some:
                heights[stretch.start : stretch.stop] = 0.15 if stretch.chance is None else stretch.chance
            changes = np.flatnonzero(np.diff(heights, prepend=-1, append=-1))
            strip.stairs(heights[changes[:-1]], changes - 0.5, fill=True, color=colour, label=reason)
    likely = [stretch for stretch in stretches if stretch.chance is not None]
    for priority, stretch in enumerate(likely[:_NUMBERED], 1):
        axes.axvspan(stretch.start - 0.5, stretch.stop - 0.5, color="#d55e00", alpha=0.2, lw=0, zorder=2)
        # At different heights, so that the numbers of neighbours stay apart.
        place = ((stretch.start + stretch.stop - 1) / 2, 1 - 0.032 * priority)
        axes.annotate(str(priority), place, xycoords=("data", "axes fraction"), ha="center", va="top")
    strip.set(ylim=(0, 1), ylabel="Chance")
