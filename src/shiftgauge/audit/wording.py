"""An audit's result in words."""

import math
from collections.abc import Mapping
from typing import Any

from shiftgauge.audit.bounds.forecast import ENOUGH_TO_EXTRAPOLATE
from shiftgauge.audit.bounds.questions import MeanGrade
from shiftgauge.estimation.verdicts import worded
from shiftgauge.tasks import Metric

_MOST_JUDGES = 20
_REASONS = {
    "deploy": ("The whole interval stays within", "The whole interval reaches"),
    "reject": ("The whole interval is above", "The whole interval is below"),
    "label": ("The interval spans", "The interval spans"),
}


def subject_of(summary: Mapping[str, Any], metric: Metric) -> str:
    """Without the class, which in an audit of its precision is the model's answer on every row."""
    title = metric.title.removesuffix(" difference")
    return "{} of {} less that of {}".format(title, *summary["models"]) if summary["models"] else metric.title


def outwards(low: float, high: float, metric: Metric) -> tuple[float, float]:
    """Rounded as the metric is shown. Rounding outwards keeps the printed interval guaranteed."""
    steps = 10.0 ** (metric.decimals if isinstance(metric, MeanGrade) else 3)
    if not (metric.is_share or isinstance(metric, MeanGrade)):
        # Four digits of the larger end, and so no more than are shown of either.
        steps = 10.0 ** max(3 - math.floor(math.log10(max(abs(low), abs(high)) or 1)), 0)
    return math.floor(round(low * steps, 6)) / steps, math.ceil(round(high * steps, 6)) / steps


def ends_of(summary: Mapping[str, Any], metric: Metric) -> tuple[str, str]:
    low, high = outwards(summary["low"], summary["high"], metric)
    return metric.shown(low), metric.shown(high)


def as_chosen(value: float, metric: Metric) -> str:
    """A requirement or a bound, with just the digits that it has."""
    return f"{100 * value:g}%" if metric.is_share else f"{value:.12g}"


def described(summary: Mapping[str, Any], metric: Metric) -> str:
    subject = subject_of(summary, metric) + ("" if metric.about is None else f" of {metric.about!r}")
    best = "" if summary["estimate"] is None else f", best guess {metric.shown(summary['estimate'])}"
    lines = [
        f"{subject[0].upper()}{subject[1:]}: {' to '.join(ends_of(summary, metric))}, "
        f"guaranteed at the {100 * summary['level']:g}% level{best}",
        "Rows: {labelled:,} labelled, {pending:,} pending, {skipped:,} skipped, of {pool_rows:,}".format(
            **summary
        )
        + (f"; {summary['conflicts']:,} in conflict" if summary["conflicts"] else "")
        + (f"; the result does not cover {summary['excluded']:,} left out" if summary["excluded"] else ""),
        *([] if summary["verdict"] is None else [_verdict(summary, metric)]),
        *team_lines(summary),
        *_judges(summary, metric),
        *(f"Warning: {notice['message']}" for notice in summary["warnings"]),
        *(["", empirical_text(summary, metric)] if summary["empirical"] else []),
    ]
    return "\n".join(lines)


def team_lines(summary: Mapping[str, Any]) -> list[str]:
    people = [
        f"{each['name']} {each['labelled']:,}" + f" ({each['out']:,} out)" * bool(each["out"])
        for each in summary["labellers"]
    ]
    lines, found = [f"Labels by: {', '.join(people)}"] * bool(people), summary["agreement"]
    if found or summary["twice"]:
        agreed = found and "{share:.0%}, on {agreed:,} of the {rows:,} labelled twice".format(**found)
        lines.append(
            f"Agreement: {agreed or 'no row has two labels yet'}; {summary['conflicts']:,} to settle, "
            f"{summary['second_labels_due']:,} waiting for a second person"
        )
    return lines


def empirical_text(summary: Mapping[str, Any], metric: Metric) -> str:
    found, count = summary["empirical"], summary["empirical"]["labels_used"]
    value, low, high = (metric.shown(found[key]) for key in ("value", "low", "high"))
    apart = found["high"] < summary["low"] or summary["high"] < found["low"]
    return (
        f"Empirical estimate, from the leaflet and {count:,} label{'s' * (count != 1)}: "
        f"{value} ({low} to {high}). It has no guarantee, and no verdict here rests on it."
        + (" The guaranteed interval rules it out." if apart else "")
    )


def _verdict(summary: Mapping[str, Any], metric: Metric) -> str:
    verdict, needed = summary["verdict"], summary["labels_needed"]
    reason = (
        f"{_REASONS[verdict][metric.higher_is_better]} the required {as_chosen(summary['require'], metric)}."
    )
    held = reservations_of(summary) if verdict == "deploy" else []
    guessed = summary["budget"] is None and summary["labelled"] < ENOUGH_TO_EXTRAPOLATE
    unless = ", or far more if the truth is near the requirement" * guessed
    more = [f"Labels still needed: roughly {needed:,}{unless}."] if needed else []
    return " ".join([f"Verdict: {worded(verdict, held)}.", reason, *held, *more])


def reservations_of(summary: Mapping[str, Any]) -> list[str]:
    if not summary["at_cap"]:
        return []
    return [
        f"{summary['at_cap']:,} of the {summary['labelled']:,} labels met the cap of {summary['cap']:.12g}, "
        "so the uncapped metric is higher, and may miss the requirement."
    ]


def _judges(summary: Mapping[str, Any], metric: Metric) -> list[str]:
    judges = summary["judges"]
    lines = [f"  {judge['name']}: {judge_text(judge, metric)}" for judge in judges[:_MOST_JUDGES]]
    more = [f"  And {len(judges) - _MOST_JUDGES:,} more."] if judges[_MOST_JUDGES:] else []
    return [saving_text(summary), *lines, *more] if judges else []


def saving_text(summary: Mapping[str, Any]) -> str:
    saved, subject = summary["labels_saved"], "The judges have" if summary["judges"][1:] else "The judge has"
    if saved is None:
        return f"{subject} not yet shown a saving in labels."
    return (
        f"{subject} saved roughly {saved:,} label{'s' * (saved != 1)}."
        if saved > 0
        else f"{subject} saved no labels."
    )


def judge_text(judge: Mapping[str, Any], metric: Metric) -> str:
    answers = f"{judge['answered']:,} answer{'s' * (judge['answered'] != 1)}"
    if judge["value"] is None:
        return f"no figure on this scale, from {answers}"
    own = f"says {metric.shown(judge['value'])}, from {answers}"
    return own if judge["bias"] is None else f"{own}; bias {bias_text(judge, metric)}"


def bias_text(judge: Mapping[str, Any], metric: Metric) -> str:
    found = judge["bias"], *outwards(judge["bias_low"], judge["bias_high"], metric)
    return "{} ({} to {})".format(*("+" * (value > 0) + metric.shown(value) for value in found))
