"""A plain function from a batch to scores."""

import copy
from collections.abc import Callable
from typing import Any

from shiftgauge.core.arrays import Batch, Modality
from shiftgauge.models.base import Outputs
from shiftgauge.models.choosing import unpack, without_tokens
from shiftgauge.models.preprocessing import Preprocessing


class FunctionModel:
    """The function gets rows in the form that the user gave them, unless preprocessing was asked for."""

    classes: tuple[str, ...] | None = None

    def __init__(
        self,
        function: Callable[[Batch], Any],
        modality: Modality,
        preprocessing: Preprocessing,
        output: str | None = None,
    ):
        self._function, self._output, self._modality = function, output, modality
        self._preprocessing = preprocessing if modality == "image" else None

    def __call__(self, batch: Batch) -> Outputs:
        if self._preprocessing is not None:
            batch = self._preprocessing.pixels(batch)
            if self._preprocessing.normalises:
                batch = self._preprocessing.floats(batch)
        # A function that edits its argument must not reach the user's data.
        outputs = unpack(self._function(copy.copy(batch)), len(batch), self._output)
        if self._modality == "text":
            return outputs._replace(features=without_tokens(outputs.features))
        return outputs
