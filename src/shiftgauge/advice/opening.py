"""Opening the two sets of rows and the model, and looking at both for the first time."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from shiftgauge.advice.traits import Traits, traits_for
from shiftgauge.advice.views import Lens, Seen, Views, model_view, scaled, scales_of
from shiftgauge.core.arrays import Batch, Ints, Modality
from shiftgauge.core.classes import class_names
from shiftgauge.core.errors import InputError
from shiftgauge.core.notices import Notice
from shiftgauge.core.predictions import Predictions
from shiftgauge.core.sampling import evenly
from shiftgauge.core.scores import ScoreKind
from shiftgauge.data import Dataset, column_kinds, open_data
from shiftgauge.inference.blocks import Sample
from shiftgauge.inference.new_data import _as_in_fitting, _changed, _with_channels
from shiftgauge.inference.probes import TableProbes, probes_for
from shiftgauge.inference.runner import ModelRunner, Observed
from shiftgauge.inference.running import classifier_for, conversion_notices
from shiftgauge.inference.selection import Selection
from shiftgauge.inference.vetting import few_rows, introduce, vetted
from shiftgauge.leaflet.fit_model import _named_labels, _settle
from shiftgauge.models.base import Hardware
from shiftgauge.models.classifier import Classifier
from shiftgauge.models.loading import input_columns, resolved
from shiftgauge.models.outputs import joined
from shiftgauge.models.preprocessing import Preprocessing
from shiftgauge.tasks.classification import labels as labelling

FEWEST_ROWS = 20
_FEW_ROWS = 100


@dataclass(frozen=True)
class Options:
    """How to read the data and run the model. `advise` describes each."""

    modality: Modality | None
    classes: Iterable[object] | None
    score_kind: ScoreKind | None
    output: str | None
    preprocessing: Preprocessing
    label_column: str | None
    text_column: str | None
    skip_bad: bool
    batch_size: int | None
    device: str | None
    most_rows: int
    seed: int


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


def open_scene(model: Any, x: Any, y: Any, x_new: Any, options: Options) -> Scene:
    if model is None:
        raise InputError("Expected a model, got None. Advice runs the model on shifted rows.")
    model = resolved(model)
    data = _open_labelled(model, x, options)
    y = data.labels if y is None else y
    _check_count(data, "labelled")
    if y is None:
        raise InputError(
            "Advice needs the labels of the source's rows, and the data has none. Pass y, an .npz file with "
            "`y`, a folder for each class, or a table with a `label` column (--label-column names another)."
        )
    labelling.check_count(y, len(data.rows))
    selection, sample = _sampled(data, options)
    new_selection, new_sample, notices = _open_new(x_new, data.modality, _start(sample), options)

    hardware = Hardware(options.device)
    classifier = classifier_for(
        model, data.modality, options.preprocessing, hardware, options.batch_size, options.output
    )
    runner = ModelRunner(classifier, None, [])
    stated = None if options.classes is None else class_names(options.classes)
    given = _named_labels(selection.values(y), data) if stated is None else selection.values(y)
    notices += introduce(runner, few_rows(sample), given, stated, options.output)
    observed = _observed(classifier, sample)
    order_assumed = _settle(runner, observed, given, stated, data.classes, options.score_kind)
    source = runner.predictions(observed, options.skip_bad)
    new = runner.predictions(_observed(classifier, new_sample), options.skip_bad)
    sample, new_sample = _usable(sample, source), _usable(new_sample, new)
    given = given if source.kept is None else given[source.kept]
    notices += vetted(classifier, few_rows(sample), source)
    labels, of_labels = labelling.encoded(given, source, order_assumed)

    notices += [notice for notice in of_labels if notice.code == "unknown_label"]
    notices += conversion_notices(classifier, options.preprocessing, data.modality, _start(new_sample))
    notices += _row_notices(selection.after(source), "labelled") + _row_notices(
        new_selection.after(new), "new"
    )
    traits, weights = traits_for(data.modality, _start(sample), _start(new_sample))
    views, new_views = _views(traits, sample, source), _views(traits, new_sample, new)
    lens = Lens(classifier, traits, scales_of(views, new_views, weights))
    clean = Seen(scaled(lens.scales, views), source.decisions)
    return Scene(data.modality, lens, sample, labels, clean, scaled(lens.scales, new_views), notices)


def _open_labelled(model: Any, x: Any, options: Options) -> Dataset:
    has_names = hasattr(x, "columns") or not hasattr(x, "shape")
    data = open_data(
        x,
        modality=options.modality,
        columns=dict.fromkeys(input_columns(model, x) or ()) if has_names else None,
        label_column=options.label_column,
        text_column=options.text_column,
        skip_bad=options.skip_bad,
    )
    if data.modality != "image" and options.preprocessing != Preprocessing():
        raise InputError(f"resize, mean and std are for images, not {data.modality} data. Leave them out.")
    return data


def _open_new(
    x_new: Any, modality: Modality, like: Batch, options: Options
) -> tuple[Selection, Sample, list[Notice]]:
    """The new rows, in the form of the labelled rows `like`."""
    if x_new is None:
        raise InputError("Expected the new data as x_new, got None. Call advise(model, x, y, x_new).")
    data = open_data(
        x_new,
        modality=modality,
        columns=column_kinds(like),
        label_column=options.label_column,
        text_column=options.text_column,
        skip_bad=options.skip_bad,
    )
    _check_count(data, "new")
    selection, sample = _sampled(data, options)
    first, notices = sample.take(np.arange(1)), []
    if modality in ("table", "signal") and first.shape[1] != like.shape[1]:
        parts = "columns" if modality == "table" else "channels"
        raise InputError(
            f"The labelled data has {like.shape[1]} {parts}, but the new data has {first.shape[1]}. "
            f"Give both the {parts} that the model reads."
        )
    if modality == "table" and isinstance(probes := probes_for(modality, like), TableProbes):
        sample = _changed(sample, partial(_as_in_fitting, probes))
    if modality == "image" and first[0].shape[2] != (channels := like[0].shape[2]):
        sample = _changed(sample, partial(_with_channels, channels))
        change = "turned grey" if channels == 1 else "given three channels"
        notices.append(Notice("images_converted", f"The new images were {change}, like the labelled ones."))
    return selection, sample, notices


def _check_count(data: Dataset, which: str) -> None:
    if len(data.rows) < FEWEST_ROWS:
        raise InputError(
            f"Advice needs at least {FEWEST_ROWS} {which} rows, got {len(data.rows)}. 300 or more is better."
        )


def _sampled(data: Dataset, options: Options) -> tuple[Selection, Sample]:
    selection = Selection.sampled(len(data.rows), options.most_rows, options.seed, data.skipped)
    return selection, Sample.of(data.rows, selection.rows).decoded()


def _start(sample: Sample) -> Batch:
    """As many rows as fit in a block, from all over the sample."""
    return sample.take(evenly(np.arange(len(sample)), sample.block))


def _observed(classifier: Classifier, sample: Sample) -> Observed:
    blocks = sample.blocks(np.arange(len(sample)))
    return Observed(joined([classifier.outputs(sample.take(rows)) for rows in blocks]), None, None)


def _usable(sample: Sample, predictions: Predictions) -> Sample:
    if len(predictions) < FEWEST_ROWS:
        raise InputError(
            f"Advice needs at least {FEWEST_ROWS} rows with finite scores, got {len(predictions)}. "
            "Check what the model returns."
        )
    return sample if predictions.kept is None else replace(sample, rows=sample.rows[predictions.kept])


def _row_notices(selection: Selection, which: str) -> list[Notice]:
    notices = [notice for notice in selection.notices if notice.code == "rows_skipped"]
    if len(selection.rows) < _FEW_ROWS:
        message = f"Only {len(selection.rows)} {which} rows were given, so a mild shift may go unseen."
        notices.append(Notice(f"few_{which}_rows", message))
    return notices


def _views(traits: Traits, sample: Sample, predictions: Predictions) -> Views:
    parts = [traits(sample.take(rows)) for rows in sample.blocks(np.arange(len(sample)))]
    return [model_view(predictions), *(np.concatenate(blocks) for blocks in zip(*parts, strict=True))]
