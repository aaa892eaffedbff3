"""What a leaflet file holds. docs/leaflet.md describes the format."""

from typing import Self

from pydantic import model_validator

from shiftgauge.causes import InputSummary
from shiftgauge.estimation.summary import SourceSummary


class LeafletContents(SourceSummary):
    inputs: InputSummary | None = None
    """Of the model's input columns, where the fit had any. Format 1 has none."""

    @property
    def known_inputs(self) -> InputSummary | None:
        return self.inputs or InputSummary.recalled(self)

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        # A site may have come as a bare log, and the shifts may all go without a costly signal.
        known = frozenset(self.source.signals)
        shifted = {frozenset(test.signals) for test in self.tests if test.kind in ("shift", "crossed")}
        groups = {frozenset(test.signals) for test in self.tests if test.kind == "group"}
        if len(shifted) > 1 or any(names - known for names in shifted) or groups - {known}:
            raise ValueError("the stress tests do not all have the source's signals")
        return self
