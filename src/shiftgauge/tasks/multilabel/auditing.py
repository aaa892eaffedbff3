"""A tagger's audit: a label is the row's true tags, and each metric is a share, a mean or a ratio."""

from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from functools import lru_cache
from typing import Any

import numpy as np

from shiftgauge.core.arrays import Bools, Floats, Ints
from shiftgauge.core.errors import InputError, listed
from shiftgauge.core.notices import Notice
from shiftgauge.core.tags import Tags, tag_table, tag_texts
from shiftgauge.data.columns import loose
from shiftgauge.tasks.auditing import Answers, Asking, Auditing, Candidates, Form, check_count, named_rows
from shiftgauge.tasks.base import Metric
from shiftgauge.tasks.multilabel import truths

_FORMS: dict[str, Form] = {
    "exact_match": "share",
    "hamming_loss": "mean",
    **dict.fromkeys(("micro_f1", "micro_precision", "micro_recall", "f1"), "ratio"),
    "precision": "share",
    "recall": "recall",
}
_MARK_STARTS = ("", "label_", "true_", "y_true_", "target_", "actual_", "y_", "decision_")


class TagSets(Answers):
    def __init__(self, tags: Sequence[str]) -> None:
        self._tags = tuple(tags)

    def asking(self) -> Asking:
        return Asking("tags", self._tags)

    def given(self, rows: Sequence[int], labels: Any) -> list[str]:
        labels = list(labels) if isinstance(labels, Iterator) else labels
        alone = isinstance(labels, str | Set) or not hasattr(labels, "__len__")
        if isinstance(labels, Mapping):
            raise InputError("Expected each row's tags in the rows' order, got a mapping. Pass a list.")
        labels = [labels] if alone else labels
        if isinstance(labels, list) and all(isinstance(label, str) and label.strip() for label in labels):
            texts = [self.typed([label]) for label in labels]
        else:
            texts = truths.cells(labels, self._tags)
        check_count(rows, len(texts), "list of tags")
        return list(texts)

    def typed(self, cells: Sequence[str]) -> str:
        # Beside a blank cell, quoted tags that are named 0 and 1 are not taken for marks.
        return tag_texts([*cells, ""] if cells[0].startswith('["') else cells, self._tags)[0]

    def telling(self, columns: Sequence[str]) -> list[str]:
        marks = (f"{start}{tag}" for tag in self._tags for start in _MARK_STARTS)
        names = set(map(loose, ["tags", "true_tags", *marks]))
        return [name for name in columns if loose(name) in names]

    def number(self, label: str) -> tuple[Bools, list[str]]:
        """Which of the model's tags the row has, and any others."""
        return _read(label, self._tags)

    def value(self, label: str) -> tuple[str, ...]:
        known, others = self.number(label)
        return (*(self._tags[place] for place in np.flatnonzero(known)), *others)

    def same(self, label: str, other: str) -> bool:
        return label == other or bool(label and other and self.typed([label]) == self.typed([other]))

    def notices(self, answers: Mapping[int, str]) -> Iterator[Notice]:
        if unknown := {row: others for row, label in answers.items() if (others := self.number(label)[1])}:
            yield Notice(
                "unknown_labels",
                f"The model has no tag {listed(sorted(set().union(*unknown.values())))}, so it counts as "
                f"missed on {named_rows(unknown)}. If that is a typing slip, record or settle it again.",
            )


@lru_cache(maxsize=8192)
def _read(label: str, tags: tuple[str, ...]) -> tuple[Bools, list[str]]:
    found, others = tag_table([label, ""], tags)
    return found[0, : len(tags)], others


class TagAuditing(Auditing):
    """Tags that the model lacks count as missed, as far as a row with all the model's tags would."""

    kinds = tuple(_FORMS)

    def __init__(self, metric: Metric, classes: Sequence[str], cap: float | None = None) -> None:
        super().__init__(metric, classes, cap)
        self.form = _FORMS[metric.kind]

    def expected(self, classes: Sequence[str]) -> str:
        return f"Expected one of {listed(_FORMS)}. The last three take a tag, as in 'recall:{classes[-1]}'."

    @staticmethod
    def reader(classes: Sequence[str]) -> Answers:
        return TagSets(classes)

    @staticmethod
    def answers(predictions: Tags) -> Ints:
        """The decisions as bits, after the most tags that any row is given."""
        bits = np.packbits(predictions.decisions, axis=1)
        bits = np.ascontiguousarray(np.pad(bits, [(0, 0), (2, bits.shape[1] % 2)])).view("<i2").T
        bits[0] = predictions.decisions.sum(axis=1).max(initial=0)
        return bits

    @staticmethod
    def alike(answers: Ints, others: Ints) -> Bools:
        return Auditing.alike(answers[1:], others[1:])

    def candidates(
        self, predictions: Tags, reference: Any, posterior: Callable[[], Floats] | None
    ) -> list[Candidates]:
        given, place = predictions.decisions, self.metric.place
        if place is not None and self.form != "ratio":
            return self._by_decision(given[:, place], predictions.log_odds[:, place])
        if self.metric.kind == "micro_precision" and not given.any():
            raise InputError(
                "The model gave no row any tag, so it has no precision. Audit its recall instead."
            )
        log_right = -np.logaddexp(0, np.where(given, -1, 1) * predictions.log_odds)
        means = np.exp(log_right.sum(axis=1)) if self.form == "share" else -np.expm1(log_right).mean(axis=1)
        means = means.clip(1e-9, 1 - 1e-9)
        return [Candidates(np.ones(len(given), dtype=bool), np.log(means / (1 - means)), given.sum(axis=1))]

    def grade(self, answer: Ints, truth: tuple[Bools, list[str]]) -> Any:
        (actual, others), kind, place = truth, self.metric.kind, self.metric.place
        given = np.unpackbits(np.ascontiguousarray(answer[1:], "<i2").view(np.uint8))[: len(actual)] > 0
        most, tags = int(answer[0]), len(actual)
        if place is not None:
            if self.form != "ratio":
                return int(actual[place])
            given, actual, others, most, tags = given[[place]], actual[[place]], [], 1, 1
        hits, decided, true = int((given & actual).sum()), int(given.sum()), int(actual.sum()) + len(others)
        if self.form != "ratio":
            wrong = decided + true - 2 * hits
            return int(not wrong) if self.form == "share" else min(wrong / tags, 1)
        part, whole, top = {
            "micro_precision": (hits, decided, most),
            "micro_recall": (hits, true, tags),
        }.get(kind, (2 * hits, decided + true, most + tags))
        return part / top, min(whole / top, 1)


AUDITING = TagAuditing
