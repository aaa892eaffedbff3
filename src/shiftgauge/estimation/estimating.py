"""From an assessment to the result that the user sees: metrics, verdict, warnings and next steps."""

from collections.abc import Iterator, Sequence
from typing import Any

from shiftgauge.core.errors import listed
from shiftgauge.core.notices import Notice
from shiftgauge.estimation.next_steps import label_free_steps, labels_step
from shiftgauge.estimation.question import Question, claims_of
from shiftgauge.estimation.result import Estimate, MetricEstimate, Tradeoff, estimates
from shiftgauge.estimation.segments import estimate_segments
from shiftgauge.estimation.verdicts import Claim, decide
from shiftgauge.inference.splits import Split
from shiftgauge.tasks.assessment import Assessment
from shiftgauge.tasks.outcomes import BaseOutcomes

_NO_DETAILS: dict[str, Any] = {
    "source_accuracy": None,
    "class_shares": {},
    "drift_chance": None,
    "resembles": (),
    "signals": {},
    "missing_signals": {},
    "entropy_counts": (),
    "confusion": {},
}


def answer(
    assessment: Assessment,
    question: Question,
    notices: Sequence[Notice] = (),
    split: Split | None = None,
    audited: Sequence[Claim] = (),
) -> Estimate:
    """`audited` is what an audit of the same rows guarantees of the question's metric."""
    contents, metric = assessment.contents, question.metric
    outcomes = assessment.outcomes(question.level, question.costs)
    flagged, points = assessment.tradeoff(outcomes, metric, question.level)
    metrics = _metrics(assessment, outcomes, question)
    asked, headline = metrics[metric.name], metrics[contents.task.headline.name].interval
    assert headline is not None
    segments = () if split is None else estimate_segments(assessment, outcomes, question, split)
    claims = [*claims_of(asked, assessment.is_exact), *audited]
    parts = {one.name: claim for one in segments for claim in claims_of(one.metrics[metric.name], False)}
    decision = decide(metric, claims, question.require, segments=parts)
    steps = []
    if decision.verdict == "label" and decision.require is not None and asked.interval is not None:
        steps = label_free_steps(assessment, metric, asked.interval, question.level)
        steps.append(labels_step(assessment, outcomes, metric, question.level, decision.require))
    return Estimate(
        metrics["accuracy"].value if "accuracy" in metrics else None,
        headline.low,
        headline.high,
        level=question.level,
        metric=metric.name,
        require=decision.require,
        verdict=decision.verdict,
        metrics=metrics,
        warnings=(
            *_threshold_notices(assessment, flagged),
            *_asked_notices(metric.name, asked, decision.rejected_segments),
            *assessment.label_notices(),
            *assessment.data_notices(),
            *assessment.method_notices(question.level),
            *notices,
        ),
        next_steps=tuple(steps),
        rows=assessment.rows,
        method=contents.method,
        segments=segments,
        labels_used=len(assessment.labelled.rows),
        exact=assessment.is_exact,
        basis=decision.basis.kind if decision.basis else None,
        reservations=decision.reservations,
        task=contents.task_name,
        value=headline.value,
        source_value=contents.source.value,
        threshold=assessment.flagging and assessment.flagging.probability,
        flagged_class=flagged,
        tradeoff=tuple(map(Tradeoff.of, points)),
        **_NO_DETAILS | assessment.details(outcomes),
    )


def _metrics(assessment: Assessment, outcomes: BaseOutcomes, question: Question) -> dict[str, MetricEstimate]:
    task, classes = assessment.contents.task, assessment.contents.classes
    usable = [one for one in task.metrics(classes) if question.costs is not None or not one.needs_costs]
    asked = [*usable, question.metric]
    return estimates(assessment, asked, assessment.intervals(outcomes, asked, question.level))


def _threshold_notices(assessment: Assessment, flagged: str | None) -> Iterator[Notice]:
    if assessment.flagging:
        yield Notice(
            "other_threshold",
            f"These figures are as if the model flagged {flagged!r} from a probability of "
            f"{assessment.flagging.probability:.10g}. The labelled data's value, the causes and any audit's "
            "guarantee are of the deployed decisions.",
        )


def _asked_notices(metric: str, asked: MetricEstimate, rejected: Sequence[str]) -> Iterator[Notice]:
    if asked.undefined:
        yield Notice("metric_undefined", f"{metric} is undefined on these rows. {asked.undefined}")
    if rejected:
        yield Notice("segment_rejected", f"These segments miss the requirement: {listed(rejected)}.")
