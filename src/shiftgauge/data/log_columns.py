"""Which columns of a predictions table hold what."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from shiftgauge.core import limits
from shiftgauge.core.classes import class_names
from shiftgauge.core.errors import InputError, listed
from shiftgauge.core.predictions import TaskName
from shiftgauge.core.scores import ScoreKind
from shiftgauge.data.columns import Header, loose

ScoreColumns: TypeAlias = Sequence[str] | Mapping[Any, str]

LABELS = ("label", "y_true", "target", "actual", "truth", "ground_truth")
_PREFIXES: dict[ScoreKind, str] = {"probabilities": "p_", "logits": "logit_"}
_USUAL_NAMES = ("predicted_probability", "probability", "score", "y_pred_proba")
_USUAL_PREFIXES = ("proba_", "prob_", "probability_", "y_pred_proba_", "predicted_probability_")


@dataclass(frozen=True)
class ModelColumns:
    """One model's columns."""

    scores: Sequence[str]
    kind: ScoreKind
    classes: tuple[str, ...]
    """One for each score column, or none if a lone column does not name its class."""
    decisions: str | None


class Naming(NamedTuple):
    """What the user has said of a log. `read_predictions` describes each."""

    score_columns: ScoreColumns | None = None
    score_kind: ScoreKind | None = None
    label_column: str | None = None
    prediction_column: str | None = None
    task: TaskName | None = None
    classes: Sequence[str] | None = None


def has_scores(header: Header, naming: Naming) -> bool:
    prefixed = any(_starting(header.names, prefix) for prefix in _PREFIXES.values())
    usual = any(map(header.matches, _USUAL_NAMES)) or _usual_family(header)
    return bool(naming.score_columns or prefixed or usual)


def _usual_family(header: Header) -> list[str]:
    """Such as proba_cat and proba_dog. One such column alone may well be an input."""
    found = [names for prefix in _USUAL_PREFIXES if len(names := _starting(header.names, prefix)) > 1]
    return found[0] if len(found) == 1 else []


def models_in(header: Header, naming: Naming) -> list[ModelColumns]:
    """The columns of the model's scores, and of a second model's if there is one."""
    kind, chosen = naming.score_kind, naming.prediction_column
    if kind not in (None, *_PREFIXES):
        raise InputError(f"Expected score_kind to be one of {listed(_PREFIXES)}, got {kind!r}.")
    decisions = header.require([chosen])[0] if chosen else header.find("prediction")
    if naming.score_columns:
        first = _named(header, naming.score_columns, kind, decisions)
    else:
        first = _prefixed(header, "", kind, decisions) or _usual(header, kind, decisions)
    limits.refuse_above(len(first.scores), limits.CLASSES, "classes", header.where)
    return [first, *filter(None, [_prefixed(header, "second_", kind, header.find("second_prediction"))])]


def usual_column(header: Header, asked: str | None, usual: Sequence[str], what: str) -> str | None:
    """The column that was asked for, or else the first usual one, or else the only one of the others."""
    if asked:
        return header.require([asked])[0]
    found = [name for name in map(header.find, usual) if name]
    if len(found) > 1 and not header.matches(usual[0]):
        raise InputError(
            f"In {header.where}, any of {listed(found)} could hold the {what}s. Name the right one with "
            f"{what}_column= (--{what}-column)."
        )
    return found[0] if found else None


def label_column(header: Header, naming: Naming) -> str | None:
    """A log needs no labels, so a column that is named and absent is no fault here."""
    if naming.label_column:
        return header.find(naming.label_column)
    return usual_column(header, None, LABELS, "label")


def _starting(names: Sequence[str], prefix: str) -> list[str]:
    return [name for name in names if loose(name).startswith(prefix) and loose(name) != prefix]


def _without(prefix: str, names: Sequence[str]) -> tuple[str, ...]:
    return class_names(name.strip()[len(prefix) :] for name in names)


def _prefixed(
    header: Header, owner: str, asked: ScoreKind | None, decisions: str | None
) -> ModelColumns | None:
    found = {kind: _starting(header.names, owner + prefix) for kind, prefix in _PREFIXES.items()}
    kinds = [kind for kind, names in found.items() if names]
    if not kinds:
        return None
    if len(kinds) > 1 and asked is None:
        raise InputError(
            f"{header.where} has both {owner}p_ and {owner}logit_ columns. "
            "Say which to read with score_kind= (--score-kind)."
        )
    kind = asked if asked in kinds else kinds[0]
    names = header.require(found[kind])
    # The option overrides the prefix of the first model only.
    stated = kind if owner else asked or kind
    return ModelColumns(names, stated, _without(owner + _PREFIXES[kind], names), decisions)


def _usual(header: Header, kind: ScoreKind | None, decisions: str | None) -> ModelColumns:
    names = [name for name in header.names if loose(name) in _USUAL_NAMES]
    if not names and (family := _usual_family(header)):
        return _named(header, family, kind, decisions)
    if len(names) != 1:
        raise InputError(
            f"Expected a p_<class> or logit_<class> column for each class, or a column of predictions. "
            f"{header.where} has {listed(header.names, most=20)}. Name a classifier's scores with "
            "score_columns= (--score-columns), or predicted numbers or answers with prediction_column= "
            "(--prediction-column)."
        )
    return ModelColumns(names, kind or "probabilities", (), decisions)


def _named(
    header: Header, asked: ScoreColumns, kind: ScoreKind | None, decisions: str | None
) -> ModelColumns:
    given = [asked] if isinstance(asked, str) else asked.values() if isinstance(asked, Mapping) else asked
    names = header.require(map(str, given))
    implied = next((kind for kind, prefix in _PREFIXES.items() if _starting(names, prefix) == names), None)
    if isinstance(asked, Mapping):
        classes = class_names(asked)
    elif implied:
        classes = _without(_PREFIXES[implied], names)
    else:
        classes = () if len(names) == 1 else _without(_shared_prefix(names), names)
    return ModelColumns(names, kind or implied or "probabilities", classes, decisions)


def _shared_prefix(names: Sequence[str]) -> str:
    """The "prob_" of prob_cat and prob_dog."""
    prefixes = [names[0].strip()[: match.end()] for match in re.finditer("_", names[0].strip())]
    return max(
        (prefix for prefix in prefixes if _starting(names, loose(prefix)) == names), key=len, default=""
    )


def numbered_columns(header: Header, stem: str) -> list[str]:
    names = header.require(name for name in header.names if re.fullmatch(rf"{stem}_\d+", loose(name)))
    return sorted(names, key=lambda name: int(name.rpartition("_")[2]))
