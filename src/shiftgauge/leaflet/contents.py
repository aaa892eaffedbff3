"""What a leaflet file holds. docs/leaflet.md describes the format."""

from typing import Self

from pydantic import model_validator

from shiftgauge.causes import InputSummary
from shiftgauge.estimation.summary import SourceSummary
from shiftgauge.metrics.calibration import Reliability
from shiftgauge.storage.records import Record
from shiftgauge.tasks.classification.deciding import Rule


class Scorecard(Record):
    """How the model's own probabilities and decisions fared on the labelled rows. Only reports read it."""

    reliability: Reliability
    ece: float
    brier: float
    log_loss: float
    mistakes: tuple[tuple[int, int, int], ...]
    """The confusion matrix's largest cells off the diagonal, as (true class, decided class, rows)."""


class LeafletContents(SourceSummary):
    scorecard: Scorecard | None = None
    rule: Rule | None = None
    """Format 1 has none."""
    inputs: InputSummary | None = None
    """Of the model's input columns, where the fit had any. Format 1 has none."""

    @property
    def known_inputs(self) -> InputSummary | None:
        return self.inputs or InputSummary.recalled(self)

    @property
    def deciding(self) -> Rule:
        return self.rule or Rule.guessed(self.reference)

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if len(self.reference.class_counts) != len(self.classes):
            raise ValueError("the class counts do not match the classes")
        # A site may have come as a bare log.
        stressed = [test for test in self.tests if test.kind != "site"]
        if any(test.signals.keys() != self.source.signals.keys() for test in stressed):
            raise ValueError("the stress tests do not all have the source's signals")
        mistakes = self.scorecard.mistakes if self.scorecard else ()
        if any(not 0 <= place < len(self.classes) for cell in mistakes for place in cell[:2]):
            raise ValueError("the confusion matrix does not match the classes")
        return self
