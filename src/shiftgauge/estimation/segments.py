"""An estimate for each value of a column, such as site or device."""

import numpy as np

from shiftgauge.core.arrays import Ints
from shiftgauge.core.notices import Notice
from shiftgauge.estimation.question import Question, claims_of
from shiftgauge.estimation.result import MetricEstimate, Segment, estimates
from shiftgauge.estimation.verdicts import decide
from shiftgauge.inference.splits import Split
from shiftgauge.tasks.assessment import FEWEST_NEW_ROWS, Assessment, Part
from shiftgauge.tasks.base import Metric
from shiftgauge.tasks.outcomes import BaseOutcomes


def estimate_segments(
    whole: Assessment, outcomes: BaseOutcomes, question: Question, split: Split
) -> tuple[Segment, ...]:
    members = {
        name: (np.flatnonzero(split.numbers == number), size)
        for number, (name, size) in enumerate(zip(split.names, split.sizes.tolist(), strict=True))
    }
    enough = {name: member for name, member in members.items() if _is_enough(whole, *member)}
    parts, headline = whole.parts(outcomes, enough, question.costs), whole.contents.task.headline
    segments = [
        _segment(name, parts[name], question)
        if name in parts
        else _too_small(name, size, len(rows), headline, question)
        for name, (rows, size) in members.items()
    ]
    return tuple(sorted(segments, key=lambda segment: _worst_first(segment, question.metric)))


def _is_enough(whole: Assessment, rows: Ints, size: int) -> bool:
    sampled = whole.in_sample[rows].sum()
    return bool(sampled >= FEWEST_NEW_ROWS or (sampled and np.isin(rows, whole.labelled.rows).sum() == size))


def _segment(name: str, part: Part, question: Question) -> Segment:
    assessment, headline = part.assessment, part.assessment.contents.task.headline
    asked = [headline, question.metric]
    metrics = estimates(assessment, asked, part.outcomes.intervals(asked, question.level))
    claims = claims_of(metrics[question.metric.name], assessment.is_exact)
    verdict, found = decide(question.metric, claims, question.require).verdict, metrics[headline.name]
    notices, labels = tuple(assessment.data_notices()), len(assessment.labelled.rows)
    accuracy = metrics["accuracy"].value if "accuracy" in metrics else None
    return Segment(
        name, assessment.rows, accuracy, found.low, found.high, verdict, metrics, notices, labels, found.value
    )


def _too_small(name: str, size: int, read: int, headline: Metric, question: Question) -> Segment:
    remedy = "Label them all." if size < FEWEST_NEW_ROWS else f"The sample has {read}, so raise max_rows."
    message = f"Too small: an estimate needs {FEWEST_NEW_ROWS} rows. {remedy}"
    metrics = dict.fromkeys([headline.name, question.metric.name], MetricEstimate.lacking(message))
    verdict = decide(question.metric, [], question.require).verdict
    return Segment(name, size, None, None, None, verdict, metrics, (Notice("segment_too_small", message),))


def _worst_first(segment: Segment, metric: Metric) -> tuple[float, str]:
    value = segment.metrics[metric.name].value
    return np.inf if value is None else metric.goodness(value), segment.name
