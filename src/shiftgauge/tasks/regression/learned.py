"""The belief about the log of the mean absolute error, before any label.

`python -m benchmarks.regression learn` derives coefficients.json. It calls `centre` and `reaches` on arrays.
"""

import json
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np

from shiftgauge.tasks.belief import Belief, reach
from shiftgauge.tasks.regression.reading import Statistics, Tier

ONE_SIDE = float(reach(0.95, 1, 0))
"""How many Student scales a 90% interval reaches on each side."""
_FURTHEST = 20


class Coefficients(NamedTuple):
    crowding: Sequence[float]
    """How many times its old share a cell may hold before its rows count as novel. Several are averaged."""
    novel: float
    """A novel row adds this many times the usual error."""
    disagreement: float
    below: float
    above: float
    """How far the 90% interval reaches, in logs, where nothing shows."""


@cache
def shipped(tier: Tier) -> Coefficients:
    stored = json.loads(files(__package__).joinpath("coefficients.json").read_text(encoding="utf-8"))
    return Coefficients(**stored[tier])


def centre(found: Statistics, by: Coefficients) -> Any:
    return found.calm + np.log1p(by.novel * found.novelty) + by.disagreement * found.disagreement


def reaches(found: Statistics, by: Coefficients) -> tuple[Any, Any]:
    """Whatever has moved may be harmless, and it may be a model that broke while the truths stayed."""
    middle = centre(found, by)
    above = np.hypot(by.above, np.log1p(2 * by.novel * found.blur))
    return by.below + np.maximum(middle - found.calm, 0), np.maximum(above, found.broken + by.below - middle)


def belief(found: Statistics, noise: float) -> Belief:
    """`noise` is the relative error of the source's own mean absolute error."""
    by = shipped(found.tier)
    middle, (below, above) = centre(found, by), reaches(found, by)
    return Belief(
        centre=middle,
        below=below / ONE_SIDE,
        above=above / ONE_SIDE,
        noise=noise,
        least=middle - _FURTHEST,
        most=middle + _FURTHEST,
    )
