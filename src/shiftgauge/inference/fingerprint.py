"""Knowing a model by its behaviour: what it says about a few synthetic inputs."""

from contextlib import suppress
from typing import Any, get_args

import numpy as np

from shiftgauge.core.arrays import Batch, Floats
from shiftgauge.core.classes import class_numbers, numbered
from shiftgauge.core.errors import InputError
from shiftgauge.core.scores import ScoreKind, normalised, off_rows, to_log_probabilities
from shiftgauge.models.base import Outputs
from shiftgauge.models.classifier import Classifier
from shiftgauge.storage.arrays import Array
from shiftgauge.storage.records import Record

# Below this, log-probabilities differ between precisions and mean nothing.
_FLOOR = -13.0
_ABSOLUTE, _RELATIVE = 0.02, 0.01
# A network in 16 bits errs by several steps of its largest logit. These are bfloat16's and float16's.
_STEPS_OF_ERROR = 8
_HALF_PRECISION_BITS = (8, 11)
# A tree exported in single precision may take another branch on the odd probe.
_SHARE_ALIKE = 0.9


class Fingerprint(Record):
    kind: ScoreKind
    log_probabilities: Array | None = None
    """None for a model that fails on the probes or answers them at random."""
    feature_norms: Array | None = None
    output: str | None = None
    """The output that holds the scores, if the user named one."""
    label_names: tuple[str, ...] | None = None
    """As on `Classifier`."""

    @classmethod
    def of(cls, classifier: Classifier, probes: Batch, output: str | None = None) -> "Fingerprint":
        settled: dict[str, Any] = {
            "kind": classifier.kind,
            "output": output,
            "label_names": classifier.label_names,
        }
        with suppress(InputError):
            outputs = classifier.outputs(probes)
            logs = _logs(outputs, classifier.kind)
            if _share_alike(logs, _logs(classifier.outputs(probes), classifier.kind)) >= _SHARE_ALIKE:
                stored = _in_class_order(logs, classifier)
                return cls(**settled, log_probabilities=stored, feature_norms=_norms(outputs))
        return cls(**settled)

    @property
    def tells_models_apart(self) -> bool:
        """False if the model gave no answers, or the same to every probe, as any other might."""
        logs = self.log_probabilities
        return logs is not None and bool(np.ptp(logs, axis=0).max() > _ABSOLUTE)

    def recognise(self, outputs: Outputs, what: str, order: list[int] | None) -> ScoreKind:
        """The kind of score under which `outputs` are the stored ones, in columns that `order` maps."""
        assert self.log_probabilities is not None
        stored = self.log_probabilities if order is None else self.log_probabilities[:, order]
        if max(outputs.scores.shape[1], 2) != stored.shape[1]:
            raise InputError(
                f"The leaflet's {what} has {stored.shape[1]} classes, but this one gives "
                f"{outputs.scores.shape[1]} scores. Use the model that the leaflet was fitted on."
            )
        best = 0.0
        # A re-export may have gained or lost its softmax.
        for kind in (self.kind, *get_args(ScoreKind)):
            with suppress(InputError):
                best = max(best, _share_alike(stored, _logs(outputs, kind), _rounding(outputs.scores)))
            if best >= _SHARE_ALIKE:
                return kind
        raise InputError(
            f"This is not the {what} that the leaflet was fitted on: "
            f"it answers {1 - best:.0%} of the leaflet's synthetic test inputs differently, so it was "
            "retrained, or has other preprocessing or another class order. Fit a new leaflet, or skip this "
            "check with check_model=False (--no-check-model)."
        )

    def likely_kind(self, outputs: Outputs) -> ScoreKind:
        """The kind of score of a model that is not the stored one, and so may give the other kind."""
        finite = outputs.scores[np.isfinite(outputs.scores).all(axis=1)]
        if outputs.kind or len(finite) == 0:
            return outputs.kind or self.kind
        if off_rows(finite).any():
            return "logits"
        return "probabilities" if finite.shape[1] > 1 else self.kind

    def has_features_of(self, outputs: Outputs) -> bool:
        norms = _norms(outputs)
        if norms is None or self.feature_norms is None:
            return False
        return bool(np.isclose(norms, self.feature_norms, rtol=0.02, atol=1e-6).mean() >= _SHARE_ALIKE)


def same_scores(first: Outputs, second: Outputs) -> bool:
    """Whether two answers to the same rows agree up to rounding. Rows with NaN are not compared."""
    rows = np.isfinite(first.scores).all(axis=1) & np.isfinite(second.scores).all(axis=1)
    if not rows.any():
        return True
    one, other = (
        _logs(each._replace(scores=each.scores[rows]), each.kind or "logits") for each in (first, second)
    )
    rounding = max(_rounding(each.scores[rows]) for each in (first, second))
    return one.shape == other.shape and _share_alike(one, other, rounding) >= _SHARE_ALIKE


def _logs(outputs: Outputs, kind: ScoreKind) -> Floats:
    return np.maximum(to_log_probabilities(normalised(outputs.scores, kind), kind), _FLOOR)


def _in_class_order(logs: Floats, classifier: Classifier) -> Floats:
    """A second model may order its columns in another way than the leaflet does."""
    own = classifier.model.classes
    if own is None:
        return logs
    places = class_numbers(own, classifier.classes or numbered(len(own)))
    return logs[:, np.argsort(places, kind="stable")]


def _norms(outputs: Outputs) -> Floats | None:
    return None if outputs.features is None else np.linalg.norm(outputs.features, axis=1)


def _rounding(scores: Floats) -> float:
    """The relative error to allow for a model whose scores show that it computes in 16 bits."""
    fractions, _ = np.frexp(scores)
    for bits in _HALF_PRECISION_BITS:
        if np.all(np.ldexp(fractions, bits) % 1 == 0):
            return _STEPS_OF_ERROR * 2.0**-bits
    return 0.0


def _share_alike(stored: Floats, found: Floats, rounding: float = 0.0) -> float:
    size = 1 + np.abs(stored).max(axis=1, keepdims=True)
    allowed = _ABSOLUTE + _RELATIVE * np.abs(stored) + rounding * size
    return float((np.abs(found - stored) <= allowed).all(axis=1).mean())
