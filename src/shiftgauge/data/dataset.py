"""The one shape in which every reader hands over its data."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from shiftgauge.core.arrays import Batch, Ints, Modality
from shiftgauge.core.classes import name_of


class Rows(Protocol):
    """Rows that are read on demand, so that a file or folder need not fit in memory."""

    def __len__(self) -> int: ...

    def take(self, rows: Ints) -> Batch:
        """These rows, in this order."""


@dataclass(frozen=True)
class ChangedRows:
    """Rows that are converted only when they are taken."""

    source: Rows
    change: Callable[[Batch], Batch]

    def __len__(self) -> int:
        return len(self.source)

    def take(self, rows: Ints) -> Batch:
        return self.change(self.source.take(rows))


def labels_in(columns: Mapping[str, NDArray[Any]]) -> dict[str, Any]:
    """A `Dataset`'s labels and classes from one column of labels, or a column of 0 and 1 for each tag."""
    if len(columns) < 2:
        return {"labels": next(iter(columns.values()), None)}
    from shiftgauge.core.tags import read_marks

    tags, cells = np.array(list(columns), dtype=object), np.column_stack(list(columns.values()))
    filled = np.array([any(name_of(cell).strip() for cell in row) for row in cells.tolist()])
    marks = read_marks(np.where(filled[:, None], cells.astype(object), 0), list(columns), "labels")
    labels = np.full(len(cells), "", dtype=object)
    for row in np.flatnonzero(filled):
        labels[row] = tuple(tags[marks[row]])
    return {"labels": labels, "classes": tuple(tags)}


@dataclass(frozen=True)
class Dataset:
    modality: Modality
    rows: Rows
    labels: NDArray[Any] | None = None
    """One name or number a row, as given. "" is a missing label."""
    classes: tuple[str, ...] | None = None
    """The class list in the model's column order, where the file states one."""
    extras: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    """Columns that were asked for by name and are not the model's input, such as groups."""
    skipped: tuple[str, ...] = ()
    """The unreadable files that `skip_bad` left out."""

    def named(self, labels: Any) -> Any:
        """A file that lists its classes numbers its labels by that list."""
        if (
            self.classes is None
            or not isinstance(labels, np.ndarray)
            or labels.dtype.kind not in "iu"
            or labels.size != len(labels)
        ):
            return labels
        if labels.min() < 0 or labels.max() >= len(self.classes):
            return labels
        return np.array(self.classes, dtype=object)[labels]
