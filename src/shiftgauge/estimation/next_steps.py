"""What would narrow an interval that is too wide to decide."""

import math
import shlex
from typing import Any

import numpy as np
from scipy.special import ndtri, softmax

from shiftgauge.core.arrays import Floats
from shiftgauge.estimation.result import NextStep
from shiftgauge.estimation.verdicts import Claim, decide
from shiftgauge.tasks.assessment import Assessment
from shiftgauge.tasks.base import Metric, Task
from shiftgauge.tasks.belief import Interval
from shiftgauge.tasks.outcomes import BaseOutcomes, quantiles

# A step must take this share off the width.
_WORTH_NAMING = 0.1
_PROBABLY = 0.7
_ROUND_COUNTS = np.outer(10 ** np.arange(1, 8), [1, 1.5, 2, 3, 4, 5, 7]).ravel().astype(int)
_CHANCES = (np.arange(200) + 0.5) / 200


def label_free_steps(
    assessment: Assessment, metric: Metric, interval: Interval, level: float
) -> list[NextStep]:
    """The narrowest first. A metric's interval is taken to narrow in step with the accuracy's."""
    steps = []
    for code, what, ratio in () if len(assessment.labelled.rows) else assessment.narrowings(level):
        new = ratio * (interval.high - interval.low)
        if ratio < 1 - _WORTH_NAMING:
            message = f"With {what}, the interval would be about {metric.shown_gap(new)} wide."
            steps.append(NextStep(code, message, new))
    return sorted(steps, key=lambda step: step.width)


def labels_step(
    assessment: Assessment, outcomes: BaseOutcomes, metric: Metric, level: float, require: float
) -> NextStep:
    """The fewest further labels of random rows after which the verdict is probably closed."""
    free = assessment.rows - len(assessment.labelled.rows)
    truths = quantiles(outcomes.values([metric]), outcomes.weights, _CHANCES.tolist())[:, 0]
    # What is labelled already adds no noise.
    noise = assessment.label_noise(outcomes, metric) * free / assessment.rows + 1e-9
    labels, width = free, 0.0
    for count in _ROUND_COUNTS[free > _ROUND_COUNTS].tolist():
        settled, then = _after(truths, noise * math.sqrt(1 / count - 1 / free), level, metric, require)
        if settled >= _PROBABLY:
            labels, width = count, then
            break
    share = assessment.audited_share(outcomes, metric)
    labels, free = math.ceil(labels * share - 1e-6), math.ceil(free * share - 1e-6)
    more = " more" if len(assessment.labelled.rows) else ""
    how_many = f"About {labels:,}{more} labels would probably"
    how_many = how_many if labels < free else f"It may take all {free:,}{more} labels to"
    too = " too" * bool(more)
    message = (
        f"{how_many} settle it. Draw the rows, fill in the sheet, and pass it{too} as labels= (--labels):"
    )
    # An audit judges the deployed decisions, so for another threshold it only draws the rows.
    asked: dict[str, Any] = {} if assessment.flagging else {"metric": metric.full_name, "require": require}
    return NextStep(
        "labels", message, width, labels, labelling_command(labels, assessment.contents.task, **asked)
    )


def labelling_command(
    labels: int,
    task: Task,
    start: str | None = "LEAFLET --predictions NEW",
    files: tuple[str, str] = ("new.audit", "sheet.csv"),
    metric: str | None = None,
    require: float | None = None,
) -> str:
    """`start` has the arguments that start an audit, unless there is one. `files` are it and its sheet."""
    (audit, sheet), asked = map(shlex.quote, files), ""
    if metric and metric.partition(":")[0] in task.auditing.kinds:
        asked += "" if metric == task.headline.kind else f" --metric {shlex.quote(metric)}"
        asked += "" if require is None else f" --require {require:g}"
    else:
        asked += task.auditing.stand_in(metric, require)
    draw = f"shiftgauge audit draw {audit} -n {labels} -o {sheet}"
    return draw if start is None else f"shiftgauge audit start {start}{asked} -o {audit} && {draw}"


def _after(truths: Floats, noise: float, level: float, metric: Metric, require: float) -> tuple[float, float]:
    """For equally likely truths and a measurement of them: the chance of a verdict, and the mean width."""
    # The golden ratio spreads the measurement's errors evenly over the truths.
    errors = ndtri((np.arange(1, len(truths) + 1) * (math.sqrt(5) - 1) / 2) % 1)
    beliefs = softmax(-(((truths + noise * errors)[:, None] - truths) ** 2) / (2 * noise**2), axis=1)
    below, tail = beliefs.cumsum(axis=1), (1 - level) / 2
    low, high = (truths[(below >= chance).argmax(axis=1)] for chance in (tail, 1 - tail))
    closed = [
        decide(metric, [Claim(*ends)], require).verdict != "label" for ends in zip(low, high, strict=True)
    ]
    return float(np.mean(closed)), float(np.mean(high - low))
