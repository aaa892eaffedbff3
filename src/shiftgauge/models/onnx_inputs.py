"""Bringing rows to the type and shape that an ONNX input declares."""

from typing import Any

import numpy as np

from shiftgauge.core.arrays import Batch, Modality
from shiftgauge.core.classes import name_of
from shiftgauge.core.errors import InputError
from shiftgauge.models.columns import as_numbers

_FLOATS = {"tensor(float)": "float32", "tensor(double)": "float64", "tensor(float16)": "float16"}


def conformed(rows: Batch, node: Any, modality: Modality) -> Any:
    array = _typed(rows, node, modality)
    if not node.shape:  # The file does not declare one.
        return np.ascontiguousarray(array)
    declared = node.shape[1:]
    for candidate in _layouts(array, len(declared), modality):
        if candidate.ndim == len(node.shape) and all(map(_fits, declared, candidate.shape[1:])):
            return np.ascontiguousarray(candidate)
    advice = "Fit with resize= (--resize)" if modality == "image" else "Give it only what it was trained on"
    raise InputError(
        f"The model takes rows of shape {tuple(declared)}, but these have {array.shape[1:]}. {advice}."
    )


def _fits(declared: Any, given: int) -> bool:
    return not isinstance(declared, int) or declared in (given, -1)


def _layouts(array: Any, rank: int, modality: Modality) -> list[Any]:
    """The rows as they are, and then in the other layouts that lose nothing."""
    layouts = [array, array.reshape(len(array), -1)]
    if array.shape[-1] == 1 and array.ndim > 1:
        layouts.append(array[..., 0])
    if modality == "signal" and rank == 2:
        layouts.append(array.transpose(0, 2, 1))
    return layouts


def _typed(rows: Batch, node: Any, modality: Modality) -> Any:
    if node.type == "tensor(string)":
        return np.vectorize(name_of, otypes=[object])(np.asarray(rows, dtype=object))
    if modality == "text":
        raise InputError(
            f"The model's input {node.name!r} is a {node.type}, but the data is text. "
            "Pass a function that tokenises the texts and runs the model."
        )
    if node.type in _FLOATS:
        ready = isinstance(rows, np.ndarray) and rows.dtype == _FLOATS[node.type]
        return rows if ready else as_numbers(rows, _FLOATS[node.type])
    array = np.asarray(rows)
    if array.dtype.kind not in "biu":
        array = as_numbers(rows, np.float64)
        if not np.isfinite(array).all():
            raise InputError(
                f"The model's input {node.name!r} is a {node.type}, which cannot hold missing values. "
                "Fill them in."
            )
    return array.astype(node.type[len("tensor(") : -1], copy=False)
