"""What the reader of an estimate should know about the rows, the labels and the method."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from shiftgauge.core.answers import answer_notices
from shiftgauge.core.errors import listed
from shiftgauge.core.notices import Notice

if TYPE_CHECKING:
    from shiftgauge.tasks.classification.estimator.assessment import ClassAssessment

_CONFLICTING_SHARES = 0.1
_EXPECTED_ROWS = 5
_LOPSIDED_SHARE, _LOPSIDED_EXCESS = 0.95, 0.15
_LABELS_TO_TELL = 10


def data_notices(assessment: "ClassAssessment") -> Iterator[Notice]:
    classes, decided, reading = assessment.sample.classes, assessment.decided, assessment.reading
    signals = assessment.evidence.signals
    lopsided = signals["top_share"] >= _LOPSIDED_SHARE and signals["top_excess"] > _LOPSIDED_EXCESS
    unseen = np.flatnonzero((decided == 0) & (reading.shares * len(assessment.sample) >= _EXPECTED_ROWS))
    yield from answer_notices(assessment.predictions)
    if lopsided or assessment.is_stuck:
        yield Notice(
            "stuck_model",
            f"The model answers {classes[decided.argmax()]!r} for {decided.max():.0%} of the rows, "
            "so it may be broken. If they really are that class, give class_shares= (--class-shares).",
        )
    elif unseen.size:
        names = listed(classes[number] for number in unseen)
        yield Notice(
            "class_never_predicted",
            f"The model never answers {names} on the new rows, so it misses any that truly are that.",
        )
    if assessment.is_exact:
        return
    if assessment.placement.outside:
        yield Notice(
            "outside_stress_tests",
            "The new data is unlike anything that the fit tried, so the interval may miss. Label a few rows.",
        )
    healthy = reading.mixture.misfit < 2 * reading.mixture.noise
    if reading.shares_known and signals["share_change"] > _CONFLICTING_SHARES and healthy:
        yield Notice(
            "class_shares_conflict",
            "The scores look like healthy data in other class shares than the given ones. Check the shares.",
        )
    if assessment.is_blind:
        yield Notice(
            "constant_confidence",
            "The rows have no scores, or all the same, so only labels can show how often the model is right.",
        )


def label_notices(assessment: "ClassAssessment") -> Iterator[Notice]:
    rows, labels = assessment.labelled
    all_wrong = not (assessment.predictions.decisions[rows] == labels).any()
    if len(rows) >= _LABELS_TO_TELL and all_wrong and not assessment.is_exact:
        yield Notice(
            "labels_all_mistakes",
            "Every label contradicts the model. If rows were labelled because they were wrong, the estimate "
            "is far too low: give the labels of all the rows that were looked at.",
        )


def method_notices(assessment: "ClassAssessment") -> Iterator[Notice]:
    contents = assessment.contents
    if assessment.is_exact:
        return
    if lost := [name for name in contents.source.signals if name not in assessment.evidence.signals]:
        yield Notice(
            "signals_left_out",
            f"The fit had a model, features or a second model that these rows lack, so {listed(lost, 12)} "
            "were not measured. The estimate holds without them.",
        )
    if contents.method != "default":
        yield Notice(
            "uncalibrated_interval",
            f"The {contents.method} method sizes its interval on stress tests alone, "
            "and real shifts often fall outside.",
        )
        return
    if "expected" not in contents.source.signals:
        yield Notice(
            "leaflet_outdated",
            "This leaflet is from an earlier release, and lacks a calibration that makes the estimate "
            "steadier, above all on rounded scores and rare classes. Fit it again if you can.",
        )
