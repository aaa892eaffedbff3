"""Handing a shifted batch back in the container, shape and dtype that the user gave."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from shiftgauge.core.arrays import Batch, Modality
from shiftgauge.data.memory import is_frame


def in_form_of(given: Any, shifted: Batch, modality: Modality) -> Any:
    """Undo what `as_batch` did to `given`. It also serves for one row of a list."""
    if is_frame(shifted):
        return shifted
    if isinstance(given, list | tuple):
        rows = _rows_like(given, shifted, modality)
        return tuple(rows) if isinstance(given, tuple) else rows
    if hasattr(given, "getbands"):
        return _picture_like(given, shifted)
    if hasattr(given, "new_tensor"):
        return given.new_tensor(_shaped(np.asarray(shifted), tuple(given.shape), modality))
    if hasattr(given, "to_frame") or is_frame(given):
        return _column_like(given, shifted, modality)
    return _array_like(np.asarray(given), shifted, modality)


def _rows_like(given: list[Any] | tuple[Any, ...], shifted: Batch, modality: Modality) -> Any:
    if modality == "text":
        return shifted
    if given and (given[0] is None or np.isscalar(given[0])):
        return np.reshape(shifted, len(given)).tolist()
    return [in_form_of(row, new, modality) for row, new in zip(given, shifted, strict=True)]


def _picture_like(given: Any, pixels: NDArray[Any]) -> Any:
    from PIL import Image

    return Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels).convert(given.mode)


def _column_like(given: Any, shifted: Batch, modality: Modality) -> Any:
    """Texts or signals that came as a pandas or polars series or frame."""
    cells = _array_like(np.asarray(given), shifted, modality)
    if not hasattr(given, "iloc"):
        if is_frame(given):
            return type(given)(cells.tolist(), given.schema, orient="row")
        return type(given)(given.name, cells.tolist(), given.dtype)
    if is_frame(given):
        plain = type(given)(cells, given.index, given.columns)
        return plain.astype({name: _open_type(dtype) for name, dtype in given.dtypes.items()})
    return type(given)(cells, given.index, _open_type(given.dtype), given.name)


def _open_type(dtype: Any) -> Any:
    # A fixed list of categories would turn every changed text into a missing one.
    return "category" if dtype == "category" else dtype


def _array_like(given: NDArray[Any], shifted: Batch, modality: Modality) -> NDArray[Any]:
    if modality == "text":
        # An array of fixed-width strings widens rather than cut a text short.
        is_fixed = given.dtype.kind == "U"
        dtype = np.promote_types(given.dtype, np.array(shifted, str).dtype) if is_fixed else given.dtype
        return np.array(shifted, dtype).reshape(given.shape)
    array = _shaped(np.asarray(shifted), given.shape, modality)
    if given.dtype.kind in "iu" and array.dtype.kind == "f":
        bounds = np.iinfo(given.dtype)
        array = array.astype(np.float64).round().clip(bounds.min, bounds.max)
    return array.astype(given.dtype, copy=False)


def _shaped(array: NDArray[Any], shape: tuple[int, ...], modality: Modality) -> NDArray[Any]:
    if modality == "image" and array.shape[:-1] in (shape, shape[:-1]):
        channels = shape[-1] if len(shape) == array.ndim else 1
        # Grey images in a list with colour ones were shifted in colour.
        array = array[..., :1] if channels <= 2 else array
        if channels in (2, 4):
            # Transparent images were shifted as shown on white, so they are now opaque.
            array = np.concatenate([array, np.full_like(array[..., :1], 255)], axis=-1)
    return array.reshape(shape)
