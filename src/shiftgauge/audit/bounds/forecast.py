"""A rough count of the labels that a verdict still needs."""

import math

_ENOUGH_TO_EXTRAPOLATE = 20
_FIRST_GAP = 0.1


def labels_to_verdict(labelled: int, size: int, gap: float, reach: float, risk: float) -> int:
    """Assumes that the estimate stays `gap` from the requirement, and that the bound on that side, now
    `reach` from the estimate, closes in as √(1/labels − 1/size).
    """
    if labelled >= _ENOUGH_TO_EXTRAPOLATE and reach > 0:
        inverse = (1 / labelled - 1 / size) * (gap / reach) ** 2
    else:
        # So few labels say little about the gap. This is a sequential test of a fair coin.
        inverse = 2 * _FIRST_GAP**2 / math.log(1 / risk)
    return min(max(math.ceil(1 / (inverse + 1 / size)) - labelled, 1), size - labelled)
