"""A guess at each cell's mean value, refitted as labels come. A bad one costs width, never validity."""

import numpy as np

from shiftgauge.audit.pool import Part
from shiftgauge.core.arrays import Floats

_TRUST_IN_HOPE = 0.5
_LEVEL_SPREAD = 1.5
_SLOPE, _SLOPE_SPREAD = 0.8, 0.4
_CLASS_SPREAD = 0.9
# In standard deviations of the values: the slope on the judges' consensus, and on any of their other traits.
CONSENSUS, CONSENSUS_SPREAD, TRAIT_SPREAD = 0.4, 0.3, 0.4
_USUAL_DEVIATION = 2.2
_NEWTON_STEPS = 8


class Guesser:
    """Logistic regression on a cell's score, predicted class and judges' traits, with Gaussian priors."""

    def __init__(self, part: Part) -> None:
        classes = np.eye(int(part.groups.max(initial=0)) + 1)[part.groups]
        self._design = np.column_stack([np.ones(len(classes)), part.scores, classes])
        self._traits = np.zeros((len(classes), 0)) if part.traits is None else part.traits
        hope, traits = min(max(part.hope, 1e-3), 1 - 1e-3), self._traits.shape[1]
        prior = [_TRUST_IN_HOPE * np.log(hope / (1 - hope)), _SLOPE] + [0.0] * classes.shape[1]
        spreads = [_LEVEL_SPREAD, _SLOPE_SPREAD] + [_CLASS_SPREAD] * classes.shape[1]
        if traits:
            prior += [CONSENSUS] + [0.0] * (traits - 1)
            spreads += [CONSENSUS_SPREAD] + [TRAIT_SPREAD] * (traits - 1)
        self._prior, self._firmness = np.array(prior), np.diag(np.array(spreads) ** -2)

    def fit(
        self, labelled: Floats, totals: Floats, dispersion: float = 1, deviation: float = _USUAL_DEVIATION
    ) -> Floats:
        """Each cell's mean from 0 to 1, given how many of its rows have labels and their total.

        Args:
            dispersion: The values' variance, as a share of what values of 0 and 1 would have.
            deviation: Their standard deviation, on the scale of log-odds.
        """
        design, coefficients = np.hstack([self._design, deviation * self._traits]), self._prior
        labelled, totals = labelled / dispersion, totals / dispersion
        # Starting from the observed rates keeps Newton's method from overshooting.
        means = (totals + 0.5) / (labelled + 1)
        log_odds = np.log(means / (1 - means))
        for _ in range(_NEWTON_STEPS):
            weights = labelled * means * (1 - means)
            pull = design.T @ (weights * log_odds + totals - labelled * means) + self._firmness @ self._prior
            coefficients = np.linalg.solve((design.T * weights) @ design + self._firmness, pull)
            previous, log_odds = log_odds, np.clip(design @ coefficients, -12, 12)
            means = 1 / (1 + np.exp(-log_odds))
            if np.abs(log_odds - previous).max(initial=0) < 0.3:
                break
        return means
