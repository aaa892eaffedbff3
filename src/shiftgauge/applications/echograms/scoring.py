"""How good a ranking of pings is for a reviewer."""

import math
from dataclasses import dataclass

import numpy as np

from shiftgauge.core.arrays import Bools, Floats

CATCH = 0.9


@dataclass(frozen=True)
class Scores:
    """Shares from 0 to 1. A ping is called bad when its probability is at least a half."""

    pings: int
    bad_share: float
    accuracy: float
    recall: float | None
    to_review: float | None
    """The share of pings, from the likeliest down, that holds 90% of the bad ones."""

    @classmethod
    def of(cls, chances: Floats, bad: Bools) -> "Scores":
        called = chances >= 0.5
        return cls(
            pings=len(bad),
            bad_share=float(bad.mean()),
            accuracy=float((called == bad).mean()),
            recall=float(called[bad].mean()) if bad.any() else None,
            to_review=float((chances >= cut_off(chances, bad, CATCH)).mean()) if bad.any() else None,
        )


def cut_off(chances: Floats, bad: Bools, catch: float) -> float:
    """The highest probability that at least `catch` of the bad pings reach."""
    needed = max(1, math.ceil(round(catch * bad.sum(), 9)))
    return float(np.sort(chances[bad])[-needed])
