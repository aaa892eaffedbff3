"""An audit's result in words."""

import math
from collections.abc import Mapping
from typing import Any

from shiftgauge.tasks import Metric


def subject_of(summary: Mapping[str, Any], metric: Metric) -> str:
    """Without the class, which in an audit of its precision is the model's answer on every row."""
    return "accuracy of {} less that of {}".format(*summary["models"]) if summary["models"] else metric.title


def ends_of(summary: Mapping[str, Any], metric: Metric) -> tuple[str, str]:
    """Rounding outwards keeps the printed interval guaranteed."""
    low, high = math.floor(round(summary["low"] * 1000, 6)), math.ceil(round(summary["high"] * 1000, 6))
    return metric.shown(low / 1000), metric.shown(high / 1000)


def described(summary: Mapping[str, Any], metric: Metric) -> str:
    subject = subject_of(summary, metric) + ("" if metric.about is None else f" of {metric.about!r}")
    best = "" if summary["estimate"] is None else f", best guess {metric.shown(summary['estimate'])}"
    lines = [
        f"{subject[0].upper()}{subject[1:]}: {' to '.join(ends_of(summary, metric))}, "
        f"guaranteed at the {100 * summary['level']:g}% level{best}",
        "Rows: {labelled:,} labelled, {pending:,} pending, {skipped:,} skipped, of {pool_rows:,}".format(
            **summary
        )
        + (f"; the result does not cover {summary['excluded']:,} left out" if summary["excluded"] else ""),
        *([] if summary["verdict"] is None else [_verdict(summary)]),
        *(f"Warning: {notice['message']}" for notice in summary["warnings"]),
        *(["", empirical_text(summary, metric)] if summary["empirical"] else []),
    ]
    return "\n".join(lines)


def empirical_text(summary: Mapping[str, Any], metric: Metric) -> str:
    found, count = summary["empirical"], summary["empirical"]["labels_used"]
    value, low, high = (metric.shown(found[key]) for key in ("value", "low", "high"))
    apart = found["high"] < summary["low"] or summary["high"] < found["low"]
    return (
        f"Empirical estimate, from the leaflet and {count:,} label{'s' * (count != 1)}: "
        f"{value} ({low} to {high}). It has no guarantee, and no verdict here rests on it."
        + (" The guaranteed interval rules it out." if apart else "")
    )


def _verdict(summary: Mapping[str, Any]) -> str:
    required, needed = f"the required {100 * summary['require']:g}%", summary["labels_needed"]
    reason = {
        "deploy": f"The whole interval reaches {required}.",
        "reject": f"The whole interval is below {required}.",
        "label": f"The interval spans {required}."
        + (f" Labels still needed: roughly {needed:,}." if needed else ""),
    }[summary["verdict"]]
    return f"Verdict: {summary['verdict']}. {reason}"
