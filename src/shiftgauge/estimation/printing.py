"""An estimate as the terminal shows it: the verdict, the value, the cause and the next step."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from shiftgauge.core.notices import Notice
from shiftgauge.estimation.verdicts import worded
from shiftgauge.tasks import general_metric, task_named

if TYPE_CHECKING:
    from shiftgauge.estimation.result import Estimate, MetricEstimate

Line = tuple[str, str]
"""A title, which is empty where a line goes on from the one before, and its text."""

_SEGMENTS_SHOWN, _CAUSES_SHOWN = 20, 3
_BASES = {
    "exact": "the exact value",
    "guaranteed": "the audit's guaranteed interval",
    "empirical": "the whole interval",
}
# Where higher is better, and where lower is.
_REASONS = {
    "deploy": ("{} reaches", "{} is at most"),
    "reject": ("{} is below", "{} is above"),
    "label": ("cannot tell whether it reaches", "cannot tell whether it stays within"),
}
# They name statistics or stress tests, and ask nothing of the reader.
_DETAILS = ("signals_left_out", "shifts_skipped")


def text_of(result: "Estimate", verbose: bool) -> str:
    lines = [*_verdict(result), *_values(result), *_causes(result), *_steps(result), *_segments(result)]
    return laid_out([*lines, *(_details(result) if verbose else ())], result.warnings, verbose)


def laid_out(lines: list[Line], warnings: tuple[Notice, ...], verbose: bool) -> str:
    width = max(len(title) for title, _ in lines) + 1
    shown = [f"Warning: {notice.message}" for notice in warnings if verbose or notice.code not in _DETAILS]
    return "\n".join([*(f"{title:<{width}} {text}" for title, text in lines), *shown])


def _listed(title: str, texts: list[str]) -> list[Line]:
    return [(title * (not place), text) for place, text in enumerate(texts)]


def _verdict(result: "Estimate") -> list[Line]:
    if result.verdict is None or result.require is None:
        return []
    metric = general_metric(result.metric)
    reason = _REASONS[result.verdict][not metric.higher_is_better].format(_BASES[result.basis or "empirical"])
    if result.verdict == "label":
        reason = f"{'with these' if result.labels_used else 'without'} labels, {reason}"
    about = "" if result.metric == "accuracy" else f"for {result.metric}, "
    limit = metric.shown(result.require) + " in size" * metric.best_at_zero
    verdict = f"{worded(result.verdict, result.reservations)}: {about}{reason} {limit}"
    return _listed("Verdict", [verdict, *result.reservations])


def _values(result: "Estimate") -> Iterator[Line]:
    metric = task_named(result.task).headline
    value, before, low, high = map(metric.shown, (result.value, result.source_value, result.low, result.high))
    title = metric.heading if result.exact else f"Estimated {metric.title}"
    yield title, f"{value} on {result.rows:,} rows ({before} on the validation data)"
    if not result.exact:
        yield f"{result.level * 100:g}% interval", f"{low} to {high} (empirical)"
    for name in dict.fromkeys([result.metric, "cost"]):
        if name in result.metrics and name != metric.name:
            yield name, result.metrics[name].text(name)
    if result.labels_used:
        yield (
            "Labels used",
            "all of them, so the value is exact" if result.exact else f"{result.labels_used:,}",
        )


def _causes(result: "Estimate") -> list[Line]:
    texts = [one.message for one in result.causes[:_CAUSES_SHOWN]]
    if others := [repr(one.name) for one in result.causes[_CAUSES_SHOWN:]]:
        texts.append(f"Also moved: {', '.join(others)}.")
    return _listed("Likely cause" + "s" * (len(texts) > 1), texts)


def _steps(result: "Estimate") -> list[Line]:
    texts = [
        text for step in result.next_steps for text in (step.message, step.command and f"  {step.command}")
    ]
    if result.verdict is None:
        texts.append("For a verdict, give the worst value that you would accept: require= (--require).")
    return _listed("Next", [text for text in texts if text])


def _segments(result: "Estimate") -> list[Line]:
    if not (shown := result.segments[:_SEGMENTS_SHOWN]):
        return []
    width, texts = max(len(segment.name) for segment in shown), [f"worst {result.metric} first"]
    for segment in shown:
        verdict = f"{segment.verdict:<6}  " if segment.verdict else ""
        found = segment.metrics[result.metric].text(result.metric)
        texts.append(f"{segment.name:<{width}}  {segment.rows:>7,} rows  {verdict}{found}")
    if hidden := len(result.segments) - len(shown):
        texts.append(f"and {hidden:,} more, which `segments` (--json) lists")
    return _listed("Segments", texts)


def _details(result: "Estimate") -> Iterator[Line]:
    if result.resembles:
        alike = any(one.kind == "shift" for one in result.causes)
        yield "Most resembles" if alike else "Nearest stress tests", "; ".join(result.resembles)
    yield from _listed("Statistics", [f"{name} {value:.4g}" for name, value in result.signals.items()])
    if result.missing_signals:
        yield (
            "Not measured",
            ", ".join(f"{name} (needs {what})" for name, what in result.missing_signals.items()),
        )


def tradeoff_text(result: "Estimate") -> str:
    """The table that `--tradeoff` prints."""

    def cell(found: "MetricEstimate", kind: str) -> str:
        if kind == "flagged" or found.interval is None:
            return "none" if found.value is None else f"{found.value:.{1 + (found.value < 0.01)}%}"
        return found.text(kind) if kind == "cost" else "{:.0%} ({:.0%} to {:.0%})".format(*found.interval)

    kinds = ["flagged", "precision", "recall", "f1", *["cost"] * ("cost" in result.metrics)]
    table = [["Threshold", *map(str.capitalize, kinds)]] + [
        [f"{row.threshold:.7g}{' *' * row.current}", *(cell(getattr(row, kind), kind) for kind in kinds)]
        for row in result.tradeoff
    ]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in table]
    current = "; * is the one scored above" * any(row.current for row in result.tradeoff)
    title = f"flagging {result.flagged_class!r}, with {result.level * 100:g}% intervals{current}"
    return "\n".join([f"Trade-off, {title}", *lines])
