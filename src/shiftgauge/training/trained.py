"""What training returns, and its files."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from torch import nn

from shiftgauge.audit.leakage import notes as ledger
from shiftgauge.audit.leakage.trained_rows import KEY, Marked, TrainedRows, as_text
from shiftgauge.core.classes import encode
from shiftgauge.core.errors import InputError
from shiftgauge.core.notices import Notice
from shiftgauge.core.predictions import Predictions
from shiftgauge.data import spooled
from shiftgauge.models.outputs import joined
from shiftgauge.models.pytorch import forward, weight_of
from shiftgauge.storage import records
from shiftgauge.storage.files import PathLike, resolved, write_atomically
from shiftgauge.storage.records import Record
from shiftgauge.training import tensor_files
from shiftgauge.training.building import Blueprint, Network
from shiftgauge.training.examples import Form, label_column_of, labels_of
from shiftgauge.training.exporting import onnx_bytes
from shiftgauge.training.loop import Check
from shiftgauge.training.seeding import generator, seeded

_KIND = "trained network"


class TrainingRecord(Record):
    classes: tuple[str, ...]
    form: Form
    blueprint: Blueprint
    histories: tuple[tuple[Check, ...], ...]
    """One for each member."""
    trained_rows: tuple[TrainedRows, ...]
    warnings: tuple[Notice, ...] = ()


@dataclass(frozen=True, eq=False, repr=False)
class Trained:
    """A trained network, with its classes and what it takes. Made by `train` or `load`."""

    network: nn.Module
    """In evaluation mode. It takes float32 rows, images as (N, C, H, W) in [0, 1], and gives logits."""
    _contents: TrainingRecord
    _note: ledger.Note | None = None
    """For audits of its bare scores, if it trained on a target. It is saved beside each of its files."""

    def __post_init__(self) -> None:
        # The module carries its rows, for an audit that is given nothing else and for further training.
        vars(self.network)[KEY] = as_text(self._contents.trained_rows)

    @property
    def classes(self) -> tuple[str, ...]:
        return self._contents.classes

    @property
    def history(self) -> tuple[Check, ...]:
        """Each check's `step`, `loss`, `validation_loss` and `validation_accuracy`, of the first member."""
        return self._contents.histories[0]

    @property
    def warnings(self) -> tuple[Notice, ...]:
        return self._contents.warnings

    @property
    def members(self) -> tuple["Trained", ...]:
        """An ensemble's networks, each a model by itself. Any two are a `model` and a `second_model`."""
        contents = self._contents
        if contents.blueprint.members == 1:
            return (self,)
        alone = contents.blueprint.model_copy(update={"members": 1})
        networks = self.network.get_submodule("members").children()
        notes = self._note.members if self._note else (None,) * len(contents.histories)
        return tuple(
            Trained(network, contents.model_copy(update={"blueprint": alone, "histories": (history,)}), note)
            for network, history, note in zip(networks, contents.histories, notes, strict=True)
        )

    def _noted(self, note_of: Callable[["Trained"], ledger.Note | None]) -> "Trained":
        note = note_of(self)
        if note is not None and len(self.members) > 1:
            note = note.model_copy(update={"members": tuple(map(note_of, self.members))})
        return replace(self, _note=note)

    def predict(self, x: Any) -> Predictions:
        """The network's scores and features for rows like those that it trained on, or for a path.

        An audit of these predictions leaves out the rows that the network learned from.
        """
        form, device = self._contents.form, weight_of(self.network).device
        parts, learned = [], []
        for batch in form.batches(form.open(x).rows):
            parts.append(forward(self.network, len(batch), form.tensor(batch, device)))
            learned.append(np.any([stage.among(batch) for stage in self._contents.trained_rows], axis=0))
        outputs = joined(parts)
        predictions = Predictions(logits=outputs.scores, classes=self.classes, features=outputs.features)
        return Marked.of(predictions, np.concatenate(learned))

    def accuracy(self, x: Any, y: Any = None) -> float:
        """The share of these labelled rows that the network gets right."""
        x = spooled(x)
        labels = labels_of(self._contents.form.open(x, label_column=label_column_of(x)), y, "data")
        return float(np.mean(self.predict(x).decisions == encode(labels, self.classes)[0]))

    def save(self, path: PathLike) -> None:
        """Write the weights as safetensors, for `load`, and beside them any note of trained rows."""
        tensor_files.write(path, _KIND, self._contents, tensor_files.tensors_of(self.network))
        self._save_note(path)

    def export_onnx(self, path: PathLike) -> None:
        """Write the network with its class names, for `fit`. The outputs are `logits` and `features`."""
        metadata = {"classes": json.dumps(self.classes), KEY: as_text(self._contents.trained_rows)}
        write_atomically(path, onnx_bytes(self.network, self._contents.form, metadata))
        self._save_note(path)

    def _save_note(self, model: PathLike) -> None:
        if self._note is not None:
            records.save(self._note, ledger.path_beside(model), ledger.KIND, like=resolved(model))

    def __repr__(self) -> str:
        form = self._contents.form
        return f"Trained({len(self.classes)} classes, {form.modality} rows of shape {form.shape})"

    def __str__(self) -> str:
        last = self.history[-1]
        lines = [
            f"Trained for {last.step:,} steps on {len(self.classes)} classes, to a loss of {last.loss:.3f}"
        ]
        if last.validation_loss is not None:
            best = min(self.history, key=lambda check: check.validation_loss or 0)
            lines.append(
                f"Validation accuracy {last.validation_accuracy:.1%} at the end, and "
                f"{best.validation_accuracy:.1%} at the lowest validation loss, after {best.step:,} steps"
            )
        return "\n".join(lines + [f"Warning: {notice}" for notice in self.warnings])


def load(path: PathLike, network: Network = None) -> Trained:
    """Open what `Trained.save` wrote, on the CPU. It holds no code, so pass your own `network` again."""
    contents, tensors = tensor_files.read(path, _KIND, TrainingRecord)
    if network is None and contents.blueprint.small is None:
        raise InputError(f"{path} holds the weights of your own network, and no code. Pass it as network=.")
    with seeded(generator(0, "loading")):
        module = contents.blueprint.rebuilt(network, contents.form)
    tensor_files.fill(tensor_files.tensors_of(module), tensors, path)
    return Trained(module, contents)
