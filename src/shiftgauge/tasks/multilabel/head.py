"""A model that scores each tag, of which a row may have several or none."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from shiftgauge.core.arrays import Bools, Floats
from shiftgauge.core.classes import UNKNOWN, class_numbers, numbered
from shiftgauge.core.errors import InputError, listed
from shiftgauge.core.scores import ScoreKind
from shiftgauge.core.tags import Tags, tag_table, thresholds_of
from shiftgauge.tasks.head import LOG_FLOOR, Head, Names, Thresholds


class TagHead(Head):
    task, options = "multilabel", ("classes", "score_kind", "thresholds")
    decision_axes, reads_stacked = 2, True
    hint = 'If a row may have several tags, or none, pass task="multilabel" (--task).'

    def claims(self, labels: Any, width: int) -> bool:
        """A text with a comma may be the name of one class, so only tables and lists settle it."""
        if len(getattr(labels, "shape", ())) == 2:
            collected = labels.shape[1] > 1
        else:
            first = next(iter(labels.to_pylist() if hasattr(labels, "to_pylist") else labels))
            collected = hasattr(first, "__len__") and not isinstance(first, str | bytes)
        return collected and bool((_table(labels).sum(axis=1) > 1).any())

    def suits(self, labels: Any, width: int) -> bool:
        found = _table(labels)
        return width > 1 and found.shape[1] <= 2 * width and bool((found.sum(axis=1) != 1).any())

    def label_names(self, labels: Any) -> list[str]:
        return tag_table(labels, ())[1]

    def names(self, labels: Any, width: int, decisions: Any) -> Names:
        """A table's columns in their order. Tags from lists in sorted order, as scikit-learn has them."""
        names = self.label_names(labels)
        places = class_numbers(names, numbered(width))
        if UNKNOWN not in places:
            return None
        if len(names) != width:
            raise InputError(
                f"The model gives {width} unnamed scores, but the labels hold {len(names)} tags: "
                f"{listed(names)}. List the model's tags in its column order with classes= (--classes)."
            )
        if len(getattr(labels, "shape", ())) == 2 and labels.shape[1] == width:
            return tuple(names)
        return tuple(sorted(names, key=int) if all(map(str.isdecimal, names)) else sorted(names))

    def kind(self, scores: Floats, output: str) -> ScoreKind:
        """Percentages count as probabilities, so that they are refused for what they are."""
        low, high = scores.min(initial=0), scores.max(initial=0)
        return "probabilities" if low >= -1e-6 and (high <= 1 + 1e-6 or 20 < high <= 100) else "logits"

    def thresholds(self, given: Any, classes: Sequence[str]) -> Thresholds:
        return dict(zip(classes, thresholds_of(given, classes).tolist(), strict=True))

    def arguments(
        self, scores: Floats, kind: ScoreKind, classes: Names, thresholds: Thresholds
    ) -> dict[str, Any]:
        return {kind: scores, "classes": classes, "thresholds": thresholds, "task": self.task}

    def answers(self, scores: Floats, kind: ScoreKind, classes: Sequence[str], thresholds: Thresholds) -> Any:
        finite = np.nan_to_num(scores, posinf=0, neginf=0)
        return Tags(**self.arguments(finite, kind, tuple(classes), thresholds)).decisions

    def comparable(self, scores: Floats, kind: ScoreKind) -> Floats:
        # Near 1, a probability in single precision says less of its odds than near 0.
        return Tags(**self.arguments(scores, kind, None, None)).log_odds.clip(LOG_FLOOR, -LOG_FLOOR / 2)


def _table(labels: Any) -> Bools:
    try:
        return tag_table(labels, ())[0]
    except (InputError, TypeError, ValueError):
        return np.zeros((0, 0), dtype=bool)


HEAD = TagHead()
