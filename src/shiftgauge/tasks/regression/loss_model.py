"""A small forest that tells how large an error to expect, from a row's prediction and inputs or features.

scikit-learn grows it. It is kept as checked arrays, and read with NumPy alone.
"""

from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np
from pydantic import model_validator

from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.core.predictions import inputs_of
from shiftgauge.core.values import Values
from shiftgauge.data import Kind
from shiftgauge.data.inputs import columns_of, header_in, names_in, numbers_in, read, spellings
from shiftgauge.storage.arrays import Array, Shorts
from shiftgauge.storage.records import Record

LEAF = 10
"""The fewest rows in a leaf, or with a stored category."""
_TREES, _DEPTH, _LEAVES = 40, 8, 48
_MOST_COLUMNS, _MOST_FEATURES, _MOST_CATEGORIES = 24, 512, 30
_FEWEST_ROWS, _BLOCK = 100, 125_000


class Coding(Record):
    """A column as one number a row: a rank from 0 to 1, with -0.25 for a blank."""

    kind: Kind
    marks: tuple[float, ...] = ()
    """Of numbers: rising, rounded quantiles."""
    categories: tuple[str, ...] = ()
    """The common ones, from the smallest errors to the largest."""

    @classmethod
    def of(cls, values: Any, kind: Kind, sizes: Floats) -> Self:
        if kind == "number":
            return cls(kind=kind, marks=_marks(numbers_in(values)))
        names, places = names_in(values)
        counts = np.bincount(places)
        common = [one for one in np.argsort(-counts, kind="stable") if counts[one] >= LEAF and names[one]]
        means = np.bincount(places, sizes) / counts
        order = sorted(common[:_MOST_CATEGORIES], key=lambda one: (means[one], names[one]))
        return cls(kind=kind, categories=tuple(names[one] for one in order))

    def codes(self, values: Any) -> Floats:
        if self.kind == "number":
            return _ranks(numbers_in(values), self.marks)
        names, places = names_in(values)
        known = {name: (place + 0.5) / len(self.categories) for place, name in enumerate(self.categories)}
        return np.array([known.get(name, 0.5) if name else -0.25 for name in names])[places]


def _marks(numbers: Floats) -> tuple[float, ...]:
    """Each is the mean of at least a leaf's rows."""
    present = np.sort(numbers[np.isfinite(numbers)])
    parts = np.array_split(present, np.clip(len(present) // LEAF, 1, 20)) if len(present) >= LEAF else []
    return tuple(sorted({float(f"{part.mean():.12g}") for part in parts}))


def _ranks(numbers: Floats, marks: tuple[float, ...]) -> Floats:
    found = np.interp(numbers, marks, np.linspace(0, 1, len(marks))) if marks else np.zeros(len(numbers))
    return np.where(np.isnan(numbers), -0.25, found)


class LossModel(Record):
    columns: dict[str, Coding]
    features: int = 0
    """If the columns are some of the model's features, named by their places: how many it has."""
    marks: tuple[float, ...]
    """Of the predictions, which are the first column."""
    splits: Shorts
    """(trees, nodes), as are the rest: the column that a node splits on."""
    thresholds: Array
    children: Shorts
    """With a last axis for left and right. A leaf is its own child."""
    sizes: Array
    """The mean size of the node's errors, over that of all errors."""
    counts: Shorts
    """The source's rows that end in the node."""

    @model_validator(mode="after")
    def _is_a_forest(self) -> Self:
        shape = self.splits.shape
        shapes = {self.thresholds.shape, self.sizes.shape, self.counts.shape, self.children.shape[:2]}
        if len(shape) != 2 or 0 in shape or shapes != {shape} or self.children.shape[2:] != (2,):
            raise ValueError("the loss model's arrays do not match")
        if not np.isfinite(self.sizes).all() or self.counts.min() < 0 or shape[1] > 2 * _LEAVES:
            raise ValueError("the loss model's nodes are not valid")
        features = [int(name) for name in self.columns if self.features] or [-1]
        if max(features) >= self.features or not all(
            places.min() >= 0 and places.max() < count
            for places, count in ((self.splits, len(self.columns) + 1), (self.children, shape[1]))
        ):
            raise ValueError("the loss model points outside itself")
        return self

    @classmethod
    def fitted(
        cls, predictions: Values, sizes: Floats, kinds: Mapping[str, Kind], seed: int
    ) -> tuple[Self, Floats] | None:
        """With what it expects of each row, from the trees that did not see that row."""
        features = 0 if kinds or predictions.features is None else predictions.features.shape[1]
        kinds = kinds or dict.fromkeys(map(str, range(min(features, _MOST_FEATURES))), "number")
        if not kinds or len(sizes) < _FEWEST_ROWS or not sizes.any():
            return None
        if (table := _table(predictions, kinds, features)) is None:
            return None
        from sklearn.ensemble import ExtraTreesRegressor

        sizes, marks = sizes / sizes.mean(), _marks(predictions.values)
        codings = {name: Coding.of(table[name], kinds[name], sizes) for name in sorted(kinds)}
        codes = {name: coding.codes(table[name]) for name, coding in codings.items()}
        names = sorted(codes, key=lambda name: -_explained(codes[name], sizes))[:_MOST_COLUMNS]
        matrix = np.column_stack([_ranks(predictions.values, marks), *(codes[name] for name in names)])
        forest = ExtraTreesRegressor(
            _TREES,
            max_depth=_DEPTH,
            max_leaf_nodes=_LEAVES,
            min_samples_leaf=LEAF,
            bootstrap=True,
            oob_score=True,
            random_state=seed % 2**32,
        ).fit(matrix, sizes)
        arrays = map(np.array, zip(*(_padded(tree.tree_) for tree in forest.estimators_), strict=True))
        fields: dict[str, Any] = dict(zip(("splits", "thresholds", "children", "sizes"), arrays, strict=True))
        counts = counted(forest.apply(matrix).T, 2 * _LEAVES)
        columns = {name: codings[name] for name in names}
        model = cls(columns=columns, features=features, marks=marks, counts=counts, **fields)
        return model, forest.oob_prediction_

    def leaves(self, predictions: Values) -> Ints | None:
        """(trees, rows). None if any of its columns is missing."""
        kinds, found = {name: coding.kind for name, coding in self.columns.items()}, []
        for start in range(0, len(predictions), _BLOCK):
            some = predictions.take(np.arange(start, min(start + _BLOCK, len(predictions))))
            if (table := _table(some, kinds, self.features)) is None:
                return None
            codes = (coding.codes(table[name]) for name, coding in self.columns.items())
            matrix = np.stack([_ranks(some.values, self.marks), *codes], axis=1, dtype=np.float32)
            found.append(np.array(list(self._descents(matrix))))
        return np.hstack(found)

    def _descents(self, matrix: Any) -> Iterator[Ints]:
        starts, flat = np.arange(len(matrix)) * matrix.shape[1], matrix.ravel()
        trees = zip(self.splits, self.thresholds, self.children.astype(np.intp), strict=True)
        for splits, thresholds, children in trees:
            nodes = np.zeros(len(matrix), dtype=np.intp)
            for _ in range(_DEPTH):
                nodes = children.take(2 * nodes + (flat[starts + splits[nodes]] > thresholds[nodes]))
            yield nodes.astype(np.int8)


def _table(predictions: Values, kinds: Mapping[str, Kind], features: int) -> dict[str, Any] | None:
    if features:
        found = predictions.features
        if found is None or found.shape[1] != features:
            return None
        columns = columns_of(found[:, [int(name) for name in kinds]]).values()
        return {name: values for name, (values, _) in zip(kinds, columns, strict=True)}
    inputs = inputs_of(predictions)
    if inputs is None or inputs.modality != "table":
        return None
    own = spellings(header_in(inputs), kinds, inputs.besides or ())
    if len(own) < len(kinds):
        return None
    table = read(inputs, np.arange(len(predictions)), {own[name]: kinds[name] for name in own})
    return {name: table[own[name]][0] for name in own}


def counted(leaves: Ints, nodes: int) -> Ints:
    return np.array([np.bincount(tree, minlength=nodes) for tree in leaves])


def over_trees(values: Floats, leaves: Ints) -> Floats:
    return np.asarray(sum(tree[places] for tree, places in zip(values, leaves, strict=True)) / len(values))


def _explained(codes: Floats, sizes: Floats) -> float:
    cells = np.unique((codes * 8).round(), return_inverse=True)[1]
    return round(float((np.bincount(cells, sizes - 1) ** 2 / np.bincount(cells)).sum()), 6)


def _padded(tree: Any) -> tuple[Ints, Floats, Ints, Floats]:
    spare = 2 * _LEAVES - tree.node_count
    children = np.pad(np.column_stack([tree.children_left, tree.children_right]), ((0, spare), (0, 0)))
    children = np.where(children > 0, children, np.arange(len(children))[:, None])
    splits, thresholds, sizes = (
        np.pad(one, (0, spare)) for one in (tree.feature.clip(0), tree.threshold, tree.value.ravel())
    )
    return splits, thresholds, children, sizes
