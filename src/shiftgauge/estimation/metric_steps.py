"""The next steps of an open verdict, for whichever metric it is about."""

import math
from dataclasses import replace

from shiftgauge.core.arrays import Floats
from shiftgauge.estimation import learned
from shiftgauge.estimation.assessment import Assessment
from shiftgauge.estimation.evidence import Interval
from shiftgauge.estimation.next_steps import labels_step, next_steps
from shiftgauge.estimation.question import Question
from shiftgauge.estimation.result import NextStep
from shiftgauge.tasks.classification.metric_names import COST, kind_and_class


def metric_steps(
    assessment: Assessment, question: Question, interval: Interval, table: Floats, rows: int
) -> list[NextStep]:
    """A metric's interval is taken to narrow in step with the accuracy's."""
    assert question.require is not None
    least, span = 0.0, 1.0
    if question.metric == COST and question.costs is not None:
        least, span = float(question.costs.min()), float(question.costs.max() - question.costs.min())
    scaled = Interval(*((number - least) / span for number in interval))
    require = (question.require - least) / span
    kind, place = kind_and_class(question.metric, assessment.contents.classes)
    share = max(_share_that_counts(kind, place, table), 1 / rows)
    *label_free, labelling = _planned(assessment, scaled, question.level, require, math.ceil(share * rows))
    if kind == COST:
        label_free = [_in_cost_units(step, span) for step in label_free]
    if kind != "accuracy":
        # An audit of precision draws only the rows that count. Otherwise they must be found among the rest.
        targeted = kind == "precision"
        labels = min(rows, math.ceil((labelling.labels or 0) / (1 if targeted else share)))
        message = _labels_message(kind, question.metric, place, assessment.contents.classes, labels)
        labelling = NextStep(labelling.code, message, labelling.width * span, labels)
    return [*label_free, labelling]


def _planned(
    assessment: Assessment, interval: Interval, level: float, require: float, rows: int
) -> list[NextStep]:
    if assessment.contents.method != "default":
        return [labels_step(interval, level, require, rows)]
    tier = learned.tier_of(assessment.evidence)
    return next_steps(assessment.accounts, tier, interval, level, require, rows)


def _share_that_counts(kind: str, place: int | None, table: Floats) -> float:
    """The share of rows whose labels bear on the metric."""
    if place is None:
        return 1.0
    actual, decided = float(table[place].sum()), float(table[:, place].sum())
    return min({"precision": decided, "specificity": 1 - actual}.get(kind, actual), 1.0)


def _in_cost_units(step: NextStep, span: float) -> NextStep:
    condition = step.message.rpartition(",")[0]
    width = step.width * span
    return replace(step, message=f"{condition}, the interval would be about {width:.2g} wide.", width=width)


def _labels_message(kind: str, metric: str, place: int | None, classes: tuple[str, ...], labels: int) -> str:
    if kind in ("precision", "recall") and place is not None:
        return (
            f"An audit of '{kind}:{classes[place]}' would probably settle it with about {labels:,} labels, "
            "and its interval is guaranteed."
        )
    return (
        f"Labels on roughly {labels:,} random rows would probably settle it. An audit cannot guarantee "
        f"{metric}, only accuracy and a class's precision or recall."
    )
