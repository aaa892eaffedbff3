"""From an assessment to the result that the user sees: metrics, verdict, warnings and next steps."""

from collections.abc import Iterator, Sequence

import numpy as np

from shiftgauge.core.arrays import Floats
from shiftgauge.core.errors import listed
from shiftgauge.core.notices import Notice
from shiftgauge.estimation import cautions
from shiftgauge.estimation.assessment import Assessment
from shiftgauge.estimation.neighbours import place
from shiftgauge.estimation.next_steps import label_free_steps, labels_step
from shiftgauge.estimation.question import Question, claims_of
from shiftgauge.estimation.result import Estimate, MetricEstimate, estimates
from shiftgauge.estimation.segments import estimate_segments
from shiftgauge.estimation.verdicts import Claim, decide
from shiftgauge.inference.splits import Split
from shiftgauge.stress.summaries import entropy_counts
from shiftgauge.tasks.classification.outcomes import Outcomes
from shiftgauge.tasks.classification.signals import SIGNALS

_INPUT_NAMES = {"features": "the model's features", "second": "a second model", "views": "the model's views"}
_ABOUT_THE_FIT_ALONE = ("shifts_skipped", "rows_skipped", "rows_sampled", "images_converted")
_MOST_FULL_CLASSES, _CELLS_KEPT = 50, 4


def answer(
    assessment: Assessment,
    question: Question,
    notices: Sequence[Notice] = (),
    split: Split | None = None,
    audited: Sequence[Claim] = (),
) -> Estimate:
    """`audited` is what an audit of the same rows guarantees of the question's metric."""
    contents, evidence, metric = assessment.contents, assessment.evidence, question.metric
    outcomes = assessment.outcomes(question.level, question.costs)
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
    table, placement = outcomes.table(), place(evidence)
    shares = (
        table.sum(axis=1) / assessment.rows if assessment.class_shares is None else assessment.class_shares
    )
    return Estimate(
        *headline,
        level=question.level,
        metric=metric.name,
        require=decision.require,
        verdict=decision.verdict,
        metrics=metrics,
        warnings=(
            *_asked_notices(metric.name, asked, decision.rejected_segments),
            *cautions.label_notices(assessment),
            *cautions.data_notices(assessment, placement),
            *cautions.method_notices(assessment, question.level),
            *notices,
            *(split.notices if split else ()),
            *(notice for notice in contents.warnings if notice.code not in _ABOUT_THE_FIT_ALONE),
        ),
        next_steps=tuple(steps),
        source_accuracy=contents.source.accuracy,
        rows=assessment.rows,
        class_shares=dict(zip(contents.classes, shares.tolist(), strict=True)),
        drift_chance=float(assessment.explanations.drift_chance),
        resembles=tuple(test.name for test in placement.nearest),
        signals=dict(evidence.signals),
        missing_signals={
            name: _INPUT_NAMES[str(signal.needs)]
            for name, signal in SIGNALS.items()
            if signal.needs and name not in evidence.signals
        },
        entropy_counts=entropy_counts(assessment.sample),
        method=contents.method,
        confusion=_named_cells(table, contents.classes),
        segments=segments,
        labels_used=len(assessment.labelled.rows),
        exact=assessment.is_exact,
        basis=decision.basis.kind if decision.basis else None,
        reservations=decision.reservations,
    )


def _metrics(assessment: Assessment, outcomes: Outcomes, question: Question) -> dict[str, MetricEstimate]:
    task, classes = assessment.contents.task, assessment.contents.classes
    usable = [one for one in task.metrics(classes) if question.costs is not None or not one.needs_costs]
    found = estimates(outcomes, [*usable, question.metric], question.level)
    if not len(assessment.labelled.rows):  # The draws only approximate this.
        found[task.headline.name] = MetricEstimate(
            *assessment.belief(question.level).interval(question.level)
        )
    return found


def _asked_notices(metric: str, asked: MetricEstimate, rejected: Sequence[str]) -> Iterator[Notice]:
    if asked.undefined:
        yield Notice("metric_undefined", f"{metric} is undefined on these rows. {asked.undefined}")
    if rejected:
        yield Notice("segment_rejected", f"These segments miss the requirement: {listed(rejected)}.")


def _named_cells(counts: Floats, classes: Sequence[str]) -> dict[str, dict[str, float]]:
    """True class, then decided class. With many classes, only the diagonal and each row's largest cells."""
    if len(classes) <= _MOST_FULL_CLASSES:
        kept = np.ones(counts.shape, dtype=bool)
    else:
        kept = (counts > np.sort(counts, axis=1)[:, [-_CELLS_KEPT - 1]]) | np.eye(len(classes), dtype=bool)
    return {
        name: {classes[given]: float(counts[true, given]) for given in np.flatnonzero(kept[true]).tolist()}
        for true, name in enumerate(classes)
    }
