"""The first lines of a report: the answer, what it rests on, and what to do next."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from shiftgauge.estimation.verdicts import Decision, decide, gravest
from shiftgauge.monitor import Window
from shiftgauge.reporting import words
from shiftgauge.reporting.claims import Statement, statements_of
from shiftgauge.reporting.findings import Findings
from shiftgauge.reporting.objections import failing_parts, objections_of, paired_outcome
from shiftgauge.tasks import Metric

_LEADS = {"deploy": "Deploy", "reject": "Do not deploy", "label": "Cannot tell yet", None: "No verdict"}
_VERBS = {
    "deploy": ("stays within", "reaches"),
    "reject": ("exceeds", "falls short of"),
    "label": ("may or may not stay within", "may or may not reach"),
}
_MOST_WARNINGS = 20
# The page lists skipped shifts with the others, and a rejected segment is already an objection.
_SAID_ELSEWHERE = ("shifts_skipped", "segment_rejected")
_REMEDIES = ("mend_feed", "check_model", "hold_back", "threshold")


@dataclass(frozen=True)
class Headline:
    tone: str
    """A verdict, "partly" for a "deploy" with reservations, "alarm", or "none"."""
    title: str
    claims: Sequence[Statement]
    reservations: Sequence[str]
    steps: Sequence[str]
    warnings: Sequence[str]


def headline_of(findings: Findings) -> Headline:
    claims, others = statements_of(findings)
    objections = objections_of(findings, claims, others)
    decision, reason = _decision(findings, claims, objections)
    tone, title, steps = _worded(findings, claims, decision, reason)
    unsaid = [] if decision.reservations else [text for text in objections if text != reason]
    warnings = list(dict.fromkeys([*unsaid, *_mismatches(findings, claims), *_warnings(findings)]))
    if hidden := warnings[_MOST_WARNINGS:]:
        warnings[_MOST_WARNINGS:] = [f"And {len(hidden):,} more."]
    return Headline(tone, title, claims, decision.reservations, steps, warnings)


def _worded(
    findings: Findings, claims: Sequence[Statement], decision: Decision, reason: str
) -> tuple[str, str, list[str]]:
    """The tone, the title and the next steps."""
    tone: str = decision.verdict or "none"
    lead = _LEADS[decision.verdict] if claims or decision.verdict else "No verdict yet"
    steps = list(_steps(findings, claims, decision))
    if decision.reservations:
        tone, lead = "partly", "Deploy with reservations"
        steps[0] = "Settle or accept each reservation before deploying."
        if parts := failing_parts(findings):
            lead, reason = "Deploy only in part", f"overall, {reason}"
            names = words.series([words.quoted(name) for name in parts])
            steps[0] = f"Hold it back from {names}, and settle any other reservation before deploying."
    if tone != "reject" and findings.history and findings.history.alarming:
        labelled = _from_labels_of(findings.history.alarms[-1], findings, claims)
        if not any(claim.verdict(findings) == "deploy" for claim in labelled):
            tone, lead = "alarm", f"Alarm in the latest window. {lead}"
            then = "" if labelled else ", and audit the latest rows before relying on the model"
            steps = [f"Find out what changed in the data{then}.", *(steps if labelled else ())]
    return tone, f"{lead}: {reason}", steps


def _decision(findings: Findings, claims: Sequence[Statement], objections: list[str]) -> tuple[Decision, str]:
    """Each metric that has a requirement is judged, and the gravest verdict stands. Also gives its reason."""
    judged: dict[Metric, Decision] = {}
    for metric in findings.requirements:
        about = [claim for claim in claims if claim.metric == metric]
        if not (findings.paired and claims[0] in about):
            judged[metric] = decide(metric, about, findings.requirement(metric), objections=objections)
    asked = [findings.metric(one.metric) for one in (findings.estimate, findings.window) if one]
    # A requirement with nothing yet to judge gives no verdict, unless the metric turned out to have no value.
    judged = {metric: one for metric, one in judged.items() if one.basis or metric in asked}
    if verdict := gravest(one.verdict for one in judged.values()):
        metric, decision = next(item for item in judged.items() if item[1].verdict == verdict)
        reservations = [text for one in judged.values() for text in one.reservations if verdict == "deploy"]
        return decision._replace(reservations=tuple(dict.fromkeys(reservations))), _reason(metric, decision)
    if findings.paired:
        verdict, outcome, _ = paired_outcome(findings)
        return Decision(verdict, tuple(objections) * (verdict == "deploy"), basis=claims[0]), outcome
    if not claims and asked:
        return Decision(None), _reason(asked[0], Decision(None))
    if not claims:
        return Decision(None), "this report has no estimate on new data."
    unset = "nothing here is about what is required." if findings.requirements else "no requirement was set."
    return Decision(None), unset


def _reason(metric: Metric, decision: Decision) -> str:
    if decision.basis is None:
        return f"the {words.metric_words(metric)} has no value on these rows."
    assert decision.verdict is not None and decision.require is not None
    verb = _VERBS[decision.verdict][metric.higher_is_better]
    if decision.basis.kind == "empirical" and decision.verdict != "label":
        verb = f"probably {verb}"
    bar = "the required" if metric.higher_is_better else "the limit of"
    return f"the {words.metric_words(metric)} {verb} {bar} {words.required(decision.require, metric)}."


def _from_labels_of(window: Window, findings: Findings, claims: Sequence[Statement]) -> list[Statement]:
    """What labels say of a window. They are taken to be of its rows if they are of as many."""
    sure = [claim for claim in claims if claim.kind != "empirical" and claim.rows == window.rows]
    return [claim for claim in sure if claim.metric == findings.watched]


def _steps(findings: Findings, claims: Sequence[Statement], decision: Decision) -> Iterator[str]:
    audit, unsure = findings.audit, decision.basis is not None and decision.basis.kind == "empirical"
    if decision.verdict is None and claims[findings.paired :]:
        yield "Agree on the worst acceptable value, and have the result made again with that requirement."
    elif decision.verdict is None and not findings.window:
        title = findings.task.headline.title
        yield f"Have the {title} estimated on the data that the model will meet. That needs no labels."
    elif decision.basis is None:
        yield "Gather rows on which it has one, or set a requirement for another measure."
    elif decision.verdict == "deploy":
        how = f"{findings.flagging}, " if findings.flagging else ""
        yield f"Deploy it on data like this, {how}and keep watching for change."
        if unsure:
            yield "If a mistake would be costly, first confirm it with labels of random rows, or an audit."
    elif decision.verdict == "reject":
        steps = findings.estimate.next_steps if findings.estimate else ()
        yield from (step.message for step in steps if step.code in _REMEDIES)
        if audit and audit["bounds"] and not findings.contents:
            yield "Improve or replace the system, and audit it again."
        elif not any(step.code == "mend_feed" for step in steps):
            yield "Improve or replace the model, for example by training it on rows from the new data."
        if findings.advice and findings.advice.shifts:
            yield "“How to improve it” below names what to train on, without new labels."
        if unsure:
            yield "To be sure before spending on that, confirm it with labels of random rows, or an audit."
    elif audit is None or decision.basis is not claims[0]:
        options = findings.estimate.next_steps if findings.estimate else ()
        yield from (step.message for step in options if step.code in _REMEDIES)
        yield "Have some of the new rows labelled before deciding."
        options = tuple(step for step in options if step.code not in _REMEDIES)
        for step in sorted(options, key=lambda step: step.code != "labels"):
            yield f"{step.message} {step.command or ''}".strip()
    elif audit["pending"] + audit["drawable"]:
        needed = audit["labels_needed"] if audit["require"] == claims[0].require else None
        yield "Go on with the audit's labels." + (
            f" Roughly {needed:,} more should settle it." if needed else ""
        )
    else:
        yield "The audit has no rows left to draw. Label any that were skipped, or start a larger audit."


def _mismatches(findings: Findings, claims: Sequence[Statement]) -> Iterator[str]:
    for metric, asked in findings.requirements.items():
        if len(asked) > 1:
            each = words.series([words.required(value, metric) for value in asked])
            yield f"The results were given different requirements, {each}. The strictest holds for all."
    unaudited = [claim for claim in claims if claim.source != "audit"]
    for other in unaudited[1:]:
        if other.source != unaudited[0].source and other.rows == unaudited[0].rows:
            both = f"The {other.source} and the {unaudited[0].source}"
            yield f"{both} are taken to be about the same rows, since each has {other.rows:,}."
    if not findings.audit:
        return
    audit, sizes = claims[0], (claims[0].rows, findings.audit["pool_rows"])
    for other in unaudited:
        both = f"The audit and the {other.source}"
        if any(
            one.source == "audit" and one.metric == other.metric and one.excludes(other) for one in claims
        ):
            advice = " If they are about the same rows, trust the audit." if other.kind == "empirical" else ""
            yield f"{both} disagree.{advice}"
        if findings.audits_all_rows and other.rows not in sizes:
            yield f"{both} are not about the same data: they have {audit.rows:,} rows and {other.rows:,}."


def _warnings(findings: Findings) -> Iterator[str]:
    if audit := findings.audit:
        if audit["place"] is None and findings.contents:
            yield (
                "The audit cannot be tied to this model: it is old, or was not started with this leaflet. "
                "Make sure that it is this model's."
            )
        yield from (notice["message"] for notice in audit["warnings"])
        if audit["excluded"]:
            yield f"The audit does not cover {words.counted(audit['excluded'], 'row')} left out of it."
    if findings.comparison:
        names = [model.name for model in findings.ranked]
        if len(names) > 1:
            alike = words.series([words.quoted(name) for name in sorted(names)])
            yield f"The comparison does not show which of {alike} is this model."
        elif names and names[0] not in (findings.comparison.best, *findings.comparison.tied):
            yield f"The comparison puts this model behind {words.quoted(findings.comparison.best)}."
    for result in (findings.estimate, findings.comparison, findings.contents):
        notices = result.warnings if result else ()
        yield from (notice.message for notice in notices if notice.code not in _SAID_ELSEWHERE)
    if window := findings.window:
        said = {notice.code for notice in findings.estimate.warnings} if findings.estimate else set()
        where = f"In the window {words.quoted(window.name)}"
        yield from (f"{where}: {notice.message}" for notice in window.warnings if notice.code not in said)
