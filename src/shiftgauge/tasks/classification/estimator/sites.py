"""Correcting the default estimate by how it fares on the user's own labelled sites and groups.

The estimate's errors are taken to be jointly normal, in units of their learned deviations. Any two of one
user's sites share a little of their error, and two whose scores have moved alike share most of it.
"""

from dataclasses import replace

import numpy as np
from scipy.spatial.distance import cdist

from shiftgauge.core.arrays import Floats
from shiftgauge.tasks.belief import Belief
from shiftgauge.tasks.classification.estimator import learned
from shiftgauge.tasks.classification.estimator.evidence import Evidence, sampling_variance
from shiftgauge.tasks.classification.estimator.explanations import Explanations, explanations_of
from shiftgauge.tasks.classification.estimator.learned import Coefficients
from shiftgauge.tasks.summary import StressTest

_SHARED_BY_ALL, _SHARED_IF_ALIKE = 0.3, 0.65
# Two sites are alike if they are about this far apart, as a share of how far they are from the source.
_ALIKE = 0.25
# The benchmark's width counts for as much as this many of the user's sites.
_PRIOR_SITES = 6.0
# The deviation of a Student variable is √3 times its scale, but its bulk is narrower.
_DEVIATION_PER_SCALE = 1.4


def corrected(belief: Belief, own: Explanations, evidence: Evidence, coefficients: Coefficients) -> Belief:
    return weighed(belief, own, evidence, coefficients)[0]


def weighed(
    belief: Belief, own: Explanations, evidence: Evidence, coefficients: Coefficients
) -> tuple[Belief, list[tuple[StressTest, float]]]:
    """The corrected belief, and each site with the share of its error that was passed on."""
    sites = [(site, read) for site in evidence.of_kind("site", "group") if (read := _read(site, evidence))]
    if not sites:
        return belief, []
    beliefs = [learned.belief(read, coefficients) for _, read in sites]
    errors = np.array([site.value - found.centre for (site, _), found in zip(sites, beliefs, strict=True)])
    noises = [site.doubt**2 + sampling_variance(site.value, site.rows) for site, _ in sites]
    deviations = np.array([_DEVIATION_PER_SCALE * (one.below + one.above) / 2 for one in (*beliefs, belief)])
    covariance = _correlations([*(read for _, read in sites), own], deviations) * np.outer(*[deviations] * 2)
    among, with_new = covariance[:-1, :-1] + np.diag(noises), covariance[-1, :-1]
    weights, surprises = np.linalg.solve(among, np.column_stack([with_new, errors])).T
    left = 1 - weights @ with_new / covariance[-1, -1]
    scale = float(np.sqrt(left * (_PRIOR_SITES + errors @ surprises) / (_PRIOR_SITES + len(sites))))
    centre = float(np.clip(belief.centre + weights @ errors, 0, 1))
    shares = [(site, weight) for (site, _), weight in zip(sites, weights.tolist(), strict=True)]
    return belief.but(centre=centre, below=belief.below * scale, above=belief.above * scale), shares


def _read(site: StressTest, evidence: Evidence) -> Explanations | None:
    """A site as if it were the new data, and so with its class shares if theirs are known."""
    stored = site.signals_in_shares if evidence.shares_known else site.signals
    signals = {name: stored[name] for name in evidence.signals if name in stored}
    return explanations_of(replace(evidence, signals=signals, rows=site.rows)) if signals else None


def _correlations(sites: list[Explanations], deviations: Floats) -> Floats:
    moves = np.array([site.moves for site in sites])
    lengths = np.linalg.norm(moves, axis=1) + 1e-9
    # Directions and log lengths, so that nearness is relative to the size of the shift.
    places = np.column_stack([moves / lengths[:, None], np.log(lengths)])
    alike = np.exp(-cdist(places, places, "sqeuclidean") / (2 * _ALIKE**2))
    # A calm site says little about a stormy one.
    as_stormy = np.minimum.outer(deviations, deviations) / np.maximum.outer(deviations, deviations)
    own = (1 - _SHARED_BY_ALL - _SHARED_IF_ALIKE) * np.eye(len(sites))
    return np.asarray(_SHARED_BY_ALL * as_stormy + _SHARED_IF_ALIKE * alike + own)
