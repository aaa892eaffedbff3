"""Bounds on a total that hold at every moment, by betting against each candidate for it.

Waudby-Smith and Ramdas (2024) give the method. docs/audit.md shows why it survives missing labels.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from shiftgauge.core.arrays import Floats

# The wealth is shared among gamblers who stake these multiples of each draw's stake. The timid ones
# win where the candidate is close and the labels are many.
_BOLDNESS = np.array([1 / 16, 1 / 8, 1 / 4, 1 / 2, 1, 2, 4])[:, None]
_SHARES = np.array([0.02, 0.03, 0.06, 0.14, 0.60, 0.12, 0.03])
_MOST_AT_RISK = 0.99


class Terms(NamedTuple):
    """What is fixed when a row is drawn.

    `offset + weight * value` estimates without bias the total of the rows that were left to draw.
    """

    offset: float
    weight: float
    least: float
    """The least that this estimate could have been, whichever row was drawn. Likewise `most`."""
    most: float
    stake: float


NO_BET = Terms(0.0, 0.0, 0.0, 0.0, 0.0)
Values: TypeAlias = Floats | Callable[[float], Floats]


def bound(
    terms: Floats, values: Values, side: Literal[-1, 1], risk: float, span: range, near: int, step: float = 1
) -> int:
    """The lower (side 1) or upper (side -1) bound on the total, which ever misses with chance `risk`.

    Args:
        terms: One row of `Terms` a draw, in the order of drawing.
        values: The drawn rows' values, each missing one replaced by the worst for this side. They may
            depend on the candidate total.
        span: The totals that the labels leave possible.
        near: Where to start the search. It changes only the time taken.
        step: The unit of `span`, `near` and the result.
    """
    offset, weight, least, most, stake = terms.T
    stakes = _BOLDNESS * stake

    def stands(steps: int) -> bool:
        candidate = steps * step
        found = values(side * candidate) if callable(values) else values
        before = np.cumsum(found) - found
        # Negating everything turns an upper bound into a lower one.
        estimates = side * (before + offset + weight * found)
        floors = side * (before + (least if side == 1 else most))
        affordable = _MOST_AT_RISK / np.maximum(candidate - floors, 1e-9)
        growth = np.log1p(np.minimum(stakes, affordable) * (estimates - candidate)).cumsum(axis=1)
        wealth = _SHARES @ np.exp(np.clip(growth, -200, 200))
        return bool(wealth.max(initial=1.0) < 1 / risk)

    first, last = sorted((side * span[0], side * span[-1]))
    return side * first_true(stands, first, last, side * near)


def first_true(holds: Callable[[int], bool], first: int, last: int, near: int) -> int:
    """Where a condition that stays true once it is true begins, or `last` if it never does."""
    probe, step = min(max(near, first), last), 1
    while first < last:
        if not first <= probe < last:
            probe, step = (first + last) // 2, last - first
        if holds(probe):
            last, probe = probe, probe - step
        else:
            first, probe = probe + 1, probe + step
        step *= 4
    return first
