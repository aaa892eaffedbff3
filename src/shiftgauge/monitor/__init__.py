"""Watching a model over time: an estimate for each window of rows, and an alarm when a metric worsens."""

from shiftgauge.monitor.history import History, Update
from shiftgauge.monitor.monitor import Monitor
from shiftgauge.monitor.windows import Window

__all__ = ["History", "Monitor", "Update", "Window"]
