"""What to do about the causes, above all after a "reject"."""

from collections.abc import Iterator

from shiftgauge.causes.diagnosis import FAULTS
from shiftgauge.causes.sample import InputSample
from shiftgauge.core.errors import listed
from shiftgauge.estimation.next_steps import labelling_command
from shiftgauge.estimation.result import Estimate, NextStep
from shiftgauge.tasks import task_named
from shiftgauge.tasks.assessment import Assessment

_LABELS_TO_CONFIRM = 100


def steps_for(result: Estimate, assessment: Assessment, sample: InputSample | None) -> Iterator[NextStep]:
    """A feed is checked before anything is spent on labels or training."""
    asked = result.metrics[result.metric].interval
    width = asked.high - asked.low if asked else result.high - result.low
    faults = [one for one in result.causes if one.kind in FAULTS and one.share != 0]
    if faults and result.verdict in ("reject", "label"):
        message = f"Check the feed of {listed(one.name for one in faults)}, mend it, and estimate again."
        yield NextStep("mend_feed", message, width)
    if result.verdict != "reject" or any(one.broken for one in faults):
        return
    for code, message, command in _remedies(result, assessment, sample):
        yield NextStep(code, message, width, command=command)
    labels = min(_LABELS_TO_CONFIRM, result.rows - result.labels_used)
    if result.basis == "empirical" and result.threshold is None:
        message = "To be sure before spending on that, get a guarantee from an audit:"
        yield NextStep(
            "confirm",
            message,
            width,
            labels,
            labelling_command(labels, task_named(result.task), metric=result.metric, require=result.require),
        )


def _remedies(
    result: Estimate, assessment: Assessment, sample: InputSample | None
) -> Iterator[tuple[str, str, str | None]]:
    first, stressed = next(iter(result.causes), None), assessment.contents.model_stressed
    if first and first.kind == "model":
        yield "check_model", "Check which model and preprocessing made this log.", None
    elif first and first.kind == "segment":
        yield "hold_back", f"Hold the model back from {first.name!r}, and find out what differs there.", None
    elif first and first.kind == "class_shares":
        yield (
            "threshold",
            "Set the model's threshold or priors for the new class shares, or retrain it.",
            None,
        )
    elif first and first.kind == "labels":
        yield "retrain", "Check some of the labels. If they are right, retrain the model with them.", None
    elif first is None and not assessment.moved:
        message = (
            "Nothing seems to have moved, so the model falls short as it is. Improve it, or require less."
        )
        yield "improve", message, None
    else:
        if not stressed and sample is None:
            message = "If the model reads a table, log its input columns at fit and here, to see which moved."
            yield "inputs", message, None
        elif stressed and assessment.contents.task.trainable and not (sample and sample.codes):
            message = "See whether training on a shift would help, which needs no new labels:"
            yield "advise", message, "shiftgauge advise MODEL LABELLED NEW -o new.advice"
        yield "retrain", "Retrain the model with labelled rows from the new data.", None
