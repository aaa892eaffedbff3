"""The first lines of a report: the answer, what it rests on, and what to do next."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from shiftgauge.audit.bounds.questions import DIFFERENCE
from shiftgauge.reporting import words
from shiftgauge.reporting.claims import Claim, claims_of, metric_of
from shiftgauge.reporting.findings import Findings
from shiftgauge.tasks.classification.metric_names import COST

_GRAVEST_FIRST = ("reject", "label", "deploy")
_LEADS = {"deploy": "Deploy", "reject": "Do not deploy", "label": "Cannot tell yet"}
_VERBS = {"deploy": "reaches", "reject": "falls short of", "label": "may or may not reach"}
_COST_VERBS = {"deploy": "stays within", "reject": "exceeds", "label": "may or may not stay within"}
_MOST_WARNINGS = 20


@dataclass(frozen=True)
class Headline:
    tone: str
    """A verdict, "partly", "alarm", or "none"."""
    title: str
    claims: Sequence[Claim]
    steps: Sequence[str]
    warnings: Sequence[str]


def headline_of(findings: Findings) -> Headline:
    claims = claims_of(findings)
    tone, title, steps = _answer(findings, claims)
    if findings.history and findings.history.alarming and tone != "reject":
        tone, title = "alarm", "Alarm: the monitor's latest window shows a fall in accuracy."
        steps = ["Find out what changed in the data, and audit the latest rows before relying on the model."]
    warnings = list(dict.fromkeys(_warnings(findings, claims)))
    if hidden := warnings[_MOST_WARNINGS:]:
        warnings[_MOST_WARNINGS:] = [f"And {len(hidden):,} more."]
    return Headline(tone, title, claims, steps, warnings)


def _answer(findings: Findings, claims: Sequence[Claim]) -> tuple[str, str, list[str]]:
    deciding, estimate = _deciding(claims), findings.estimate
    undefined = estimate and estimate.verdict and estimate.metrics[estimate.metric].undefined
    if estimate and undefined and not (deciding and _settles(deciding, metric_of(estimate))):
        title = f"Cannot tell: the {words.metric_words(estimate.metric)} has no value on these rows."
        return "label", title, ["Gather rows on which it has one, or set a requirement for another measure."]
    if deciding and deciding.verdict:
        title, steps = _title(deciding), list(_steps(deciding, findings))
        if deciding.verdict == "deploy" and (failing := _failing_parts(findings)):
            title = title.replace("Deploy:", "Deploy only in part: overall,", 1)
            steps[0] = f"Hold it back from {failing}, where it probably misses the requirement."
            return "partly", title, steps
        return deciding.verdict, title, steps
    if claims:
        step = "Agree on the least acceptable value, and have the result made again with that requirement."
        return "none", "No verdict: no requirement was set.", [step]
    if findings.comparison:
        step = "For a verdict on this model, add its own estimate on the new data, with a requirement."
        return "none", _ranking_title(findings.comparison.best, findings.comparison.tied), [step]
    step = "Have the accuracy estimated on the data that the model will meet. That needs no labels."
    return "none", "No verdict yet: this report has no estimate on new data.", [step]


def _failing_parts(findings: Findings) -> str:
    parts = findings.estimate.segments if findings.estimate else ()
    return words.series([words.quoted(part.name) for part in parts if part.verdict == "reject"])


def _settles(claim: Claim, metric: str) -> bool:
    return claim.verdict == "reject" or claim.metric == metric


def _deciding(claims: Sequence[Claim]) -> Claim | None:
    """Each metric is judged by its first claim with a verdict, and the gravest of those decides."""
    judged = {claim.metric: claim for claim in reversed(claims) if claim.verdict}
    return min(judged.values(), key=lambda claim: _GRAVEST_FIRST.index(str(claim.verdict)), default=None)


def _title(claim: Claim) -> str:
    verdict = str(claim.verdict)
    verb = (_COST_VERBS if claim.metric == COST else _VERBS)[verdict]
    if not claim.guaranteed and verdict != "label":
        verb = f"probably {verb}"
    lead = _LEADS[verdict] + (" model A" if claim.metric == DIFFERENCE and verdict != "label" else "")
    return f"{lead}: the {claim.subject} {verb} the required {claim.required}."


def _ranking_title(best: str, tied: Sequence[str]) -> str:
    if not tied:
        return f"{words.quoted(best)} is probably the most accurate of the models compared."
    others = words.series([words.quoted(name) for name in tied], 3)
    return f"{words.quoted(best)} ranks first, but cannot be told apart from {others}."


def _steps(claim: Claim, findings: Findings) -> Iterator[str]:
    if claim.verdict == "deploy":
        yield "Deploy it on data like this, and keep watching for change."
        if not claim.guaranteed:
            yield "If a mistake would be costly, first confirm it with an audit, which labels a few rows."
    elif claim.verdict == "reject":
        yield "Improve or replace the model, for example by training it on rows from the new data."
        if findings.advice and findings.advice.shifts:
            yield "“How to improve it” below names what to train on, without new labels."
        if not claim.guaranteed:
            yield "To be sure before spending on that, run an audit, which labels a few rows."
    elif claim.exhausted:
        yield "The audit has no rows left to draw. Label any that were skipped, or start a larger audit."
    elif claim.guaranteed:
        needed = claim.labels_needed
        more = f" Roughly {needed:,} more should settle it." if needed else ""
        yield f"Go on with the audit's labels.{more}"
    else:
        options = findings.estimate.next_steps if findings.estimate else ()
        yield "Have a few of the new rows labelled in an audit before deciding."
        yield from (step.message for step in sorted(options, key=lambda step: step.code != "labels"))


def _mismatches(findings: Findings) -> Iterator[str]:
    audit, estimate = findings.audit, findings.estimate
    if not audit or not estimate:
        return
    asked = {value for value in (audit["require"], estimate.require) if value is not None}
    if audit["metric"] == metric_of(estimate) and len(asked) > 1:
        both = words.series([words.exact_percent(value) for value in sorted(asked)])
        yield f"The audit and the estimate were given different requirements, {both}. The higher is used."
    audited = audit["pool_rows"] + audit["excluded"]
    if audit["metric"] == "accuracy" and estimate.rows not in (audited, audit["pool_rows"]):
        sizes = f"{audited:,} rows and {estimate.rows:,}"
        yield f"The audit and the estimate are not about the same data: they have {sizes}."


def _warnings(findings: Findings, claims: Sequence[Claim]) -> Iterator[str]:
    if any(claims[0].contradicts(other) for other in claims[1:]):
        yield "The audit and the estimate disagree. If they are about the same rows, trust the audit."
    yield from _mismatches(findings)
    if findings.history and findings.history.alarming:
        yield str(findings.history.alarms[-1].message)
    if findings.history and findings.estimate:
        judged = [window for window in findings.history.windows if window.verdict]
        if judged and judged[-1].verdict == "reject":
            yield f"The monitor's window {words.quoted(judged[-1].name)} misses its requirement."
    if findings.audit:
        yield from (notice["message"] for notice in findings.audit["warnings"])
        if excluded := findings.audit["excluded"]:
            yield f"The audit does not cover {words.counted(excluded, 'row')} left out of it."
    for result in (findings.estimate, findings.contents):
        # The skipped shifts are no cause for worry, and the page lists them with the others.
        notices = result.warnings if result else ()
        yield from (notice.message for notice in notices if notice.code != "shifts_skipped")
