"""What to do after a "reject", given its causes."""

from collections.abc import Iterator

from shiftgauge.causes.scores import scores_moved
from shiftgauge.core.errors import listed
from shiftgauge.estimation.assessment import Assessment
from shiftgauge.estimation.next_steps import labelling_command
from shiftgauge.estimation.result import Estimate, NextStep

_LABELS_TO_CONFIRM = 100


def reject_steps(result: Estimate, assessment: Assessment, has_inputs: bool) -> Iterator[NextStep]:
    asked = result.metrics[result.metric].interval
    width = asked.high - asked.low if asked else result.high - result.low
    for code, message, command in _remedies(result, assessment, has_inputs):
        yield NextStep(code, message, width, command=command)
    labels = min(_LABELS_TO_CONFIRM, result.rows - result.labels_used)
    if result.basis == "empirical" and not any(cause.broken and cause.share != 0 for cause in result.causes):
        message = f"To be sure before spending on that, start with the labels of {labels:,} random rows:"
        yield NextStep("confirm", message, width, labels, labelling_command(labels))


def _remedies(
    result: Estimate, assessment: Assessment, has_inputs: bool
) -> Iterator[tuple[str, str, str | None]]:
    setup, first = assessment.contents.setup, next(iter(result.causes), None)
    if first and first.broken and first.share != 0:
        names = listed(cause.name for cause in result.causes if cause.broken and cause.share != 0)
        yield "mend_feed", f"Check the feed of {names}, mend it, and estimate again.", None
    elif first and first.kind == "model":
        yield "check_model", "Check which model and preprocessing made this log.", None
    elif first and first.kind == "segment":
        yield "hold_back", f"Hold the model back from {first.name!r}, and find out what differs there.", None
    elif first and first.kind == "class_shares":
        yield (
            "threshold",
            "Set the model's threshold or priors for the new class shares, or retrain it.",
            None,
        )
    elif first is None and not scores_moved(assessment):
        message = (
            "Nothing seems to have moved, so the model falls short as it is. Improve it, or require less."
        )
        yield "improve", message, None
    else:
        if setup is None and not has_inputs:
            message = "If the model reads a table, log its input columns at fit and here, to see which moved."
            yield "inputs", message, None
        elif setup and setup.probes.modality != "table":
            message = "See whether training on a shift would help, which needs no new labels:"
            yield "advise", message, "shiftgauge advise MODEL LABELLED NEW -o new.advice"
        yield "retrain", "Retrain the model with labelled rows from the new data.", None
