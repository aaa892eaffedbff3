"""Running a model in batches and checking what it gives."""

import threading
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from shiftgauge.core.arrays import Batch, Ints, is_tensor, on_host
from shiftgauge.core.classes import UNKNOWN, class_names, class_numbers, distinct_names, numbered
from shiftgauge.core.errors import InputError, listed
from shiftgauge.core.predictions import Predictions
from shiftgauge.core.scores import ScoreKind, refuse_non_finite
from shiftgauge.data.memory import take
from shiftgauge.data.pictures import by_size
from shiftgauge.models.base import Model, Outputs
from shiftgauge.models.onnx import OnnxModel
from shiftgauge.models.outputs import checked, in_row_order, joined
from shiftgauge.models.preprocessing import MixedSizesError
from shiftgauge.tasks.head import Head, Thresholds


class _Turn(threading.Semaphore):
    """A lock that can be sent to a cluster's worker, where it starts free."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _Turn, ()


@dataclass
class Predictor:
    """A model, with what was settled about it on the labelled data."""

    model: Model
    batch_size: int
    head: Head = field(default_factory=Head)
    kind: ScoreKind = "logits"
    classes: tuple[str, ...] | None = None
    """The names of the score columns, for a model that does not know them."""
    use_features: bool = True
    label_names: tuple[str, ...] | None = None
    """What the `label` of an ONNX file with no class list calls each column. Empty if it is not read."""
    thresholds: Thresholds = None
    """The user's, which come before the model's own decisions."""
    _turn: _Turn = field(default_factory=_Turn)

    def outputs(self, batch: Batch) -> Outputs:
        """The model's outputs for any number of rows. The batch is halved when memory runs out."""
        batch = batch if getattr(self.model, "takes_tensors", False) else on_host(batch)
        parts: list[Outputs] = []
        done = 0
        while done < len(batch):
            rows = np.arange(done, min(done + self.batch_size, len(batch)))
            try:
                parts.append(self._call(batch if len(rows) == len(batch) else take(batch, rows)))
                done += len(rows)
            except InputError:
                raise
            except Exception as error:  # The user's model may raise anything.
                if len(rows) == 1 or not _out_of_memory(error):
                    raise InputError(
                        f"The model failed on the data with {type(error).__name__}: {error}\n"
                        + _advice(error, batch)
                    ) from error
                self.batch_size = len(rows) // 2
        return joined(parts)

    def predictions(self, outputs: Outputs, **extras: Any) -> Predictions:
        if not extras.get("skip_bad"):
            refuse_non_finite(outputs.scores, "model's outputs")
        classes = self.model.classes or self.classes
        given = self.head.arguments(outputs.scores, self.kind, classes, self.thresholds)
        decisions = self.answers(outputs, outputs) if self._decides(outputs) else None
        return Predictions(**given, decisions=decisions, features=outputs.features, **extras)

    def answers(self, outputs: Outputs, fallback: Outputs) -> Any:
        """What each row is given, with classes by name. Unusable scores are taken from `fallback`."""
        if self._decides(outputs) and (self.model.classes or outputs.decisions.ndim > 1):
            return outputs.decisions
        classes = self.column_names(outputs)
        if not self._decides(outputs) or self.label_names == ():
            scores = np.where(np.isfinite(outputs.scores), outputs.scores, fallback.scores)
            return self.head.answers(scores, self.kind, classes, self.thresholds)
        places = outputs.decisions
        if self.label_names is not None and (places := _places(outputs.decisions, self.label_names)) is None:
            raise _unplaced(outputs.decisions, self.label_names)
        return np.array(classes, dtype=object)[places]

    def _decides(self, outputs: Outputs) -> bool:
        return outputs.decisions is not None and not self.thresholds

    def read_as(self, head: Head, why: str, what: str = "model") -> None:
        """Refuses a model that says that it is for another task. `why` says who wants this one."""
        if (own := getattr(self.model, "task", None)) not in (None, head.task):
            raise InputError(
                f"Expected a {what} for {head.task}, {why}, got one for {own}. If its outputs are meant "
                "that way, pass a function that returns them."
            )
        self.head = head

    @property
    def has_unplaced_labels(self) -> bool:
        return isinstance(self.model, OnnxModel) and self.model.classes is None

    def label_names_in(self, outputs: Outputs, known: tuple[str, ...] | None = None) -> tuple[str, ...]:
        """Such a file's labels are class names or places. The reading that suits its scores best holds."""
        labels = outputs.decisions
        if labels is None or labels.ndim > 1:
            return ()
        if known and _places(labels, known) is not None:
            return known
        classes = self.column_names(outputs)
        top = self.head.answers(outputs.scores, self.kind, numbered(len(classes)), None).astype(int)
        # Names that the user does not share are in sorted order, as scikit-learn has them.
        spelt = classes if _places(labels, classes) is not None else class_names(np.unique(labels))
        readings = [spelt, numbered(len(classes))]
        possible = {names: _places(labels, names) for names in readings if len(names) == len(classes)}
        fits = {names: np.mean(places == top) for names, places in possible.items() if places is not None}
        if fits:
            return max(fits, key=fits.__getitem__)
        if len(set(zip(top, labels, strict=True))) > len(set(top)):
            raise _unplaced(labels, classes)
        return ()  # Whatever they mean, they follow the top score.

    def column_names(self, outputs: Outputs) -> tuple[str, ...]:
        count = self.head.count(outputs.scores.shape[1])
        classes = self.model.classes or self.classes or numbered(count)
        if len(classes) != count:
            raise InputError(
                f"The model gives scores for {count} classes, but {len(classes)} are named: "
                f"{listed(classes)}. Name each score column once."
            )
        return classes

    def _call(self, batch: Batch) -> Outputs:
        # Only onnxruntime promises that calls may overlap.
        turn: AbstractContextManager[Any] = nullcontext() if isinstance(self.model, OnnxModel) else self._turn
        try:
            with turn:
                outputs = self.read(self.model(batch), len(batch))
        except MixedSizesError:
            groups = by_size(batch)
            return in_row_order([self._call(take(batch, rows)) for rows in groups], groups)
        return outputs if self.use_features else outputs._replace(features=None)

    def read(self, outputs: Outputs, rows: int) -> Outputs:
        """One call's outputs, checked, and with only the parts that the task has a use for."""
        if outputs.stacked is not None and self.head.reads_stacked:
            outputs = Outputs(outputs.stacked, kind="probabilities")
        outputs = checked(outputs, rows)
        self.head.check(outputs.scores, outputs.whole)
        decided = np.ndim(outputs.decisions) == self.head.decision_axes
        return outputs._replace(decisions=outputs.decisions if decided else None, stacked=None)


def _places(labels: Any, names: tuple[str, ...]) -> Ints | None:
    distinct, rows = distinct_names(labels, "model's labels")
    places = class_numbers(distinct, names)
    return None if UNKNOWN in places else np.array(places)[rows]


def _unplaced(labels: Any, names: tuple[str, ...]) -> InputError:
    return InputError(
        f"The model's label output holds {listed(distinct_names(labels)[0])}, but its score columns are "
        f"{listed(names)}. Fit with classes= (--classes), spelt as the model spells them."
    )


def _out_of_memory(error: Exception) -> bool:
    phrases = ("out of memory", "failed to allocate", "can't allocate memory", "bad_alloc")
    return isinstance(error, MemoryError) or any(phrase in str(error).lower() for phrase in phrases)


def _advice(error: Exception, batch: Batch) -> str:
    if _out_of_memory(error):
        return "Even one row does not fit in memory. Free some, or choose another device."
    if is_tensor(batch) or (isinstance(batch, list | np.ndarray) and np.ndim(batch[0]) == 3):
        return "If the model takes images of one size, fit with resize=(height, width) (--resize)."
    return "Check that the data has the shape and columns that the model was trained on."
