"""Fitting a leaflet on logged predictions, with no model at hand."""

from collections.abc import Mapping, Sequence
from typing import Any

from shiftgauge.core.errors import InputError
from shiftgauge.core.predictions import TaskName
from shiftgauge.core.progress import steps
from shiftgauge.inference.logs import MAX_LOGGED_ROWS, open_logged
from shiftgauge.leaflet.leaflet import Leaflet
from shiftgauge.leaflet.source import Choices, LabelledSource
from shiftgauge.stress.budget import budget_of
from shiftgauge.tasks import task_named
from shiftgauge.tasks.labelled import check_count
from shiftgauge.tasks.summary import Distance, Method, StressTest


def fit_predictions(
    logged: Any,
    y: Any = None,
    *,
    task: TaskName | None = None,
    thresholds: Any = None,
    method: Method = "default",
    distance: Distance | None = None,
    groups: Any = None,
    inputs: Sequence[str] | None = None,
    sites: Mapping[str, Any] | None = None,
    budget: int | str = "default",
    max_rows: int = MAX_LOGGED_ROWS,
    seed: int = 0,
    progress: bool | None = None,
) -> Leaflet:
    """Fit a leaflet on a model's logged outputs for labelled rows that it was not trained on.

    Args:
        logged: `Predictions`, a predictions table (a path or a data frame), or what `read_predictions` gave.
        y: The labels, unless the table has them.
        task: "classification", "regression" or "multilabel", where a table leaves doubt.
        inputs: The log's columns that the model reads, which an estimate may then name as causes. By
            default, all that look like no id, time, label or score.
        sites: Other labelled sites or periods by name, each as `(predictions, y)` or as a table.

    The other arguments are those of `fit`.

    >>> import numpy as np, shiftgauge as sg
    >>> rng = np.random.default_rng(0)
    >>> p = rng.random(500)
    >>> leaflet = sg.fit_predictions(sg.Predictions(probabilities=p), rng.random(500) < p, budget=10)
    >>> leaflet.classes
    ('0', '1')
    """
    choices, allowed = Choices(method, distance, seed), budget_of(budget)
    log = open_logged(logged, y, groups, max_rows, seed, task=task)
    kind = task_named(log.predictions.task)
    names = None if log.predictions.named else kind.names_in(log.labels, len(log.predictions.classes))
    predictions = log.predictions.aligned(names or log.predictions.classes)
    predictions = predictions if thresholds is None else predictions._at(thresholds)
    cells = kind.cells(log.labels, predictions.classes)
    check_count(cells, log.selection.given)
    given = log.selection.values(cells)
    predictions = kind.named(predictions, given)
    labels, notices = kind.read_source(given, predictions, not log.predictions.named)
    notices += [*log.label_notices, *log.selection.notices]
    source = LabelledSource(
        predictions, labels, log.selection.groups(log.groups), choices, notices, inputs, groups
    )
    site_tests = [_site(source, name, site, max_rows) for name, site in (sites or {}).items()]

    classes = max(len(predictions.classes), 1)
    rows, count = allowed.most_rows(classes), allowed.logged_tests(classes)
    rounds = kind.logged_tests(source.reference, predictions, labels, count, rows, seed)
    shown = () if rounds is None else steps(rounds, count, "Stress test", progress)
    return Leaflet(source.contents([*(test for tests in shown for test in tests), *site_tests], None, {}))


def _site(source: LabelledSource, name: str, site: Any, max_rows: int) -> StressTest:
    logged, y = site if isinstance(site, tuple) else (site, None)
    classes, task = source.predictions.classes, source.task.name
    log = open_logged(logged, y, None, max_rows, source.choices.seed, classes, task=task)
    cells = source.task.cells(log.labels, source.predictions.classes)
    if cells is None or len(cells) != log.selection.given:
        raise InputError(f"The site {name!r} needs a label for each of its {log.selection.given:,} rows.")
    return source.site(name, log.predictions, log.selection.values(cells), log.label_notices)
