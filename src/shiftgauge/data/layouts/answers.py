"""A log of answers with no column of scores: as text, as votes, or as the JSON that chat APIs return."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shiftgauge.core.answers import answers_of, failed, understood, with_paths
from shiftgauge.core.classes import name_of
from shiftgauge.core.errors import GRADE_IT, InputError
from shiftgauge.core.notices import Notice
from shiftgauge.core.replies import ENVELOPES, Reply, decoded, reply_in
from shiftgauge.data.columns import Header, loose
from shiftgauge.data.layouts.base import Layout, Outputs, Table, holds_boxes
from shiftgauge.data.layouts.values import ValueLayout
from shiftgauge.data.log_columns import Naming, has_scores, label_column, numbered_columns, usual_column
from shiftgauge.data.log_rows import FAULTS, NUMBERS, Arrays, Locate, Needs, Scan
from shiftgauge.data.paths import within

_ANSWERS = ("prediction", "answer", "y_pred", "predicted", "predicted_label", "pred", "decision")
_BESIDE = ("error", "type", "status", "request", "done", "logprobs", "promptFeedback", "prompt_feedback")
"""What else a response may hold that bears on its answer."""
_BY_CLASS = "logprob_"
_REPLIES, _CONFIDENCES = ("replies", ""), ("confidences", "")

_ORDER = Notice(
    "batch_order",
    "A batch's results come in any order, and rows are numbered as in this file. Labels that are given apart "
    "from it must follow that order. It is safer to match them by custom_id, and add a `label` to each line.",
)
_NUMBERS = Notice(
    "numbers_as_classes",
    'The answers are whole numbers, and are read as classes. If they are amounts, pass task="regression" '
    "(--task).",
)
_UNSURE = Notice("confidence_missing", "Some answers have no confidence. They are taken as the least sure.")


def _present(header: Header, names: Sequence[str]) -> list[str]:
    return [found for name in names if (found := header.find(name))]


def _votes(header: Header) -> list[str]:
    return (
        _present(header, ["votes"]) or numbered_columns(header, "vote") or numbered_columns(header, "answer")
    )


def _by_class(header: Header) -> list[str]:
    return [name for name in header.names if loose(name).startswith(_BY_CLASS)]


class AnswerLayout(Layout):
    task = "classification"

    def __init__(self, header: Header, naming: Naming) -> None:
        super().__init__(header, naming)
        if holds_boxes(header) and naming.task is None:
            raise InputError(
                f'If {header.where} is a classifier\'s log, pass task="classification" (--task).'
            )
        answer = usual_column(header, naming.prediction_column, _ANSWERS, "prediction")
        if answer and not naming.prediction_column:
            if answer == label_column(header, naming):
                answer = usual_column(header, None, [n for n in _ANSWERS if n != loose(answer)], "prediction")
            elif loose(answer) == "answer" and (rivals := _present(header, (*ENVELOPES[:3], "response"))):
                raise InputError(
                    f"In {header.where}, the model's answer could be in {answer!r} or {rivals[0]!r}. Name it "
                    "with --prediction-column, or the truth with --label-column."
                )
        self._said, self._by_class = [answer] if answer else _votes(header), _by_class(header)
        self._response = [] if self._said or self._by_class else _present(header, (*ENVELOPES, *_BESIDE))
        self._logs = (
            [] if self._response else self._by_class or _present(header, ["top_logprobs", "logprobs"])[:1]
        )
        self._votes = _votes(header) if answer else []
        self._confidence, self._label = header.find("confidence"), label_column(header, naming)
        self._naming, self._batch = naming, bool(header.matches("custom_id"))
        self.needs = Needs(
            self.features,
            texts=[*filter(None, [self._label])],
            amounts=[*filter(None, [self._confidence]), *self._by_class],
            cells=[name for name in self._columns if name not in self._by_class],
        )

    @property
    def _columns(self) -> list[str]:
        return [*self._said, *self._votes, *self._response, *self._logs]

    @staticmethod
    def fits(table: Table, naming: Naming) -> bool:
        header = table.header
        if has_scores(header, naming) or (naming.task is None and ValueLayout.fits(table, naming)):
            return False
        usual = any(map(header.matches, (*_ANSWERS, *ENVELOPES[:3], *ENVELOPES[-3:])))
        # A table of texts may have these too, but a response also names its model.
        response = any(map(header.matches, ENVELOPES)) and any(map(header.matches, ("model", "role", "done")))
        return bool(naming.prediction_column or usual or response or _votes(header) or _by_class(header))

    def checked(self, chunk: Any, numbers: NDArray[Any], at: Locate) -> Arrays:
        names, replies = self._columns, np.empty(len(chunk), dtype=object)
        seen: dict[tuple[Any, ...], Reply] = {}
        columns = (chunk[name].to_numpy(dtype=object, na_value=None).tolist() for name in names)
        for place, cells in enumerate(zip(*columns, strict=True)):
            key = cells if len(cells) == 1 and isinstance(cells[0], str) else (repr(cells),)
            if key not in seen:
                with understood(partial(at, chunk.index[place])):
                    seen[key] = self._reply(dict(zip(names, cells, strict=True)))
            replies[place] = seen[key]
        found = {
            _REPLIES: replies,
            FAULTS: np.array([r.failure and failed(r) for r in replies], dtype=object),
        }
        if self._confidence:
            found[_CONFIDENCES] = stated = chunk[self._confidence].to_numpy(dtype=np.float64)
            if (outside := (stated < 0) | (stated > 1 + 1e-6)).any():
                raise InputError(
                    f"{at(chunk.index[outside.argmax()])}: expected a confidence from 0 to 1, got "
                    f"{stated[outside.argmax()]:g}. Divide percentages by 100, and ratings by their highest."
                )
        return found

    def _reply(self, row: Mapping[str, Any]) -> Reply:
        if self._response:
            record = {name: row[name] for name in self._response}
            return reply_in(
                record | {name: False for name in record if loose(name) == "done" and _no(row[name])}
            )
        reply = reply_in([row[name] for name in self._said])
        if self._said and not reply.votes:
            reply = reply._replace(votes=("",))
        if self._by_class:
            return with_paths(reply, {name.strip()[len(_BY_CLASS) :]: row[name] for name in self._by_class})
        if self._logs:
            return with_paths(reply, row[self._logs[0]])
        # The votes beside a decision only say how sure it is.
        votes = reply_in([row[name] for name in self._votes]).votes
        return reply._replace(paths=tuple((vote, -np.log(len(votes))) for vote in votes)) if votes else reply

    def outputs(self, kept: Arrays, scan: Scan) -> Outputs:
        labels = None
        if self._label:
            names, rows = scan.distinct(kept, self._label)
            if any(isinstance(decoded(name), list | Mapping) for name in names):
                raise InputError(
                    f"Expected one class a row in the column {self._label!r} of {self.where}, got lists. "
                    f"Several tags a row need a column of scores p_<tag> for each. {GRADE_IT}"
                )
            labels = np.array(names, dtype=object)[rows] if any(names) else None
        classes = self._naming.classes or [name.strip()[len(_BY_CLASS) :] for name in self._by_class]
        stated, features = kept.get(_CONFIDENCES), kept[NUMBERS].copy() if self.features else None
        with within(self.where):
            found = answers_of(kept[_REPLIES], stated, classes, labels, features=features)
        ratings = self._naming.task is None and len(found.classes) > 2 and "".join(found.classes).isdecimal()
        notes = {
            _ORDER: self._batch and labels is None,
            _NUMBERS: ratings,
            _UNSURE: stated is not None and (np.isnan(stated) & (found.decisions >= 0)).any(),
        }
        return Outputs(found._with(_notes=tuple(note for note, holds in notes.items() if holds)), labels)


def _no(cell: Any) -> bool:
    return name_of(cell).lower() == "false"
