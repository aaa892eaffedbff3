"""Logged predictions as users hand them over: as Predictions, a table file, a data frame or a read log."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from shiftgauge.core.answers import named_by
from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.core.errors import InputError
from shiftgauge.core.notices import Notice
from shiftgauge.core.predictions import Predictions, TaskName, refuse_other_task
from shiftgauge.inference.selection import Selection, column_names, most_rows, named_or_given
from shiftgauge.inference.weights import weighed

MAX_LOGGED_ROWS = 100_000


@dataclass(frozen=True)
class Logged:
    predictions: Predictions
    selection: Selection
    labels: Any
    groups: Any
    """This, `labels` and `segments` are as given: one for each of `selection.given` rows."""
    label_notices: tuple[Notice, ...] = ()
    segments: Any = None
    weights: Floats | None = None
    """One for each prediction."""


def open_logged(
    logged: Any,
    labels: Any,
    groups: Any,
    max_rows: int,
    seed: int,
    classes: Sequence[str] | None = None,
    keep: Sequence[int] | Ints = (),
    label_column: str | None = None,
    segments: Any = None,
    task: TaskName | None = None,
    weights: Any = None,
) -> Logged:
    """Sample the rows if there are too many, and put the columns in the order of `classes`.

    The rows numbered in `keep`, and those with a label in `label_column`, are read beside the sample.
    `task` is the leaflet's or the user's. Without one, the log must show it.
    """
    if task and isinstance(read := getattr(logged, "predictions", logged), Predictions):
        refuse_other_task(read, task)
    if isinstance(logged, Predictions):
        selection = Selection.whole(len(logged) + logged.skipped).after(logged)
        whole, extras = (
            Logged(logged.aligned(logged.classes if classes is None else classes), selection, labels, None),
            dict[str, Any](),
        )
    else:
        # What is given beside a table goes with all its rows, and a sample could lose a rare segment.
        beside = labels is not None or not isinstance(groups, str | None) or len(keep) or label_column
        whole, extras = _from_table(
            logged,
            labels,
            classes,
            task=task,
            extras=column_names(groups, segments, weights),
            label_column=label_column,
            max_rows=None if beside or segments is not None or weights is not None else max_rows,
            seed=seed,
        )
    groups, segments = named_or_given(groups, extras), named_or_given(segments, extras, "segments")
    most = most_rows(len(whole.predictions.classes) or 1, max_rows)
    selection = whole.selection.sampled(most, seed, keep, named_labels(whole.labels, label_column))
    predictions = whole.predictions if classes else named_by(whole.predictions, whole.labels)
    weights, selection = weighed(weights, extras, whole.selection, selection)
    if len(selection.rows) < len(predictions):
        predictions = predictions.take(np.searchsorted(whole.selection.rows, selection.rows))
    return Logged(predictions, selection, whole.labels, groups, whole.label_notices, segments, weights)


def named_labels(labels: Any, label_column: str | None) -> Any:
    """The data's own labels, if the user has named their column."""
    if label_column and labels is None:
        raise InputError(
            f"Expected labels in a column {label_column!r}, but the data has no such column, or it is empty. "
            "Check the name, or pass the labels themselves."
        )
    return labels if label_column else None


def _from_table(table: Any, labels: Any, classes: Sequence[str] | None, **reading: Any) -> tuple[Logged, Any]:
    """All that was read, and the extra columns."""
    from shiftgauge.data.logged import Log, read_predictions

    if isinstance(table, Log):
        log = table if classes is None else table.aligned(classes)
    else:
        log = read_predictions(table, classes=classes, **reading)
    if classes is None and labels is None:
        log._refuse_unlabelled()
    whole = replace(
        Selection.whole(len(log.predictions)), total=log.total_rows, skipped=log.skipped, table_rows=log.rows
    )
    labels, notices = (log.labels, log.warnings) if labels is None else (labels, ())
    return Logged(log.predictions, whole, labels, None, notices), log.extras
