"""Seeded samples of rows."""

import numpy as np

from shiftgauge.core.arrays import Floats, Ints


def at_most(count: int, most: int, seed: int) -> Ints:
    """All the rows, or a plain random sample of `most` of them, in order."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(seed).choice(count, most, replace=False))


def evenly(order: Ints, most: int, offset: float = 0.5) -> Ints:
    """At most `most` rows, evenly spaced along `order`, so that they mirror whatever it is sorted by."""
    if len(order) <= most:
        return order
    return order.take(((np.arange(most) + offset) * len(order) / most).astype(int))


def with_shares(labels: Ints, shares: Floats, count: int, rng: np.random.Generator) -> Ints:
    """`count` rows in the given class shares. A row repeats only once its class is used up."""
    order = np.argsort(labels, kind="stable")
    bounds = np.searchsorted(labels[order], np.arange(len(shares) + 1))
    shares = shares * (np.diff(bounds) > 0)
    wanted = rng.multinomial(count, shares / shares.sum())
    parts = [
        np.resize(rng.permutation(order[bounds[k] : bounds[k + 1]]), wanted[k]) for k in wanted.nonzero()[0]
    ]
    return np.concatenate(parts)
