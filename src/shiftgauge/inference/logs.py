"""Logged predictions as users hand them over: as Predictions, a table file, a data frame or a read log."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from shiftgauge.core.notices import Notice
from shiftgauge.core.predictions import Predictions
from shiftgauge.core.sampling import at_most
from shiftgauge.inference.selection import Selection, column_names, most_rows, named_or_given

MAX_LOGGED_ROWS = 100_000


@dataclass(frozen=True)
class Logged:
    predictions: Predictions
    selection: Selection
    labels: Any
    groups: Any
    """This and `labels` are as given: one for each of `selection.given` rows."""
    label_notices: tuple[Notice, ...] = ()


def open_logged(
    logged: Any, labels: Any, groups: Any, max_rows: int, seed: int, classes: Sequence[str] | None = None
) -> Logged:
    """Sample the rows if there are too many, and put the columns in the order of `classes`."""
    if isinstance(logged, Predictions):
        given = len(logged) + logged.skipped
        selection = Selection(given, np.arange(given), given).after(logged)
        whole = Logged(
            logged.aligned(classes or logged.classes), selection, labels, named_or_given(groups, {})
        )
    else:
        whole = _from_table(logged, labels, groups, max_rows, seed, classes)
    rows = at_most(len(whole.predictions), most_rows(len(whole.predictions.classes), max_rows), seed)
    if len(rows) == len(whole.predictions):
        return whole
    selection = replace(whole.selection, rows=whole.selection.rows[rows])
    return replace(whole, predictions=whole.predictions.take(rows), selection=selection)


def _from_table(
    table: Any, labels: Any, groups: Any, max_rows: int, seed: int, classes: Sequence[str] | None
) -> Logged:
    from shiftgauge.data.logged import Log, read_predictions

    # Values given beside a table go with all its rows, so then it cannot be sampled as it is read.
    beside = labels is not None or not isinstance(groups, str | None)
    log = table
    if not isinstance(table, Log):
        log = read_predictions(
            table, extras=column_names(groups), max_rows=None if beside else max_rows, seed=seed
        )
    log = log if classes is None else log.aligned(classes)
    count = len(log.predictions)
    selection = Selection(count, np.arange(count), log.total_rows, log.skipped)
    return Logged(
        log.predictions,
        selection,
        log.labels if labels is None else labels,
        named_or_given(groups, log.extras),
        log.warnings if labels is None else (),
    )
