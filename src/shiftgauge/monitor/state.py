"""Everything that a monitor remembers. A step makes a new state, so one that fails changes nothing."""

from typing import Any, Self

from pydantic import Field

from shiftgauge.core.notices import Notice
from shiftgauge.estimation.verdicts import Verdict
from shiftgauge.monitor.changes import Change
from shiftgauge.monitor.estimates.cells import Counts, Scored
from shiftgauge.monitor.ledger import Ledger
from shiftgauge.monitor.pending import Pending
from shiftgauge.monitor.settings import Settings
from shiftgauge.monitor.significance import Reason
from shiftgauge.storage.records import Record
from shiftgauge.tasks import CLASSIFICATION
from shiftgauge.tasks.base import Metric
from shiftgauge.tasks.belief import Interval


class LeafletFacts(Record):
    """What the history needs of the leaflet, so that it can be read without one."""

    digest: str
    classes: tuple[str, ...]
    accuracy: float
    rows: int
    independent_rows: float


class Revision(Record):
    """A window's estimate, given all the labels so far."""

    accuracy: Interval
    earlier_labels: int = 0
    set_aside: tuple[int, ...] = ()
    """The decisions whose labels seem to be chosen by the truth, and so are not joined in."""


class Finding(Record):
    """What a window's scores said when it closed, and what labels have made of that."""

    accuracy: float
    low: float
    high: float
    verdict: Verdict | None = None
    """Format 1 stored it. Labels change it, so it is now worked out when it is read."""
    risk: float
    reasons: tuple[Reason, ...]
    moved: tuple[Change, ...]
    warnings: tuple[Notice, ...]
    scored: Scored | None = None
    """Kept for as long as a label could change an estimate by it."""
    revision: Revision | None = None
    """None for a window that took rows in format 1."""


class Closed(Record):
    key: int
    """The period's number, or else the window's own."""
    name: str
    rows: int
    finding: Finding | None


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
    """Whether the labelled rows have scores like the others'."""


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
    ledger: Ledger = Field(default_factory=Ledger.empty)
    receipts: dict[str, Receipt] = Field(default_factory=dict)
    """By the batch's id, or else its digest or, if it is empty, its name."""
    labels_seen: dict[str, int] = Field(default_factory=dict)
    """How often each spelling of a label has come, which settles what later ones mean."""
    stale: tuple[int, ...] = ()
    """The keys of the windows that have closed or gained labels since the estimates were worked out."""

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)

    @property
    def metric(self) -> Metric:
        return CLASSIFICATION.headline

    @property
    def first_open(self) -> int | None:
        """The key after the last closed window's."""
        return self.closed[-1].key + 1 if self.closed else None

    def tally(self, key: int) -> Tally:
        return self.tallies.get(key, _NO_TALLY)

    def tallied(self, key: int, **changes: Any) -> Self:
        return self.but(tallies={**self.tallies, key: self.tally(key).model_copy(update=changes)})


_NO_TALLY = Tally()
