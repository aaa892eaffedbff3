"""Fitting a leaflet by stress-testing a model."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from shiftgauge.core.arrays import Modality
from shiftgauge.core.errors import InputError
from shiftgauge.core.predictions import TaskName
from shiftgauge.core.scores import ScoreKind
from shiftgauge.data import column_kinds
from shiftgauge.inference.executors import executor_for
from shiftgauge.inference.labelled import (
    ModelOptions,
    open_labelled,
    run_labelled,
    run_site,
    sampled,
    suited,
)
from shiftgauge.inference.new_data import Run
from shiftgauge.inference.running import conversion_notices
from shiftgauge.inference.selection import column_names, most_rows, named_or_given
from shiftgauge.inference.setup import Setup
from shiftgauge.leaflet.leaflet import MAX_ROWS, Leaflet
from shiftgauge.leaflet.source import Choices, LabelledSource
from shiftgauge.models.loading import resolved
from shiftgauge.models.preprocessing import preprocessing_of
from shiftgauge.storage.files import PathLike
from shiftgauge.stress import scheduling
from shiftgauge.stress.budget import budget_of
from shiftgauge.stress.tester import StressTester
from shiftgauge.tasks.labelled import check_count
from shiftgauge.tasks.summary import Distance, Method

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
    task: TaskName | None = None,
    thresholds: Any = None,
) -> Leaflet:
    """Stress-test a model on labelled data that it was not trained on, and return its leaflet.

    Args:
        model: An ONNX file, a PyTorch module, a scikit-learn estimator, a booster, a Hugging Face model, or
            a function from a batch of `x` to scores or numbers.
        x: uint8 images (N, H, W, C), a data frame or 2-D array, a list of strings, float signals
            (N, channels, time), or the path of a file or folder.
        y: The labels, unless the file or folder has them: classes, numbers, or tags as a frame of 0 and 1,
            lists, or cells such as "news, sport".
        task: "classification", "regression" or "multilabel". By default it is classification, unless the
            model or the labels leave no doubt. Whole numbers are read as classes.
        thresholds: The probability from which a tag is given: one number, or one for each tag, by name or in
            order. By default the model's own decisions, or else 0.5.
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
        label_column: The table's column of labels; in a file, `label` by default. For a column of 0 and 1
            for each tag, their names, as in "news,sport".
        text_column: The table's column of texts to classify.
        skip_bad: Skip and count unreadable images and rows with NaN scores, instead of refusing them.
        budget: The number of stress tests, or "quick" (60 small ones), "thorough" (400) or "default"
            (100, or 80 with a second model).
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
    run = Run.among(locals())
    options = ModelOptions.of(
        classes, score_kind, output, preprocessing_of(resize, mean, std), task, thresholds
    )
    choices, allowed = Choices(method, distance, seed), budget_of(budget, precision)
    deadline = scheduling.deadline_after(time_limit)
    if (model := resolved(model)) is None:
        raise InputError("Expected a model, got None. With only its scores at hand, use fit_predictions.")
    data = open_labelled(model, x, y, run, options, column_names(groups))
    check_count(data.labels, len(data.rows))
    selection, sample = sampled(data, most_rows(2, max_rows), seed)
    groups = named_or_given(groups, data.extras)
    shifts, skipped = scheduling.acting_shifts(data.modality, sample)

    with executor_for(model, workers, client, device) as executor:
        ran = run_labelled(model, data, (selection, sample), options, run, executor, shifts)
        runner, described = ran.runner, ran.sample.spread(min(_ROWS_DESCRIBED, sample.block))
        notices = ran.label_notices + ran.notices + ran.selection.notices
        notices += conversion_notices(runner.first, options.preprocessing, data.modality, described)
        source = LabelledSource(ran.predictions, ran.truths, ran.selection.groups(groups), choices, notices)
        site_tests = []
        for name, site in (sites or {}).items():
            x_site, y_site = site if isinstance(site, tuple) else (site, None)
            there = run.open(x_site, y_site, modality=data.modality, columns=column_kinds(described))
            site_tests.append(source.site(name, *run_site(name, there, runner, executor, run, seed)))
        setup = Setup.of(runner, data.modality, described, options.preprocessing, text_column, options.output)
        shifts = suited(shifts, runner.first.head)
        allowed = allowed.for_model(len(shifts), second_model is not None)
        tester = StressTester.of(ran, source.reference, allowed, seed)
        schedule = scheduling.StressSchedule(runner, tester, executor, deadline, progress)
        tests, failed, stopped = schedule.run(shifts, checkpoint)
    return Leaflet(source.contents(tests + site_tests, setup, skipped | failed, stopped))
