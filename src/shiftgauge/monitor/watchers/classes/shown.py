"""What a window's labels show by themselves, with no help from the scores."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from shiftgauge.core.arrays import Floats
from shiftgauge.core.classes import NO_ANSWER, UNKNOWN
from shiftgauge.monitor.alarms import Measured
from shiftgauge.monitor.ledger import Page
from shiftgauge.monitor.state import State, Tally
from shiftgauge.monitor.watchers.classes.accuracy import with_accuracy, with_share
from shiftgauge.monitor.watchers.classes.cells import pairs_in
from shiftgauge.monitor.watchers.classes.rare import Draw
from shiftgauge.monitor.watchers.classes.table import Table
from shiftgauge.monitor.watchers.evenness import is_even
from shiftgauge.tasks.base import Metric
from shiftgauge.tasks.belief import Interval
from shiftgauge.tasks.classification.costs import paid, priced
from shiftgauge.tasks.classification.scorecard import steps_of

if TYPE_CHECKING:
    from shiftgauge.monitor.watchers.classes.watcher import CellWatcher

_CUTS = 0, 0.1, 0.25, 0.5, 0.75, 1


def weighed(state: State, watcher: "CellWatcher", key: int) -> Tally:
    rows, level = state.window(key).rows, state.settings.level
    tally = with_accuracy(state.tally(key), rows, level, watcher.worth)
    if len(watcher.metrics) == 1 or (decided := watcher.decided_in(state, key)) is None:
        return tally
    page, whole = state.ledger.page(key), tally.labelled == rows
    table = Table.of(*pairs_in(tally.labels), tally.labels.counts, len(decided))
    table = replace(table, costs=watcher.prices, steps=_steps(watcher, page, None))
    for metric in watcher.metrics[1:]:
        if metric is watcher.metric and watcher.reads_rows and (page is None or len(page) < rows):
            continue
        if metric.needs_costs and watcher.is_weighted:
            tally = tally.but(shown=tally.shown | (_weighted(watcher, page) if whole and page else {}))
        elif whole or metric.kind == "flagged":
            value = (table if whole else _at_best(table, decided, rows)).value(metric)
            exact = {} if np.isnan(value) else {metric.full_name: Interval(value, value, value)}
            tally = tally.but(shown=tally.shown | exact)
        elif tally.even and (found := table.measured(metric, tally.worth * watcher.worth)):
            tally = tally.but(
                shown=tally.shown | {metric.full_name: found.interval(metric, level)},
                sampled=tally.sampled | {metric.full_name: found},
            )
    if watcher.metric.kind != "accuracy":
        best = _at_best(table, decided, rows)
        if watcher.ranked and not whole:
            filled = (replace(best, steps=_steps(watcher, page, cut)) for cut in _CUTS)
            best = max(filled, key=lambda one: np.nan_to_num(one.value(watcher.metric), nan=-1))
        if found := best.measured(watcher.metric, watcher.worth):
            tally = tally.but(sure=tally.sure | {watcher.metric.full_name: found})
    return (
        tally
        if watcher.flagged is None
        else _of_flagged(tally, watcher, watcher.flagged, table, decided, page, rows)
    )


def _weighted(watcher: "CellWatcher", page: Page) -> dict[str, Interval]:
    assert watcher.costs is not None and page.truths is not None
    weights, fixed = watcher.options(page.outputs)["weighing"]
    prices = priced(watcher.costs, page.decisions) * weights[:, None]
    prices += 0 if fixed is None else priced(fixed, page.decisions)
    cost = paid(prices, np.arange(len(page)), page.truths) / len(page)
    return {"cost": Interval(cost, cost, cost)}


def _at_best(table: Table, decided: Floats, rows: int) -> Table:
    """With each unlabelled row right or, where there are costs, of the class that costs least."""
    classes = np.arange(len(decided))
    truths = classes if table.costs is None else (table.costs - 1e-12 * np.eye(len(decided))).argmin(axis=0)
    left = decided - table.decided[0]
    unanswered = UNKNOWN if table.costs is None else table.costs.max(axis=1).argmin()
    return table.plus(
        np.append(truths, unanswered),
        np.append(classes, NO_ANSWER),
        np.append(left, rows - table.rows - left.sum()),
    )


def _steps(watcher: "CellWatcher", page: Page | None, cut: float | None) -> dict[int, Floats]:
    """Of the labelled rows or, with `cut`, as if the others had a class above that quantile of its scores."""
    if page is None or page.truths is None:
        return {}
    steps = {}
    for place in watcher.ranked:
        scores, having = page.outputs["scores"][:, place], page.labelled & (page.truths == place)
        if cut is None:
            scores, having = scores[page.labelled], having[page.labelled]
        elif having.any():
            having |= ~page.labelled & (scores >= np.quantile(scores[having], cut))
        steps[place] = steps_of(scores, having)[None]
    return steps


def _of_flagged(
    tally: Tally,
    watcher: "CellWatcher",
    place: int,
    table: Table,
    decided: Floats,
    page: Page | None,
    rows: int,
) -> Tally:
    """Labels that favour the flagged rows give the precision and, with a draw of the others, the recall."""
    precision, recall = (watcher.of_flagged(kind) for kind in ("precision", "recall"))
    labelled, level = table.decided[0], watcher.settings.level
    favoured = not tally.even and labelled[place] / tally.labelled > 2 * decided[place] / rows
    if labelled[place] and (favoured or precision.full_name == watcher.metric.full_name):
        even = page is None or not (flags := page.decisions == place).any() or is_even(page.take(flags))
        worth = 1.0 if labelled[place] == decided[place] else tally.worth
        among = Tally(labelled=labelled[place], right=table.hits[0, place], even=even, worth=worth)
        tally = with_share(tally, precision.full_name, among, int(decided[place]), level, watcher.worth)
    elif precision.full_name != watcher.metric.full_name:
        tally = tally.but(sampled=_without(tally.sampled, precision))
    drew = not tally.even and page is not None and len(page) == rows and labelled.sum() > labelled[place]
    if drew and page and (found := Draw(page, place, len(decided)).recall(level, watcher.worth)):
        name = recall.full_name
        tally = tally.but(shown=tally.shown | {name: found[0]}, sure=tally.sure | {name: found[1]})
    return tally


def _without(found: dict[str, Measured], metric: Metric) -> dict[str, Measured]:
    return {name: value for name, value in found.items() if name != metric.full_name}
