"""Knowing a model by its behaviour: what it says about a few synthetic inputs."""

from contextlib import suppress
from typing import Any, get_args

import numpy as np
from pydantic import AliasChoices, Field

from shiftgauge.core.arrays import Batch, Floats
from shiftgauge.core.classes import class_numbers, numbered
from shiftgauge.core.errors import InputError
from shiftgauge.core.scores import ScoreKind
from shiftgauge.inference.predictor import Predictor
from shiftgauge.models.base import Outputs
from shiftgauge.storage.arrays import Array
from shiftgauge.storage.records import Record
from shiftgauge.tasks.head import Head

# A network in 16 bits errs by several steps of its largest logit. These are bfloat16's and float16's.
_STEPS_OF_ERROR = 8
_HALF_PRECISION_BITS = (8, 11)
# A tree exported in single precision may take another branch on the odd probe.
_SHARE_ALIKE = 0.9


class Fingerprint(Record):
    kind: ScoreKind
    answers: Array | None = Field(default=None, validation_alias=AliasChoices("answers", "log_probabilities"))
    """On the task's scale. None for a model that fails on the probes or answers them at random."""
    feature_norms: Array | None = None
    output: str | None = None
    """The output that holds the scores, if the user named one."""
    label_names: tuple[str, ...] | None = None
    thresholds: dict[str, float] | None = None
    """This and `label_names` are as on `Predictor`."""

    @classmethod
    def of(cls, predictor: Predictor, probes: Batch, output: str | None = None) -> "Fingerprint":
        settled: dict[str, Any] = {
            "kind": predictor.kind,
            "output": output,
            "label_names": predictor.label_names,
            "thresholds": predictor.thresholds,
        }
        with suppress(InputError):
            head, outputs = predictor.head, predictor.outputs(probes)
            once, again = (
                head.comparable(each.scores, predictor.kind) for each in (outputs, predictor.outputs(probes))
            )
            if _share_alike(head, once, again) >= _SHARE_ALIKE:
                return cls(**settled, answers=_in_class_order(once, predictor), feature_norms=_norms(outputs))
        return cls(**settled)

    def tells_models_apart(self, head: Head) -> bool:
        """False if the model gave no answers, or the same to every probe, as any other might."""
        answers = self.answers
        return answers is not None and bool(np.ptp(answers, axis=0).max() > head.slack(answers, 0).min())

    def recognise(self, head: Head, outputs: Outputs, what: str, order: list[int] | None) -> ScoreKind:
        """The kind of score under which `outputs` are the stored ones, in columns that `order` maps."""
        assert self.answers is not None
        stored = self.answers if order is None else self.answers[:, order]
        if head.count(outputs.scores.shape[1]) != stored.shape[1]:
            raise InputError(
                f"The leaflet's {what} has {stored.shape[1]} classes, but this one gives "
                f"{outputs.scores.shape[1]} scores. Use the model that the leaflet was fitted on."
            )
        best = 0.0
        # A re-export may have gained or lost its softmax.
        for kind in (self.kind, *get_args(ScoreKind)):
            with suppress(InputError):
                found = head.comparable(outputs.scores, kind)
                best = max(best, _share_alike(head, stored, found, _rounding(outputs.scores)))
            if best >= _SHARE_ALIKE:
                return kind
        raise InputError(
            f"This is not the {what} that the leaflet was fitted on: "
            f"it answers {1 - best:.0%} of the leaflet's synthetic test inputs differently, so it was "
            "retrained, or has other preprocessing or another order of outputs. Fit a new leaflet, or skip "
            "this check with check_model=False (--no-check-model)."
        )

    def likely_kind(self, head: Head, outputs: Outputs) -> ScoreKind:
        """The kind of score of a model that is not the stored one, and so may give the other kind."""
        finite = outputs.scores[np.isfinite(outputs.scores).all(axis=1)]
        return outputs.kind or (head.likely_kind(finite, self.kind) if len(finite) else self.kind)

    def has_features_of(self, outputs: Outputs) -> bool:
        norms = _norms(outputs)
        if norms is None or self.feature_norms is None:
            return False
        return bool(np.isclose(norms, self.feature_norms, rtol=0.02, atol=1e-6).mean() >= _SHARE_ALIKE)


def same_scores(head: Head, first: Outputs, second: Outputs) -> bool:
    """Whether two answers to the same rows agree up to rounding. Rows with NaN are not compared."""
    rows = np.isfinite(first.scores).all(axis=1) & np.isfinite(second.scores).all(axis=1)
    if not rows.any():
        return True
    one, other = (head.comparable(each.scores[rows], each.kind or "logits") for each in (first, second))
    rounding = max(_rounding(each.scores[rows]) for each in (first, second))
    return one.shape == other.shape and _share_alike(head, one, other, rounding) >= _SHARE_ALIKE


def _in_class_order(logs: Floats, predictor: Predictor) -> Floats:
    """A second model may order its columns in another way than the leaflet does."""
    own = predictor.model.classes
    if own is None:
        return logs
    places = class_numbers(own, predictor.classes or numbered(len(own)))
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


def _share_alike(head: Head, stored: Floats, found: Floats, rounding: float = 0.0) -> float:
    return float((np.abs(found - stored) <= head.slack(stored, rounding)).all(axis=1).mean())
