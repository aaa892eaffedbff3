"""The format number of each kind of record, and the steps that bring an older file up to it.

A new field with a default needs no code. But a release that lacks the field must refuse the file as newer,
so once a format is released, the next change adds a step, if only `_as_it_is`. A step works on plain JSON.
"""

import base64
from collections.abc import Callable
from typing import Any

import numpy as np

from shiftgauge.storage.arrays import packed


def _as_it_is(content: Any) -> Any:
    return content


def _compress_arrays(content: Any) -> Any:
    """Format 1 kept arrays of single precision as bare bytes."""
    match content:
        case {"shape": list(shape), "float32": str(text)}:
            return packed("<f4", np.frombuffer(base64.b64decode(text), "<f4").reshape(shape))
        case dict():
            return {name: _compress_arrays(value) for name, value in content.items()}
        case list():
            return list(map(_compress_arrays, content))
    return content


def _scorecard_to_reference(content: Any) -> Any:
    """Format 1 kept a leaflet's scorecard beside its reference. The leaflet may be part of another record."""
    match content:
        case {"scorecard": scorecard, "reference": dict(reference), **rest}:
            return rest | {"reference": reference | {"scorecard": scorecard}}
        case dict():
            return {name: _scorecard_to_reference(value) for name, value in content.items()}
    return content


def _leaflet_from_1(content: Any) -> Any:
    return _scorecard_to_reference(_compress_arrays(content))


def _list_answers(content: Any) -> Any:
    """Format 1 kept one answer for each row, and neither who gave it nor when."""
    progress = {**content["progress"]}
    progress["marks"] = [[int(row), label] for row, label in dict(progress.pop("answers")).items()]
    return {**content, "progress": progress}


STEPS: dict[str, tuple[Callable[[Any], Any], ...]] = {
    "leaflet": (_leaflet_from_1,),
    "audit": (_list_answers,),
    "audit pool": (_as_it_is,),
    "monitor": (_as_it_is,),
    "note of trained rows": (_compress_arrays,),
    "seabed reviewer": (_leaflet_from_1,),  # It holds a leaflet, so it needs the leaflet's steps too.
    "handwriting model": (_compress_arrays,),
    "advice": (),
    "checkpoint": (),
    "trained network": (),
}
"""For each kind, the step from format 1 to 2, then that from 2 to 3, and so on."""


def format_of(kind: str) -> int:
    return len(STEPS[kind]) + 1


def migrated(content: Any, kind: str, found: int) -> Any:
    for step in STEPS[kind][found - 1 :]:
        content = step(content)
    return content
