"""The default estimate: the two accounts, blended, with a width learned from real shifts.

`python -m benchmarks.learn` derives coefficients.json. It calls these functions on arrays of accounts,
which is why they use NumPy for scalar sums.
"""

import json
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logit, ndtri

from shiftgauge.estimation.evidence import Evidence, Interval, sampling_variance
from shiftgauge.estimation.explanations import Explanations

LEARNED_LEVEL = 0.9
HIGHEST_SUPPORTED_LEVEL = 0.95
# No signal sees a change in the labels alone, so some width remains however calm the scores look.
_UNSEEN_SHIFT = 0.08
# Matching to shares that a small sample only roughly has: this much error for each √(classes / rows).
_SHARE_NOISE = 0.3
_ONE_CLASS = 0.99


class Coefficients(NamedTuple):
    stretch: float
    """How much further real shifts fall than the corrected posteriors say."""
    trust: float
    """The weight of the stress tests' correction."""
    below: float
    above: float
    """The interval's reach on each side, for each unit of doubt."""


def tier_of(evidence: Evidence) -> str:
    """How much there is to go on. Each tier has its own coefficients."""
    tier = "scores"
    if evidence.model_stressed and "invariance" in evidence.signals:
        tier = "pair" if "gde" in evidence.signals else "model"
    return f"{tier}+shares" if evidence.shares_known else tier


@cache
def shipped() -> dict[str, Coefficients]:
    stored = json.loads(files(__package__).joinpath("coefficients.json").read_text(encoding="utf-8"))
    return {tier: Coefficients(**values) for tier, values in stored.items()}


def if_drifted(accounts: Explanations, coefficients: Coefficients) -> Any:
    source, floor = accounts.source_accuracy, accounts.by_chance
    read = np.clip(source + accounts.drift_change + coefficients.trust * accounts.correction, floor, 1)
    further = coefficients.stretch * np.maximum(source - read, 0) * np.sqrt(read - floor)
    return np.maximum(read - further, floor)


def centre(accounts: Explanations, coefficients: Coefficients) -> Any:
    chance = accounts.drift_chance
    return np.clip(
        chance * if_drifted(accounts, coefficients) + (1 - chance) * accounts.if_shares_moved, 0, 1
    )


def _spread(accuracy: Any) -> Any:
    """Errors are larger at middling accuracies, as a proportion's are."""
    bounded = np.clip(accuracy, 0.03, 0.97)
    return np.sqrt(bounded * (1 - bounded))


def noise(accounts: Explanations, coefficients: Coefficients) -> Any:
    """The deviation that theory gives: both samples, the shares, and not knowing which account holds."""
    value, chance = centre(accounts, coefficients), accounts.drift_chance
    gap = if_drifted(accounts, coefficients) - accounts.if_shares_moved
    return np.sqrt(
        sampling_variance(value, accounts.source_rows, accounts.rows)
        + (1 - chance) * accounts.recall_noise**2
        + chance * (_SHARE_NOISE * _spread(value)) ** 2 * accounts.classes / accounts.rows
        + chance * (1 - chance) * gap**2
    )


def doubt(accounts: Explanations, coefficients: Coefficients) -> Any:
    """Grows with how far the estimate had to overrule the scores, in confidence and in class shares."""
    value = centre(accounts, coefficients)
    overruled = (np.abs(accounts.at_face_value - value) + accounts.share_change) / 2
    return _spread(value) * np.sqrt(overruled * (0.25 + 0.75 * accounts.drift_chance))


def reaches(
    accounts: Explanations, coefficients: Coefficients, level: float, scale: float = 1.0
) -> tuple[Any, Any]:
    """How far the interval goes below and above the centre. `scale` multiplies the learned part."""
    sampled = ndtri((1 + level) / 2) * noise(accounts, coefficients)
    # Real errors have heavier tails than normal ones, so other levels follow the logistic distribution.
    tail = logit((1 + level) / 2) / logit((1 + LEARNED_LEVEL) / 2)
    unseen = _UNSEEN_SHIFT * _spread(centre(accounts, coefficients))
    unit = scale * doubt(accounts, coefficients)
    # Where two readings differ, only the stress tests can vouch for the higher one.
    unvouched = accounts.drift_chance * (1 - coefficients.trust) * accounts.lift
    sides = np.hypot(coefficients.below * unit, unvouched), coefficients.above * unit
    below, above = (np.hypot(sampled, tail * np.hypot(unseen, side)) for side in sides)
    # Nothing can be promised of a model that gives one answer to everything.
    return np.where(accounts.stuck & (accounts.top_share >= _ONE_CLASS), 1.0, below), above


def estimate(
    accounts: Explanations, coefficients: Coefficients, level: float, offset: float = 0.0, scale: float = 1.0
) -> Interval:
    return Interval.around(
        centre(accounts, coefficients) + offset, *reaches(accounts, coefficients, level, scale)
    )
