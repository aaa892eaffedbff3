"""The default belief: the explanations, blended, with a width learned from real shifts.

`python -m benchmarks.learn` derives coefficients.json. It calls these functions on arrays of explanations,
which is why they use NumPy for scalar sums. docs/method.md gives the formulas in words.
"""

import json
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from shiftgauge.tasks.belief import Belief
from shiftgauge.tasks.classification.estimator.evidence import sampling_variance
from shiftgauge.tasks.classification.estimator.explanations import Explanations

LEARNED_LEVEL = 0.9


class Coefficients(NamedTuple):
    """The first five place the centre, the next five size the sides, and the last serves other metrics."""

    drift: float
    drift_by_skill: float
    """Where the scores tell little of the class, odd scores are mostly a new population."""
    matched: float
    """How far a log's reading of drift leans from clustering to matching."""
    trust: float
    """The weight of the stress tests' correction."""
    stretch: float
    """How much further real drift falls than the corrected posteriors say."""
    unseen: float
    """The scale of a shift that no signal sees."""
    below: float
    above: float
    """The scale on each side that comes with scores that no class shares explain."""
    rival: float
    """The scale that comes with a gap between the explanations."""
    with_model: float
    """A factor on the last three, if the model itself was stressed."""
    spread: float
    """See `Outlook.spread`."""


@cache
def shipped(shares_known: bool) -> Coefficients:
    stored = json.loads(files(__package__).joinpath("coefficients.json").read_text(encoding="utf-8"))
    return Coefficients(**stored["shares known" if shares_known else "shares unknown"])


def _drift_weight(found: Explanations, by: Coefficients) -> Any:
    earned = found.drift_chance * expit(by.drift + by.drift_by_skill * np.log(found.skill + 0.02))
    # Matching to the true shares is right whether or not the scores have drifted.
    return np.where(found.shares_known, 1, earned)


def _matched_weight(found: Explanations, by: Coefficients) -> Any:
    return np.where(found.shares_known, 1, np.where(found.stressed, 0, by.matched))


def weights(found: Explanations, by: Coefficients) -> tuple[Any, Any, Any, Any]:
    """Of the posteriors under covariate shift, under label shift, matched and clustered."""
    drift, matched = _drift_weight(found, by), _matched_weight(found, by)
    harmless = (1 - drift) * (1 - found.skill**2), (1 - drift) * found.skill**2
    return *harmless, drift * matched, drift * (1 - matched)


def _if_harmless(found: Explanations) -> Any:
    """The change if the scores still hold. The more they tell of the class, the more they show its share."""
    return (1 - found.skill**2) * found.if_covariate_shift + found.skill**2 * found.if_label_shift


def _if_drifted(found: Explanations, by: Coefficients) -> Any:
    matched = _matched_weight(found, by)
    read = matched * found.if_matched + (1 - matched) * found.if_clustered + by.trust * found.correction
    return read + by.stretch * np.minimum(read, 0) * np.sqrt(np.clip(found.source_accuracy + read, 1e-3, 1))


def centre(found: Explanations, by: Coefficients) -> Any:
    drift = _drift_weight(found, by)
    change = (1 - drift) * _if_harmless(found) + drift * _if_drifted(found, by)
    return np.clip(found.source_accuracy + change, 0, 1)


def doubts(found: Explanations, by: Coefficients) -> tuple[Any, Any, Any]:
    """The misfit that is more than noise, and how far a rival explanation lies below and above."""
    gap = _if_harmless(found) - _if_drifted(found, by)
    unheeded = np.maximum(gap, 0) * (1 - _drift_weight(found, by))
    return np.sqrt(found.oddity) * found.drift_chance, unheeded, np.abs(gap)


def unit_of(accuracy: Any) -> Any:
    """Errors are larger at middling accuracies, as a proportion's are."""
    return np.sqrt(np.clip(accuracy, 0.03, 0.97) * np.clip(1 - accuracy, 0.03, 0.97))


def scales(
    found: Explanations, by: Coefficients, middle: Any, doubted: tuple[Any, Any, Any]
) -> tuple[Any, ...]:
    """The Student scales below and above the centre, and the deviation that sampling adds."""
    misfit, lower, higher = doubted
    unit = unit_of(middle)
    factor = np.where(found.stressed, by.with_model, 1)
    below, above = (
        unit * np.sqrt(by.unseen**2 + factor**2 * (side**2 * misfit + by.rival**2 * gap))
        for side, gap in ((by.below, lower), (by.above, higher))
    )
    return below, above, np.sqrt(sampling_variance(middle, found.source_rows, found.rows))


def belief(found: Explanations, by: Coefficients) -> Belief:
    middle = centre(found, by)
    below, above, noise = map(float, scales(found, by, middle, doubts(found, by)))
    return Belief(centre=float(middle), below=below, above=above, noise=noise)
