"""Putting the causes in order, and saying what to do about a "reject"."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from shiftgauge.causes import likeness, scores
from shiftgauge.causes.ranking import Suspects
from shiftgauge.causes.sample import InputSample
from shiftgauge.causes.steps import steps_for
from shiftgauge.causes.summary import InputSummary
from shiftgauge.core.errors import InputError, listed
from shiftgauge.core.notices import Notice
from shiftgauge.estimation.result import Cause, Estimate
from shiftgauge.inference.splits import Split
from shiftgauge.tasks.assessment import Assessment
from shiftgauge.tasks.summary import StressTest

_MOST_CAUSES = 10
_UNEXPLAINED, _NEARLY_ALL = 0.3, 0.9


def causes_of(
    assessment: Assessment,
    summary: InputSummary | None,
    sample: InputSample | None,
    result: Estimate | None = None,
    split: Split | None = None,
) -> tuple[Cause, ...]:
    """The likeliest first, and none if nothing moved.

    With groups or a `split`, the sample's numbers must be places in the assessment's sample.
    """
    moved = assessment.moved
    if summary and sample and sample.codes:
        causes = _of_a_table(assessment, summary, sample, moved, split)
    else:
        causes = scores.share_causes(assessment, moved)[0]
        if tests := _resembled(assessment, summary, sample):
            causes.insert(0, likeness.shift_cause(tests))
    shares_only = all(cause.kind == "class_shares" for cause in causes)
    if result and (moved or causes):
        # A segment says where, and so it yields to a cause that says what.
        place = 0 if shares_only else len(causes)
        causes[place:place] = scores.segment_causes(result, assessment.contents.task.headline)
    if result and not moved and shares_only:
        causes[:0] = scores.answer_causes(assessment, result)
    return tuple(causes[:_MOST_CAUSES])


def _of_a_table(
    assessment: Assessment, summary: InputSummary, sample: InputSample, moved: bool, split: Split | None
) -> list[Cause]:
    groups = None if assessment.groups is None else assessment.groups[assessment.in_sample][sample.numbers]
    suspects = Suspects.of(summary, sample, groups)
    if moved and not suspects.ranked and max(suspects.unexplained, suspects.offset(sample)) > _UNEXPLAINED:
        message = (
            "Each column is as it was, but the scores follow them otherwise. The model or its preprocessing "
            "has changed, or an input that is not among these, or the way the columns go together."
        )
        return [Cause("model", message, "model")]
    columns = suspects.causes(dict(_places(suspects, sample, assessment, split)) if split else {})
    shares, ratios = scores.share_causes(assessment, moved and not suspects.broken)
    # A change of class shares moves every column that tells the classes apart.
    return [*shares, *columns] if shares and suspects.follow(ratios) else [*columns, *shares]


def _resembled(
    assessment: Assessment, summary: InputSummary | None, sample: InputSample | None
) -> list[StressTest]:
    return likeness.resembled(summary, sample, assessment.contents) if summary and sample else []


def _places(
    suspects: Suspects, sample: InputSample, assessment: Assessment, split: Split
) -> Iterator[tuple[str, str]]:
    """For each column whose broken rows crowd into one segment, the words that say so."""
    segments = split.numbers[assessment.in_sample][sample.numbers]
    for one in suspects.ranked:
        if one.finding.rows is not None:
            counts = np.bincount(segments[one.finding.rows])
            if (
                counts.max() >= _NEARLY_ALL * counts.sum()
                and np.mean(segments == counts.argmax()) < _NEARLY_ALL
            ):
                yield one.move.name, f", in segment {split.names[counts.argmax()]!r}"


def explained(
    result: Estimate,
    assessment: Assessment,
    summary: InputSummary | None,
    split: Split | None,
    deployed: Estimate,
) -> Estimate:
    """The result with its causes and, if it rejects, the steps that follow from them.

    `deployed` is the result for the deployed decisions, which alone can be compared with the source's.
    """
    sample, notices = None, []
    try:
        sample = InputSample.of(summary, assessment.sample)
    except (InputError, IndexError) as error:  # The file has changed, but its scores were read.
        notices.append(Notice("inputs_unread", f"The inputs were not searched for a cause. {error}"))
    if summary and sample and (lacking := [name for name in summary.columns if name not in sample.codes]):
        message = f"The inputs lack {listed(lacking)}, so a cause there would go unseen."
        notices.append(Notice("inputs_missing", message))
    result = replace(result, causes=causes_of(assessment, summary, sample, deployed, split))
    if any(cause.kind == "shift" for cause in result.causes):
        names = [*(test.name for test in _resembled(assessment, summary, sample)), *result.resembles]
        result = replace(result, resembles=tuple(dict.fromkeys(names))[: len(result.resembles)])
    return replace(
        result,
        warnings=(*result.warnings, *notices),
        next_steps=(*steps_for(result, assessment, sample), *result.next_steps),
        reservations=(*result.reservations, *_reservations(result)),
    )


def _reservations(result: Estimate) -> Iterator[str]:
    """The estimate trusts the scores, and a model can be sure of itself on broken rows."""
    names = [one.name for one in result.causes if one.broken and one.share != 0]
    if names and result.verdict == "deploy" and result.basis == "empirical":
        yield f"The feed of {listed(names)} looks broken, so the scores may mislead."
