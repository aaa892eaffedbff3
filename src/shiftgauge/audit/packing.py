"""The old place of `storage.arrays`."""

from shiftgauge.storage.arrays import Doubles, Longs, Shorts

__all__ = ["Doubles", "Longs", "Shorts"]
