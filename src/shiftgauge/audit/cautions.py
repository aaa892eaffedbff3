"""The audit's warnings. Each function gives its notice, or None when it does not apply."""

from collections.abc import Mapping, Sequence

from shiftgauge.core.errors import listed
from shiftgauge.core.notices import Notice
from shiftgauge.tasks.auditing import counted_rows, named_rows, row_list


def capped(cap: float | None, rows: Sequence[int], labels: int) -> Notice | None:
    if cap is None:
        return None
    met = f", and {len(rows):,} of the {labels:,} labels met that cap" if labels else ""
    return Notice(
        "capped",
        f"Each error counts for at most {cap:.12g}{met}"
        + (f" ({row_list(rows)})" if rows else "")
        + ". Without the cap the metric may be any larger, and nothing guarantees it.",
    )


def open_conflicts(rows: Sequence[int]) -> Notice | None:
    if not rows:
        return None
    return Notice(
        "open_conflicts",
        f"Labellers differ on {named_rows(rows)}. The interval assumes the worst there until it is settled.",
    )


def after_settling(rows: Sequence[int]) -> Notice | None:
    if not rows:
        return None
    return Notice(
        "after_settling",
        f"A label that differs came after the settlement of {named_rows(rows)}, and does not count. If it is "
        "right, settle again.",
    )


def trained_rows(count: int) -> Notice | None:
    if not count:
        return None
    return Notice(
        "trained_rows",
        f"The audit leaves out {counted_rows(count)} that the model learned from. Its guarantee is for the "
        "others.",
    )


def own_sample(count: int, idle: int) -> Notice | None:
    """`idle` of its rows are outside what the metric is about."""
    if not count:
        return None
    return Notice(
        "own_sample",
        f"The guarantee assumes that the sample of {counted_rows(count)} was drawn uniformly at random, that "
        "its size was fixed before any label was seen, and that no row was dropped or swapped."
        + (f" The labels of {idle:,} of them cannot change this metric." if idle else ""),
    )


def crowded_sample() -> Notice:
    return Notice(
        "crowded_sample",
        "The sample's rows crowd into one stretch of the data. The guarantee holds only if the data was "
        "shuffled first.",
    )


def idle_judges(names: Sequence[str]) -> Notice:
    return Notice(
        "idle_judges",
        f"The answers of {listed(names)} cannot help: they are all alike, or all different texts. Give each "
        "as a number, or as one of a few words.",
    )


def skipped_rows(rows: Sequence[int]) -> Notice | None:
    if not rows:
        return None
    return Notice(
        "skipped_rows",
        f"The interval assumes the worst of {counted_rows(len(rows))} skipped ({row_list(rows)}). "
        "Only a label removes that.",
    )


def late_rows(answered: Mapping[int, bool]) -> Notice | None:
    """`answered` is in the order of drawing. Rows that are out after the last answer cost nothing."""
    last = max((turn for turn, done in enumerate(answered.values()) if done), default=0)
    rows = [row for row in list(answered)[:last] if not answered[row]]
    if not rows:
        return None
    return Notice(
        "late_rows",
        f"The interval assumes the worst of {counted_rows(len(rows))} drawn earlier and still out "
        f"({row_list(rows)}). Label those first.",
    )


def parallel_draws(count: int) -> Notice | None:
    if not count:
        return None
    return Notice(
        "parallel_draws",
        f"Two copies of this audit drew at the same time. The labels of {counted_rows(count)} are kept, but "
        "narrow the interval very little. Draw inside Audit.editing(path) to avoid that.",
    )


def undefined_metric(value: float | None) -> Notice | None:
    if value is not None:
        return None
    return Notice("undefined_metric", "No row has that class or tag, so it has no recall.")


def nothing_left(stuck: bool) -> Notice | None:
    if not stuck:
        return None
    return Notice(
        "nothing_left", "The pool or the budget has no more rows to draw, and the verdict is still open."
    )
