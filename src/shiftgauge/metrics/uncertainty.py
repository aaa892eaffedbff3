"""How unsure a model is. None of this needs labels."""

import numpy as np
from numpy.typing import ArrayLike

from shiftgauge.core.arrays import Floats
from shiftgauge.core.checks import whole
from shiftgauge.metrics.scored import Scores, finite, predictions_of

# A uniform row's entropy can exceed ln K by this much in floating point.
_ROUNDING = 1e-12


def entropy(scores: Scores) -> Floats:
    """Each row's predictive entropy, −Σ_k p_k ln p_k, from 0 (sure) to ln K (no idea).

    >>> entropy([[0.5, 0.5], [1.0, 0.0]]).round(4).tolist()
    [0.6931, 0.0]
    """
    logs = predictions_of(scores).log_probabilities
    return np.asarray(np.abs(np.einsum("ij,ij->i", np.exp(logs), logs)))


def entropy_density(scores: Scores, bins: int = 20) -> tuple[Floats, Floats]:
    """A histogram of the entropies with an area of 1: its heights, and its bins' edges from 0 to ln K.

    >>> entropy_density([[0.5, 0.5], [1.0, 0.0]], bins=2)[0].round(2).tolist()
    [1.44, 1.44]
    """
    whole(bins, "bins")
    predictions = predictions_of(scores)
    most = np.log(len(predictions.classes))
    return np.histogram(entropy(predictions).clip(0, most), bins, (0, most), density=True)


def entropy_cdf(scores: Scores, at: ArrayLike) -> Floats:
    """The distribution function: the share of rows whose entropy is at most each value of `at`.

    >>> entropy_cdf([[0.5, 0.5], [1.0, 0.0]], [0.1, 0.7]).tolist()
    [0.5, 1.0]
    """
    ordered = np.sort(entropy(scores))
    return np.searchsorted(ordered, finite(at) + _ROUNDING, side="right") / len(ordered)
