"""Which columns of a predictions table hold what."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from shiftgauge.core import limits
from shiftgauge.core.classes import class_names
from shiftgauge.core.errors import InputError, listed
from shiftgauge.core.scores import ScoreKind
from shiftgauge.data.columns import Header, loose

ScoreColumns: TypeAlias = Sequence[str] | Mapping[Any, str]

_PREFIXES: dict[ScoreKind, str] = {"probabilities": "p_", "logits": "logit_"}
_USUAL_NAMES = ("predicted_probability", "probability", "score", "y_pred_proba")


@dataclass(frozen=True)
class ModelColumns:
    """One model's columns."""

    scores: Sequence[str]
    kind: ScoreKind
    classes: tuple[str, ...]
    """One for each score column, or none if a lone column does not name its class."""
    decisions: str | None


@dataclass(frozen=True)
class LogColumns:
    first: ModelColumns
    second: ModelColumns | None
    label: str | None
    features: Sequence[str]
    views: Sequence[str]

    @property
    def models(self) -> list[ModelColumns]:
        return [self.first, self.second] if self.second else [self.first]

    @property
    def numbers(self) -> list[str]:
        return [*(name for model in self.models for name in model.scores), *self.features]

    @property
    def choices(self) -> list[str]:
        """The columns in which a model names a class."""
        return [*(model.decisions for model in self.models if model.decisions), *self.views]


def find_columns(
    header: Header,
    score_columns: ScoreColumns | None,
    score_kind: ScoreKind | None,
    label_column: str | None,
    prediction_column: str | None,
) -> LogColumns:
    if score_kind not in (None, *_PREFIXES):
        raise InputError(f"Expected score_kind to be one of {listed(_PREFIXES)}, got {score_kind!r}.")
    decisions = header.require([prediction_column])[0] if prediction_column else header.find("prediction")
    if score_columns:
        first = _named(header, score_columns, score_kind, decisions)
    else:
        first = _prefixed(header, "", score_kind, decisions) or _usual(header, score_kind, decisions)
    limits.refuse_above(len(first.scores), limits.CLASSES, "classes", header.where)
    labels = header.matches(label_column or "label")
    return LogColumns(
        first,
        _prefixed(header, "second_", score_kind, header.find("second_prediction")),
        labels[0] if len(labels) == 1 else None,
        _numbered(header, "feature"),
        _numbered(header, "view"),
    )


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
    if len(names) != 1:
        raise InputError(
            f"Expected a p_<class> or logit_<class> column for each class. {header.where} has "
            f"{listed(header.names, most=20)}. Rename the columns of scores, or name them with "
            "score_columns= (--score-columns)."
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


def _numbered(header: Header, stem: str) -> list[str]:
    names = header.require(name for name in header.names if re.fullmatch(rf"{stem}_\d+", loose(name)))
    return sorted(names, key=lambda name: int(name.rpartition("_")[2]))
