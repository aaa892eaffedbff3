"""An ONNX file."""

import json
import os
from pathlib import Path
from typing import Any, get_args

import numpy as np

from shiftgauge.core.arrays import Batch, Modality
from shiftgauge.core.classes import class_names
from shiftgauge.core.errors import InputError, listed
from shiftgauge.core.predictions import TaskName
from shiftgauge.models.base import Hardware, Outputs
from shiftgauge.models.columns import picked
from shiftgauge.models.onnx_inputs import conformed
from shiftgauge.models.onnx_outputs import CLASS_LIST, Roles
from shiftgauge.models.preprocessing import Preprocessing


class OnnxModel:
    numbers_may_be_places = True

    def __init__(
        self,
        path: Path,
        modality: Modality,
        preprocessing: Preprocessing,
        hardware: Hardware,
        output: str | None = None,
    ):
        self._session = open_session(path, hardware)
        self._path, self._hardware = path, hardware
        self._modality, self._preprocessing = modality, preprocessing
        self._inputs = self._session.get_inputs()
        self._roles = Roles(self._session.get_outputs(), path, output)
        self.classes = _stated_classes(self._session, path)
        self.task = self._session.get_modelmeta().custom_metadata_map.get("task")
        self.task = self.task if self.task in get_args(TaskName) else None
        self.likely_task = self._roles.likely_task
        self._takes_pixels = "int" in self._inputs[0].type
        if modality == "image" and self._takes_pixels and preprocessing.normalises:
            raise InputError(f"{path} takes whole pixel values from 0 to 255. Leave out mean and std.")

    def __getstate__(self) -> dict[str, Any]:
        """A cluster's worker gets the file's bytes, since it may not see the file."""
        return {**vars(self), "_session": self._path.read_bytes(), "_inputs": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._session = open_session(self._path, self._hardware, state["_session"])
        self._inputs = self._session.get_inputs()

    @property
    def image_shape(self) -> tuple[tuple[int, int] | None, int | None]:
        """The size and the channel count that the network declares, where it does."""
        shape = self._inputs[0].shape
        if len(shape) not in (3, 4):
            return None, None
        *size, channels = [*shape[1:], 1][:3] if self._channels_last else [*shape[2:], shape[1]]
        fixed = all(isinstance(side, int) for side in size)
        return (size[0], size[1]) if fixed else None, channels if channels in (1, 3) else None

    @property
    def _channels_last(self) -> bool:
        shape = self._inputs[0].shape
        return len(shape) != 4 or (shape[1] not in (1, 3) and shape[3] in (1, 3))

    def __call__(self, batch: Batch) -> Outputs:
        outputs, classes = self._roles.read(self._run(self._feeds(batch)), len(batch))
        self.classes = classes or self.classes
        if np.ndim(outputs.decisions) == 2:
            self.likely_task = "multilabel"
        return outputs

    def _feeds(self, batch: Batch) -> dict[str, Any]:
        if len(self._inputs) > 1:
            return self._column_feeds(batch)
        node = self._inputs[0]
        if self._modality == "image":
            batch = self._preprocessing.pixels(batch, *self.image_shape)
            if not self._channels_last:  # As bytes they are moved faster, and the floats keep that layout.
                batch = np.ascontiguousarray(batch.transpose(0, 3, 1, 2)).transpose(0, 2, 3, 1)
            batch = batch if self._takes_pixels else self._preprocessing.floats(batch)
            batch = batch if self._channels_last else batch.transpose(0, 3, 1, 2)
        return {node.name: conformed(batch, node, self._modality)}

    def _column_feeds(self, batch: Batch) -> dict[str, Any]:
        names = [node.name for node in self._inputs]
        if self._modality != "table":
            raise InputError(
                f"The model has the inputs {listed(names)}, but {self._modality} data fills only one. "
                "Pass a function that prepares them all and runs the model."
            )
        table = picked(batch, names)
        pairs = zip(self._inputs, table.columns, strict=True)
        return {node.name: conformed(table[label], node, "table") for node, label in pairs}

    def _run(self, feeds: dict[str, Any]) -> dict[str, Any]:
        step = self._inputs[0].shape[0] if self._inputs[0].shape else None
        names = self._roles.names
        if not isinstance(step, int) or step < 1:
            return dict(zip(names, self._session.run(names, feeds), strict=True))
        # The batch size was fixed at export, so the last batch is filled up with repeats.
        count = len(next(iter(feeds.values())))
        batches = (np.arange(start, start + step) % count for start in range(0, count, step))
        parts = [self._session.run(names, {k: v[rows] for k, v in feeds.items()}) for rows in batches]
        return {
            name: each[0] if name == CLASS_LIST or not np.ndim(each[0]) else np.concatenate(each)[:count]
            for name, each in zip(names, zip(*parts, strict=True), strict=True)
        }


def input_names(path: Path) -> list[str]:
    return [node.name for node in open_session(path, Hardware(threads=1)).get_inputs()]


def open_session(path: Path, hardware: Hardware, content: bytes | None = None) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = hardware.threads
    options.log_severity_level = 4
    # Idle threads that spin would take the cores that the shifts need between calls.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    if content is not None:  # Weights that were exported to a second file are still read from beside it.
        folder = str(path.parent.resolve())
        options.add_session_config_entry("session.model_external_initializers_file_folder_path", folder)
    providers: list[Any] = ["CPUExecutionProvider"]
    kind, _, number = (hardware.device or "cpu").partition(":")
    if kind == "cuda" and "CUDAExecutionProvider" in onnxruntime.get_available_providers():
        providers.insert(0, ("CUDAExecutionProvider", {"device_id": int(number or 0)}))
    try:
        return onnxruntime.InferenceSession(content or str(path), options, providers=providers)
    except Exception as error:  # onnxruntime's errors share no narrower base.
        raise InputError(f"Expected an ONNX model in {path}, but it does not load: {error}") from error


def _stated_classes(session: Any, path: Path) -> tuple[str, ...] | None:
    stated = session.get_modelmeta().custom_metadata_map.get("classes")
    try:
        return None if stated is None else class_names(json.loads(stated))
    except (json.JSONDecodeError, TypeError) as error:
        raise InputError(f"Expected the 'classes' metadata of {path} to be a JSON list: {error}") from error
