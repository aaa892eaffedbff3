"""A sample that the user drew: whether it could be uniform, and the order in which to bet on it."""

import numpy as np

from shiftgauge.audit.pool import OUTSIDE, Part
from shiftgauge.core.arrays import Bools, Ints

# So seldom is an honest sample doubted.
_FALSE_ALARM = 1e-6
_STRETCHES = 10


def shuffled(rows: Ints, seed: int) -> Ints:
    """A uniform sample in a random order is a run of uniform draws. The given order may follow the labels."""
    rows = np.sort(rows)
    return np.random.default_rng([seed, *rows.tolist()]).permutation(rows)


def follows_scores(rows: Ints, part: Part) -> bool:
    """Whether the rows crowd into some decisions, or at some confidence or judgement, beyond any luck."""
    cells, sampled = (found[found != OUTSIDE] for found in (part.cells, part.cells[rows]))
    sets = np.vstack(
        [part.groups == np.unique(part.groups)[:, None], part.scores <= np.unique(part.scores)[:, None]]
    )
    for trait in () if part.traits is None else part.traits.T[:2]:
        sets = np.vstack([sets, trait <= np.quantile(trait, np.arange(_STRETCHES) / _STRETCHES)[:, None]])
    return _lopsided(sets, *(np.bincount(each, minlength=len(part.scores)) for each in (cells, sampled)))


def follows_order(rows: Ints, included: Ints) -> bool:
    """Whether they crowd into a stretch of the `included` rows, as the head of a file does."""
    stretches = np.arange(len(included)) * _STRETCHES // len(included)
    sampled = stretches[np.searchsorted(included, rows)]
    sets = np.vstack([np.tri(_STRETCHES), np.eye(_STRETCHES)]) > 0
    return _lopsided(sets, *(np.bincount(each, minlength=_STRETCHES) for each in (stretches, sampled)))


def _lopsided(sets: Bools, sizes: Ints, sampled: Ints) -> bool:
    """An exact test of each set of cells, given each cell's rows and how many of them were sampled."""
    from scipy.stats import hypergeom

    if not sampled.any():
        return False
    law, found = hypergeom(sizes.sum(), sets @ sizes, sampled.sum()), sets @ sampled
    return bool(2 * len(sets) * np.minimum(law.cdf(found), law.sf(found - 1)).min() < _FALSE_ALARM)
