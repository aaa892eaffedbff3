"""Running a leaflet's model on new data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any

import numpy as np

from shiftgauge.core.arrays import Batch, Floats, Ints, Modality
from shiftgauge.core.errors import InputError, listed
from shiftgauge.core.notices import Notice
from shiftgauge.core.predictions import Predictions
from shiftgauge.data import Dataset, open_data
from shiftgauge.data.memory import is_frame
from shiftgauge.inference.blocks import Sample
from shiftgauge.inference.column_profiles import category_notices
from shiftgauge.inference.executors import Executor, executor_for
from shiftgauge.inference.logs import Logged, named_labels
from shiftgauge.inference.probes import ImageProbes, Probes, SignalProbes, TableProbes
from shiftgauge.inference.running import conversion_notices, observe_all, recognised, same_classes, setup_of
from shiftgauge.inference.selection import Selection, column_names, most_rows, named_or_given
from shiftgauge.inference.setup import Fitted, Setup
from shiftgauge.inference.weights import weighed
from shiftgauge.models.columns import pandas_copy
from shiftgauge.models.hub import HubModel
from shiftgauge.models.loading import resolved
from shiftgauge.models.onnx import OnnxModel
from shiftgauge.models.preprocessing import converted


@dataclass(frozen=True)
class Run:
    """The options of `fit` and `Leaflet.estimate` that say how to read the data and run the model."""

    second_model: Any = None
    check_model: bool = True
    text_column: str | None = None
    skip_bad: bool = False
    max_rows: int | None = None
    batch_size: int | None = None
    device: str | None = None
    progress: bool | None = None
    workers: int | None = None
    client: Any = None
    modality: Modality | None = None
    label_column: str | None = None
    keep: Sequence[int] | Ints = ()
    """Rows to read beside the sample of `max_rows`. So are those with a label in `label_column`."""
    weights: Any = None

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> "Run":
        """Those of a public function's arguments that have these names."""
        return cls(**{each.name: arguments[each.name] for each in fields(cls) if each.name in arguments})

    def open(self, x: Any, y: Any = None, **changes: Any) -> Dataset:
        """`y` takes the place of the data's own labels, and `changes` are options of `open_data`."""
        own = {name: getattr(self, name) for name in ("modality", "label_column", "text_column", "skip_bad")}
        data = open_data(x, **own | changes)
        return data if y is None else replace(data, labels=y)


def run_model(
    fitted: Fitted, model: Any, x: Any, groups: Any, run: Run, segments: Any = None
) -> tuple[Logged, list[Notice]]:
    model = resolved(model)
    data = open_new(setup_of(fitted), x, column_names(groups, segments, run.weights), run)
    groups, segments = named_or_given(groups, data.extras), named_or_given(segments, data.extras, "segments")
    with executor_for(model, run.workers, run.client, run.device) as executor:
        predictions, selection, weights, notices = _run_with(executor, fitted, model, data, run)
    return Logged(predictions, selection, data.named(data.labels), groups, (), segments, weights), notices


def _run_with(
    executor: Executor, fitted: Fitted, model: Any, data: Dataset, run: Run
) -> tuple[Predictions, Selection, Floats | None, list[Notice]]:
    setup = setup_of(fitted)
    if run.check_model:
        _check_class_list(fitted, data)
    count = len(data.rows)
    most = count if run.max_rows is None else most_rows(len(fitted.classes), run.max_rows)
    labels = named_labels(data.labels, run.label_column)
    whole = Selection.whole(count, data.skipped)
    selection = whole.sampled(most, fitted.seed, run.keep, labels)
    weights, selection = weighed(run.weights, data.extras, whole, selection)
    sample = Sample.of(data.rows, selection.rows)
    if data.modality in ("table", "text"):  # Each read of a large table file is a pass over all of it.
        sample = sample.decoded()
    sample = as_in_fitting(sample, setup.probes)
    like = sample.take(np.arange(min(len(sample), 8)))
    runner, notices = recognised(
        fitted, model, run.second_model, like, executor.hardware, run.batch_size, run.check_model
    )
    if not isinstance(runner.first.model, OnnxModel | HubModel):  # These two state their own channels.
        sample = with_channels(sample, setup.probes, notices)
    predictions = runner.predictions(observe_all(runner, sample, executor, run.progress), run.skip_bad)
    predictions = sample.attached(predictions, data.modality)
    notices += runner.first.head.contradictions(predictions)
    notices += conversion_notices(runner.first, setup.preprocessing, data.modality, like)
    if any(profile.edges is None for profile in setup.columns.values()):
        notices += category_notices(setup.columns, sample.spread(sample.block))
    weights = weights if weights is None or predictions.kept is None else weights[predictions.kept]
    return predictions.aligned(fitted.classes), selection.after(predictions), weights, notices


def open_new(setup: Setup, x: Any, extras: list[str], run: Run) -> Dataset:
    """Open new data with the modality and the columns that the leaflet was fitted on."""
    probes, columns = setup.probes, None
    if isinstance(probes, TableProbes) and probes.named:
        columns = {name: column.kind for name, column in probes.columns.items()}
    text_column = run.text_column or setup.text_column
    # A frame whose inputs are known by name may hold its labels beside them, as a file does.
    usual = "label" if is_frame(x) and (columns or text_column) else None
    run = replace(
        run, modality=probes.modality, label_column=run.label_column or usual, text_column=text_column
    )
    return run.open(x, columns=columns, extras=extras)


def as_in_fitting(sample: Sample, probes: Probes) -> Sample:
    """New rows in the form of the labelled ones that `probes` follow. Refuses another width."""
    if not isinstance(probes, TableProbes | SignalProbes):
        return sample
    count, parts = (
        (len(probes.columns), "columns") if probes.modality == "table" else (len(probes.means), "channels")
    )
    if (found := sample.take(np.arange(1)).shape[1]) != count:
        raise InputError(
            f"The labelled data has {count} {parts}, but the new data has {found}. "
            f"Give both the {parts} that the model reads."
        )
    return sample.changed(partial(_table_as_in_fitting, probes)) if probes.modality == "table" else sample


def _table_as_in_fitting(probes: TableProbes, table: Batch) -> Batch:
    """A file always gives a frame with no categories, but the model may rely on an array, or on them."""
    if not probes.named:
        return np.asarray(table)
    coded = any(column.categories is not None for column in probes.columns.values())
    if not coded or not hasattr(table, "columns"):
        return table
    table = pandas_copy(table)
    for label, column in zip(table.columns, probes.columns.values(), strict=True):
        if column.categories is not None:
            table[label] = column.as_categories(table[label])
    return table


def with_channels(sample: Sample, probes: Probes, notices: list[Notice]) -> Sample:
    """New images with as many channels as the labelled ones. A change is added to `notices`."""
    if not isinstance(probes, ImageProbes) or sample.take(np.arange(1))[0].shape[2] == probes.shape[2]:
        return sample
    change = "turned grey" if probes.shape[2] == 1 else "given three channels"
    message = f"Images were {change}, like the labelled ones. Check that deployment does the same."
    notices.append(Notice("images_converted", message))
    return sample.changed(partial(_converted, probes.shape[2]))


def _converted(channels: int, images: Batch) -> Batch:
    changed = [converted(image, None, channels) for image in images]
    return changed if isinstance(images, list) else np.stack(changed)


def _check_class_list(fitted: Fitted, data: Dataset) -> None:
    if data.classes is None or (not fitted.named and len(data.classes) == len(fitted.classes)):
        return
    if not same_classes(data.classes, fitted.classes):
        raise InputError(
            f"The leaflet's classes are {listed(fitted.classes, 12)}, "
            f"but the new data lists {listed(data.classes, 12)}. "
            "If that is intended, pass check_model=False (--no-check-model)."
        )
