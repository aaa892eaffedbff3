"""A classifier's log: a column of scores for each class, or a lone one for the positive class of two."""

import copy
import re
from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.core.classes import ANSWERS, UNKNOWN, LabelReader, class_numbers
from shiftgauge.core.errors import InputError, listed
from shiftgauge.core.notices import Notice
from shiftgauge.core.predictions import Predictions, chosen_classes
from shiftgauge.core.scores import off_rows
from shiftgauge.data.columns import Header
from shiftgauge.data.layouts.base import Layout, Outputs, Table
from shiftgauge.data.log_columns import ModelColumns, Naming, has_scores, models_in
from shiftgauge.data.log_rows import NUMBERS, Arrays, Locate, Needs, Scan
from shiftgauge.data.paths import within

_TAGS = Notice(
    "labels_like_tags",
    "Some labels name several classes, and count as mistakes. "
    'If they are tags, pass task="multilabel" (--task).',
)


class ScoreLayout(Layout):
    task = "classification"

    def __init__(self, header: Header, naming: Naming) -> None:
        super().__init__(header, naming)
        self.models = models_in(header, naming)
        self.first, self.second = self.models[0], next(iter(self.models[1:]), None)
        labels = header.matches(naming.label_column or "label")
        self.label = labels[0] if len(labels) == 1 else None
        self.needs = Needs(
            [*(name for model in self.models for name in model.scores), *self.features],
            [*(model.decisions for model in self.models if model.decisions), *self.views],
            [self.label] if self.label else [],
            logits=len(self.first.scores) * (self.first.kind == "logits"),
        )

    @staticmethod
    def fits(table: Table, naming: Naming) -> bool:
        return has_scores(table.header, naming)

    def checked(self, chunk: Any, numbers: Floats, at: Locate) -> Arrays:
        start = 0
        for model in self.models:
            _refuse_non_probabilities(model, numbers[:, start : start + len(model.scores)], chunk.index, at)
            start += len(model.scores)
        return {}

    def outputs(self, kept: Arrays, scan: Scan) -> Outputs:
        builder = _Builder(self, scan, kept)
        predictions, warnings = builder.predictions(), builder.warnings
        if self.label and any(
            _names_several(name, predictions.classes) for name in scan.names[self.label].codes
        ):
            warnings = (*warnings, _TAGS)
        return Outputs(predictions, builder.labels(), warnings, len(self.first.scores) == 1)


def _names_several(label: str, classes: tuple[str, ...]) -> bool:
    parts = re.split(r"[,;|]", label.strip("[] "))
    return len(parts) > 1 and label not in classes and all(part.strip(" '\"") in classes for part in parts)


def _refuse_non_probabilities(model: ModelColumns, scores: Floats, rows: Any, at: Locate) -> None:
    if model.kind == "logits" or not (off := off_rows(scores)).any():
        return
    if not off_rows(scores / 100).any() and scores.max() > 20:
        cause = "They look like percentages: divide them by 100."
    elif off.mean() > 0.5 and (scores.min() < 0 or scores.max() > 1):
        cause = 'They look like logits: name them logit_<class>, or pass score_kind="logits".'
    else:
        cause = (
            "Check the row, and that there is one column for each class and no other. If a row may have "
            'several tags, pass task="multilabel" (--task).'
        )
    bad = scores[off.argmax()]
    raise InputError(
        f"{at(rows[off.argmax()])}: expected probabilities, in [0, 1] and summing to 1, but "
        f"{listed(model.scores, most=4)} run from {bad.min():.4g} to {bad.max():.4g} and sum to "
        f"{bad.sum():.4g}. {cause}"
    )


class _Builder:
    """Turns the kept rows into predictions, once the whole log has shown which classes it names."""

    def __init__(self, columns: ScoreLayout, scan: Scan, kept: Arrays) -> None:
        self._columns, self._scan, self._kept, self._where = columns, scan, kept, columns.where
        self._classes = columns.first.classes
        self._lone = len(columns.first.scores) == 1
        self._named = True
        self.warnings: tuple[Notice, ...] = ()
        if self._lone:
            positive = next(iter(self._classes), None)
            seen = {name for names in scan.names.values() for name in names.codes} - {""}
            self._reader = _lone_reader(positive, seen, columns.first.scores[0], self._where)
            self._classes = _two_classes(self._reader, seen)
            labels = set(scan.names[columns.label].codes) - {""} if columns.label else set()
            self.warnings = tuple(self._reader.doubts(labels))
            self._named = positive is not None or self._classes != ("0", "1")

    def labels(self) -> NDArray[Any] | None:
        column = self._columns.label
        if column is None or not any(self._scan.names[column].codes):
            return None
        return np.asarray(np.array(self._names_in(column), dtype=object)[self._kept["codes", column]])

    def predictions(self) -> Predictions:
        columns = self._columns
        ends = np.cumsum([len(model.scores) for model in columns.models])
        *scores, features = np.split(self._kept[NUMBERS], ends, axis=1)
        first = self._model(columns.first, scores[0], self._classes)
        views = [self._choices(name, first) for name in columns.views]
        if self._lone and columns.first.decisions and not columns.first.classes:
            self._refuse_confidences(first)
        first.features = features.copy() if columns.features else None
        first.views = np.stack(views, axis=1) if views else None
        if columns.second:
            second = self._model(columns.second, scores[1], self._second_classes(columns.second))
            with within(f"The second model's columns in {self._where}"):
                first.second = second.aligned(self._classes, "first model")
        return first

    def _second_classes(self, second: ModelColumns) -> tuple[str, ...]:
        if len(second.scores) > 1:
            return second.classes
        others = [name for name in self._classes if class_numbers([name], second.classes) != [0]]
        return others[0], second.classes[0]

    def _model(self, model: ModelColumns, scores: Floats, classes: tuple[str, ...]) -> Predictions:
        given: dict[str, Any] = {model.kind: scores}
        with within(self._where):
            predictions = with_names(Predictions(**given), classes, self._named)
        if model.decisions:
            predictions.decisions, predictions.decided = self._choices(model.decisions, predictions), True
        return predictions

    def _names_in(self, column: str) -> list[str]:
        names = list(self._scan.names[column].codes)
        if not self._lone:
            return names
        numbers = map(self._reader.number, names)
        return [name if at == UNKNOWN else self._classes[at] for name, at in zip(names, numbers, strict=True)]

    def _choices(self, column: str, model: Predictions) -> Ints:
        names = [name or " " for name in self._names_in(column)]
        codes = self._kept["codes", column]
        with within(f"In {self._where}, column {column!r}"):
            numbers, unknown = chosen_classes(names, codes, model, "decisions")
        if unknown:
            row = list(self._scan.names[column].first_rows.values())[names.index(unknown[0])]
            raise InputError(
                f"{self._scan.at(row)}, column {column!r} holds {unknown[0]!r}, but the classes are "
                f"{listed(model.classes)}. Correct it, or name each column of scores after its class."
            )
        return numbers

    def _refuse_confidences(self, predictions: Predictions) -> None:
        """A column called "score" is as often the chosen class's probability as the positive class's."""
        scores, chosen = np.exp(predictions.log_probabilities[:, 1]), predictions.decisions == 1
        if scores.min() < 0.5 - 1e-9 or chosen.all():
            return
        if not chosen.any() or scores[~chosen].max() > scores[chosen].min():
            raise InputError(
                f"In {self._where}, {self._columns.first.scores[0]!r} is never below 0.5, even where the "
                "decision is the negative class, so it looks like the confidence in each decision. Give "
                "the positive class's probability, in a column named p_<class>."
            )


def with_names(predictions: Predictions, classes: tuple[str, ...], named: bool) -> Predictions:
    renamed = copy.copy(predictions)
    renamed.classes, renamed.named = classes, named
    if predictions.second is not None:
        renamed.second = with_names(predictions.second, classes, named)
    return renamed


def _lone_reader(positive: str | None, seen: Collection[str], column: str, where: object) -> LabelReader:
    """The reader for the names `seen` among the labels and decisions. `positive` is the column's class."""
    names = sorted(seen)
    if positive is None:
        pair = next((pair for pair in ANSWERS if UNKNOWN not in class_numbers(names, pair)), None)
        mixed = UNKNOWN not in map(LabelReader(ANSWERS[0]).number, names)
        if pair is None and mixed and class_numbers(["-1"], names) == [UNKNOWN]:
            pair = ANSWERS[0]
        if pair is None:
            raise InputError(
                f"{where} has one column of scores, {column!r}, and it is not clear which of "
                f"{listed(names)} it is for. Rename it p_<class>, with one such column for each class "
                "if there are more than two."
            )
        return LabelReader(pair)
    reader = LabelReader((f"not {positive}", positive))
    try:
        reader.check(dict.fromkeys(names, 1))
    except InputError:
        raise InputError(
            f"{where} has one column of scores, for {positive!r}, but its classes are {listed(names)}. "
            f"Rename {column!r} after the class that it is for."
        ) from None
    return reader


def _two_classes(reader: LabelReader, seen: Collection[str]) -> tuple[str, str]:
    """The negative class takes the log's own name for it, if there is just one."""
    rest = reader.rest_names(seen)
    return rest[0] if len(rest) == 1 else reader.classes[0], reader.classes[1]
