"""The general watcher. It keeps each row's outputs, and reads a window's labels as an estimate does."""

from collections.abc import Mapping
from dataclasses import fields
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from shiftgauge.core.arrays import Bools, Ints
from shiftgauge.core.errors import InputError
from shiftgauge.core.notices import Notice
from shiftgauge.core.predictions import Predictions
from shiftgauge.monitor.alarms import SPANS, Measured, Reason, is_proportion
from shiftgauge.monitor.batches import Piece
from shiftgauge.monitor.ledger import Places
from shiftgauge.monitor.pending import sampled
from shiftgauge.monitor.state import Closed, Revision, State, Tally
from shiftgauge.monitor.watchers.base import Streak, Watcher
from shiftgauge.tasks.assessment import FEWEST_NEW_ROWS
from shiftgauge.tasks.base import Metric
from shiftgauge.tasks.belief import Interval
from shiftgauge.tasks.labelled import Labelled
from shiftgauge.tasks.watching import Histograms, Watching

_PARTS_OF_RISK = 3
# The noise that so few groups show is itself noisy, by about this much at the risks of an alarm.
_GROUPS, _WIDER = 30, 1.15
_FEWEST_MEASURED, _SPARSE = 10, 5


class RowWatcher(Watcher):
    @cached_property
    def _watching(self) -> Watching:
        return self.contents.task.watching

    @cached_property
    def _source(self) -> Histograms:
        return self._watching.histograms(self.contents.reference)

    @cached_property
    def on_source(self) -> dict[str, Measured]:
        if self.settings.steady_shares:
            raise InputError(
                f"steady_shares is for classifiers, and this is {self.contents.task_name}. Leave it out."
            )
        value = self._watching.on_source(self.contents.reference, self.metric)
        return (
            {}
            if np.isnan(value)
            else {self.metric.full_name: Measured(value, self.contents.independent_rows)}
        )

    def fingerprints(self, predictions: Predictions) -> Ints:
        numbers = self._watching.numbers(predictions).astype(np.float32) + 0
        return np.asarray(np.ascontiguousarray(numbers).view(np.int32))

    def strata(self, predictions: Predictions) -> tuple[Ints, Ints]:
        bands = np.searchsorted(self._source.edges[0], self._watching.numbers(predictions)[:, 0], "right")
        return np.zeros_like(bands), bands

    def counts(self, predictions: Predictions, extras: Mapping[str, Any]) -> Ints:
        return self._watching.counts(self.contents.reference, predictions, extras).ravel()

    def outputs(self, predictions: Predictions) -> dict[str, Any]:
        """Features are too wide to keep, and a matrix of scores can do with single precision."""
        arrays = {name: part for name, part in predictions.arrays().items() if name != "features"}
        narrow = {name for name, part in arrays.items() if part.ndim > 1 and part.dtype.kind == "f"}
        return {name: part.astype(np.float32) if name in narrow else part for name, part in arrays.items()}

    def extras(self, piece: Piece) -> dict[str, Any]:
        return self._watching.extras(self.contents.reference, piece.predictions)

    def options(self, arrays: Any) -> dict[str, Any]:
        return {
            one.name: arrays[one.name] for one in fields(self.contents.task.assessment) if one.name in arrays
        }

    def reasons(self, streak: Streak, risk: float) -> tuple[Reason, ...]:
        pools = [np.sum(streak[-span:], axis=0) for span in SPANS if span <= len(streak)]
        chance = min(self._chance(pool.reshape(self._source.counts.shape)) for pool in pools)
        return ("outputs",) if chance < _PARTS_OF_RISK * risk / len(SPANS) else ()

    def _chance(self, counts: Ints) -> float:
        """Of each histogram a χ² test on Freeman and Tukey's scale, whose tail stays thin in sparse bins."""
        both = np.array([self._source.counts, counts])[:, counts.any(axis=1)]
        sizes = both.sum(axis=2, keepdims=True)
        roots = np.sqrt(both / sizes)
        # The root is steep near 0, so a sparse bin's gap loses what half a row would make there.
        slack = np.sqrt(0.5 / sizes.min(axis=0)) * (both.min(axis=0) < _SPARSE)
        gaps = np.maximum(np.abs(roots[0] - roots[1]) - slack, 0)
        statistics = (4 * gaps**2 * self.worth / (1 / sizes).sum(axis=0)).sum(axis=1)
        return float(len(gaps) * chdtrc(np.maximum(both.any(axis=0).sum(axis=1) - 1, 1), statistics).min())

    def cells(self, labels: Any) -> tuple[Any, Bools]:
        cells = self.contents.task.cells(labels, self.contents.classes)
        cells = np.asarray(cells, dtype=object if isinstance(cells, list | tuple) else None)
        cells = cells[:, 0] if cells.shape[1:] == (1,) else cells
        if cells.ndim != 1:
            raise InputError(f"Expected one label a row, got shape {cells.shape}.")
        given = ~pd.isna(cells)
        if cells.dtype.kind in "OU":
            given[given] = [not isinstance(cell, str) or bool(cell.strip()) for cell in cells[given].tolist()]
        if not given.all():
            self.contents.reference.check_beside_blanks(cells[given], self.contents.classes)
        return cells, given

    def read(self, state: State, cells: Any, places: Places) -> tuple[State, Any, list[Notice]]:
        scores = state.ledger.gathered(places, lambda page: page.outputs["scores"])
        return state, *self.contents.task.read(cells, self.restored({"scores": scores}), few=True)

    def weighed(self, state: State, key: int) -> Tally:
        tally, page = state.tally(key).but(shown={}, sure={}, sampled={}), state.ledger.page(key)
        if page is None or page.truths is None or not page.labelled.any():
            return tally
        predictions, name = self.restored(page.outputs), self.metric.full_name
        whole = page.labelled.sum() == state.window(key).rows
        labelled = predictions.take(page.labelled), page.truths[page.labelled]
        if whole:
            values = zip(self.metrics, self._watching.exact(self.metrics, *labelled).tolist(), strict=True)
            exact = {one.full_name: Interval(*[value] * 3) for one, value in values if np.isfinite(value)}
            tally = tally.but(shown=exact)
        elif tally.even:
            each = [
                (one, found) for one in self.metrics if (found := self._measured(one, *labelled, tally.worth))
            ]
            tally = tally.but(
                shown={one.full_name: found.interval(one, state.settings.level) for one, found in each},
                sampled={one.full_name: found for one, found in each},
            )
        # Rows without a label count as right. That is no best case for a bias, which they could cancel.
        if page.labelled.all() or not self.metric.best_at_zero:
            truths = np.array(self._watching.flawless(predictions))
            truths[page.labelled] = labelled[1]
            if found := self._measured(self.metric, predictions, truths, 1.0):
                tally = tally.but(sure={name: found})
        return tally

    def _measured(
        self, metric: Metric, predictions: Predictions, truths: Any, worth: float
    ) -> Measured | None:
        """With its noise by the jackknife. None if it has no value, or the rows are too few to show that."""
        [value], rows = self._watching.exact([metric], predictions, truths), len(truths) * worth * self.worth
        if len(truths) < _FEWEST_MEASURED or not np.isfinite(value):
            return None
        if not is_proportion(metric):
            variance = self._variance(metric, predictions, truths)
            return Measured(float(value), rows, spread=float(np.sqrt(variance * len(truths))))
        middle = value
        if not value:  # A share of 0 shows no noise, but it would if half the rows were right.
            truths = np.array(truths)
            truths[::2] = self._watching.flawless(predictions)[::2]
            [middle] = self._watching.exact([metric], predictions, truths)
        variance = self._variance(metric, predictions, truths)
        trials = middle * (1 - middle) / variance if variance > 1e-20 else 1e-3
        return Measured(float(value), rows, float(trials * worth * self.worth))

    def _variance(self, metric: Metric, predictions: Predictions, truths: Any) -> float:
        count = min(_GROUPS, len(truths))
        # In stretches, so that rows which follow each other and err together count for less.
        groups = np.arange(len(truths)) * count // len(truths)
        rests = (groups != group for group in range(count))
        values = np.array(
            [self._watching.exact([metric], predictions.take(rest), truths[rest]) for rest in rests]
        )
        return float(_WIDER**2 * (count - 1) * np.nanvar(values)) if np.isfinite(values).any() else 0.0

    def revised(self, state: State) -> State:
        if not state.stale:
            return state
        closed = (self._revised(state, one) if one.key in state.stale else one for one in state.closed)
        return state.but(closed=tuple(closed), stale=())

    def _revised(self, state: State, window: Closed) -> Closed:
        page, shown = state.ledger.page(window.key), state.tally(window.key).shown
        if not window.finding or page is None or page.truths is None or len(page) < FEWEST_NEW_ROWS:
            return window
        uniform = np.zeros(len(page), dtype=bool)
        uniform[sampled(page.numbers, page.outputs)] = True
        read = page.take(uniform | page.labelled)
        labelled = Labelled(np.flatnonzero(read.labelled), page.truths[page.labelled])
        if len(labelled.rows) == window.rows and len(shown) == len(self.metrics):
            return window.found(revision=Revision(metrics=dict(shown)))
        assessment = self.assessed(
            self.restored(read.outputs),
            window.rows,
            uniform=uniform[uniform | page.labelled],
            labelled=labelled,
            **self.options(read.outputs),
        )
        return window.found(revision=Revision(metrics=self.estimates(assessment)))
