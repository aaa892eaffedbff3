"""The rows that a model learned from, known by their content, so that no audit counts them.

`shiftgauge.training` stores their digests with each model: on the module, and in its files.
"""

import hashlib
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import TypeAdapter, ValidationError

from shiftgauge.audit.inputs.folder_rows import readable, with_bad_files
from shiftgauge.core.arrays import Batch, Bools, Ints
from shiftgauge.core.errors import InputError
from shiftgauge.core.predictions import Predictions
from shiftgauge.data import Dataset, open_data
from shiftgauge.data.dataset import Rows
from shiftgauge.data.memory import is_frame
from shiftgauge.models.base import Hardware
from shiftgauge.models.columns import as_numbers, picked
from shiftgauge.models.loading import resolved
from shiftgauge.models.onnx import open_session
from shiftgauge.models.preprocessing import Preprocessing
from shiftgauge.storage.arrays import Longs
from shiftgauge.storage.records import Record

KEY = "shiftgauge_trained_rows"
"""The name of a module's attribute, and of an ONNX file's metadata."""
# Each read of a large table file is a pass over all of it.
_ROWS_AT_ONCE = {"image": 256, "signal": 256, "table": 65_536}


class RowForm(Record):
    """What one row is to a network."""

    modality: Literal["image", "table", "signal"]
    shape: tuple[int, ...]
    """(C, H, W), (channels, time) or (columns,)."""
    columns: tuple[str, ...] | None = None

    def open(self, x: Any, **reading: Any) -> Dataset:
        """Data of this form. A table may have its columns in any order, and others besides."""
        named = self.columns and (is_frame(x) or isinstance(x, str | PathLike))
        columns = dict.fromkeys(self.columns or ()) if named else None
        return open_data(x, modality=self.modality, columns=columns, **reading)

    def conformed(self, batch: Batch) -> Batch:
        """Images at the network's size, and a table's columns in its order."""
        if self.modality == "image":
            return Preprocessing().pixels(batch, (self.shape[1], self.shape[2]), self.shape[0])
        if self.columns and is_frame(batch):
            batch = picked(batch, self.columns)
        if tuple(batch.shape[1:]) != self.shape:
            raise InputError(
                f"The network takes rows of shape {self.shape}, but these have {tuple(batch.shape[1:])}. "
                "Give it rows like those that it trains on."
            )
        return batch

    def batches(self, rows: Rows) -> Iterator[Batch]:
        size = _ROWS_AT_ONCE[self.modality]
        for start in range(0, len(rows), size):
            yield self.conformed(rows.take(np.arange(start, min(start + size, len(rows)))))

    def digests(self, batch: Batch) -> Ints:
        """64 bits for each conformed row, which depend only on what the network sees."""
        if self.modality != "image":
            numbers = as_numbers(batch, "<f4")
            # Zero and NaN can each be stored in several ways.
            batch = np.where(np.isnan(numbers), np.float32(np.inf), numbers + np.float32(0))
        found = b"".join(hashlib.sha256(row.tobytes()).digest()[:8] for row in batch)
        return np.frombuffer(found, "<i8")


class TrainedRows(Record):
    form: RowForm
    digests: Longs

    def among(self, batch: Batch) -> Bools:
        return np.isin(self.form.digests(self.form.conformed(batch)), self.digests)


_STAGES = TypeAdapter(tuple[TrainedRows, ...])


def as_text(stages: tuple[TrainedRows, ...]) -> str:
    return _STAGES.dump_json(stages).decode()


def stages_of(model: Any) -> tuple[TrainedRows, ...]:
    """One record for each time that the model was trained here, and none for a model from elsewhere."""
    model = resolved(model)
    if isinstance(model, Path):
        texts = [open_session(model, Hardware(threads=1)).get_modelmeta().custom_metadata_map.get(KEY)]
    else:
        # A `Trained` holds its module, and a user may have wrapped that in another.
        module = model if hasattr(model, "modules") else getattr(model, "network", None)
        texts = [vars(part).get(KEY) for part in getattr(module, "modules", tuple)()]
    try:
        return tuple(stage for text in dict.fromkeys(texts) if text for stage in _STAGES.validate_json(text))
    except ValidationError:
        raise InputError(
            "The model's record of its training rows is damaged or from a newer shiftgauge. Export the model "
            "again, or upgrade."
        ) from None


def trained_on(model: Any, data: Any, length: int) -> Ints:
    """The numbers of the rows of `data`, which must have `length`, that `model` learned from."""
    found = np.zeros(length, dtype=bool)
    for stage in stages_of(model):
        opened = stage.form.open(data, skip_bad=True)
        good = readable(with_bad_files(opened))
        if len(good) != length:
            raise InputError(
                f"The data has {len(good):,} rows, but the predictions have {length:,}. Give the same rows, "
                "in the same order."
            )
        found[good] |= np.concatenate([stage.among(batch) for batch in stage.form.batches(opened.rows)])
    return np.flatnonzero(found)


class Marked(Predictions):
    """Predictions that know which of their rows the model learned from."""

    trained_on: Bools

    @classmethod
    def of(cls, predictions: Predictions, trained_on: Bools) -> Self:
        marked = cls.__new__(cls)
        vars(marked).update(vars(predictions), trained_on=trained_on)
        return marked

    def take(self, rows: Ints | Bools) -> Self:
        return super().take(rows)._with(trained_on=self.trained_on[rows])
