"""Shifts of texts. The working form is the list of strings itself."""

from shiftgauge.shifts.driver import in_turn as run
from shiftgauge.shifts.text import content, spelling, word_order

__all__ = ["content", "run", "spelling", "word_order"]
