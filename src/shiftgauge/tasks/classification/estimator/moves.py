"""Whether the scores have moved beyond chance, and whether other class shares would account for it."""

from typing import TYPE_CHECKING

import numpy as np
from scipy.special import bdtrc, ndtri

from shiftgauge.core.arrays import Floats
from shiftgauge.tasks.assessment import ShareChange
from shiftgauge.tasks.classification.signals.profile import MixtureFit

if TYPE_CHECKING:
    from shiftgauge.tasks.classification.estimator.assessment import ClassAssessment

_DEVIATIONS, _LEAST_MISFIT = 4.5, 0.002
_CHANCE = 0.002
_LEAST_CHANGE, _LEAST_RATIO, _MOST_CLASSES = 0.03, 1.5, 3


def _is_off(assessment: "ClassAssessment", fit: MixtureFit) -> bool:
    evidence = assessment.evidence
    plain = 1 / len(assessment.sample) + 1 / assessment.contents.source.rows
    crowding = (1 / evidence.rows + 1 / evidence.source_rows) / plain
    return fit.misfit > max(_LEAST_MISFIT, (_DEVIATIONS * crowding + 3 * (crowding - 1)) * fit.noise)


def scores_moved(assessment: "ClassAssessment") -> bool:
    reference = assessment.contents.reference
    fit = reference.profile.fit(assessment.reading.scored, reference.shares, free=False)
    return _is_off(assessment, fit)


def _known_shares(assessment: "ClassAssessment") -> Floats | None:
    if not assessment.is_exact:
        return assessment.class_shares
    labels = assessment.labelled.labels
    return np.bincount(labels[labels >= 0], minlength=len(assessment.contents.classes)) / len(labels)


def _belied(assessment: "ClassAssessment", shares: Floats) -> bool:
    """Whether the labels at hand hold some class far more often than these shares allow."""
    labels = assessment.labelled.labels
    counts = np.bincount(labels[labels >= 0], minlength=len(shares))
    return bool((bdtrc(counts - 1, len(labels), shares.clip(0, 1)) < _CHANCE / len(shares)).any())


def share_changes(assessment: "ClassAssessment", moved: bool) -> tuple[list[ShareChange], Floats]:
    """The classes whose shares changed, and the ratio of each class's share to what it was.

    Unless the shares are known, other shares must account for the scores.
    """
    contents, evidence, known = assessment.contents, assessment.evidence, _known_shares(assessment)
    before, mixture = contents.reference.shares, assessment.reading.mixture
    now = mixture.shares if known is None else known
    if known is None and (not moved or _is_off(assessment, mixture) or _belied(assessment, now)):
        return [], now / before
    middle, change = (now + before) / 2, now - before
    noise = np.sqrt(middle * (1 - middle) * (1 / evidence.rows + 1 / evidence.source_rows))
    large = (np.abs(change) > _LEAST_CHANGE) | (
        np.maximum(now, before) > _LEAST_RATIO * np.minimum(now, before)
    )
    changed = np.flatnonzero(large & (np.abs(change) > -ndtri(_CHANCE / 2 / len(now)) * noise))
    if len(now) == 2:  # The other class's change is the same one.
        changed = changed[changed == before.argmin()]
    largest = changed[np.argsort(-np.abs(change[changed]).round(9), kind="stable")][:_MOST_CLASSES]
    return [
        ShareChange(contents.classes[at], before[at], now[at], known is not None) for at in largest
    ], now / before
