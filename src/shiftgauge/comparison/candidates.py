"""The models of a comparison, checked to share their task, their classes and their rows."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.core.classes import UNKNOWN, class_numbers, name_of
from shiftgauge.core.errors import InputError, listed
from shiftgauge.core.predictions import Predictions, refuse_other_task
from shiftgauge.data.spellings import gist, plain
from shiftgauge.inference.logs import Logged
from shiftgauge.inference.new_data import Run, run_model
from shiftgauge.inference.selection import Selection, column_names
from shiftgauge.leaflet.leaflet import Leaflet, contents_of, load
from shiftgauge.tasks import Task


@dataclass(frozen=True)
class Candidate:
    name: str
    leaflet: Leaflet
    places: Ints
    """Where each of its classes is among the first candidate's."""
    given: Logged
    predictions: Predictions
    """For every row: the disagreement is a bound only if it is counted on all of them."""
    rows: Ints
    """Their numbers among its own given rows, some of which may have been skipped."""
    columns: Mapping[str, Any]
    """What its log holds beside the scores."""

    @property
    def task(self) -> Task:
        return contents_of(self.leaflet).task

    @cached_property
    def aligned(self) -> Predictions:
        """With its outputs in the first candidate's order."""
        order = [self.leaflet.classes[at] for at in np.argsort(self.places)]
        return self.predictions._with(named=True).aligned(order)

    def own(self, shares: Floats | None) -> Floats | None:
        """In its own order of the classes."""
        return None if shares is None else shares[self.places]


def candidates_of(
    models: Mapping[str, Sequence[Any]], x_new: Any, run: Run, ids: str | None, groups: Any
) -> list[Candidate]:
    if not isinstance(models, Mapping) or len(models) < 2:
        raise InputError(
            "Expected two or more models by name: {'a': (leaflet, model), 'b': (leaflet, model)}."
        )
    leaflets = {name: _leaflet(name, entry) for name, entry in models.items()}
    if len({leaflet.task for leaflet in leaflets.values()}) > 1:
        tasks = ", ".join(f"{name!r} is for {leaflet.task}" for name, leaflet in leaflets.items())
        raise InputError(
            f"Expected models of one task, but {tasks}. Their metrics cannot be ranked together."
        )
    classes = next(iter(leaflets.values())).classes
    places = {name: _class_places(name, leaflet, classes) for name, leaflet in leaflets.items()}
    candidates: list[Candidate] = []
    for name, leaflet in leaflets.items():
        columns = column_names(ids, None if candidates else groups)
        # Of logs, only the first need hold the labels.
        reading = replace(run, label_column=None) if candidates and x_new is None else run
        with _naming(name):
            given, extras = _outputs(leaflet, models[name][1:], x_new, reading, columns)
            decided = contents_of(leaflet).decided(given.predictions)
            found = Candidate(
                str(name), leaflet, places[name], given, decided, given.selection.numbers, extras
            )
            first = candidates[0] if candidates else found
            candidates.append(found if ids is None else _matched(found, first, ids))
        if ids is None:
            _check_same_rows(first, found)
    return candidates


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"For the model {name!r}: {error}") from None


def _leaflet(name: str, entry: Any) -> Leaflet:
    whole = isinstance(entry, tuple | list) and len(entry) in (2, 3)
    if not whole or not isinstance(entry[0], Leaflet | str | PathLike):
        raise InputError(f"Expected {name!r} to be (leaflet, model) or (leaflet, model, second_model).")
    return entry[0] if isinstance(entry[0], Leaflet) else load(entry[0])


def _class_places(name: str, leaflet: Leaflet, classes: tuple[str, ...]) -> Ints:
    places = class_numbers(leaflet.classes, classes)
    if UNKNOWN in places or sorted(places) != list(range(len(classes))):
        nouns = contents_of(leaflet).task.output_nouns[1]
        raise InputError(
            f"Expected every model to have the {nouns} {listed(classes)}, but {name!r} has "
            f"{listed(leaflet.classes)}. Compare models of one task."
        )
    return np.array(places, dtype=np.intp)


def _outputs(
    leaflet: Leaflet, given: Sequence[Any], x_new: Any, run: Run, columns: list[str]
) -> tuple[Logged, Mapping[str, Any]]:
    """With what its log holds beside the scores."""
    from shiftgauge.data.logged import Log, read_predictions

    model, second = (*given, None)[:2]
    if x_new is not None and not isinstance(model, Predictions | Log):
        return run_model(contents_of(leaflet), model, x_new, None, replace(run, second_model=second))[0], {}
    if second is not None or (x_new is None and (callable(model) or hasattr(model, "predict"))):
        raise InputError("Expected the new rows as x_new to run a model, or else logged predictions alone.")
    if isinstance(model, Predictions | Log):
        refuse_other_task(model.predictions if isinstance(model, Log) else model, leaflet.task)
    if isinstance(model, Predictions):
        return Logged(model, Selection.whole(len(model) + model.skipped).after(model), None, None), {}
    if not isinstance(model, Log):
        model = read_predictions(
            model, task=leaflet.task, classes=leaflet.classes, extras=columns, label_column=run.label_column
        )
    log = model.aligned(leaflet.classes)
    whole = replace(
        Selection.whole(len(log.rows)), total=log.total_rows, skipped=log.skipped, table_rows=log.rows
    )
    return Logged(log.predictions, whole, log.labels, None, log.warnings), log.extras


def _ids_of(candidate: Candidate, column: str) -> Any:
    if column not in candidate.columns:
        raise InputError(f"Expected a predictions table with the column {column!r}, to match its rows by id.")
    ids = pd.Index([name_of(value).strip() for value in candidate.columns[column]])
    if ids.has_duplicates:
        raise InputError(f"Expected one row for each id, but several have {ids[ids.duplicated()][0]!r}.")
    return ids


def _matched(candidate: Candidate, first: Candidate, column: str) -> Candidate:
    """With its rows in the first candidate's order. Respelt ids match if they then pair off one to one."""
    ids = _ids_of(first, column), _ids_of(candidate, column)
    for spelling in (str, plain, gist):
        spelt = ids[0].map(spelling), ids[1].map(spelling)
        if spelt[0].has_duplicates or spelt[1].has_duplicates:
            break
        unshared = [*ids[0][~spelt[0].isin(spelt[1])], *ids[1][~spelt[1].isin(spelt[0])]]
        if not unshared:
            order = spelt[1].get_indexer(spelt[0])
            predictions = candidate.predictions.take(order)
            return replace(candidate, predictions=predictions, rows=candidate.rows[order])
    raise InputError(
        f"Expected the same ids as {first.name!r} has, but only one of the two has {listed(unshared, 3)}. "
        "Keep only the rows that every model scored."
    )


def _check_same_rows(first: Candidate, other: Candidate) -> None:
    if not np.array_equal(first.rows, other.rows):
        counts = len(first.rows), len(other.rows)
        cause = "skipped different" if counts[0] == counts[1] else "{:,} and {:,}".format(*counts)
        raise InputError(
            f"Expected predictions for the same rows in the same order, but {first.name!r} and "
            f"{other.name!r} have {cause} rows. Keep only the rows that every model scored."
        )
