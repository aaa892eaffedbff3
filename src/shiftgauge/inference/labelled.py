"""Running a model on labelled rows for the first time, which settles what its outputs mean."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from shiftgauge.core.classes import class_names
from shiftgauge.core.errors import InputError, listed
from shiftgauge.core.notices import Notice
from shiftgauge.core.predictions import Predictions, TaskName
from shiftgauge.core.scores import ScoreKind
from shiftgauge.data import Dataset, spooled
from shiftgauge.data.streams import is_stream
from shiftgauge.inference.blocks import Sample
from shiftgauge.inference.executors import Executor
from shiftgauge.inference.new_data import Run
from shiftgauge.inference.runner import ModelRunner, Observed
from shiftgauge.inference.running import observe_all, predictor_for
from shiftgauge.inference.selection import Selection
from shiftgauge.inference.vetting import introduce, vetted
from shiftgauge.models.loading import input_columns
from shiftgauge.models.preprocessing import Preprocessing
from shiftgauge.shifts.registry import Shift
from shiftgauge.tasks import Task, task_named
from shiftgauge.tasks.head import Head, head_named, hinting, inferred

_ROWS_CHECKED, _ROWS_GLANCED = 64, 8


@dataclass(frozen=True)
class ModelOptions:
    """What the user says of the model's inputs and outputs. `fit` describes each."""

    classes: tuple[str, ...] | None
    score_kind: ScoreKind | None
    output: str | None
    preprocessing: Preprocessing
    task: TaskName | None = None
    thresholds: Any = None

    @classmethod
    def of(
        cls,
        classes: Iterable[object] | None,
        kind: ScoreKind | None,
        output: object,
        images: Preprocessing,
        task: TaskName | None = None,
        thresholds: Any = None,
    ) -> Self:
        if kind not in (None, "logits", "probabilities"):
            raise InputError(f"Expected score_kind to be 'logits' or 'probabilities', got {kind!r}.")
        names = None if classes is None else class_names(classes)
        return cls(
            names,
            kind,
            None if output is None else str(output),
            images,
            None if task is None else head_named(task).task,
            thresholds,
        )

    def check_for(self, head: Head) -> None:
        for name in ("classes", "score_kind", "thresholds"):
            if getattr(self, name) is not None and name not in head.options:
                raise InputError(
                    f"The task is {head.task}, which has no use for {name}= (--{name.replace('_', '-')}). "
                    "Leave that out, or give the right task= (--task)."
                )


@dataclass(frozen=True)
class LabelledRun:
    """A settled model, and its predictions for the rows that it could score."""

    runner: ModelRunner
    selection: Selection
    sample: Sample
    predictions: Predictions
    truths: Any
    label_notices: list[Notice]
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
    shifts: Sequence[Shift] = (),
    check_task: Callable[[Task], None] = lambda task: None,
) -> LabelledRun:
    """The views take the mild ones among `shifts`. `check_task` may refuse before the long part."""
    selection, sample = rows
    adapting = data.modality, options.preprocessing, executor.hardware, run.batch_size, options.output
    second = None if run.second_model is None else predictor_for(run.second_model, *adapting)
    first = predictor_for(model, *adapting)
    width = first.outputs(sample.spread(_ROWS_CHECKED)).scores.shape[1]
    said = options.task or getattr(first.model, "task", None)
    likely = getattr(first.model, "likely_task", None)
    head = head_named(said) if said else inferred(data.labels, width, likely)
    check_task(task_named(head.task))
    first.read_as(head, "as task= says")
    if second is not None:
        second.read_as(head, "as the first is", "second model")
    runner = ModelRunner(first, second, [shift for shift in suited(shifts, head) if shift.mild])
    with nullcontext() if said else hinting(head, data.labels, width):
        options.check_for(head)
        return _run_as(runner, data, selection, sample, options, run, executor)


def suited(shifts: Sequence[Shift], head: Head) -> list[Shift]:
    return [shift for shift in shifts if not (shift.reshapes and head.needs_exact_rows)]


def _run_as(
    runner: ModelRunner,
    data: Dataset,
    selection: Selection,
    sample: Sample,
    options: ModelOptions,
    run: Run,
    executor: Executor,
) -> LabelledRun:
    labels = data.named(data.labels) if options.classes is None else data.labels
    notices = introduce(runner, sample.spread(_ROWS_GLANCED), labels, options.classes, options.output)
    observed = observe_all(runner, sample, executor, run.progress)
    order_assumed = _settle(runner, observed, labels, options, data.classes)
    predictions = sample.attached(runner.predictions(observed, run.skip_bad), data.modality)
    sample, selection = sample.after(predictions), selection.after(predictions)
    notices += vetted(runner.first, sample.spread(_ROWS_CHECKED), predictions)
    task = task_named(predictions.task)
    cells = task.cells(labels, predictions.classes)
    truths, of_labels = task.read_source(selection.values(cells), predictions, order_assumed)
    return LabelledRun(runner, selection, sample, predictions, truths, of_labels, notices)


def run_site(
    name: str, data: Dataset, runner: ModelRunner, executor: Executor, run: Run, seed: int
) -> tuple[Predictions, Any]:
    """A settled model's predictions for another site's labelled rows, and those rows' labels."""
    count = len(data.rows)
    first = runner.first
    classes = first.model.classes or first.classes
    cells = task_named(first.head.task).cells(data.named(data.labels) if classes else data.labels, classes)
    if cells is None or len(cells) != count:
        raise InputError(f"The site {name!r} needs a label for each of its {count:,} rows.")
    selection = Selection.whole(count).sampled(run.max_rows or count, seed)
    observed = observe_all(runner, Sample.of(data.rows, selection.rows), executor, progress=False)
    predictions = runner.predictions(observed, run.skip_bad)
    return predictions, selection.after(predictions).values(cells)


def _settle(
    runner: ModelRunner,
    observed: Observed,
    labels: Any,
    options: ModelOptions,
    listed_in_file: tuple[str, ...] | None,
) -> bool:
    """Fix each model's kind of score and class names. Returns whether the class order is only assumed."""
    head, own, width = runner.first.head, runner.first.model.classes, observed.first.scores.shape[1]
    names = options.classes
    if own and names and own != names:
        raise InputError(f"The model's classes are {listed(own)}, not {listed(names)}. Leave out classes=.")
    if not own and not names:
        fits = listed_in_file is not None and len(listed_in_file) == head.count(width)
        names = listed_in_file if fits else head.names(labels, width, observed.first.decisions)
    for predictor, outputs in ((runner.first, observed.first), (runner.second, observed.second)):
        if predictor is not None and outputs is not None:
            finite = outputs.scores[np.isfinite(outputs.scores).all(axis=1)]
            name = outputs.choice.name if outputs.choice else ""
            predictor.kind = options.score_kind or outputs.kind or head.kind(finite, name)
            predictor.classes = own or names
            if options.thresholds is not None:
                predictor.thresholds = head.thresholds(
                    options.thresholds, runner.first.column_names(observed.first)
                )
            if predictor.has_unplaced_labels:
                predictor.label_names = predictor.label_names_in(outputs)
    return not own and options.classes is None
