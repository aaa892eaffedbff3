"""A few rows of the user's data, made small enough to show."""

import base64
import io
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from shiftgauge.core.arrays import Batch, Modality
from shiftgauge.core.sampling import at_most
from shiftgauge.data import open_data
from shiftgauge.inference.new_data import Run, open_new
from shiftgauge.leaflet.contents import LeafletContents
from shiftgauge.reporting.words import clipped

_COUNTS: dict[Modality, int] = {"image": 12, "text": 8, "table": 3, "signal": 4}
_SIDE, _LONGEST_TEXT, _MOST_COLUMNS = 96, 300, 30


@dataclass(frozen=True)
class Examples:
    modality: Modality
    numbers: list[int]
    """The rows' places in the data, from 0."""
    total: int
    items: list[Any]
    """PNG files in base64, texts, signals, or a table's columns with their names first."""


def examples_of(x: Any, contents: LeafletContents) -> Examples:
    data = open_new(contents.setup, x, [], Run()) if contents.setup else open_data(x)
    rows = at_most(len(data.rows), _COUNTS[data.modality], contents.seed)
    return Examples(data.modality, rows.tolist(), len(data.rows), _items(data.modality, data.rows.take(rows)))


def _items(modality: Modality, batch: Batch) -> list[Any]:
    if modality == "image":
        return [_thumbnail(image) for image in batch]
    if modality == "text":
        return [clipped(text[: 2 * _LONGEST_TEXT], _LONGEST_TEXT) for text in batch]
    return _columns(batch) if modality == "table" else [np.array(signal) for signal in batch]


def _thumbnail(image: NDArray[np.uint8]) -> str:
    picture, file = Image.fromarray(image[..., 0] if image.shape[-1] == 1 else image), io.BytesIO()
    picture.thumbnail((_SIDE, _SIDE))
    picture.save(file, "PNG")
    return base64.b64encode(file.getvalue()).decode()


def _columns(table: Batch) -> list[list[str]]:
    if hasattr(table, "columns"):
        columns = [(name, table[name].to_list()) for name in table.columns[:_MOST_COLUMNS]]
    else:
        columns = [(f"column {n}", cells) for n, cells in enumerate(table.T[:_MOST_COLUMNS].tolist())]
    return [[_cell(value) for value in (name, *cells)] for name, cells in columns]


def _cell(value: object) -> str:
    return f"{value:.6g}" if isinstance(value, float) else clipped(str(value), 40)
