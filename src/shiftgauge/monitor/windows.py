"""One window, as users and reports read it."""

from typing import Any, Literal, TypeAlias

from pydantic import Field

from shiftgauge.core.notices import Notice
from shiftgauge.estimation.result import Cause, MetricEstimate
from shiftgauge.estimation.verdicts import Verdict
from shiftgauge.monitor.alarms import Reason
from shiftgauge.monitor.changes import Change
from shiftgauge.monitor.periods import start_of
from shiftgauge.monitor.shortfalls import fallen
from shiftgauge.monitor.state import Closed, Estimates, Finding, Revision, State
from shiftgauge.storage.records import Record
from shiftgauge.tasks.base import Metric, general_metric

Status: TypeAlias = Literal["alarm", "no alarm", "no data", "too small", "open"]

_WORDS: dict[Reason, str] = {
    "confidence": "the model is less confident than any class shares explain",
    "scores": "the scores are unlike any mix of the source's classes",
    "class_shares": "the rows have moved to classes that the model finds harder",
    "decisions": "the model gives the classes in other shares than on the source",
    "answers": "more of the answers name no class",
    "outputs": "the rows or the model's outputs are unlike the source's",
}
_CHANGES_SHOWN = 6
_ONE_SIDED = Notice(
    "labels_one_sided",
    "The labels of some decisions are all mistakes, or all of one class. If rows get a label for that "
    "reason, they say little of the others, so they are set aside. Give the other rows' labels too.",
)
_IF_RANDOM = Notice(
    "labels_may_show_fall",
    "The labelled rows are far worse than the source's. That raises no alarm yet, since bad news may come "
    "first. If the rows get labels at random, start the monitor with random_labels=True (--random-labels).",
)


class Window(Record):
    number: int
    name: str
    start: str | None
    end: str | None
    """For windows by time, in ISO 8601. The end is not included."""
    status: Status
    rows: int
    late_rows: int
    """Rows that came after the window had closed. They are not among `rows`."""
    accuracy: float | None = None
    value: float | None = None
    low: float | None = None
    high: float | None = None
    """The task's headline metric and its empirical interval, from the outputs and all the labels so far."""
    metric: str
    """What the verdict and the alarms are about."""
    metrics: dict[str, MetricEstimate] = Field(default_factory=dict)
    verdict: Verdict | None = None
    reservations: tuple[str, ...] = ()
    """Sentences that qualify a "deploy"."""
    labelled: int
    earlier_labels: int = 0
    """How many labels of earlier windows have recalibrated the estimate."""
    realised: float | None = None
    """The headline metric on the labelled rows, if they represent the window."""
    realised_low: float | None = None
    realised_high: float | None = None
    """Where those labels alone put it for the whole window."""
    realised_metrics: dict[str, MetricEstimate] = Field(default_factory=dict)
    """The same for each metric that the labels can speak for."""
    reasons: tuple[Reason, ...] = ()
    """Why there is an alarm."""
    fallen: tuple[str, ...] = ()
    """The metrics in which the labels show a fall."""
    message: str | None = None
    moved: tuple[Change, ...] = ()
    causes: tuple[Cause, ...] = ()
    warnings: tuple[Notice, ...] = ()

    @property
    def alarm(self) -> bool:
        return self.status == "alarm"

    @property
    def exact(self) -> bool:
        """Whether every row has a label, and every label was read."""
        return self.labelled == self.rows > 0 and self.low == self.high

    def to_dict(self) -> dict[str, Any]:
        return {**self.model_dump(mode="json"), "alarm": self.alarm, "exact": self.exact}


def words_of(metric: Metric) -> str:
    return metric.title if metric.about is None else f"{metric.title} for {metric.about!r}"


def from_labels(window: Window, name: str | None = None) -> str:
    """What the labels alone say of a metric: by default the watched one, or else a precision."""
    count, shown = f"{window.labelled:,} label{'s' * (window.labelled > 1)}", window.realised_metrics
    names = [name or window.metric, *(one for one in shown if one.startswith("precision:"))]
    name = next((one for one in names if one in shown), None)
    if name is None or (found := shown[name].interval) is None:
        return f"{count}, which cannot tell"
    value, low, high = map(general_metric(name).shown, found)
    value = value if name == names[0] else f"precision {value}"
    if window.labelled == window.rows and found.low == found.high:
        return f"{value} of all {window.rows:,} rows"
    ends = "exact" if found.low == found.high else f"{low} to {high}"
    return f"{value} ({ends}), from {count}" if ":" in name else f"{value} of {count} ({ends})"


def reasons_at(state: State, place: int) -> tuple[Reason, ...]:
    finding = state.closed[place].finding
    return (*finding.reasons, *(("labels",) if fallen(state, place) else ())) if finding else ()


def window_of(state: State, place: int, window: Closed) -> Window:
    """With no verdict yet."""
    settings, tally = state.settings, state.tally(window.key)
    found: dict[str, Any] = {"status": "too small" if window.rows else "no data"}
    shown, headline = dict(tally.shown), state.task.headline.full_name
    if place >= len(state.closed):
        found = {"status": "open"}
    elif finding := window.finding:
        found = _estimated(state, place, finding)
        if finding.revision and finding.revision.set_aside:
            shown = {name: ends for name, ends in shown.items() if name == headline or ends.low == ends.high}
    realised = shown.get(headline) or (None, *(tally.limits or (None, None)))
    return Window(
        number=place,
        name=window.name,
        start=start_of(window.key, settings) if settings.by_time else None,
        end=start_of(window.key + 1, settings) if settings.by_time else None,
        rows=window.rows,
        late_rows=tally.late,
        metric=state.metric().name,
        labelled=tally.labelled,
        realised_metrics=_named(state, dict(shown)),
        realised=realised[0],
        realised_low=realised[1],
        realised_high=realised[2],
        **found,
    )


def _named(state: State, estimates: Estimates) -> dict[str, MetricEstimate]:
    """The watched metric is also under the name that it was given."""
    found = {
        name: MetricEstimate.lacking(each) if isinstance(each, str) else MetricEstimate(*each)
        for name, each in estimates.items()
    }
    watched = state.metric()
    return found | ({watched.name: found[watched.full_name]} if watched.full_name in found else {})


def _estimated(state: State, place: int, finding: Finding) -> dict[str, Any]:
    revision, falls = finding.revision or Revision(metrics=finding.metrics), fallen(state, place)
    metrics, reasons = _named(state, revision.metrics), (*finding.reasons, *("labels",) * bool(falls))
    headline = metrics[state.task.headline.full_name]
    doubtful = not falls and not revision.set_aside and fallen(state, place, at_random=True)
    return {
        "accuracy": metrics["accuracy"].value if "accuracy" in metrics else None,
        **{name: getattr(headline, name) for name in ("value", "low", "high")},
        "metrics": metrics,
        "earlier_labels": revision.earlier_labels,
        "status": "alarm" if reasons else "no alarm",
        "reasons": reasons,
        "fallen": falls,
        "message": _message(state, state.closed[place], finding, falls) if reasons else None,
        "moved": finding.moved,
        "causes": finding.causes,
        "warnings": finding.warnings
        + (_ONE_SIDED,) * bool(revision.set_aside)
        + (_IF_RANDOM,) * bool(doubtful),
    }


def _message(state: State, window: Closed, finding: Finding, falls: tuple[str, ...]) -> str:
    reasons = [_WORDS[reason] for reason in finding.reasons if reason in _WORDS]
    reasons += [f"the model gives {words}" for words in finding.unflagged]
    for name in falls:
        metric, shown = state.metric(name), state.tally(window.key).shown.get(name)
        worse = "a fall" if metric.higher_is_better and not metric.best_at_zero else "a rise"
        now = f" to {metric.shown(shown.value)}" if shown else ""
        before = metric.shown(state.source.measured[name].value)
        reasons.append(f"the labels show {worse} in the {words_of(metric)} from {before}{now}")
    moved = f" What moved: {', '.join(map(str, finding.moved[:_CHANGES_SHOWN]))}." if finding.moved else ""
    # A model that stops finding a class has the scores of one that meets less of it.
    causes = [one for one in finding.causes if one.kind != "class_shares" or not (falls or finding.unflagged)]
    cause = f" Likeliest cause: {causes[0].message}" if causes else ""
    return f"Alarm in {window.name}: {'; '.join(reasons)}.{moved}{cause}"
