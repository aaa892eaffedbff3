"""What every chart shares: its look, and its way into a page. Nothing here uses pyplot."""

import io
import re
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib.style
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from shiftgauge.reporting import words
from shiftgauge.tasks import Metric

INK, MUTED, RULE = "#1d2733", "#566270", "#d5dbe1"
BLUE, PALE_BLUE, ORANGE = "#1f5a8a", "#d6e4f0", "#b8500a"

_STYLE: dict[str, Any] = {
    "font.size": 8.5,
    "text.parse_math": False,
    "text.color": INK,
    "axes.edgecolor": MUTED,
    "axes.labelcolor": MUTED,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 9,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.axisbelow": True,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "grid.color": RULE,
    "grid.linewidth": 0.5,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "legend.columnspacing": 1.0,
    "legend.handletextpad": 0.5,
    # Text stays text: it can be searched, and the browser finds a font for any script.
    "svg.fonttype": "none",
    "svg.hashsalt": "shiftgauge",
}
_SUFFIXES = ((1e9, "bn"), (1e6, "M"), (1e3, "k"))
_SETTINGS = threading.RLock()


@contextmanager
def styled() -> Iterator[None]:
    """Set the user's own matplotlib settings aside, and restore them afterwards."""
    with _SETTINGS, matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


class Chart(Figure):
    """A figure that may number its labels. The page sets the key beside it, where the browser wraps it."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.key: dict[int, str] = {}

    def labels(self, names: Sequence[str], places: Sequence[int], widest: int) -> list[str]:
        """The names at these places if all of them fit, and otherwise their numbers. Cut, they read alike."""
        chosen = {int(place) + 1: words.shortened(names[place]) for place in places}
        if all(words.width_of(name) <= widest for name in chosen.values()):
            return list(chosen.values())
        self.key |= chosen
        return [f"#{number}" for number in chosen]

    def draw_key(self) -> None:
        """For a figure that leaves the page."""
        if self.key:
            text = "\n".join(words.wrapped(f"#{number}  {name}", 58) for number, name in self.key.items())
            (width, height), added = self.get_size_inches(), 0.15 + 0.125 * len(text.splitlines())
            self.set_size_inches(width, height + added)
            self.set_layout_engine("constrained", rect=(0, 0, 1, height / (height + added)))
            self.text(0.02, 0.99, text, fontsize=7.5, va="top", parse_math=False)


def blank(width: float = 3.7, height: float = 3.0) -> tuple[Chart, Axes]:
    """The default width is legible on a phone, and fits twice across a sheet of paper."""
    figure = Chart((width, height), layout="constrained")
    return figure, figure.add_subplot()


def in_percent(axis: Axis, most_ticks: int = 5) -> None:
    axis.set_major_locator(MaxNLocator(most_ticks, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(lambda value, _: f"{round(value * 100, 6) + 0:g}%")


def in_units(axis: Axis, metric: Metric, most_ticks: int = 5) -> None:
    if metric.is_share:
        return in_percent(axis, most_ticks)
    return in_numbers(axis, min(most_ticks, 5))


def in_numbers(axis: Axis, most_ticks: int = 5) -> None:
    """Short at any size, and with no offset or power hidden in a corner."""
    axis.set_major_locator(MaxNLocator(most_ticks, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(lambda value, _: _number(float(value), float(np.ptp(axis.get_view_interval()))))


def _number(value: float, span: float) -> str:
    if abs(value) < 1e-9 * span:
        return "0"
    size, suffix = next((one for one in _SUFFIXES if span >= one[0] * 2), (1, ""))
    return f"{value / size:,.7g}{suffix}".replace("-", "−")


def legend_below(figure: Figure, columns: int = 3) -> None:
    figure.legend(loc="outside lower center", ncols=columns)


def svg(figure: Figure) -> Markup:
    """matplotlib escapes every text, so its output is safe to place in a page."""
    file = io.StringIO()
    with styled():
        figure.savefig(file, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    drawing = file.getvalue()
    # The style rule would reach the whole page, and the groups' ids would repeat from chart to chart.
    drawing = re.sub(r"<style.*?</style>", "", drawing[drawing.index("<svg") :], count=1, flags=re.DOTALL)
    drawing = re.sub(r'<g id="[^"]*"', "<g", drawing)
    return Markup(re.sub(r"\s*\n\s*", " ", drawing))
