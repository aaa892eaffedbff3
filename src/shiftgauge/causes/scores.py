"""The causes that show without any column: class shares, a segment, the labels."""

from collections.abc import Iterator

from scipy.special import ndtri

from shiftgauge.core.arrays import Floats
from shiftgauge.estimation.result import Cause, Estimate
from shiftgauge.tasks.assessment import Assessment
from shiftgauge.tasks.base import Metric

_CHANCE = 0.002
# A fall must be this many points of a share, or this part of any other metric.
_LEAST_POINTS, _LEAST_PART = 0.02, 0.1
_CONCENTRATED = 1.5


def share_causes(assessment: Assessment, moved: bool) -> tuple[list[Cause], Floats]:
    """The classes whose shares changed, and the ratio of each class's share to what it was."""
    changes, ratios = assessment.share_changes(moved)
    causes = []
    for name, before, now, known in changes:
        digits = int(min(before, now) < 0.1)
        went = f"from {before:.{digits}%} to {'about ' * (not known)}{now:.{digits}%}"
        opening, verb = ("The share", "went") if known else ("The scores are as if the share", "had gone")
        causes.append(Cause(name, f"{opening} of class {name!r} {verb} {went}.", "class_shares"))
    return causes, ratios


def _least_fall(metric: Metric, before: float) -> float:
    return _LEAST_POINTS if metric.is_share else _LEAST_PART * abs(before)


def segment_causes(result: Estimate, metric: Metric) -> Iterator[Cause]:
    """Those that hold far more of the fall than of the rows."""
    before = metric.goodness(result.source_value)
    valued = [
        (one, one.value, before - metric.goodness(one.value))
        for one in result.segments
        if one.value is not None
    ]
    rows = sum(one.rows for one, _, _ in valued)
    if sum(one.rows * fall for one, _, fall in valued) <= _least_fall(metric, before) * rows:
        return
    worsening = "fall" if metric.higher_is_better else "rise"
    lost = sum(one.rows * max(fall, 0) for one, _, fall in valued)
    for one, value, fall in sorted(valued, key=lambda each: -each[0].rows * each[2]):
        if (share := one.rows * fall / lost) > max(_CONCENTRATED * one.rows / rows, 1 / 3):
            message = (
                f"Segment {one.name!r} has {one.rows / rows:.0%} of the rows and about {share:.0%} of the "
                f"{worsening} in {metric.title}, at {metric.shown(value)}."
            )
            yield Cause(one.name, message, "segment", share=round(share, 4))


def answer_causes(assessment: Assessment, result: Estimate) -> Iterator[Cause]:
    """For rows that look as they did."""
    contents, labelled = assessment.contents, assessment.labelled
    metric, before = contents.task.headline, result.source_value
    fall = metric.goodness(before) - metric.goodness(result.value)
    if not result.labels_used or fall <= _least_fall(metric, before):
        return
    rows = min(len(labelled.rows), assessment.independent_rows)
    noise = (
        assessment.label_noise(assessment.outcomes(), metric)
        * (1 / rows + 1 / contents.independent_rows) ** 0.5
    )
    if fall > -ndtri(_CHANCE) * noise:
        message = (
            f"The data looks as it did, but its labels put the {metric.title} at "
            f"{metric.shown(result.value)}, against {metric.shown(before)}. The right answers have changed, "
            "or the way of labelling."
        )
        yield Cause("labels", message, "labels")
