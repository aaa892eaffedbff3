"""How the mistakes in one row's tags go together."""

from typing import Self

import numpy as np
from scipy.optimize import brentq

from shiftgauge.core.arrays import Bools, Floats, Ints
from shiftgauge.storage.records import Record

_MOST_APART = 4.0


class Together(Record):
    crowding: float
    """How many of a row's tags are worth one independent answer. This is Kish's design effect."""
    apart: float
    """0 if a row is right whenever its least sure tag is, 1 if tags fail independently, more if in turn."""

    @classmethod
    def of(cls, chances: Floats, decisions: Bools, truths: Ints) -> Self:
        weakest, others = _log_rights(chances, decisions)
        exact = (decisions == truths[:, :-1]).all(axis=1).mean()

        def gap(apart: float) -> float:
            return float(np.exp(weakest + apart * others).mean() - exact)

        apart = 0.0 if gap(0) <= 0 else _MOST_APART if gap(_MOST_APART) >= 0 else brentq(gap, 0, _MOST_APART)
        return cls(crowding=round(crowding_of(chances, decisions, truths), 6), apart=round(apart, 6))

    def all_right(self, chances: Floats, decisions: Bools) -> Floats:
        """For each row, the chance that every decision is right."""
        weakest, others = _log_rights(chances, decisions)
        return np.asarray(np.exp(weakest + self.apart * others))


def _log_rights(chances: Floats, decisions: Bools) -> tuple[Floats, Floats]:
    """For each row, the log-chance that its least sure decision is right, and the sum of the others'."""
    logs = np.log(np.where(decisions, chances, 1 - chances).clip(1e-7))
    weakest = logs.min(axis=1).astype(float)
    return weakest, logs.sum(axis=1, dtype=float) - weakest


def crowding_of(chances: Floats, decisions: Bools, truths: Ints) -> float:
    """The variance of a row's unforeseen mistakes over that of independent tags, at its worst by decision."""
    surprises = truths[:, :-1] - chances
    effects = [1.0]
    for signs in (decisions, ~decisions, np.where(decisions, np.int8(-1), np.int8(1))):
        part = surprises * signs
        effects.append(part.sum(axis=1).var() / (part.var(axis=0).sum() + 1e-12))
    return float(max(effects))
