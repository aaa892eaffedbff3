"""A history as JSON Lines, and in Prometheus's text format."""

import json
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import TypeAlias, get_args

from shiftgauge.estimation.result import MetricEstimate
from shiftgauge.estimation.verdicts import Verdict
from shiftgauge.monitor.history import History, metric_of
from shiftgauge.monitor.windows import Status, Window

_Samples: TypeAlias = Sequence[tuple[Mapping[str, str], float | None]]
_Family: TypeAlias = tuple[str, str, _Samples]
_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})


def json_lines(history: History) -> str:
    return "".join(json.dumps(window.to_dict(), allow_nan=False) + "\n" for window in history.windows)


def prometheus_text(history: History, name: str) -> str:
    """A value that is not known is left out, so that no old or invented one stands in for it."""
    lines = []
    for metric, meaning, samples in _families(history):
        known = [(labels, value) for labels, value in samples if value is not None]
        kind = "counter" if metric.endswith("_total") else "gauge"
        if known:
            lines += [f"# HELP shiftgauge_{metric} {meaning}", f"# TYPE shiftgauge_{metric} {kind}"]
        for labels, value in known:
            pairs = {"monitor": name, **labels}.items()
            inside = ",".join(f'{label}="{text.translate(_ESCAPES)}"' for label, text in pairs)
            lines.append(f"shiftgauge_{metric}{{{inside}}} {float(value)!r}")
    return "\n".join(lines) + "\n"


def _one(metric: str, meaning: str, value: float | None) -> _Family:
    return metric, meaning, [({}, value)]


def _families(history: History) -> Iterator[_Family]:
    closed = [window for window in history.windows if window.status != "open"]
    yield _one("alarm", "1 if the latest estimated window has an alarm.", history.alarming)
    yield _one("alarmed_windows", "Windows that have an alarm.", len(history.alarms))
    yield _one("source_accuracy", "Accuracy on the leaflet's labelled rows.", history.source_accuracy)
    yield (
        "watched",
        "1 for the metric of the alarms and verdicts.",
        [({"metric": metric_of(history).full_name}, 1)],
    )
    source = [({"metric": name}, value) for name, value in history.source_metrics.items()]
    yield "source_metric", "A metric on the leaflet's labelled rows.", source
    yield _one("windows_total", "Closed windows.", len(closed))
    yield _one("rows_total", "Rows in all windows.", sum(window.rows for window in history.windows))
    yield _one("late_rows_total", "Rows that came after their window had closed.", history.late_rows)
    realised = {
        name: found for window in closed for name, found in _by_full_name(history, window.realised_metrics)
    }
    yield from _intervals(
        "realised_metric", "What labels alone say of a metric, in the latest window where they can", realised
    )
    for window in [window for window in closed if "accuracy" in window.realised_metrics][-1:]:
        yield _one("realised_accuracy", "In the latest window whose labels represent it.", window.realised)
        yield _one("realised_rows", "Labels behind the realised accuracy.", window.labelled)
        yield _one("realised_accuracy_low", "Lower end of what those labels alone say.", window.realised_low)
        yield _one(
            "realised_accuracy_high", "Upper end of what those labels alone say.", window.realised_high
        )
    if closed:
        estimated = dict(_by_full_name(history, closed[-1].metrics))
        yield from _intervals("estimated_metric", "A metric in the latest closed window", estimated)
        yield from _latest(closed[-1])


def _by_full_name(
    history: History, metrics: Mapping[str, MetricEstimate]
) -> list[tuple[str, MetricEstimate]]:
    alias = history.metric if metric_of(history).implied else None
    return [(name, found) for name, found in metrics.items() if name != alias]


def _intervals(gauge: str, meaning: str, metrics: Mapping[str, MetricEstimate]) -> Iterator[_Family]:
    for ending, part, words in (
        ("", "value", ""),
        ("_low", "low", ": lower end"),
        ("_high", "high", ": upper end"),
    ):
        samples = [({"metric": name}, getattr(found, part)) for name, found in metrics.items()]
        yield gauge + ending, f"{meaning}{words}.", samples


def _latest(window: Window) -> Iterator[_Family]:
    statuses = [({"status": status}, window.status == status) for status in get_args(Status)]
    changes = [({"kind": change.kind, "name": change.name or ""}, change.size) for change in window.moved]
    end = datetime.fromisoformat(window.end).timestamp() if window.end else None
    yield "window_status", "1 for the status of the latest closed window.", statuses
    yield _one("window_rows", "Rows in the latest closed window.", window.rows)
    yield _one("window_end_timestamp_seconds", "When the latest closed window ended.", end)
    yield _one("estimated_accuracy", "Estimate for the latest closed window.", window.accuracy)
    if window.accuracy is not None:
        yield _one("estimated_accuracy_low", "Lower end of its empirical interval.", window.low)
        yield _one("estimated_accuracy_high", "Upper end of its empirical interval.", window.high)
    yield _one("window_labelled_rows", "Its rows that have a label.", window.labelled)
    if window.verdict:
        verdicts = [({"verdict": verdict}, window.verdict == verdict) for verdict in get_args(Verdict)]
        yield "window_verdict", "1 for its verdict.", verdicts
        yield _one("window_reservations", "Reservations that qualify its deploy.", len(window.reservations))
    yield "moved", "How far confidence, a class's share or a column is from the source.", changes
    warnings = [({"code": code}, 1) for code in dict.fromkeys(notice.code for notice in window.warnings)]
    yield "window_warning", "1 for each of its warnings.", warnings
    causes = {(one.kind, one.name): float(one.broken) for one in window.causes}
    samples = [({"kind": kind, "name": name}, broken) for (kind, name), broken in causes.items()]
    yield (
        "cause_broken",
        "For each of its causes: 1 if it looks like a broken feed, and otherwise 0.",
        samples,
    )
