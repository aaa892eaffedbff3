"""Names and numbers as a reader would say them."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from shiftgauge.estimation.result import MetricEstimate
from shiftgauge.tasks import Metric

_LONGEST_NAME = 300
_NOUNS = {"image": "image", "text": "text", "signal": "signal"}


def noun_for(modality: str | None) -> str:
    return _NOUNS.get(modality or "", "row")


def clipped(text: str, most: int = 60) -> str:
    """One printable line of at most `most` characters."""
    line = " ".join("".join(c if c.isprintable() or c in "\u200c\u200d" else " " for c in text).split())
    return line if len(line) <= most else line[: most - 1] + "…"


def shortened(name: str, most: int = _LONGEST_NAME) -> str:
    """Cut in the middle, since long names often differ only at one end. By default, only an absurd one."""
    line, tail = clipped(name, len(name)), (most - 1) // 2
    return line if len(line) <= most else f"{line[: most - 1 - tail]}…{line[-tail:]}"


def width_of(text: str) -> int:
    """In letters. Characters from U+2E80 up, such as Chinese ones and emoji, are twice as wide."""
    return len(text) + sum(character >= "\u2e80" for character in text)


def wrapped(text: str, width: int) -> str:
    return textwrap.fill(text, max(width * len(text) // max(width_of(text), 1), 1))


def quoted(name: str) -> str:
    return f"“{shortened(name)}”"


def percent(share: float | None, digits: int = 1) -> str:
    return "–" if share is None else f"{share:.{digits}%}"


def exact_percent(share: float) -> str:
    """For a level or a requirement, which the user chose."""
    return f"{share * 100:g}%"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def series(items: Sequence[str], most: int = 6) -> str:
    """Gives "a, b and c", or "a, b and 7 more"."""
    parts = list(items) if len(items) <= most else [*items[:most], f"{len(items) - most:,} more"]
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def spaced(text: str) -> str:
    return text.replace("_", " ")


def shift_words(name: str) -> str:
    return clipped(spaced(name))


def metric_words(metric: Metric) -> str:
    return metric.title if metric.about is None else f"{metric.title} for {quoted(metric.about)}"


def required(value: float, metric: Metric) -> str:
    return "±" * metric.best_at_zero + (exact_percent(value) if metric.is_share else f"{value:,.12g}")


def rough(value: float, metric: Metric) -> str:
    """With few digits, for a value from few rows."""
    if metric.is_share:
        return f"{value * 100:.2g}%" if 0 < value < 0.01 else f"{value:.0%}"
    return metric.shown(float(f"{value:.3g}"))


def ranged(found: MetricEstimate, metric: Metric) -> str:
    """A value with its interval, unless that has closed on it."""
    if found.interval is None:
        return f"no value. {found.undefined}"
    value, low, high = map(metric.shown, found.interval)
    return value if found.low == found.high else f"{value} ({low} to {high})"


def agreement_text(audit: Mapping[str, Any]) -> str:
    if not (found := audit["agreement"]):
        return "No row has labels from two people, so nothing here shows how reliable the labels are."
    rows, conflicts = counted(found["rows"], "row"), audit["conflicts"]
    unsettled = f" {counted(conflicts, 'conflict is', 'conflicts are')} not yet settled." * bool(conflicts)
    return (
        f"They agree on {found['agreed']:,} of the {rows} labelled twice, or {found['share']:.0%}."
        f"{unsettled} The guarantee is about the labels as given, "
        "and does not allow for a labeller's mistakes."
    )


def made_with(labels: int) -> str:
    return f"with {counted(labels, 'label')}" if labels else "without labels"
