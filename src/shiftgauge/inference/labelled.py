"""Running a model on labelled rows for the first time, which settles what its outputs mean."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from shiftgauge.core.classes import UNKNOWN, class_names, class_numbers, distinct_names, numbered
from shiftgauge.core.errors import InputError, listed
from shiftgauge.core.notices import Notice
from shiftgauge.core.predictions import Predictions
from shiftgauge.core.scores import ScoreKind, settle_kind
from shiftgauge.data import Dataset, spooled
from shiftgauge.data.streams import is_stream
from shiftgauge.inference.blocks import Sample
from shiftgauge.inference.executors import Executor
from shiftgauge.inference.new_data import Run
from shiftgauge.inference.runner import ModelRunner, Observed
from shiftgauge.inference.running import classifier_for, observe_all
from shiftgauge.inference.selection import Selection
from shiftgauge.inference.vetting import introduce, vetted
from shiftgauge.models.loading import input_columns
from shiftgauge.models.preprocessing import Preprocessing
from shiftgauge.shifts.registry import Shift
from shiftgauge.tasks.classification.labels import names_from_labels

_ROWS_CHECKED = 64


@dataclass(frozen=True)
class ModelOptions:
    """What the user says of the model's inputs and outputs. `fit` describes each."""

    classes: tuple[str, ...] | None
    score_kind: ScoreKind | None
    output: str | None
    preprocessing: Preprocessing

    @classmethod
    def of(
        cls, classes: Iterable[object] | None, kind: ScoreKind | None, output: object, images: Preprocessing
    ) -> Self:
        if kind not in (None, "logits", "probabilities"):
            raise InputError(f"Expected score_kind to be 'logits' or 'probabilities', got {kind!r}.")
        names = None if classes is None else class_names(classes)
        return cls(names, kind, None if output is None else str(output), images)


@dataclass(frozen=True)
class LabelledRun:
    """A settled model, and its predictions for the rows that it could score."""

    runner: ModelRunner
    selection: Selection
    sample: Sample
    predictions: Predictions
    labels: Any
    """As given, for those rows."""
    order_assumed: bool
    """Whether neither the model nor the user said which class each score column is."""
    notices: list[Notice]


def open_labelled(
    model: Any, x: Any, y: Any, run: Run, options: ModelOptions, extras: Sequence[str] = ()
) -> Dataset:
    """Open the data with the columns that the model asks for."""
    x = spooled(x if extras or run.label_column or y is None else _as_array_for(model, x))
    named = hasattr(x, "columns") or not hasattr(x, "shape")
    columns = dict.fromkeys(input_columns(model, x) or ()) if named else None
    data = run.open(x, y, columns=columns, extras=extras)
    options.preprocessing.check_modality(data.modality)
    return data


def _as_array_for(model: Any, x: Any) -> Any:
    """A function gets an Arrow table of numbers as an array, as programs written for 0.1 expect."""
    if not (callable(model) and is_stream(x) and hasattr(x, "__array__")):
        return x
    array = np.asarray(x)
    return array if array.dtype.kind in "biuf" else x


def sampled(data: Dataset, most: int, seed: int) -> tuple[Selection, Sample]:
    selection = Selection.whole(len(data.rows), data.skipped).sampled(most, seed)
    return selection, Sample.of(data.rows, selection.rows).decoded()


def run_labelled(
    model: Any,
    data: Dataset,
    rows: tuple[Selection, Sample],
    options: ModelOptions,
    run: Run,
    executor: Executor,
    mild_shifts: Sequence[Shift] = (),
) -> LabelledRun:
    selection, sample = rows
    adapting = data.modality, options.preprocessing, executor.hardware, run.batch_size, options.output
    second = None if run.second_model is None else classifier_for(run.second_model, *adapting)
    runner = ModelRunner(classifier_for(model, *adapting), second, mild_shifts)
    labels = selection.values(data.labels)
    labels = data.named(labels) if options.classes is None else labels
    notices = introduce(runner, sample.spread(_ROWS_CHECKED), labels, options.classes, options.output)
    observed = observe_all(runner, sample, executor, run.progress)
    order_assumed = _settle(runner, observed, labels, options, data.classes)
    predictions = sample.attached(runner.predictions(observed, run.skip_bad), data.modality)
    sample = sample.after(predictions)
    labels = labels if predictions.kept is None else labels[predictions.kept]
    notices += vetted(runner.first, sample.spread(_ROWS_CHECKED), predictions)
    selection = selection.after(predictions)
    return LabelledRun(runner, selection, sample, predictions, labels, order_assumed, notices)


def run_site(
    name: str, data: Dataset, runner: ModelRunner, executor: Executor, run: Run, seed: int
) -> tuple[Predictions, Any]:
    """A settled model's predictions for another site's labelled rows, and those rows' labels."""
    count = len(data.rows)
    if data.labels is None or len(data.labels) != count:
        raise InputError(f"The site {name!r} needs a label for each of its {count:,} rows.")
    selection = Selection.whole(count).sampled(run.max_rows or count, seed)
    observed = observe_all(runner, Sample.of(data.rows, selection.rows), executor, progress=False)
    predictions = runner.predictions(observed, run.skip_bad)
    labels = selection.after(predictions).values(data.labels)
    return predictions, data.named(labels) if predictions.named else labels


def _settle(
    runner: ModelRunner,
    observed: Observed,
    labels: Any,
    options: ModelOptions,
    listed_in_file: tuple[str, ...] | None,
) -> bool:
    """Fix each model's kind of score and class names. Returns whether the class order is only assumed."""
    own, count = runner.first.model.classes, max(observed.first.scores.shape[1], 2)
    names = options.classes
    if own and names and own != names:
        raise InputError(f"The model's classes are {listed(own)}, not {listed(names)}. Leave out classes=.")
    if not own and not names:
        fits = listed_in_file is not None and len(listed_in_file) == count
        names = listed_in_file if fits else _names_decided(observed.first.decisions, labels, count)
        names = names or names_from_labels(labels, count)
    for classifier, outputs in ((runner.first, observed.first), (runner.second, observed.second)):
        if classifier is not None and outputs is not None:
            finite = outputs.scores[np.isfinite(outputs.scores).all(axis=1)]
            name = outputs.choice.name if outputs.choice else ""
            classifier.kind = options.score_kind or outputs.kind or settle_kind(finite, name)
            classifier.classes = own or names
            if classifier.has_unplaced_labels:
                classifier.label_names = classifier.label_names_in(outputs)
    return not own and options.classes is None


def _names_decided(decisions: Any, labels: Any, count: int) -> tuple[str, ...] | None:
    """An ONNX file may list no classes, and yet decide on each of the labels' names, such as 1, 2 and 3."""
    names = () if decisions is None else class_names(np.unique(decisions))
    covers = len(names) == count and UNKNOWN not in class_numbers(distinct_names(labels)[0], names)
    return names if covers and names != numbered(count) else None
