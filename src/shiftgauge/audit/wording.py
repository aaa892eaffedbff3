"""An audit's result in words."""

import math
from collections.abc import Mapping
from typing import Any

from shiftgauge.audit.bounds.questions import DIFFERENCE


def described(summary: Mapping[str, Any]) -> str:
    kind, _, name = summary["metric"].partition(":")
    subject = "Accuracy of A less that of B" if kind == DIFFERENCE else kind.capitalize()
    # Rounding outwards keeps the printed interval guaranteed.
    low, high = math.floor(round(summary["low"] * 1000, 6)), math.ceil(round(summary["high"] * 1000, 6))
    best = "" if summary["estimate"] is None else f", best guess {summary['estimate']:.1%}"
    lines = [
        f"{subject}{f' of {name!r}' if name else ''}: {low / 1000:.1%} to {high / 1000:.1%}, "
        f"guaranteed at the {100 * summary['level']:g}% level{best}",
        "Rows: {labelled:,} labelled, {pending:,} pending, {skipped:,} skipped, of {pool_rows:,}".format(
            **summary
        )
        + (f"; the result does not cover {summary['excluded']:,} left out" if summary["excluded"] else ""),
        *([] if summary["verdict"] is None else [_verdict(summary)]),
        *(f"Warning: {notice['message']}" for notice in summary["warnings"]),
    ]
    return "\n".join(lines)


def _verdict(summary: Mapping[str, Any]) -> str:
    required, needed = f"the required {100 * summary['require']:g}%", summary["labels_needed"]
    reason = {
        "deploy": f"The whole interval reaches {required}.",
        "reject": f"The whole interval is below {required}.",
        "label": f"The interval spans {required}."
        + (f" Labels still needed: roughly {needed:,}." if needed else ""),
    }[summary["verdict"]]
    return f"Verdict: {summary['verdict']}. {reason}"
