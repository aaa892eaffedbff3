"""Optimal transport of rows to classes, on samples small enough that the cost stays linear in the rows.

Each class's share is rounded, up or down, to a whole number of rows, which makes it an assignment problem.
That is the tolerance: the plan is exact, to 12 decimals, for shares that are each less than a row from
those asked for. So with n rows and K classes, the mean is within K / 2n of that of the unrounded plan.
"""

import numpy as np
from scipy.optimize import linear_sum_assignment

from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.core.sampling import evenly

_MOST_ROWS = 1000
# Fewer rows than this are repeated, so that rounding to whole rows costs them no more.
_FEWEST_ROWS = 200
# Past this, probabilities differ by the order of a sum, and the order of the classes must break no tie.
_DECIMALS = 12


def transported_confidence(probabilities: Floats, shares: Floats) -> Floats:
    """Each row's probability for the class that it is sent to, when the classes must have `shares`."""
    # Classes and rows are sorted by name-free keys. Neighbouring classes are then about as much in excess,
    # so their rounding errors cancel, and the sample mirrors the whole under any order of the classes.
    rows, shares = len(probabilities), shares / shares.sum()
    keys = [np.sqrt(np.arange(rows) / rows) @ probabilities / rows, probabilities.mean(axis=0) - shares]
    classes = np.lexsort(np.round(keys, _DECIMALS))
    gains = probabilities[:, classes].round(_DECIMALS)
    top, confidence = gains.argmax(axis=1), gains.max(axis=1)
    sample = evenly(np.lexsort((confidence, np.bincount(top, confidence)[top])), _MOST_ROWS)

    parts = sample.repeat(-(-_FEWEST_ROWS // rows))
    ends = np.round(shares[classes].cumsum().round(_DECIMALS) * len(parts))
    sizes = np.diff(ends, prepend=0).astype(int)
    sent = classes[sizes > 0][_assigned(gains[parts][:, sizes > 0], sizes[sizes > 0])]
    return np.asarray(probabilities[parts, sent].reshape(len(sample), -1).mean(axis=1))


def _assigned(gains: Floats, sizes: Ints) -> Ints:
    """The column for each row that gains most in all, when each column takes `sizes` rows."""
    if len(sizes) == 1:
        return np.zeros(len(gains), dtype=int)
    # Neither the prices nor taking the surest rows first changes the best plan. They spare the search.
    costs = _prices(gains, sizes) - gains
    order = _leads(-costs).max(axis=1).argsort(kind="stable")[::-1]
    places = linear_sum_assignment(costs[order].repeat(sizes, axis=1))[1]
    return np.asarray(np.arange(len(sizes)).repeat(sizes)[places[order.argsort()]])


def _prices(gains: Floats, sizes: Ints) -> Floats:
    """What to charge for each column, so that about `sizes` rows prefer it. Large columns need it most."""
    prices, columns = np.zeros(len(sizes)), np.arange(len(sizes))
    for _ in range(2 * (len(gains) // len(sizes) - 1)):
        leads = _leads(gains - prices)
        if ((leads > 10.0**-_DECIMALS).sum(axis=0) - sizes).clip(0).sum() <= len(sizes) // 2:
            break
        leads.sort(axis=0)
        # Half of what would settle each column alone, as they all move at once. Two columns need one step.
        prices += (leads[-sizes, columns] + leads[-sizes - 1, columns]) / 4
    return prices


def _leads(gains: Floats) -> Floats:
    """How much more each row gains from each column than from the best of the others."""
    second, best = np.hsplit(np.sort(gains, axis=1)[:, -2:], 2)
    return np.asarray(gains - np.where(gains == best, second, best))
