"""The causes that show without any column: class shares, a segment, the labels."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import ndtri

from shiftgauge.core.arrays import Floats
from shiftgauge.estimation.assessment import Assessment
from shiftgauge.estimation.evidence import sampling_variance
from shiftgauge.estimation.result import Cause, Estimate, Segment
from shiftgauge.tasks.classification.signals.profile import MixtureFit

_DEVIATIONS, _LEAST_MISFIT = 4.5, 0.002
_CHANCE = 0.002
_LEAST_CHANGE, _LEAST_RATIO, _MOST_CLASSES = 0.03, 1.5, 3
_LEAST_FALL, _CONCENTRATED = 0.02, 1.5


def _is_off(assessment: Assessment, fit: MixtureFit) -> bool:
    evidence = assessment.evidence
    plain = 1 / len(assessment.sample) + 1 / assessment.contents.source.rows
    crowding = (1 / evidence.rows + 1 / evidence.source_rows) / plain
    return fit.misfit > max(_LEAST_MISFIT, (_DEVIATIONS * crowding + 3 * (crowding - 1)) * fit.noise)


def scores_moved(assessment: Assessment) -> bool:
    reference = assessment.contents.reference
    fit = reference.profile.fit(assessment.sample.log_probabilities, reference.shares, free=False)
    return _is_off(assessment, fit)


def _known_shares(assessment: Assessment) -> Floats | None:
    if not assessment.is_exact:
        return assessment.class_shares
    labels = assessment.labelled.labels
    return np.bincount(labels[labels >= 0], minlength=len(assessment.contents.classes)) / len(labels)


def share_causes(assessment: Assessment, moved: bool) -> tuple[list[Cause], Floats]:
    """The classes whose shares changed, and the ratio of each class's share to what it was.

    Unless the shares are known, other shares must account for the scores.
    """
    contents, evidence, known = assessment.contents, assessment.evidence, _known_shares(assessment)
    before, mixture = contents.reference.shares, assessment.reading.mixture
    now = mixture.shares if known is None else known
    if known is None and (not moved or _is_off(assessment, mixture)):
        return [], now / before
    middle, change = (now + before) / 2, now - before
    noise = np.sqrt(middle * (1 - middle) * (1 / evidence.rows + 1 / evidence.source_rows))
    large = (np.abs(change) > _LEAST_CHANGE) | (
        np.maximum(now, before) > _LEAST_RATIO * np.minimum(now, before)
    )
    changed = np.flatnonzero(large & (np.abs(change) > -ndtri(_CHANCE / 2 / len(now)) * noise))
    if len(now) == 2:  # The other class's change is the same one.
        changed = changed[changed == before.argmin()]
    causes = []
    for place in changed[np.argsort(-np.abs(change[changed]).round(9), kind="stable")][:_MOST_CLASSES]:
        name, digits = contents.classes[place], int(min(before[place], now[place]) < 0.1)
        went = f"from {before[place]:.{digits}%} to {'about ' * (known is None)}{now[place]:.{digits}%}"
        opening = "The scores are as if the share" if known is None else "The share"
        verb = "had gone" if known is None else "went"
        causes.append(Cause(name, f"{opening} of class {name!r} {verb} {went}.", "class_shares"))
    return causes, now / before


def segment_causes(segments: Sequence[Segment], source_accuracy: float) -> Iterator[Cause]:
    """Those that hold far more of the fall in accuracy than of the rows."""
    valued = [(one, source_accuracy - one.accuracy) for one in segments if one.accuracy is not None]
    rows = sum(one.rows for one, _ in valued)
    if sum(one.rows * fall for one, fall in valued) < _LEAST_FALL * rows:
        return
    lost = sum(one.rows * max(fall, 0) for one, fall in valued)
    for one, fall in sorted(valued, key=lambda pair: -pair[0].rows * pair[1]):
        if (share := one.rows * fall / lost) > max(_CONCENTRATED * one.rows / rows, 1 / 3):
            message = (
                f"Segment {one.name!r} has {one.rows / rows:.0%} of the rows and about {share:.0%} of the "
                f"fall in accuracy, at {one.accuracy:.0%}."
            )
            yield Cause(one.name, message, "segment", share=round(share, 4))


def answer_causes(assessment: Assessment, result: Estimate) -> Iterator[Cause]:
    """For rows that look as they did."""
    before, evidence = result.source_accuracy, assessment.evidence
    rows = min(result.labels_used, evidence.rows)
    noise = np.sqrt(sampling_variance(before, evidence.source_rows, max(rows, 1)))
    if rows and before - result.accuracy > max(_LEAST_FALL, -ndtri(_CHANCE) * noise):
        message = (
            f"The data looks as it did, but its labels put the accuracy at {result.accuracy:.0%}, against "
            f"{before:.0%}. The right answers have changed, or the way of labelling."
        )
        yield Cause("labels", message, "labels")
