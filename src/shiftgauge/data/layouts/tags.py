"""A multi-label log: a column of scores for each tag. Truths and decisions are a cell, or a column a tag."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shiftgauge.core.errors import InputError, listed
from shiftgauge.core.notices import Notice
from shiftgauge.core.predictions import Predictions
from shiftgauge.core.tags import NO_TAG, read_tags, tag_texts
from shiftgauge.data.columns import Header
from shiftgauge.data.layouts.base import Layout, Outputs, Table
from shiftgauge.data.log_columns import LABELS, Naming, has_scores, models_in, usual_column
from shiftgauge.data.log_rows import NUMBERS, Arrays, Locate, Needs, Scan
from shiftgauge.data.paths import within

_TRUE = (*LABELS, "labels", "tags", "true_tags"), ("label", "true", "y_true", "target", "actual", "y", "")
_DECIDED = (
    ("prediction", "predictions", "y_pred", "predicted_tags"),
    ("prediction", "pred", "y_pred", "predicted", "decision"),
)
"""The usual names of a column of cells, and the usual starts of a column for each tag."""
BLANK_TAGS = Notice(
    "blank_tags",
    "Some cells of true tags are blank. A fit takes them for rows with no tag, and anything else for rows "
    "that are not labelled, which skews the result if they mean the other. Write [] for a row with no tag.",
)


class _Place(NamedTuple):
    """Where some tags are: in one column of cells, or in a column of marks for each. Or nowhere."""

    cells: str | None = None
    marks: Sequence[str] = ()


def _found(
    header: Header, tags: Sequence[str], asked: str | None, usual: tuple[Sequence[str], ...], what: str
) -> _Place:
    """A name that the user gives may be that of the cells, or the start of those of the marks."""
    if asked and header.matches(asked):
        return _Place(header.find(asked))
    if not asked and (cells := usual_column(header, None, [n for n in usual[0] if n not in tags], what)):
        return _Place(cells)
    for start in [asked.removesuffix("_")] if asked else usual[1]:
        names = [f"{start}_{tag}" if start else tag for tag in tags]
        # A tag that is merely the name of an input, or of a column such as y_pred, shows nothing.
        if sum(bool(header.matches(name)) for name in names) > len(names) / 2:
            return _Place(marks=header.require(names))
    return _Place()


class TagLayout(Layout):
    task = "multilabel"

    def __init__(self, header: Header, naming: Naming) -> None:
        super().__init__(header, naming)
        self._models = models_in(header, naming._replace(prediction_column=None))
        self._tags = tags = self._models[0].classes or tuple(self._models[0].scores)
        self._truth = _found(header, tags, naming.label_column, _TRUE, "label")
        self._decided = [_found(header, tags, naming.prediction_column, _DECIDED, "prediction")]
        if naming.prediction_column and self._decided == [_Place()]:
            header.require([naming.prediction_column])
        for model in self._models[1:]:
            self._decided.append(_found(header, model.classes, "second_prediction", (), "prediction"))
        self._places = [self._truth, *self._decided]
        self.needs = Needs(
            [*(name for model in self._models for name in model.scores), *self.features],
            texts=[*(place.cells for place in self._places if place.cells), *self.views],
            marks=[name for place in self._places for name in place.marks],
        )

    @staticmethod
    def fits(table: Table, naming: Naming) -> bool:
        return has_scores(table.header, naming)

    def checked(self, chunk: Any, numbers: NDArray[Any], at: Locate) -> Arrays:
        for model, scores in zip(self._models, self._split(numbers), strict=False):
            if model.kind == "probabilities" and (off := (scores < -1e-6) | (scores > 1 + 1e-6)).any():
                row, place = np.argwhere(off)[0]
                raise InputError(
                    f"{at(chunk.index[row])}, column {model.scores[place]!r}: expected a probability in "
                    f"[0, 1], got {scores[row, place]:.4g}. Divide percentages by 100, and name logits "
                    'logit_<tag> or pass score_kind="logits".'
                )
        return {
            ("marks", place.marks[0]): self._marks(chunk, place, at) for place in self._places if place.marks
        }

    def _marks(self, chunk: Any, place: _Place, at: Locate) -> NDArray[np.int8]:
        """0 and 1, or -1 throughout a row that is not labelled."""
        marks = chunk[list(place.marks)].to_numpy(dtype=np.float32, na_value=np.nan)
        blank = np.isnan(marks).all(axis=1, keepdims=True) & (place is self._truth)
        if (bad := (marks != 0) & (marks != 1) & ~blank).any():
            row, column = np.argwhere(bad)[0]
            got = "nothing" if np.isnan(marks[row, column]) else f"{marks[row, column]:g}"
            raise InputError(
                f"{at(chunk.index[row])}, column {place.marks[column]!r}: expected 0 or 1, got {got}. Give "
                "one of them for every tag of that row."
            )
        return np.where(blank, -1, marks).astype(np.int8)

    def _split(self, numbers: NDArray[Any]) -> list[NDArray[Any]]:
        return np.split(numbers, np.cumsum([len(model.scores) for model in self._models]), axis=1)

    def outputs(self, kept: Arrays, scan: Scan) -> Outputs:
        *scores, features = self._split(kept[NUMBERS])
        views: list[Any] = [self._chosen(_Place(name), self._tags, kept, scan) for name in self.views]
        parts: dict[str, Any] = {"features": features.copy() if self.features else None}
        parts["views"] = np.stack(views, axis=1) if views else None
        built = None
        for at, model in reversed(list(enumerate(self._models))):
            tags = model.classes or self._tags
            given: dict[str, Any] = {
                model.kind: scores[at],
                "decisions": self._chosen(self._decided[at], tags, kept, scan),
            }
            with within(self.where):
                built = Predictions(
                    task=self.task, classes=tags, second=built, **given, **({} if at else parts)
                )
        assert built is not None
        labels = self._labels(kept, scan)
        seen = set() if labels is None else set(labels)
        unsure = "" in seen and NO_TAG not in seen and not self._truth.marks
        return Outputs(built, labels if seen - {""} else None, (BLANK_TAGS,) if unsure else ())

    def _chosen(self, place: _Place, tags: Sequence[str], kept: Arrays, scan: Scan) -> NDArray[Any] | None:
        if place.cells is None:
            return kept["marks", place.marks[0]] if place.marks else None
        cells, rows = scan.distinct(kept, place.cells)
        marks, unknown = read_tags(cells, tags, f"column {place.cells!r} of {self.where}")
        if unknown:
            raise InputError(
                f"In {self.where}, column {place.cells!r} holds {listed(unknown)}, but the tags are "
                f"{listed(tags)}. Correct it, or name each column of scores after its tag."
            )
        return marks[rows]

    def _labels(self, kept: Arrays, scan: Scan) -> NDArray[Any] | None:
        if self._truth.marks:
            marks = kept["marks", self._truth.marks[0]]
            return np.where(marks[:, 0] < 0, "", np.array(tag_texts(marks > 0, self._tags), dtype=object))
        if self._truth.cells is None:
            return None
        cells, rows = scan.distinct(kept, self._truth.cells)
        filled = [cell for cell in cells if cell]
        texts = tag_texts(filled, self._tags, f"column {self._truth.cells!r} of {self.where}")
        canonical = dict(zip(filled, texts, strict=True))
        return np.asarray(np.array([canonical.get(cell, "") for cell in cells], dtype=object)[rows])

    def doubt(self, outputs: Outputs) -> str | None:
        texts = [] if outputs.labels is None else list(set(outputs.labels))
        if (read_tags(texts, self._tags)[0].sum(axis=1) > 1).any():
            return None
        return f'No row of {self.where} has several true tags. If some may, pass task="multilabel" (--task).'
