"""Bounds on a count from a plain random sample whose size was fixed in advance."""

from functools import lru_cache

from shiftgauge.audit.bounds.betting import first_true


@lru_cache(maxsize=1024)
def least_count(hits: int, sample: int, pool: int, risk: float) -> int:
    """The fewest hits in the pool under which this many in the sample have a chance above `risk`.

    >>> least_count(hits=10, sample=10, pool=20, risk=0.05)
    17
    """
    from scipy.stats import hypergeom

    def plausible(count: int) -> bool:
        return bool(hypergeom.sf(hits - 1, pool, count, sample) > risk)

    return first_true(plausible, hits, pool - (sample - hits), near=hits * pool // max(sample, 1))
