"""Why the new data scores as it does: the columns, class shares, segments or shifts behind a change."""

from shiftgauge.causes.explaining import causes_of, explained
from shiftgauge.causes.sample import InputSample
from shiftgauge.causes.summary import InputSummary

__all__ = ["InputSample", "InputSummary", "causes_of", "explained"]
