"""What a leaflet file holds. docs/leaflet.md describes the format."""

from typing import Literal, Self, TypeAlias

from pydantic import Field, model_validator

from shiftgauge.core.notices import Notice
from shiftgauge.estimation.thesis import Distance
from shiftgauge.inference.setup import Setup
from shiftgauge.metrics.calibration import Reliability
from shiftgauge.storage.records import Record
from shiftgauge.stress.summaries import StressTest
from shiftgauge.tasks import CLASSIFICATION, Task
from shiftgauge.tasks.classification.deciding import Rule
from shiftgauge.tasks.classification.signals import Reference

Method: TypeAlias = Literal["default", "linear", "thesis"]


class Scorecard(Record):
    """How the model's own probabilities and decisions fared on the labelled rows. Only reports read it."""

    reliability: Reliability
    ece: float
    brier: float
    log_loss: float
    mistakes: tuple[tuple[int, int, int], ...]
    """The confusion matrix's largest cells off the diagonal, as (true class, decided class, rows)."""


class LeafletContents(Record):
    classes: tuple[str, ...] = Field(min_length=2)
    named: bool
    method: Method
    distance: Distance | None
    seed: int
    fitted_by: str
    setup: Setup | None
    reference: Reference
    source: StressTest
    """The labelled rows with no shift."""
    independent_rows: float = Field(gt=0)
    group_correlation: float = Field(ge=0, le=1)
    """How alike two rows of one group are in being right or wrong."""
    tests: tuple[StressTest, ...] = Field(min_length=1)
    skipped_shifts: dict[str, str]
    """Why each shift that was left out was."""
    warnings: tuple[Notice, ...]
    scorecard: Scorecard | None = None
    rule: Rule | None = None
    """Format 1 has none."""

    @property
    def task(self) -> Task:
        return CLASSIFICATION

    @property
    def deciding(self) -> Rule:
        return self.rule or Rule.guessed(self.reference)

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if len(self.reference.class_counts) != len(self.classes):
            raise ValueError("the class counts do not match the classes")
        if any(test.signals.keys() != self.source.signals.keys() for test in self.tests):
            raise ValueError("the stress tests do not all have the source's signals")
        mistakes = self.scorecard.mistakes if self.scorecard else ()
        if any(not 0 <= place < len(self.classes) for cell in mistakes for place in cell[:2]):
            raise ValueError("the confusion matrix does not match the classes")
        return self
