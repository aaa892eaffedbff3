"""What a leaflet file holds. docs/leaflet.md describes the format."""

from typing import Any, Self

from pydantic import model_validator

from shiftgauge.causes import InputSummary
from shiftgauge.estimation.summary import SourceSummary


class LeafletContents(SourceSummary):
    inputs: InputSummary | None = None
    """Of the model's input columns, where the fit had any. Format 1 has none."""

    @property
    def known_inputs(self) -> InputSummary | None:
        return self.inputs or InputSummary.recalled(self)

    @property
    def scorecard(self) -> Any:
        return getattr(self.reference, "scorecard", None)

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        # A site may have come as a bare log.
        stressed = [test for test in self.tests if test.kind != "site"]
        if any(test.signals.keys() != self.source.signals.keys() for test in stressed):
            raise ValueError("the stress tests do not all have the source's signals")
        return self
