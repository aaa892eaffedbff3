"""The part of a leaflet that an estimate reads."""

from shiftgauge.core.notices import Notice
from shiftgauge.inference.setup import Setup
from shiftgauge.tasks.summary import Summary


class SourceSummary(Summary):
    fitted_by: str
    setup: Setup | None
    skipped_shifts: dict[str, str]
    """Why each shift that was left out was."""
    warnings: tuple[Notice, ...]

    @property
    def model_stressed(self) -> bool:
        return self.setup is not None
