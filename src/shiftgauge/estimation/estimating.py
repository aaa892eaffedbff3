"""From an assessment to the result that the user sees: verdict, warnings and next steps."""

from collections.abc import Iterator, Sequence

import numpy as np

from shiftgauge.core.errors import listed
from shiftgauge.core.notices import Notice
from shiftgauge.estimation import learned
from shiftgauge.estimation.assessment import Assessment
from shiftgauge.estimation.further_metrics import FurtherMetrics
from shiftgauge.estimation.metric_steps import metric_steps
from shiftgauge.estimation.neighbours import Placement, place
from shiftgauge.estimation.question import Question
from shiftgauge.estimation.result import Estimate, MetricEstimate, Segment
from shiftgauge.estimation.segments import Split, estimate_segments
from shiftgauge.stress.summaries import entropy_counts
from shiftgauge.tasks.classification.confusion import named_cells
from shiftgauge.tasks.classification.signals import SIGNALS

__all__ = ["Question", "answer"]

_FEW_ROWS = 100
_INPUT_NAMES = {"features": "the model's features", "second": "a second model", "views": "the model's views"}
_ABOUT_THE_FIT_ALONE = ("shifts_skipped", "rows_skipped", "rows_sampled", "images_converted")
_CONFLICTING_SHARES = 0.1
_EXPECTED_ROWS = 5


def answer(
    assessment: Assessment,
    question: Question,
    rows: int,
    notices: Sequence[Notice],
    split: Split | None = None,
) -> Estimate:
    """`rows` counts all the new rows, of which the assessment may have read a sample."""
    contents, evidence = assessment.contents, assessment.evidence
    question = question.about(contents.classes)
    interval, placement = assessment.interval(question.level), place(evidence)
    further = FurtherMetrics(assessment, interval, question.level)
    metrics = further.estimates(question.costs)
    asked = metrics[question.metric]
    verdict = question.verdict(asked)
    steps = []
    if verdict == "label" and asked.interval is not None:
        steps = metric_steps(assessment, question, asked.interval, further.table, rows)
    shares = further.table.sum(axis=1) if assessment.class_shares is None else assessment.class_shares
    segments = () if split is None else estimate_segments(assessment, question, split, _segment_notices)
    inherited = [notice for notice in contents.warnings if notice.code not in _ABOUT_THE_FIT_ALONE]
    return Estimate(
        accuracy=interval.value,
        low=interval.low,
        high=interval.high,
        level=question.level,
        metric=question.metric,
        require=question.require,
        verdict=verdict,
        metrics=metrics,
        warnings=(
            *_asked_notices(question.metric, asked, segments),
            *_data_notices(assessment, placement),
            *_method_notices(assessment, question),
            *notices,
            *(split.notices if split else ()),
            *inherited,
        ),
        next_steps=tuple(steps),
        source_accuracy=contents.source.accuracy,
        rows=rows,
        class_shares=dict(zip(contents.classes, shares.tolist(), strict=True)),
        drift_chance=assessment.accounts.drift_chance,
        resembles=tuple(test.name for test in placement.nearest),
        signals=dict(evidence.signals),
        missing_signals={
            name: _INPUT_NAMES[str(signal.needs)]
            for name, signal in SIGNALS.items()
            if signal.needs and name not in evidence.signals
        },
        entropy_counts=entropy_counts(assessment.predictions),
        method=contents.method,
        confusion=named_cells(further.table * rows, contents.classes),
        segments=segments,
    )


def _asked_notices(metric: str, asked: MetricEstimate, segments: Sequence[Segment]) -> Iterator[Notice]:
    if asked.undefined:
        yield Notice("metric_undefined", f"{metric} is undefined on these rows. {asked.undefined}")
    if rejected := [segment.name for segment in segments if segment.verdict == "reject"]:
        yield Notice("segment_rejected", f"These segments miss the requirement: {listed(rejected)}.")


def _segment_notices(part: Assessment) -> Iterator[Notice]:
    return _data_notices(part, place(part.evidence))


def _data_notices(assessment: Assessment, placement: Placement) -> Iterator[Notice]:
    predictions, accounts, reading = assessment.predictions, assessment.accounts, assessment.reading
    decided = np.bincount(predictions.decisions, minlength=len(predictions.classes))
    if accounts.stuck:
        yield Notice(
            "stuck_model",
            f"The model answers {predictions.classes[decided.argmax()]!r} for {accounts.top_share:.0%} of "
            "the rows. "
            "If the new data really is nearly all that class, say so with class_shares= (--class-shares).",
        )
    elif (
        unseen := np.flatnonzero((decided == 0) & (reading.shares * len(predictions) >= _EXPECTED_ROWS))
    ).size:
        names = listed(predictions.classes[number] for number in unseen)
        yield Notice("class_never_predicted", f"No new row is given the class {names}.")
    if placement.outside:
        yield Notice(
            "outside_stress_tests",
            "The new data lies outside everything that the stress test saw, so trust the estimate less. "
            f"It is nearest to {listed(test.name for test in placement.nearest)}.",
        )
    if (
        reading.shares_known
        and accounts.share_change > _CONFLICTING_SHARES
        and reading.mixture.misfit < 2 * reading.mixture.noise
    ):
        yield Notice(
            "class_shares_conflict",
            "The scores look like healthy data in other class shares than the given ones. Check the shares.",
        )
    if np.ptp(predictions.log_probabilities.max(axis=1)) < 1e-9:
        yield Notice(
            "constant_confidence", "Every new row has the same confidence, so it says nothing of mistakes."
        )
    if accounts.rows < _FEW_ROWS:
        yield Notice(
            "few_new_rows",
            f"Only {accounts.rows:.0f} independent new rows were given, so the interval is wide.",
        )


def _method_notices(assessment: Assessment, question: Question) -> Iterator[Notice]:
    contents = assessment.contents
    if lost := [name for name in contents.source.signals if name not in assessment.evidence.signals]:
        yield Notice(
            "signals_left_out", f"The leaflet could use {listed(lost, 12)}, but their inputs were not given."
        )
    if contents.method != "default":
        yield Notice(
            "uncalibrated_interval",
            f"The {contents.method} method sizes its interval on stress tests alone, "
            "and real shifts often fall outside.",
        )
    elif question.level > learned.HIGHEST_SUPPORTED_LEVEL:
        yield Notice(
            "level_unsupported",
            f"The width was learned from too few real shifts to support a level above "
            f"{learned.HIGHEST_SUPPORTED_LEVEL:g}. For such a claim, run an audit.",
        )
