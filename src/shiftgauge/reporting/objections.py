"""What speaks against deploying, beside the intervals that decide."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from shiftgauge.audit.wording import reservations_of
from shiftgauge.estimation.verdicts import Verdict, missed_in
from shiftgauge.monitor.history import bad_labels
from shiftgauge.reporting import words
from shiftgauge.reporting.claims import Statement
from shiftgauge.reporting.findings import Findings

# By the model that is surely behind, and the paired audit's verdict on the first.
_MARGINS = {
    (0, "deploy"): ", but by no more than that audit allows",
    (0, "label"): ", though perhaps by no more than that audit allows",
    (1, "label"): ", though perhaps by less than that audit requires",
    (1, "reject"): ", but by less than that audit requires",
}
_PASSING = {"deploy": "passed", "label": "may or may not pass", "reject": "did not pass"}


class PairedOutcome(NamedTuple):
    verdict: Verdict | None
    """What it means for this model."""
    text: str
    against: bool
    """Whether it speaks against this model, or against one that may be it."""


def objections_of(
    findings: Findings, deciding: Sequence[Statement], others: Sequence[Statement]
) -> list[str]:
    found = [_rejection(findings, one) for one in others if one.verdict(findings) == "reject"]
    if parts := failing_parts(findings):
        found.append(missed_in(parts))
    if findings.estimate:
        found += findings.estimate.reservations
    if history := findings.history:
        found += [f"{history.alarms[-1].message} {findings.falls[-1].sentence}"] if history.alarming else []
        found += bad_labels(history, findings.requirement(findings.watched))
    if findings.audit:
        found += [*_of_audit(findings, deciding[0]), *reservations_of(findings.audit)]
    for metric, asked in findings.requirements.items():
        if deciding and all(one.metric != metric for one in deciding):
            required = f"{words.required(asked[-1], metric)} for the {words.metric_words(metric)}"
            found.append(f"Nothing here shows whether it meets the requirement of {required}.")
    return found


def _rejection(findings: Findings, one: Statement) -> str:
    doubtful = one.source == "comparison" and len(findings.ranked) > 1
    return f"The {one.source} rejects {'what may be ' * doubtful}this model. {one.sentence}"


def failing_parts(findings: Findings) -> list[str]:
    parts = findings.estimate.segments if findings.estimate else ()
    return [part.name for part in parts if findings.part_verdict(part) == "reject"]


def _of_audit(findings: Findings, audit: Statement) -> Iterator[str]:
    if findings.paired:
        outcome = paired_outcome(findings)
        if outcome.against:
            yield outcome.text + ("" if outcome.verdict else " Either may be this model.")
        return
    guess = None if audit.value is None else findings.verdict(audit.metric, audit.value, audit.value)
    if audit.value is not None and guess == "reject" and audit.verdict(findings) == "label":
        figure = f"{audit.metric.shown(audit.value)}, from {words.counted(audit.labels, 'label')}"
        yield f"The audit is still open, and its best guess misses the requirement: {figure}."


def paired_outcome(findings: Findings) -> PairedOutcome:
    assert findings.audit is not None
    names = [words.quoted(name) for name in findings.audit["models"]]
    low, high, first, place = (findings.audit[key] for key in ("low", "high", "verdict", "place"))
    behind = 1 if low > 0 else 0 if high < 0 else None
    if behind is None:
        text = f"{names[0]} {_PASSING[first]} the paired audit against {names[1]}."
    else:
        margin = _MARGINS.get((behind, first), "")
        text = f"{names[behind]} lost the paired audit to {names[1 - behind]}{margin}."
    # The audit's own verdict is on the first model. The second has one only if either is surely ahead.
    undecided: Verdict | None = "label" if first == "label" else None
    second: Verdict | None = "reject" if behind == 1 else "deploy" if behind == 0 else undecided
    against = first == "reject" or (behind == 0 and first == "label"), behind == 1
    if place is None:
        return PairedOutcome(None if any(against) else undecided, text, any(against))
    return PairedOutcome((first, second)[place], text, against[place])
