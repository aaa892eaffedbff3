"""Everything that a monitor remembers. A step makes a new state, so one that fails changes nothing."""

from typing import Any, Self

from pydantic import Field

from shiftgauge.core.notices import Notice
from shiftgauge.estimation.verdicts import Verdict
from shiftgauge.monitor.changes import Change
from shiftgauge.monitor.ledger import Ledger
from shiftgauge.monitor.pending import Pending
from shiftgauge.monitor.settings import Settings
from shiftgauge.monitor.significance import Reason
from shiftgauge.storage.records import Record


class Source(Record):
    """What the history needs of the leaflet, so that it can be read without one."""

    digest: str
    classes: tuple[str, ...]
    accuracy: float
    rows: int
    independent_rows: float


class Finding(Record):
    """What a window's scores said when it closed."""

    accuracy: float
    low: float
    high: float
    verdict: Verdict | None
    risk: float
    reasons: tuple[Reason, ...]
    moved: tuple[Change, ...]
    warnings: tuple[Notice, ...]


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


class Receipt(Record):
    digest: str
    labels: str
    """The digest of the labels that came with it."""
    name: str
    first_row: int
    rows: int


class State(Record):
    source: Source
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

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)

    @property
    def first_open(self) -> int | None:
        """The key after the last closed window's."""
        return self.closed[-1].key + 1 if self.closed else None

    def tallied(self, key: int, **added: int) -> Self:
        old = self.tallies.get(key, Tally())
        new = old.model_copy(update={name: getattr(old, name) + count for name, count in added.items()})
        return self.but(tallies={**self.tallies, key: new})
