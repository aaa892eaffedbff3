"""A model whose own class names are set aside, so that its columns are read by their places."""

import numpy as np

from shiftgauge.core.arrays import Batch
from shiftgauge.core.classes import class_numbers, distinct_names, numbered
from shiftgauge.core.errors import InputError, listed
from shiftgauge.models.base import Model, Outputs


class UnnamedModel:
    classes: tuple[str, ...] | None = None

    def __init__(self, model: Model):
        self.named, self.task = model, getattr(model, "task", None)

    def __call__(self, batch: Batch) -> Outputs:
        outputs = self.named(batch)
        if np.ndim(outputs.decisions) != 1 or self.named.classes is None:
            return outputs
        names, rows = distinct_names(np.asarray(outputs.decisions), "decisions")
        places = np.array(class_numbers(names, self.named.classes))
        if (places < 0).any():
            raise InputError(f"The model decides on {listed(names)}, but has {listed(self.named.classes)}.")
        return outputs._replace(decisions=places[rows])


def only_numbers(model: Model) -> bool:
    """Whether the model calls its classes 0, 1, 2, and is of a kind that may have lost their names."""
    own = model.classes
    return own is not None and own == numbered(len(own)) and getattr(model, "numbers_may_be_places", False)
