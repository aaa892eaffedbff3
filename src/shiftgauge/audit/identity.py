"""Which model an audit is about, as far as a leaflet can tell."""

import hashlib
import math
from typing import Self

import numpy as np

from shiftgauge.leaflet.contents import LeafletContents
from shiftgauge.storage.arrays import Array
from shiftgauge.storage.records import Record

_CLASSES_KEPT = 20
# As for a model's fingerprint: a re-export rounds, and a tree may take another branch on the odd probe.
_ROUNDING, _PROBES_ALIKE = 0.05, 0.9
_SAME_TEMPERATURE, _LIKE_TEMPERATURE = 0.02, 0.3
_DEVIATIONS = 3
_SAME_VALUE = 1e-5


class Traits(Record):
    """What a leaflet shows of its model. Another seed or another site changes none of it."""

    classes: tuple[tuple[int, int], ...]
    """Each class's source rows and how many of them are right, sorted."""
    temperature: float
    source: tuple[int, float] | None = None
    """In place of those, if the answers are not classes: the source's rows and its headline metric."""
    probes: str | None = None
    """The digest of the synthetic inputs, if the model was run."""
    answers: Array | None = None

    @classmethod
    def of(cls, contents: LeafletContents) -> Self:
        if not contents.task.auditing.by_class:
            return cls(classes=(), temperature=1, source=(contents.source.rows, contents.source.value))
        reference, setup = contents.reference, contents.setup
        classes = tuple(sorted(zip(reference.class_counts, reference.class_hits, strict=True)))
        logs = setup.model.answers if setup and setup.model.tells_models_apart(contents.task.head) else None
        if setup is None or logs is None:
            return cls(classes=classes, temperature=reference.soft_temperature)
        return cls(
            classes=classes,
            temperature=reference.soft_temperature,
            probes=hashlib.sha256(setup.probes.model_dump_json().encode()).hexdigest(),
            answers=logs[:, np.argsort(contents.classes)[:_CLASSES_KEPT]],
        )

    def same_model(self, other: "Traits") -> bool | None:
        """None if they could be one model, measured on other rows."""
        if self.source and other.source:
            # Another value may be another model's, or the same model's on other rows.
            return bool(np.allclose(self.source, other.source, _SAME_VALUE, 0)) or None
        probed = self._same_answers(other)
        if probed is False or len(self.classes) != len(other.classes):
            return False
        (rows, hits), (other_rows, other_hits) = np.transpose(self.classes), np.transpose(other.classes)
        same_rows, warmer = (
            np.array_equal(rows, other_rows),
            abs(math.log(self.temperature / other.temperature)),
        )
        if same_rows and self.classes != other.classes:
            # The same scores may have been decided at another threshold.
            return None if probed else False
        if probed or (same_rows and warmer < _SAME_TEMPERATURE):
            return True
        accuracy = (hits.sum() + other_hits.sum()) / (rows.sum() + other_rows.sum())
        noise = math.sqrt(accuracy * (1 - accuracy) * (1 / rows.sum() + 1 / other_rows.sum()))
        gap = abs(hits.sum() / rows.sum() - other_hits.sum() / other_rows.sum())
        return None if same_rows or (gap <= _DEVIATIONS * noise and warmer < _LIKE_TEMPERATURE) else False

    def _same_answers(self, other: "Traits") -> bool | None:
        ours, theirs = self.answers, other.answers
        if ours is None or theirs is None or (self.probes, ours.shape) != (other.probes, theirs.shape):
            return None
        return bool(np.isclose(ours, theirs, _ROUNDING, _ROUNDING).all(axis=1).mean() >= _PROBES_ALIKE)


class AuditedModel(Record):
    name: str | None = None
    traits: Traits | None = None
    """None without a leaflet."""
