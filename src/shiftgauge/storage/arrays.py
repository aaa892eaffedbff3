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


def packed(dtype: str, array: NDArray[Any], level: int = 1) -> dict[str, Any]:
    content = zlib.compress(np.asarray(array, dtype).tobytes(), level)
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
    # Older pydantic would take a second parameter, even one with a default, as asking for its context.
    return PlainSerializer(lambda array: packed(dtype, array))


Shorts = Annotated[Ints, _reader("<i2"), _writer("<i2")]
Longs = Annotated[Ints, _reader("<i8"), _writer("<i8")]
Doubles = Annotated[Floats, _reader("<f8"), _writer("<f8")]
Array = Annotated[Floats, _reader("<f4", held_as="<f8"), _writer("<f4")]
"""Rounded to single precision."""


def _as_typed(value: Any) -> NDArray[Any]:
    if isinstance(value, dict) and value.get("type") in _TYPES:
        return _unpacked(value["type"], value["type"], value)
    if not isinstance(value, np.ndarray):
        raise ValueError("an array needs its 'type'")
    return value


def _with_type(array: NDArray[Any]) -> dict[str, Any]:
    dtype, start = array.dtype.newbyteorder("<").str, array[:1000].tobytes()
    # Hashes and scores hardly shrink, and trying would take most of a save's time.
    shrinks = len(zlib.compress(start, 1)) < 0.8 * len(start)
    return {"type": dtype, **packed(dtype, array, level=int(shrinks))}


_TYPES = ("|b1", "|i1", "<i2", "<i4", "<i8", "<f4", "<f8")
AnyArray = Annotated[NDArray[Any], PlainValidator(_as_typed), PlainSerializer(_with_type)]
"""Kept in its own type."""
