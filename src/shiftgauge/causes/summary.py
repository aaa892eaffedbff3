"""What a leaflet keeps of the model's inputs: each column's cells, and how the scores follow them."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from shiftgauge.causes import choosing
from shiftgauge.causes.columns import COMMON, Column
from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.core.errors import InputError
from shiftgauge.core.predictions import Predictions, inputs_of
from shiftgauge.core.sampling import at_most
from shiftgauge.data.inputs import most_rows, read
from shiftgauge.estimation.summary import SourceSummary
from shiftgauge.inference.looks import read_looks
from shiftgauge.inference.probes import TableProbes
from shiftgauge.storage.arrays import Array
from shiftgauge.storage.records import Record
from shiftgauge.tasks import task_named

LOOKED_AT = 150
_MOST_FITTED, _SWEEPS = 40, 8
# Noise alone explains about one variance a cell. A column must explain this many to keep any effect.
_BEYOND_NOISE = 1.5


class Influence(Record):
    """Both have a row for each of a column's cells."""

    effects: Array
    """What the cell adds to each score, beside the other columns."""
    classes: Array
    """The shares in the cell of each class that is followed, and last of all the others."""


class InputSummary(Record):
    columns: dict[str, Column] = Field(default_factory=dict)
    classes: tuple[int, ...] = ()
    """The classes that are followed: the commonest."""
    influences: dict[str, Influence] = Field(default_factory=dict)
    """An additive model of the scores, on the columns that they follow most."""
    centre: tuple[float, ...] = ()
    """The scores' mean. It is empty if the leaflet is too old to know how they follow the columns."""
    spread: float = 0.0
    """Their mean distance from it."""
    residual: float = 0.0
    """Their mean distance from the additive model."""
    looks: tuple[float, ...] = ()
    scatter: tuple[float, ...] = ()
    """In place of all that, for rows that are no table: the mean and deviation of `looks_of` them."""

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        for name, one in self.influences.items():
            size = self.columns[name].size if name in self.columns else None
            if (one.effects.shape, one.classes.shape) != (
                (size, len(self.centre)),
                (size, len(self.classes) + 1),
            ):
                raise ValueError(f"the effects of {name!r} do not match its cells")
        if len(self.looks) != len(self.scatter):
            raise ValueError("the looks do not match their deviations")
        return self

    @classmethod
    def of(
        cls,
        predictions: Predictions,
        labels: Any,
        groups: Ints | None,
        named: Any,
        group_column: Any,
        seed: int,
    ) -> Self | None:
        """`named` is the user's choice of columns, if any. None where no column is left."""
        if (named := _names(named)) == [] or ((inputs := inputs_of(predictions)) is None and named is None):
            return None
        if inputs is None:
            raise InputError("inputs= names columns, but these Predictions have none. Give them inputs= too.")
        if inputs.modality != "table":
            looks = read_looks(inputs, at_most(len(predictions), LOOKED_AT, seed))
            return cls(
                looks=looks.mean(axis=0).round(4).tolist(), scatter=looks.std(axis=0).round(4).tolist()
            )
        if not (names := choosing.candidates(inputs, named, group_column)):
            return None
        rows = at_most(len(predictions), most_rows(len(names)), seed)
        predictions, labels = predictions.take(rows), labels[rows]
        groups = None if groups is None else groups[rows]
        table, task = read(inputs, rows, dict.fromkeys(names)), task_named(predictions.task)
        scores = task.scores(predictions, task.followed(predictions))
        unvouched = named is None and inputs.besides is not None
        found = {
            name: Column.of(values, kind, groups)
            for name, (values, kind) in table.items()
            if not choosing.is_ever_new(values, kind)
            and not (unvouched and choosing.is_no_input(values, kind, scores, labels))
        }
        return cls._fitted(found, predictions, labels) if found else None

    @classmethod
    def _fitted(cls, found: Mapping[str, tuple[Column, Ints]], predictions: Predictions, labels: Any) -> Self:
        task = task_named(predictions.task)
        classes = task.followed(predictions)
        scores = task.scores(predictions, classes)
        centred = scores - scores.mean(axis=0)
        pools = {name: _pools(column) for name, (column, _) in found.items()}
        pooled = {name: pools[name][cells] for name, (_, cells) in found.items()}
        effects, residuals = _additive(pooled, {name: len(pool) for name, pool in pools.items()}, centred)
        members = task.members(labels, classes)
        usual = members.mean(axis=0)
        influences = {
            name: Influence(
                effects=effect[pools[name]],
                classes=usual + _means(pooled[name], len(effect), members - usual)[0][pools[name]],
            )
            for name, effect in effects.items()
        }
        return cls(
            columns={name: column for name, (column, _) in found.items()},
            classes=classes,
            influences=influences,
            centre=scores.mean(axis=0).round(6).tolist(),
            spread=round(distance(centred), 6),
            residual=round(distance(residuals), 6),
        )

    @classmethod
    def recalled(cls, contents: SourceSummary) -> Self | None:
        """What a leaflet that has no such summary knows of a table's columns."""
        if (setup := contents.setup) is None or not isinstance(setup.probes, TableProbes):
            return None
        worth, probes = contents.independent_rows / contents.source.rows, setup.probes.columns
        columns = {
            name: Column.recalled(one, probes[name].kind, worth) for name, one in setup.columns.items()
        }
        return cls(columns=columns) if columns else None


def _names(named: Any) -> list[str] | None:
    if named is None or isinstance(named, str):
        return None if named is None else [named]
    if not isinstance(named, Iterable) or getattr(named, "ndim", 1) != 1 or hasattr(named, "columns"):
        raise InputError(
            f"Expected inputs= to list the names of the log's input columns, got {type(named).__name__}. "
            "A table of their values goes in Predictions(inputs=)."
        )
    return [str(name) for name in named]


def distance(offsets: Floats) -> float:
    return float(np.abs(offsets).sum(axis=1).mean())


def _pools(column: Column) -> Ints:
    """The cell whose effect each cell takes. A number with few rows like it goes with its neighbours."""
    cells, full = np.arange(column.size), np.flatnonzero(np.array(column.counts[:-1]) >= COMMON)
    if column.is_numeric and len(full):
        cells[:-1] = full[np.abs(cells[:-1, None] - full).argmin(axis=1)]
    return cells


def _means(cells: Ints, size: int, centred: Floats) -> tuple[Floats, Ints]:
    """Each cell's mean and count. A cell with too few rows to hide one gets 0."""
    counts = np.bincount(cells, minlength=size)
    sums = np.column_stack([np.bincount(cells, values, size) for values in centred.T])
    return sums * ((counts >= COMMON) / np.maximum(counts, 1))[:, None], counts


def _shrunk(cells: Ints, size: int, centred: Floats) -> tuple[Floats, float]:
    """The cells' means, shrunk as James and Stein do, and the sum of squares that they explain."""
    means, counts = _means(cells, size, centred)
    explained = float(counts @ (means**2).sum(axis=1))
    noise = (np.count_nonzero(counts) - 1) * (float(np.vdot(centred, centred)) - explained) / len(cells)
    beyond = max(explained - _BEYOND_NOISE * noise, 0.0)
    return means * beyond / (explained + 1e-12), explained - noise


def _additive(
    cells: Mapping[str, Ints], sizes: Mapping[str, int], centred: Floats
) -> tuple[dict[str, Floats], Floats]:
    """Backfitting, on the columns that explain the most alone. Also gives what is left."""
    alone = {name: _shrunk(cells[name], sizes[name], centred)[1] for name in cells}
    names = sorted(cells, key=lambda name: (-round(alone[name], 9), name))[:_MOST_FITTED]
    effects: dict[str, Floats] = {name: np.zeros((sizes[name], centred.shape[1])) for name in names}
    left = centred.copy()
    for _ in range(_SWEEPS):
        for name in names:
            left += effects[name][cells[name]]
            effects[name] = _shrunk(cells[name], sizes[name], left)[0]
            left -= effects[name][cells[name]]
    return effects, left
