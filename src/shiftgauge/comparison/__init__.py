"""Ranking several models on the same rows.

Named `compare`, this package would hide the function `shiftgauge.compare` once it was imported.
"""

from shiftgauge.comparison.ranking import compare
from shiftgauge.comparison.result import Comparison

__all__ = ["Comparison", "compare"]
