"""The part of a leaflet that an estimate reads."""

from typing import Literal, TypeAlias

from pydantic import Field

from shiftgauge.core.notices import Notice
from shiftgauge.estimation.thesis import Distance
from shiftgauge.inference.setup import Setup
from shiftgauge.storage.records import Record
from shiftgauge.stress.summaries import StressTest
from shiftgauge.tasks import CLASSIFICATION, Task
from shiftgauge.tasks.classification.signals import Reference

Method: TypeAlias = Literal["default", "linear", "thesis"]


class SourceSummary(Record):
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

    @property
    def task(self) -> Task:
        return CLASSIFICATION
