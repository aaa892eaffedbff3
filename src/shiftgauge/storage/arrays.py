"""Read-only arrays for records, stored as their shape and their little-endian bytes, compressed."""

import base64
import zlib
from functools import partial
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import PlainSerializer, PlainValidator

from shiftgauge.core import limits
from shiftgauge.core.arrays import Floats, Ints

_MOST_BYTES = 4 * limits.ROWS
"""Two models' decisions on the largest pool."""


def packed(dtype: str, array: NDArray[Any]) -> dict[str, Any]:
    content = zlib.compress(np.asarray(array, dtype).tobytes(), 1)
    return {"shape": list(array.shape), "zlib": base64.b64encode(content).decode()}


def _unpacked(dtype: str, held_as: str, value: Any) -> NDArray[Any]:
    if isinstance(value, dict):
        try:
            content = zlib.decompressobj().decompress(base64.b64decode(value["zlib"]), _MOST_BYTES)
            value = np.frombuffer(content, dtype).reshape(value["shape"])
        except (KeyError, TypeError, zlib.error) as error:
            raise ValueError("an array needs its 'shape' and its 'zlib' bytes") from error
    # Rounding here, not on saving, makes a saved record behave exactly like a fresh one.
    array = np.array(value, dtype).astype(held_as, copy=False)
    array.flags.writeable = False
    return array


def _reader(dtype: str, held_as: str | None = None) -> PlainValidator:
    return PlainValidator(partial(_unpacked, dtype, held_as or dtype))


def _writer(dtype: str) -> PlainSerializer:
    return PlainSerializer(partial(packed, dtype))


Shorts = Annotated[Ints, _reader("<i2"), _writer("<i2")]
Longs = Annotated[Ints, _reader("<i8"), _writer("<i8")]
Doubles = Annotated[Floats, _reader("<f8"), _writer("<f8")]
Array = Annotated[Floats, _reader("<f4", held_as="<f8"), _writer("<f4")]
"""Rounded to single precision."""
