"""A rough count of the labels that a verdict still needs, and of those that judges have saved."""

import math
from typing import NamedTuple

from shiftgauge.audit.bounds.betting import first_true

ENOUGH_TO_EXTRAPOLATE = 20
_FIRST_GAP = 0.1
_USUALLY_AT_RISK = 0.9


class Noise(NamedTuple):
    """Of one draw's estimate of the mean."""

    variance: float
    below: float
    """How far it can fall below the mean, which limits the stakes. Likewise `above`."""
    above: float


def labels_to_verdict(labelled: int, size: int, gap: float, reach: float, risk: float) -> int:
    """Assumes that the estimate stays `gap` from the requirement, and that the bound on that side, now
    `reach` from the estimate, closes in as √(1/labels − 1/size).
    """
    if labelled >= ENOUGH_TO_EXTRAPOLATE and reach > 0:
        inverse = (1 / labelled - 1 / size) * (gap / reach) ** 2
    else:
        # So few labels say little about the gap. This is a sequential test of a fair coin.
        inverse = 2 * _FIRST_GAP**2 / math.log(1 / risk)
    return min(max(math.ceil(1 / (inverse + 1 / size)) - labelled, 1), size - labelled)


def labels_to_match(labelled: int, size: int, ours: Noise, theirs: Noise, risk: float) -> int:
    """How many draws with `theirs` give as narrow an interval as `labelled` draws with `ours`.

    >>> labels_to_match(200, 10**6, Noise(0.1, 1, 1), Noise(0.2, 0.5, 0.5), risk=0.05)
    400
    """

    def width(labels: int, noise: Noise) -> float:
        evidence, variance = math.log(1 / risk) * (1 / labels - 1 / size) + 1e-12, noise.variance + 1e-9
        best = math.sqrt(2 * evidence / variance)
        stakes = (min(best, _USUALLY_AT_RISK / max(room, 1e-9)) for room in (noise.below, noise.above))
        return sum(evidence / stake + stake * variance / 2 for stake in stakes)

    return first_true(lambda labels: width(labels, theirs) <= width(labelled, ours), 1, size, labelled)
