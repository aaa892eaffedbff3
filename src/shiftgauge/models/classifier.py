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
from shiftgauge.core.scores import ScoreKind, normalised
from shiftgauge.data.memory import take
from shiftgauge.data.pictures import by_size
from shiftgauge.models.base import Model, Outputs
from shiftgauge.models.onnx import OnnxModel
from shiftgauge.models.outputs import checked, in_row_order, joined
from shiftgauge.models.preprocessing import MixedSizesError


class _Turn(threading.Semaphore):
    """A lock that can be sent to a cluster's worker, where it starts free."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _Turn, ()


@dataclass
class Classifier:
    """A model, with what was settled about it on the labelled data."""

    model: Model
    batch_size: int
    kind: ScoreKind = "logits"
    classes: tuple[str, ...] | None = None
    """The names of the score columns, for a model that does not know them."""
    use_features: bool = True
    label_names: tuple[str, ...] | None = None
    """What the `label` of an ONNX file with no class list calls each column. Empty if it is not read."""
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
        scores: dict[str, Any] = {self.kind: normalised(outputs.scores, self.kind)}
        classes = self.model.classes or self.classes
        decisions = None if outputs.decisions is None else self.decisions(outputs, outputs)
        return Predictions(
            **scores, classes=classes, decisions=decisions, features=outputs.features, **extras
        )

    def decisions(self, outputs: Outputs, fallback: Outputs) -> Any:
        """The chosen classes, by name. A row with unusable scores takes its decision from `fallback`."""
        if outputs.decisions is not None and self.model.classes:
            return outputs.decisions
        classes = self._column_names(outputs)
        places: Ints | None
        if outputs.decisions is None or self.label_names == ():
            places = self._top_places(outputs, fallback)
        elif self.label_names is None:
            places = outputs.decisions
        elif (places := _places(outputs.decisions, self.label_names)) is None:
            raise _unplaced(outputs.decisions, self.label_names)
        return np.array(classes, dtype=object)[places]

    @property
    def has_unplaced_labels(self) -> bool:
        return isinstance(self.model, OnnxModel) and self.model.classes is None

    def label_names_in(self, outputs: Outputs, known: tuple[str, ...] | None = None) -> tuple[str, ...]:
        """Such a file's labels are class names or places. The reading that suits its scores best holds."""
        labels = outputs.decisions
        if labels is None:
            return ()
        if known and _places(labels, known) is not None:
            return known
        classes, top = self._column_names(outputs), self._top_places(outputs, outputs)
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

    def _column_names(self, outputs: Outputs) -> tuple[str, ...]:
        count = max(outputs.scores.shape[1], 2)
        classes = self.model.classes or self.classes or numbered(count)
        if len(classes) != count:
            raise InputError(
                f"The model gives scores for {count} classes, but {len(classes)} are named: "
                f"{listed(classes)}. Name each score column once."
            )
        return classes

    def _top_places(self, outputs: Outputs, fallback: Outputs) -> Ints:
        scores = np.where(np.isfinite(outputs.scores), outputs.scores, fallback.scores)
        if scores.shape[1] == 1:
            scores = np.hstack([np.full_like(scores, 0.0 if self.kind == "logits" else 0.5), scores])
        return np.asarray(scores.argmax(axis=1))

    def _call(self, batch: Batch) -> Outputs:
        # Only onnxruntime promises that calls may overlap.
        turn: AbstractContextManager[Any] = nullcontext() if isinstance(self.model, OnnxModel) else self._turn
        try:
            with turn:
                outputs = checked(self.model(batch), len(batch))
        except MixedSizesError:
            groups = by_size(batch)
            return in_row_order([self._call(take(batch, rows)) for rows in groups], groups)
        return outputs if self.use_features else outputs._replace(features=None)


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
