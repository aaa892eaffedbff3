"""Opening the two sets of rows and the model, and looking at both for the first time."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from shiftgauge.advice.traits import Traits, traits_for
from shiftgauge.advice.views import Lens, Seen, Views, model_view, scaled, scales_of
from shiftgauge.core.arrays import Batch, Ints, Modality
from shiftgauge.core.errors import InputError
from shiftgauge.core.notices import Notice
from shiftgauge.core.predictions import Predictions
from shiftgauge.data import Dataset, column_kinds
from shiftgauge.inference.blocks import Sample
from shiftgauge.inference.executors import Executor
from shiftgauge.inference.labelled import ModelOptions, open_labelled, run_labelled, sampled
from shiftgauge.inference.new_data import Run, as_in_fitting, with_channels
from shiftgauge.inference.probes import probes_for
from shiftgauge.inference.running import conversion_notices, observe_all
from shiftgauge.inference.selection import Selection
from shiftgauge.models.loading import resolved
from shiftgauge.tasks import Task
from shiftgauge.tasks.labelled import check_count

FEWEST_ROWS = 20
_FEW_ROWS = 100


@dataclass(frozen=True)
class Scene:
    """Everything that the search needs."""

    modality: Modality
    lens: Lens
    sample: Sample
    labels: Ints
    clean: Seen
    new: Views
    notices: list[Notice]


def open_scene(
    model: Any, x: Any, y: Any, x_new: Any, options: ModelOptions, run: Run, most: int, seed: int
) -> Scene:
    """At most `most` rows are read from each side."""
    if model is None:
        raise InputError("Expected a model, got None. Advice runs the model on shifted rows.")
    model = resolved(model)
    data = open_labelled(model, x, y, run, options)
    _check_count(data, "labelled")
    if data.labels is None:
        raise InputError(
            "Advice needs the labels of the source's rows, and the data has none. Pass y, an .npz file with "
            "`y`, a folder for each class, or a table with a `label` column (--label-column names another)."
        )
    check_count(data.labels, len(data.rows))
    selection, sample = sampled(data, most, seed)
    run = replace(run, modality=data.modality)
    new_selection, new_sample, notices = _open_new(x_new, _start(sample), run, most, seed)

    executor = Executor(device=run.device)
    ran = run_labelled(model, data, (selection, sample), options, run, executor, check_task=_check_task)
    classifier, source = ran.runner.first, ran.predictions
    new = ran.runner.predictions(observe_all(ran.runner, new_sample, executor, False), run.skip_bad)
    sample, new_sample = _usable(sample, source), _usable(new_sample, new)
    labels, of_labels = ran.truths, ran.label_notices

    notices += ran.notices + [notice for notice in of_labels if notice.code == "unknown_label"]
    notices += conversion_notices(classifier, options.preprocessing, data.modality, _start(new_sample))
    notices += _row_notices(ran.selection, "labelled") + _row_notices(new_selection.after(new), "new")
    traits, weights = traits_for(data.modality, _start(sample), _start(new_sample))
    views, new_views = _views(traits, sample, source), _views(traits, new_sample, new)
    lens = Lens(classifier, traits, scales_of(views, new_views, weights))
    clean = Seen(scaled(lens.scales, views), source.decisions)
    return Scene(data.modality, lens, sample, labels, clean, scaled(lens.scales, new_views), notices)


def _check_task(task: Task) -> None:
    if not task.trainable:
        raise InputError(
            f"Expected a classifier with one label a row, got a model or labels for {task.name}. Advice "
            "serves only classifiers. To see what has moved, fit a leaflet and read an estimate's causes."
        )


def _open_new(
    x_new: Any, like: Batch, run: Run, most: int, seed: int
) -> tuple[Selection, Sample, list[Notice]]:
    """The new rows, in the form of the labelled rows `like`."""
    if x_new is None:
        raise InputError("Expected the new data as x_new, got None. Call advise(model, x, y, x_new).")
    data = run.open(x_new, columns=column_kinds(like))
    _check_count(data, "new")
    selection, sample = sampled(data, most, seed)
    probes, notices = probes_for(data.modality, like), list[Notice]()
    return selection, with_channels(as_in_fitting(sample, probes), probes, notices), notices


def _check_count(data: Dataset, which: str) -> None:
    if len(data.rows) < FEWEST_ROWS:
        raise InputError(
            f"Advice needs at least {FEWEST_ROWS} {which} rows, got {len(data.rows)}. 300 or more is better."
        )


def _start(sample: Sample) -> Batch:
    """As many rows as fit in a block, from all over the sample."""
    return sample.spread(sample.block)


def _usable(sample: Sample, predictions: Predictions) -> Sample:
    if len(predictions) < FEWEST_ROWS:
        raise InputError(
            f"Advice needs at least {FEWEST_ROWS} rows with finite scores, got {len(predictions)}. "
            "Check what the model returns."
        )
    return sample.after(predictions)


def _row_notices(selection: Selection, which: str) -> list[Notice]:
    notices = [notice for notice in selection.notices if notice.code == "rows_skipped"]
    if len(selection.rows) < _FEW_ROWS:
        message = f"Only {len(selection.rows)} {which} rows were given, so a mild shift may go unseen."
        notices.append(Notice(f"few_{which}_rows", message))
    return notices


def _views(traits: Traits, sample: Sample, predictions: Predictions) -> Views:
    parts = [traits(sample.take(rows)) for rows in sample.blocks(np.arange(len(sample)))]
    return [model_view(predictions), *(np.concatenate(blocks) for blocks in zip(*parts, strict=True))]
