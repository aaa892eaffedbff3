"""The watcher that a leaflet's task names, and the settings that depend on the task."""

from typing import Any

from shiftgauge.core.errors import InputError
from shiftgauge.estimation.question import Question
from shiftgauge.leaflet.contents import LeafletContents
from shiftgauge.monitor.settings import TOLERANCE, TOLERATED_PART, Settings
from shiftgauge.monitor.watchers.base import Watcher
from shiftgauge.monitor.watchers.classes.watcher import CellWatcher
from shiftgauge.monitor.watchers.rows import RowWatcher
from shiftgauge.tasks.base import HEADLINE

_WATCHERS: dict[str, type[Watcher]] = {"cells": CellWatcher, "rows": RowWatcher}


def watcher_of(contents: LeafletContents, settings: Settings) -> Watcher:
    return _WATCHERS[contents.task.watcher](contents, settings)


def started(
    contents: LeafletContents, metric: str | None, costs: Any, fixed_costs: Any, **options: Any
) -> Watcher:
    settings = Settings.checked(**options)
    spelt = HEADLINE if metric is None else metric
    asked = Question.of(
        contents, settings.level, settings.require, spelt, costs, settings.mean_weight, fixed_costs
    )
    if settings.mean_weight is not None and not asked.metric.needs_costs:
        raise InputError("Weights change only the metric 'cost'. Watch that, or leave mean_weight out.")
    name, watched = None if metric is None or metric is HEADLINE else asked.metric.name, asked.metric
    if watched.bounds == (0, 1) and settings.tolerance >= 0.5:
        raise InputError(
            f"Expected a tolerance under 0.5, such as 0.02 for two points, got {settings.tolerance:g}."
        )
    tables = {"costs": asked.costs, "fixed_costs": asked.fixed_costs}
    prices = {key: tuple(map(tuple, table.tolist())) for key, table in tables.items() if table is not None}
    watcher = watcher_of(contents, settings.model_copy(update={"metric": name, **prices}))
    if (source := watcher.on_source.get(watched.full_name)) is None:
        raise InputError(
            f"{watched.name} has no value on the leaflet's labelled rows, so a fall in it cannot be seen. "
            f"{watched.undefined} Watch another metric, or fit on other rows."
        )
    if options["tolerance"] is not TOLERANCE or watched.is_share:
        return watcher
    size = contents.source.value if watched.best_at_zero else abs(source.value)
    tolerance = float(f"{TOLERATED_PART * size:.2g}")
    return watcher_of(contents, watcher.settings.model_copy(update={"tolerance": tolerance}))
