"""Characters as a sheet of SVG."""

from collections.abc import Mapping, Sequence
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from shiftgauge.applications.handwriting.strokes import Character, boxed
from shiftgauge.core.errors import InputError
from shiftgauge.storage.files import PathLike, write_atomically

_CELL, _INK, _PER_ROW = 56, 42, 10


def write_svg(characters: Sequence[Character] | Mapping[str, Sequence[Character]], path: PathLike) -> None:
    """Draw characters ten to a row or, from a mapping, in one titled row for each key."""
    if isinstance(characters, Mapping):
        rows = [(str(title), row) for title, row in characters.items()]
    else:
        rows = [("", characters[start : start + _PER_ROW]) for start in range(0, len(characters), _PER_ROW)]
    if not any(row for _, row in rows):
        raise InputError("There are no characters to draw. Give at least one.")
    margin = max(8 * len(title) + 8 if title else 0 for title, _ in rows)
    width, height = margin + _CELL * max(len(row) for _, row in rows), _CELL * len(rows)
    size = {"width": str(width), "height": str(height), "viewBox": f"0 0 {width} {height}"}
    sheet = Element("svg", {"xmlns": "http://www.w3.org/2000/svg", **size})
    SubElement(sheet, "rect", width="100%", height="100%", fill="white")
    pen = {"stroke-width": "1.6", "stroke-linecap": "round", "stroke-linejoin": "round"}
    ink = SubElement(sheet, "g", pen, fill="none", stroke="#14213d")
    for down, (title, row) in enumerate(rows):
        middle = _CELL * (down + 0.5)
        if title:
            label = SubElement(sheet, "text", x="4", y=f"{middle + 4:g}", style="font: 13px sans-serif")
            label.text = "".join(sign if sign.isprintable() else " " for sign in title)
        for across, character in enumerate(row):
            SubElement(ink, "path", d=_outline(character, margin + _CELL * (across + 0.5), middle))
    write_atomically(path, tostring(sheet, encoding="unicode") + "\n")


def _outline(character: Character, x: float, y: float) -> str:
    strokes = (stroke * _INK + np.array([x, y]) for stroke in boxed(character).strokes)
    # "h0" makes a stroke of one point show as a dot.
    return "".join("M" + " ".join(f"{a:.1f},{b:.1f}" for a, b in stroke) + "h0" for stroke in strokes)
