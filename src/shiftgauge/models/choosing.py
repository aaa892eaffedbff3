"""Finding the scores among a model's outputs."""

import math
from collections.abc import Mapping
from typing import Any

from shiftgauge.core.errors import GRADE_IT, InputError, listed
from shiftgauge.core.scores import ScoreKind
from shiftgauge.models.base import Choice, Outputs
from shiftgauge.models.outputs import side_by_side

SCORE_NAMES = ("logits", "probabilities", "output_probability", "scores")
SHORT_NAMES = ("probs", "prob", "proba", "probas", "logit")
_KINDS: dict[str, ScoreKind] = {"logits": "logits", "probabilities": "probabilities"}


def unpack(result: Any, rows: int, output: str | None = None) -> Outputs:
    """Read the usual ways to return scores: alone, first in a tuple, or under a name.

    `output` is used where the result has it, since a leaflet's model may come back in another form.
    """
    named = _by_name(result, rows)
    if isinstance(result, tuple | list) and output in (places := _by_place(result, rows)):
        named = places
    if not named:
        return Outputs(result)
    usual = (name for name in (output, *SCORE_NAMES, *SHORT_NAMES) if name is not None and name in named)
    others = [name for name in named if name != "features"]
    name, features = next(usual, None), named.get("features")
    guessed = name is None
    if name is None:
        if len(others) != 1 and not isinstance(result, tuple | list):
            raise InputError(
                f"Expected the model's output to have one of the keys {listed(SCORE_NAMES)}, got "
                f"{listed(named)}. Name the one that holds the class scores with output= (--output-name). "
                + GRADE_IT
            )
        name = others[0]
    if isinstance(result, tuple | list) and features is None and name == others[0] and len(others) > 1:
        features = named[others[1]]
    choice = choice_of(name, {key: named[key] for key in others}, guessed)
    stacked = side_by_side(result) if output is None else None
    return Outputs(named[name], features, kind=_KINDS.get(name), choice=choice, stacked=stacked)


def choice_of(name: str, offered: Mapping[str, Any], guessed: bool) -> Choice:
    return Choice(name, {key: _width(value) for key, value in offered.items()}, guessed)


def without_tokens(features: Any) -> Any:
    """Features for each token follow the longest text of the batch, so they say nothing about one row."""
    return None if getattr(features, "ndim", 0) > 2 else features


def _width(value: Any) -> int:
    floats = "float" in str(getattr(value, "dtype", "")) and value.ndim > 0
    return math.prod(value.shape[1:]) if floats else 0


def _by_name(result: Any, rows: int) -> dict[str, Any]:
    if isinstance(result, Mapping):
        return {str(key): value for key, value in result.items()}
    if hasattr(result, "_asdict"):
        return dict(result._asdict())
    if isinstance(result, tuple | list):
        return _by_place(result, rows)
    if hasattr(result, "logits"):
        return {"logits": result.logits, "features": getattr(result, "features", None)} | _fields(result)
    return {} if hasattr(result, "__len__") or hasattr(result, "shape") else _fields(result)


def _fields(result: Any) -> dict[str, Any]:
    return {name: value for name, value in getattr(result, "__dict__", {}).items() if name[0] != "_"}


def _by_place(result: tuple[Any, ...] | list[Any], rows: int) -> dict[str, Any]:
    several = any(_holds_batch(item, rows, isinstance(result, tuple)) for item in result[:2])
    return {str(place): item for place, item in enumerate(result)} if several else {}


def _holds_batch(item: Any, rows: int, in_tuple: bool) -> bool:
    """Whether this is an output for the whole batch, and not just one row's scores."""
    nested = isinstance(item, list) and bool(item) and hasattr(item[0], "__len__")
    if nested or getattr(item, "ndim", 0) >= 2:
        return len(item) == rows
    return in_tuple and hasattr(item, "ndim")
