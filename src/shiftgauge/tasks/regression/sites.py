"""Correcting the belief by how it fares on the user's own labelled sites and groups.

Its misses are taken to be jointly normal. Any two sites share some of theirs, and two whose predictions have
moved alike share most. The source's groups share only the second part, and never narrow the interval.
"""

from collections.abc import Sequence

import numpy as np

from shiftgauge.core.arrays import Floats
from shiftgauge.tasks.belief import Belief
from shiftgauge.tasks.regression import learned
from shiftgauge.tasks.regression.reading import Statistics
from shiftgauge.tasks.summary import StressTest

_SHARED_BY_ALL, _SHARED_IF_ALIKE = 0.35, 0.5
# Two sites are alike within this share of their distance from the source, or within the least distance.
_ALIKE, _LEAST_DISTANCE = 0.5, 0.05
_MISS = 0.4
"""The deviation of the belief's miss."""
# The learned width counts for as much as this many of the user's sites.
_PRIOR_SITES = 4.0


def corrected(belief: Belief, own: Statistics, tests: Sequence[StressTest]) -> tuple[Belief, float | None]:
    """Also the bias that the sites suggest, over the mean absolute error."""
    known = {"lean", *Statistics._fields}
    sites = [test for test in tests if test.kind in ("site", "group") and known <= test.signals.keys()]
    if not sites:
        return belief, None
    read = [Statistics(*(site.signals[name] for name in Statistics._fields)) for site in sites]
    centres = np.array([learned.centre(one, learned.shipped(one.tier)) for one in read])
    values = np.maximum([site.value for site in sites], np.exp(centres - 3))
    misses, apart = np.log(values) - centres, np.array([site.kind == "site" for site in sites])
    noises = (np.array([site.doubt for site in sites]) / values) ** 2 + [1 / site.rows for site in sites]
    shared = _correlations([*read, own], np.append(apart, True))
    among, with_new = shared[:-1, :-1] + np.diag(noises / _MISS**2), shared[-1, :-1]
    weights, surprises = np.linalg.solve(among, np.column_stack([with_new, misses / _MISS])).T
    shift = float(weights @ misses)

    left = 1 - with_new[apart] @ np.linalg.solve(among[np.ix_(apart, apart)], with_new[apart])
    seen = (_PRIOR_SITES + (misses / _MISS * surprises)[apart].sum()) / (_PRIOR_SITES + apart.sum())
    scale = float(np.sqrt(left * max(seen, 0.5)))
    # The new rows may be as good as the best site, and as bad as the worst.
    scatter = np.sign(misses) * (np.abs(misses) - 2 * np.sqrt(noises)).clip(0)
    below = max(
        belief.below + (shift - min(scatter.min(), 0)) / learned.ONE_SIDE * (scale + 1) / 2, belief.below
    )
    above = max(belief.above * scale, (scatter.max() - shift) / learned.ONE_SIDE)
    above = max(above, (own.broken - belief.centre - shift) / learned.ONE_SIDE)
    lean = float(weights @ [site.signals["lean"] for site in sites])
    return belief.but(centre=belief.centre + shift, below=below, above=above), lean


def _correlations(sites: Sequence[Statistics], apart: Floats) -> Floats:
    moves = np.array([[one.low_move, one.middle_move, one.high_move] for one in sites])
    lengths = _LEAST_DISTANCE + _ALIKE * np.linalg.norm(moves, axis=1)
    # Gibbs's kernel stays a covariance when each point has a length of its own.
    squares = np.add.outer(lengths**2, lengths**2)
    gaps = ((moves[:, None] - moves) ** 2).sum(axis=2)
    alike = (2 * np.outer(lengths, lengths) / squares) ** 1.5 * np.exp(-gaps / squares)
    found = _SHARED_BY_ALL * np.outer(apart, apart) + _SHARED_IF_ALIKE * alike
    np.fill_diagonal(found, 1)
    return np.asarray(found)
