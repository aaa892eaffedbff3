"""Everything that a monitor remembers. A step makes a new state, so one that fails changes nothing."""

from typing import Any, Self, TypeAlias

from pydantic import AliasChoices, Field, model_validator

from shiftgauge.core.notices import Notice
from shiftgauge.core.predictions import TaskName
from shiftgauge.estimation.result import Cause
from shiftgauge.monitor.alarms import Measured, Reason
from shiftgauge.monitor.changes import Change
from shiftgauge.monitor.ledger import Ledger
from shiftgauge.monitor.pending import Counts, Pending
from shiftgauge.monitor.settings import Settings
from shiftgauge.monitor.watchers.classes.cells import Scored
from shiftgauge.storage.records import Record
from shiftgauge.tasks.base import Metric, Task, task_named
from shiftgauge.tasks.belief import Interval

Estimates: TypeAlias = dict[str, Interval | str]
"""By each metric's full name: its interval, or why it has none."""


class LeafletFacts(Record):
    """What the history needs of the leaflet, so that it can be read without one."""

    digest: str
    task: TaskName = "classification"
    classes: tuple[str, ...]
    value: float = Field(validation_alias=AliasChoices("value", "accuracy"))
    """Of the task's headline metric."""
    rows: int
    independent_rows: float
    measured: dict[str, Measured] = Field(default_factory=dict)
    """The metrics in which labels may show a fall. Format 1 has none."""
    spans: tuple[int, ...] = (1,)
    """How many windows' labels are pooled for that."""


class Revision(Record):
    """A window's estimates, given all the labels so far."""

    metrics: Estimates
    earlier_labels: int = 0
    set_aside: tuple[int, ...] = ()
    """The decisions whose labels seem to be chosen by the truth, and so are not joined in."""


class Finding(Record):
    """What a window's outputs said when it closed, and what labels have made of that."""

    metrics: Estimates
    risk: float
    reasons: tuple[Reason, ...]
    unflagged: tuple[str, ...] = ()
    """Words on each rare class that the model has stopped giving."""
    moved: tuple[Change, ...] = ()
    causes: tuple[Cause, ...] = ()
    warnings: tuple[Notice, ...]
    scored: Scored | None = None
    """Kept for as long as a label could change an estimate by it."""
    revision: Revision | None = None
    """None if no label bears on the window."""

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, fields: Any) -> Any:
        """It also has a verdict. Labels change that, so it is now worked out when it is read."""
        if not isinstance(fields, dict) or "accuracy" not in fields:
            return fields
        interval = [fields[name] for name in ("accuracy", "low", "high")]
        kept = {name: value for name, value in fields.items() if name in cls.model_fields}
        return kept | {"metrics": {"accuracy": interval}}

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


class Closed(Record):
    key: int
    """The period's number, or else the window's own."""
    name: str
    rows: int
    finding: Finding | None

    def found(self, **changes: Any) -> Self:
        assert self.finding
        return self.model_copy(update={"finding": self.finding.but(**changes)})


class Tally(Record):
    """What may still change after a window has closed."""

    labelled: int = 0
    right: int = 0
    late: int = 0
    labels: Counts = Field(default_factory=Counts.none)
    """By cell and class."""
    worth: float = 1.0
    """How much of an independent row each label is."""
    even: bool = True
    """Whether the labelled rows have outputs like the others'."""
    shown: dict[str, Interval] = Field(default_factory=dict)
    """Where the labels alone put each metric of the whole window that they can speak for."""
    limits: tuple[float, float] | None = None
    """Where they cannot speak for the headline metric: the bounds that they still force on it."""
    sure: dict[str, Measured] = Field(default_factory=dict)
    """For an alarm: what holds however the labelled rows were chosen."""
    sampled: dict[str, Measured] = Field(default_factory=dict)
    """What holds if they were chosen at random."""

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


class Receipt(Record):
    digest: str
    labels: str
    """The digest of the labels that came with it."""
    name: str
    first_row: int
    rows: int


class State(Record):
    source: LeafletFacts
    settings: Settings
    rows: int = 0
    """How many row numbers have been given out."""
    closed: tuple[Closed, ...] = ()
    pending: dict[int, Pending] = Field(default_factory=dict)
    tallies: dict[int, Tally] = Field(default_factory=dict)
    tests: int = 0
    """How many windows have spent their part of the false-alarm rate."""
    low_streak: tuple[tuple[int, ...], ...] = ()
    """The cell counts of the latest windows in a row that seem to have fallen past the tolerance."""
    droughts: dict[int, tuple[int, int]] = Field(default_factory=dict)
    """For each rare class that the latest windows in a row have seldom been given: its rows, and theirs."""
    ledger: Ledger = Field(default_factory=Ledger)
    receipts: dict[str, Receipt] = Field(default_factory=dict)
    """By the batch's id, or else its digest or, if it is empty, its name."""
    labels_seen: dict[str, int] = Field(default_factory=dict)
    """How often each spelling of a label has come, which settles what later ones mean."""
    stale: tuple[int, ...] = ()
    """The keys of the windows that have closed or gained labels since the estimates were worked out."""

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)

    @property
    def task(self) -> Task:
        return task_named(self.source.task)

    def metric(self, name: str | None = None) -> Metric:
        """By default, the one that is watched."""
        return self.task.asked(name or self.settings.metric, self.source.classes)

    @property
    def first_open(self) -> int | None:
        """The key after the last closed window's."""
        return self.closed[-1].key + 1 if self.closed else None

    def window(self, key: int) -> Closed | Pending:
        return self.pending.get(key) or self.closed[key - self.closed[0].key]

    def tally(self, key: int) -> Tally:
        return self.tallies.get(key, _NO_TALLY)

    def tallied(self, key: int, tally: Tally) -> Self:
        return self.but(tallies={**self.tallies, key: tally})


_NO_TALLY = Tally()
