"""Checking data that is already in memory, and telling its modality."""

from collections.abc import Callable
from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shiftgauge.core import limits
from shiftgauge.core.arrays import Batch, Ints, Modality
from shiftgauge.core.checks import one_of
from shiftgauge.core.errors import InputError
from shiftgauge.data.pictures import Pixels, as_shown, gathered, on_white

_FORMS = (
    "uint8 images (N, H, W, C), a data frame or 2-D array, a list of strings, "
    "or float signals (N, channels, time)"
)
_CHANNELS = (1, 2, 3, 4)
_ROWS_CHECKED_AT_ONCE = 1024


def as_batch(x: Any, modality: Modality | None = None) -> tuple[Modality, Batch]:
    """Check `x` and bring it to its modality's form in `core.arrays.Batch`, copying only if needed.

    >>> modality, batch = as_batch(np.zeros((5, 8, 8), dtype=np.uint8))
    >>> modality, batch.shape
    ('image', (5, 8, 8, 1))
    """
    x = _unwrapped(x)
    modality = _modality_of(x) if modality is None else modality
    one_of(modality, "modality", _CHECKS)
    batch = _CHECKS[modality](x)
    limits.refuse_above(len(batch), limits.ROWS, "rows", "The data")
    return modality, batch


def take(batch: Batch, rows: Ints) -> Batch:
    """These rows of a batch, in this order and in the batch's own form."""
    rows = np.asarray(rows, dtype=np.intp)
    if isinstance(batch, list):
        return [batch[row] for row in rows.tolist()]
    return batch.iloc[rows] if hasattr(batch, "iloc") else batch[rows]


@dataclass(frozen=True)
class HeldRows:
    batch: Batch

    def __len__(self) -> int:
        return len(self.batch)

    def take(self, rows: Ints) -> Batch:
        return take(self.batch, rows)


def is_frame(x: Any) -> bool:
    """Whether `x` is a pandas or polars data frame, without importing either."""
    return any(kind.__name__ == "DataFrame" for kind in type(x).__mro__)


def _unwrapped(x: Any) -> Any:
    """A frame, a list or an array."""
    if is_frame(x):
        return x
    if isinstance(x, list | tuple):
        return [_from_tensor(row) for row in x]
    if hasattr(x, "toarray"):
        raise InputError("Expected a dense table, got a sparse matrix. Pass x.toarray().")
    if type(x).__name__ == "LazyFrame":
        raise InputError("Expected a data frame, got a lazy one. Pass x.collect().")
    if isinstance(x, str | bytes | PathLike) or not hasattr(x, "__array__"):
        raise InputError(f"Expected {_FORMS}, got one {type(x).__name__}. Put the rows in a list or array.")
    array = np.asarray(_from_tensor(x))
    return array.tolist() if array.ndim == 1 and array.dtype.kind in "OUST" else array


def _from_tensor(x: Any) -> Any:
    if not hasattr(x, "detach"):
        return x
    tensor = x.detach().cpu()
    return (tensor.float() if "bfloat" in str(tensor.dtype) else tensor).numpy()


def _is_picture(row: Any) -> bool:
    return hasattr(row, "getbands")


def _modality_of(x: Any) -> Modality:
    if is_frame(x):
        return "table"
    if isinstance(x, list):
        if not x:
            raise InputError("Expected at least one row, got an empty list.")
        if any(isinstance(row, str | bytes) for row in x):
            return "text"
        if _is_picture(x[0]):
            return "image"
    sample = _stacked(x[:1]) if isinstance(x, list) else x
    if sample.ndim == 2:
        return "table"
    if sample.ndim == 4 or (sample.ndim == 3 and sample.dtype == np.uint8):
        return "image"
    if sample.ndim == 3 and sample.dtype.kind == "f":
        return "signal"
    advice = {
        1: "For a table of one column, pass x.reshape(-1, 1).",
        3: 'Pass x.astype("uint8") for grey images in 0 to 255, or modality="signal".',
    }
    raise InputError(f"Expected {_FORMS}, got {_described(x)}. {advice.get(sample.ndim, 'Reshape it.')}")


def _described(x: Any) -> str:
    if isinstance(x, np.ndarray):
        return f"{x.dtype} of shape {x.shape}"
    return f"a list of {type(x[0]).__name__}" if isinstance(x, list) and x else f"a {type(x).__name__}"


def _stacked(x: Any) -> NDArray[Any]:
    try:
        array = np.asarray(x)
    except ValueError as error:
        raise InputError("Expected rows of one shape, but they differ. Pad or cut them alike.") from error
    # NumPy would turn the numbers of a mixed row into text.
    return np.array(x, dtype=object) if isinstance(x, list) and array.dtype.kind == "U" else array


def _images(x: Any) -> Batch:
    if not isinstance(x, list):
        return _image_array(x)
    images = [as_shown(row) if _is_picture(row) else _image_array(_stacked([row]))[0] for row in x]
    return gathered(images, max((image.shape[2] for image in images), default=1))


def _image_array(x: Any) -> Pixels:
    if is_frame(x) or x.ndim not in (3, 4) or x.dtype.kind not in "biuf" or 0 in x.shape[1:]:
        raise InputError(f"Expected uint8 images (N, H, W, C), got {_described(x)}. Reshape or convert them.")
    images = x[..., None] if x.ndim == 3 else x
    channels_first = images.shape[3] not in _CHANNELS
    if channels_first and images.shape[1] not in _CHANNELS:
        raise InputError(f"Expected images (N, H, W, C) with 1 to 4 channels, got {_described(x)}.")
    if channels_first or images.dtype != np.uint8:
        advice = _conversion(images, "x.transpose(0, 2, 3, 1)" if channels_first else "x")
        raise InputError(f"Expected uint8 images (N, H, W, C), got {_described(x)}. {advice}")
    limits.refuse_above(images.shape[1] * images.shape[2], limits.PIXELS, "pixels", "Each image")
    return on_white(images)


def _conversion(images: NDArray[Any], upright: str) -> str:
    """How to get uint8 images from these, where `upright` is the code that puts their channels last."""
    if images.dtype == np.uint8:
        return f"With x as a NumPy array, pass {upright}."
    low, high = float(images.min(initial=0)), float(images.max(initial=0))
    if low < 0:
        return (
            "They look normalised. Undo that, with the channels last, and pass "
            f'(({upright} * std + mean) * 255).round().astype("uint8"). Give the mean and std as options.'
        )
    scaled = f"({upright} * 255)" if high <= 1 else upright if high <= 255 else f"({upright} / 257)"
    return f'With x as a NumPy array, pass {scaled}.round().astype("uint8").'


def _table(x: Any) -> Batch:
    table = x if is_frame(x) else _stacked(x)
    if len(table.shape) != 2 or table.shape[1] == 0:
        raise InputError(
            f"Expected a data frame or a 2-D array with at least one column, got shape {table.shape}."
        )
    limits.refuse_above(table.shape[1], limits.COLUMNS, "columns", "The table")
    return table


def _texts(x: Any) -> Batch:
    if not isinstance(x, list):
        if len(x.shape) != 2 or x.shape[1] != 1:
            raise InputError(f"Expected one text a row, got shape {x.shape}. Pass only the column of texts.")
        x = np.asarray(x)[:, 0].tolist()
    for row, text in enumerate(x):
        if not isinstance(text, str):
            raise InputError(
                f"Expected strings, but row {row} (counting from 0) is {type(text).__name__} "
                f'{text!r:.40}. Convert it, or use "" for a missing text.'
            )
    return x


def _signals(x: Any) -> Batch:
    signals = _stacked(x)
    if signals.ndim not in (2, 3) or signals.dtype.kind not in "iuf" or 0 in signals.shape[1:]:
        raise InputError(f"Expected float signals (N, channels, time), got {_described(signals)}.")
    signals = signals[:, None] if signals.ndim == 2 else signals
    if signals.dtype.kind != "f":
        return signals.astype(np.float32)
    for start in range(0, len(signals), _ROWS_CHECKED_AT_ONCE):
        finite = np.isfinite(signals[start : start + _ROWS_CHECKED_AT_ONCE]).all(axis=(1, 2))
        if not finite.all():
            raise InputError(
                f"Row {start + int(np.argmin(finite))} (counting from 0) of the signals holds NaN or "
                "infinite values. Fill the gaps as the model expects, or remove the row."
            )
    return signals


_CHECKS: dict[Modality, Callable[[Any], Batch]] = {
    "image": _images,
    "table": _table,
    "text": _texts,
    "signal": _signals,
}
