"""A drawn row as the labeller sees it. Nothing here knows the model's answer."""

import base64
import io
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from shiftgauge.audit.inputs import folder_rows, showing
from shiftgauge.audit.inputs.origin import Origin
from shiftgauge.core.arrays import Floats
from shiftgauge.core.errors import InputError
from shiftgauge.data import Dataset, is_table
from shiftgauge.data.tables import TableFile

Item: TypeAlias = dict[str, Any]
"""Plain values for JSON. Its "kind" is a modality, or "unreadable"."""

_LONGEST_SIDE = 2048
_COMPACT_SIDE, _COMPACT_PNG = 1024, 256
_LONGEST_TEXT = 100_000
_MOST_CHANNELS, _MOST_POINTS = 64, 1200


class Items:
    """With `compact`, a large picture is a smaller JPEG, so that many fit in one file."""

    def __init__(self, origin: Origin | None, compact: bool = False) -> None:
        if origin is None:
            raise InputError(
                "This audit holds nothing to show a labeller. Name the same rows' inputs with --data."
            )
        self._origin, self._path, self._compact = origin, Path(origin.path), compact
        self._open()

    def _open(self) -> None:
        origin, stamp = self._origin, self._stamp()
        if origin.columns:
            showing.check_unchanged(origin, showing.place_of(origin))
            self._read = _table_reader(origin)
        elif origin.modality and not is_table(origin.path):
            self._read = _data_reader(showing.reopened(origin), self._compact)
        else:
            raise InputError(
                f"{origin.path} holds the model's answers, but nothing to show a labeller. Name the same "
                "rows' inputs with --data, or some of its columns with --show."
            )
        self._checked = stamp

    def _stamp(self) -> tuple[int, int] | None:
        """A folder needs none, since its files stay as they were listed."""
        if not self._path.is_file():
            return None
        status = self._path.stat()
        return status.st_mtime_ns, status.st_size

    def item(self, row: int) -> Item:
        """A changed file is refused, since a label for another row would spoil the audit."""
        if self._stamp() != self._checked:
            self._open()
        return self._read(row)


def _table_reader(origin: Origin) -> Callable[[int], Item]:
    """Cells are shown as they are written."""
    cells = TableFile(origin.path).select(dict.fromkeys(origin.columns, "text"), like_pandas=False)

    def read(row: int) -> Item:
        values = cells.take(np.array([row])).iloc[0].fillna("").tolist()
        if origin.modality == "text" and len(values) == 1:
            return _text(values[0])
        return _table(origin.columns, values)

    return read


def _data_reader(data: Dataset, compact: bool) -> Callable[[int], Item]:
    image = partial(_image, compact=compact)
    shown = {"image": image, "text": _text, "signal": _signal, "table": _array_row}[data.modality]
    files = folder_rows.files_of(data)

    def read(row: int) -> Item:
        try:
            return shown(data.rows.take(np.array([row]))[0])  # type: ignore[operator, no-any-return]
        except InputError as error:
            # The reader's own advice is for commands that can leave a file out.
            return {
                "kind": "unreadable",
                "text": f"{files[row]} is damaged or gone." if files else str(error),
            }

    return read


def _image(pixels: NDArray[np.uint8], compact: bool) -> Item:
    picture, file = Image.fromarray(pixels[..., 0] if pixels.shape[-1] == 1 else pixels), io.BytesIO()
    form = "jpeg" if compact and max(picture.size) > _COMPACT_PNG else "png"
    picture.thumbnail((_COMPACT_SIDE if compact else _LONGEST_SIDE,) * 2)
    picture.save(file, form, compress_level=1, quality=90)
    return {"kind": "image", form: base64.b64encode(file.getvalue()).decode()}


def _text(text: str) -> Item:
    return {"kind": "text", "text": _bounded(text)}


def _table(names: Sequence[str], values: Sequence[str]) -> Item:
    cells = [[name, _bounded(value)] for name, value in zip(names, values, strict=True)]
    return {"kind": "table", "cells": cells}


def _array_row(values: NDArray[Any]) -> Item:
    return _table([f"column {place}" for place in range(len(values))], [str(value) for value in values])


def _bounded(text: str) -> str:
    hidden = len(text) - _LONGEST_TEXT
    return f"{text[:_LONGEST_TEXT]}\n[{hidden:,} more characters are not shown]" if hidden > 0 else str(text)


def _signal(signal: Floats) -> Item:
    traces = [_outline(channel).tolist() for channel in signal[:_MOST_CHANNELS].astype(float)]
    return {"kind": "signal", "traces": traces, "channels": len(signal), "steps": signal.shape[1]}


def _outline(values: Floats) -> Floats:
    """The least and the most of each stretch, so that thinning a long signal loses no spike."""
    if len(values) <= _MOST_POINTS:
        return values
    starts = np.linspace(0, len(values), _MOST_POINTS // 2, endpoint=False).astype(int)
    return np.column_stack([np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)]).ravel()
