"""Fitting a leaflet by stress-testing a model."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from shiftgauge.core.arrays import Batch, Modality
from shiftgauge.core.classes import UNKNOWN, class_names, class_numbers, distinct_names, numbered
from shiftgauge.core.errors import InputError, listed
from shiftgauge.core.sampling import evenly
from shiftgauge.core.scores import ScoreKind, settle_kind
from shiftgauge.data import Dataset, column_kinds, open_data
from shiftgauge.estimation.thesis import Distance
from shiftgauge.inference.blocks import Sample
from shiftgauge.inference.column_profiles import profiles_of
from shiftgauge.inference.executors import Executor, executor_for
from shiftgauge.inference.fingerprint import Fingerprint
from shiftgauge.inference.probes import probes_for
from shiftgauge.inference.runner import ModelRunner, Observed
from shiftgauge.inference.running import classifier_for, conversion_notices, observe_all
from shiftgauge.inference.selection import Selection, column_names, most_rows, named_or_given
from shiftgauge.inference.setup import Setup
from shiftgauge.inference.vetting import few_rows, introduce, vetted
from shiftgauge.leaflet.contents import Method
from shiftgauge.leaflet.leaflet import MAX_ROWS, Leaflet
from shiftgauge.leaflet.source import Choices, LabelledSource
from shiftgauge.models.loading import input_columns, resolved
from shiftgauge.models.preprocessing import Preprocessing, preprocessing_of
from shiftgauge.storage.files import PathLike
from shiftgauge.stress import scheduling
from shiftgauge.stress.budget import budget_of
from shiftgauge.stress.summaries import StressTest
from shiftgauge.stress.tester import StressTester
from shiftgauge.tasks.classification import labels as labelling

_ROWS_DESCRIBED = 2000


def fit(
    model: Any,
    x: Any,
    y: Any = None,
    *,
    second_model: Any = None,
    modality: Modality | None = None,
    method: Method = "default",
    distance: Distance | None = None,
    groups: Any = None,
    sites: Mapping[str, Any] | None = None,
    classes: Iterable[object] | None = None,
    score_kind: ScoreKind | None = None,
    output: str | int | None = None,
    resize: int | Sequence[int] | None = None,
    mean: float | Sequence[float] | None = None,
    std: float | Sequence[float] | None = None,
    label_column: str | None = None,
    text_column: str | None = None,
    skip_bad: bool = False,
    budget: int | str = "default",
    precision: float | None = None,
    time_limit: float | None = None,
    checkpoint: PathLike | None = None,
    max_rows: int = MAX_ROWS,
    batch_size: int | None = None,
    device: str | None = None,
    workers: int | None = None,
    client: Any = None,
    seed: int = 0,
    progress: bool | None = None,
) -> Leaflet:
    """Stress-test a classifier on labelled data that it was not trained on, and return its leaflet.

    Args:
        model: An ONNX file, a PyTorch module, a scikit-learn classifier, a booster, a Hugging Face
            classifier, or a function from a batch of `x` to scores.
        x: uint8 images (N, H, W, C), a data frame or 2-D array, a list of strings, float signals
            (N, channels, time), or the path of a file or folder.
        y: The labels, unless the file or folder has them.
        second_model: The same task learned from another seed.
        modality: "image", "table", "text" or "signal", where `x` does not show it.
        method: "default", or for comparison "linear" or "thesis", whose intervals cover less than they say.
        distance: For the thesis's method: "gde", "atc", "h_distance" or "otdd".
        groups: For each row, what it belongs with, such as a patient; or the name of such a column.
        sites: Labelled data from other sites or periods by name, each as `(x, y)` or a path. It corrects
            the estimate and its width.
        classes: The names of the model's score columns, in order, if neither it nor the data gives them.
        score_kind: "logits" or "probabilities". By default the scores on `x` settle it.
        output: Which of the model's outputs holds the scores: an ONNX output, a key, a place in a tuple, or
            "decision_function". The leaflet remembers it.
        resize: The height and width that images get after the shift.
        mean: With `std`, normalises images after they are scaled to [0, 1].
        std: See `mean`.
        label_column: The table's column of labels; in a file, `label` by default.
        text_column: The table's column of texts to classify.
        skip_bad: Skip and count unreadable images and rows with NaN scores, instead of refusing them.
        budget: The number of stress tests, or "quick" (60 small ones), "default" (120) or "thorough" (400).
        precision: The standard error that each stress test's accuracy may have. It sets the test's rows.
        time_limit: Seconds after which no more stress tests are run, once five are done.
        checkpoint: A file that keeps the finished tests, so that the same call resumes. It goes at the end.
        max_rows: Above this many rows, a random sample is used.
        batch_size: The most rows in one call of the model.
        device: Where to run a network, such as "cuda".
        workers: Threads that shift rows and run the model. By default, one a core for ONNX or a GPU.
        client: A Dask client, whose cluster then does the work.
        seed: Fixes every random choice.
        progress: Show a bar on standard error. By default it shows in a terminal or notebook.
    """
    deadline = scheduling.deadline_after(time_limit)
    choices, allowed = Choices(method, distance, seed), budget_of(budget, precision)
    preprocessing, model = preprocessing_of(resize, mean, std), resolved(model)
    output, stated = (
        None if output is None else str(output),
        None if classes is None else class_names(classes),
    )
    if model is None:
        raise InputError("Expected a model, got None. With only its scores at hand, use fit_predictions.")
    reading: dict[str, Any] = {"label_column": label_column, "text_column": text_column, "skip_bad": skip_bad}
    data, y = _labelled_data(model, x, y, modality=modality, extras=column_names(groups), **reading)
    if data.modality != "image" and preprocessing != Preprocessing():
        raise InputError(
            f"resize, mean and std are for images, but the data is {data.modality}. Leave them out."
        )
    selection = Selection.sampled(len(data.rows), most_rows(2, max_rows), seed, data.skipped)
    grouped = named_or_given(groups, data.extras)
    sample = Sample.of(data.rows, selection.rows).decoded()
    shifts, skipped = scheduling.acting_shifts(data.modality, sample)

    with executor_for(model, workers, client, device) as executor:
        options = data.modality, preprocessing, executor.hardware, batch_size, output
        second = None if second_model is None else classifier_for(second_model, *options)
        runner = ModelRunner(
            classifier_for(model, *options), second, [shift for shift in shifts if shift.mild]
        )
        given = _named_labels(selection.values(y), data) if stated is None else selection.values(y)
        of_model = introduce(runner, few_rows(sample), given, stated, output)
        observed = observe_all(runner, sample, executor, progress)
        order_assumed = _settle(runner, observed, given, stated, data.classes, score_kind)
        predictions = runner.predictions(observed, skip_bad)
        if predictions.kept is not None:
            sample, given = replace(sample, rows=sample.rows[predictions.kept]), given[predictions.kept]
        selection = selection.after(predictions)

        of_model += vetted(runner.first, few_rows(sample), predictions)
        labels, notices = labelling.encoded(given, predictions, order_assumed)
        described = sample.take(evenly(np.arange(len(sample)), min(_ROWS_DESCRIBED, sample.block)))
        notices += of_model + selection.notices
        notices += conversion_notices(runner.first, preprocessing, data.modality, described)
        source = LabelledSource(predictions, labels, selection.groups(grouped), choices, notices)
        reading |= {"modality": data.modality, "columns": column_kinds(described)}
        site_tests = [
            _site(source, runner, executor, name, site, reading, max_rows)
            for name, site in (sites or {}).items()
        ]
        setup = _setup(runner, data.modality, described, preprocessing, text_column, output)
        stress = scheduling.StressSchedule(
            runner,
            StressTester.of(runner, source.reference, predictions, labels, sample, allowed, seed),
            executor,
            deadline,
            progress,
        )
        tests, failed, stopped = stress.run(shifts, checkpoint)
    return Leaflet(source.contents(tests + site_tests, setup, skipped | failed, stopped))


def _labelled_data(model: Any, x: Any, y: Any, **reading: Any) -> tuple[Dataset, Any]:
    named = hasattr(x, "columns") or not hasattr(x, "shape")
    data = open_data(x, columns=dict.fromkeys(input_columns(model, x) or ()) if named else None, **reading)
    y = data.labels if y is None else y
    labelling.check_count(y, len(data.rows))
    return data, y


def _setup(
    runner: ModelRunner,
    modality: Modality,
    rows: Batch,
    preprocessing: Preprocessing,
    text_column: str | None,
    output: str | None,
) -> Setup:
    probes = probes_for(modality, rows)
    second = None if runner.second is None else Fingerprint.of(runner.second, probes.batch(rows), output)
    return Setup(
        probes=probes,
        preprocessing=preprocessing,
        model=Fingerprint.of(runner.first, probes.batch(rows), output),
        second_model=second,
        mild_shifts=tuple(shift.name for shift in runner.mild_shifts),
        text_column=text_column,
        columns=profiles_of(rows) if modality == "table" else {},
    )


def _named_labels(labels: Any, data: Dataset) -> Any:
    """A file that lists its classes numbers its labels by that list."""
    if data.classes is None or labels.dtype.kind not in "iu":
        return labels
    if labels.min() < 0 or labels.max() >= len(data.classes):
        return labels
    return np.array(data.classes, dtype=object)[labels]


def _settle(
    runner: ModelRunner,
    observed: Observed,
    labels: Any,
    stated: Iterable[object] | None,
    listed_in_file: tuple[str, ...] | None,
    score_kind: ScoreKind | None,
) -> bool:
    """Fix each model's kind of score and class names. Returns whether the class order is only assumed."""
    if score_kind not in (None, "logits", "probabilities"):
        raise InputError(f"Expected score_kind to be 'logits' or 'probabilities', got {score_kind!r}.")
    own, count = runner.first.model.classes, max(observed.first.scores.shape[1], 2)
    names = None if stated is None else class_names(stated)
    if own and names and own != names:
        raise InputError(f"The model's classes are {listed(own)}, not {listed(names)}. Leave out classes=.")
    if not own and not names:
        fits = listed_in_file is not None and len(listed_in_file) == count
        names = listed_in_file if fits else _names_decided(observed.first.decisions, labels, count)
        names = names or labelling.names_from_labels(labels, count)
    for classifier, outputs in ((runner.first, observed.first), (runner.second, observed.second)):
        if classifier is not None and outputs is not None:
            finite = outputs.scores[np.isfinite(outputs.scores).all(axis=1)]
            name = outputs.choice.name if outputs.choice else ""
            classifier.kind = score_kind or outputs.kind or settle_kind(finite, name)
            classifier.classes = own or names
            if classifier.has_unplaced_labels:
                classifier.label_names = classifier.label_names_in(outputs)
    return not own and stated is None


def _names_decided(decisions: Any, labels: Any, count: int) -> tuple[str, ...] | None:
    """An ONNX file may list no classes, and yet decide on each of the labels' names, such as 1, 2 and 3."""
    names = () if decisions is None else class_names(np.unique(decisions))
    covers = len(names) == count and UNKNOWN not in class_numbers(distinct_names(labels)[0], names)
    return names if covers and names != numbered(count) else None


def _site(
    source: LabelledSource,
    runner: ModelRunner,
    executor: Executor,
    name: str,
    site: Any,
    reading: dict[str, Any],
    max_rows: int,
) -> StressTest:
    x, y = site if isinstance(site, tuple) else (site, None)
    data = open_data(x, **reading)
    y = data.labels if y is None else y
    if y is None or len(y) != len(data.rows):
        raise InputError(f"The site {name!r} needs a label for each of its {len(data.rows):,} rows.")
    selection = Selection.sampled(len(data.rows), max_rows, source.choices.seed)
    observed = observe_all(runner, Sample.of(data.rows, selection.rows), executor, progress=False)
    predictions = runner.predictions(observed, reading["skip_bad"])
    labels = selection.after(predictions).values(y)
    return source.site(name, predictions, _named_labels(labels, data) if predictions.named else labels)
