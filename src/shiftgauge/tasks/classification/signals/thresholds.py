"""A threshold on a score, set so that the share of source rows above it is the source accuracy."""

import numpy as np

from shiftgauge.core.arrays import Floats
from shiftgauge.storage.records import Record

# Scores this close, relative to their size, count as tied: they differ only by the order of a sum.
_TIE = 1e-9


class Threshold(Record):
    value: float
    tied_share: float
    """How much of a row that sits exactly on the threshold counts as above it."""

    @classmethod
    def leaving_above(cls, scores: Floats, share: float) -> "Threshold":
        below = min(round((1 - share) * len(scores)), len(scores) - 1)
        value = float(np.partition(scores, below)[below])
        above, tied = _split(scores, value)
        return cls(value=value, tied_share=float(np.clip((share - above) / tied, 0, 1)))

    def share_above(self, scores: Floats) -> float:
        above, tied = _split(scores, self.value)
        return above + self.tied_share * tied


def _split(scores: Floats, value: float) -> tuple[float, float]:
    tied = np.abs(scores - value) <= _TIE * abs(value)
    return float(((scores > value) & ~tied).mean()), float(tied.mean())
