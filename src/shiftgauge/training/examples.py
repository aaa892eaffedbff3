"""Labelled rows in memory, and how they become a network's input."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from shiftgauge.audit.leakage.trained_rows import RowForm
from shiftgauge.core import limits
from shiftgauge.core.arrays import Batch, Ints
from shiftgauge.core.classes import distinct_names, encode, numbered
from shiftgauge.core.errors import InputError, listed
from shiftgauge.data import Dataset, column_kinds, take
from shiftgauge.data.memory import is_frame
from shiftgauge.models.columns import as_numbers
from shiftgauge.models.preprocessing import MixedSizesError
from shiftgauge.tasks import CLASSIFICATION
from shiftgauge.tasks.head import inferred

MOST_IMAGE_BYTES = 16 * 2**30
MOST_ROWS = 5_000_000
_FEW_CLASSES = 20
_IMAGES_AT_ONCE = 256


class Form(RowForm):
    @classmethod
    def of(cls, data: Dataset, resize: tuple[int, int] | None = None) -> "Form":
        if data.modality == "text":
            raise InputError(
                "Training takes images, signals and tables of numbers, but this is text. "
                "Turn the texts into embeddings, and pass those as a table."
            )
        if data.modality == "image":
            return cls(modality="image", shape=_image_shape(data, resize))
        first = data.rows.take(np.arange(1))
        columns = tuple(str(name) for name in first.columns) if is_frame(first) else None
        return cls(modality=data.modality, shape=first.shape[1:], columns=columns)

    def rows(self, data: Dataset) -> Batch:
        """All of `data` as one batch of this form."""
        limits.refuse_above(len(data.rows), MOST_ROWS, "rows", "The data for training")
        every = np.arange(len(data.rows))
        if self.modality != "image":
            return _numbers_only(self.conformed(data.rows.take(every)))
        channels, height, width = self.shape
        if len(every) * channels * height * width > MOST_IMAGE_BYTES:
            raise InputError(
                f"{len(every):,} images of {height}×{width} pixels need over {MOST_IMAGE_BYTES >> 30} GiB, "
                "and training holds them in memory. Give a smaller resize= (--resize), or fewer images."
            )
        images = np.empty((len(every), height, width, channels), dtype=np.uint8)
        for start in range(0, len(every), _IMAGES_AT_ONCE):
            chunk = slice(start, start + _IMAGES_AT_ONCE)
            images[chunk] = self.conformed(data.rows.take(every[chunk]))
        return images

    def tensor(self, batch: Batch, device: torch.device | None = None) -> Tensor:
        """float32 rows. Images become (N, C, H, W) in [0, 1]."""
        if self.modality != "image":
            return torch.from_numpy(as_numbers(batch, np.float32)).to(device)
        pixels = torch.from_numpy(np.require(batch, requirements=["C", "W"])).to(device)
        return pixels.permute(0, 3, 1, 2).contiguous().float().div_(255)


def _numbers_only(batch: Batch) -> Batch:
    if others := [name for name, kind in column_kinds(batch).items() if kind not in ("number", "boolean")]:
        raise InputError(
            f"Training takes tables of numbers, but the columns {listed(others)} hold text or dates. Encode "
            "or remove them. If one holds the labels, name it with label_column= (--label-column)."
        )
    with np.errstate(over="ignore"):
        infinite = np.isinf(as_numbers(batch, np.float32))
    if infinite.any():
        row = np.argwhere(infinite)[0, 0]
        raise InputError(
            f"Row {row} (counting from 0) holds an infinite or huge value. Correct or remove it."
        )
    return batch


def _image_shape(data: Dataset, resize: tuple[int, int] | None) -> tuple[int, int, int]:
    shapes: set[tuple[int, ...]] = set()
    for start in range(0, len(data.rows), _IMAGES_AT_ONCE):
        images = data.rows.take(np.arange(start, min(start + _IMAGES_AT_ONCE, len(data.rows))))
        shapes |= {image.shape for image in images} if isinstance(images, list) else {images.shape[1:]}
        sizes = {shape[:2] for shape in shapes}
        if len(sizes) > 1 and not resize:
            raise MixedSizesError("The images differ in size. Give resize=(height, width) (--resize).")
        if resize and any(shape[2] == 3 for shape in shapes):
            break
    height, width = resize or sizes.pop()
    return max(shape[2] for shape in shapes), height, width


def joined(batches: Sequence[Batch]) -> Batch:
    """One batch from several of the same form."""
    first = batches[0]
    if not is_frame(first):
        return np.concatenate([np.asarray(batch) for batch in batches])
    if all(hasattr(batch, "iloc") for batch in batches):
        import pandas as pd

        return pd.concat([batch.set_axis(first.columns, axis=1) for batch in batches], ignore_index=True)
    numbers = np.concatenate([as_numbers(batch, np.float64) for batch in batches])
    return type(first)({name: numbers[:, place] for place, name in enumerate(first.columns)})


@dataclass(frozen=True)
class Examples:
    rows: Batch
    labels: Ints
    """Class numbers."""

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, places: Ints) -> "Examples":
        return Examples(take(self.rows, places), self.labels[places])

    def first(self, count: int) -> "Examples":
        return self.take(np.arange(count) % len(self))

    def __add__(self, other: "Examples") -> "Examples":
        return Examples(joined([self.rows, other.rows]), np.concatenate([self.labels, other.labels]))


def label_column_of(x: Any, given: str | None = None) -> str | None:
    """Each kind of file has its usual name. A frame's `label` column must never become an input either."""
    return given or ("label" if is_frame(x) else None)


def labels_of(data: Dataset, y: Any, what: str) -> Any:
    labels = data.labels if y is None else y
    if labels is None:
        raise InputError(
            f"The {what} has no labels. Pass them as y, keep them in a `label` column (or name it with "
            "label_column=, --label-column), or put the images in one folder a class."
        )
    # A few fractions may name classes, so only labels with several values a row are judged here.
    if (task := inferred(labels, width=2).task) != CLASSIFICATION.name:
        raise InputError(
            f"Expected one class a row, but the labels of the {what} are for {task}. Training serves only "
            "classifiers: give one column of classes."
        )
    count = len(distinct_names(labels)[1])
    if count != len(data.rows):
        raise InputError(
            f"The {what} has {len(data.rows):,} rows but {count:,} labels. Give one label a row."
        )
    return labels


def classes_among(labels: Any) -> tuple[str, ...]:
    """Names in sorted order. Whole numbers from 0 are the network's columns, even where one is absent."""
    names = [name for name in distinct_names(labels)[0] if name]
    if len(names) > _FEW_CLASSES and (len(names) > limits.CLASSES or 2 * len(names) > len(labels)):
        raise InputError(
            f"Expected classes as labels, but {len(labels):,} rows have {len(names):,} different ones, such "
            f"as {listed(names, 3)}. Training serves only classifiers, and no regression. If they are "
            "classes after all, list them with classes= (--classes)."
        )
    if not all(name.isdecimal() and str(int(name)) == name for name in names):
        return tuple(sorted(names))
    numbers = sorted(int(name) for name in names)
    if len(numbers) > 1 and numbers[0] == 0 and numbers[-1] < 2 * len(numbers):
        return numbered(numbers[-1] + 1)
    return tuple(str(number) for number in numbers)


def examples_of(data: Dataset, y: Any, form: Form, classes: Sequence[str], what: str) -> Examples:
    numbers, unknown = encode(labels_of(data, y, what), classes)
    if unknown:
        raise InputError(
            f"The {what} has the labels {listed(unknown)}, which are not among the classes "
            f"{listed(classes)}. Correct them, or list every class with classes= (--classes)."
        )
    return Examples(form.rows(data), numbers)


def read_examples(
    given: Any, form: Form, classes: Sequence[str], what: str, label_column: str | None
) -> Examples:
    """From `(x, y)`, or from a path or a data frame that holds its labels."""
    x, y = given if isinstance(given, tuple) and len(given) == 2 else (given, None)
    return examples_of(form.open(x, label_column=label_column_of(x, label_column)), y, form, classes, what)
