"""Correcting the default estimate by how it fares on the user's own labelled sites and groups.

Errors are taken in units of the interval's learned deviation. Part of each is common to all of one
user's sites, and that part is estimated and removed. What is left rescales the width.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from shiftgauge.estimation import learned
from shiftgauge.estimation.evidence import Evidence, StressTest, sampling_variance
from shiftgauge.estimation.explanations import Explanations, explanations_of
from shiftgauge.estimation.learned import Coefficients

_COMMON_SHARE = 0.3
# The benchmark's width counts for as much as this many of the user's sites.
_PRIOR_SITES = 6.0


class Correction(NamedTuple):
    offset: float = 0.0
    scale: float = 1.0


def _deviation(accounts: Explanations, coefficients: Coefficients) -> float:
    reach = (coefficients.below + coefficients.above) / 2 * learned.doubt(accounts, coefficients)
    return float(max(reach / ndtri((1 + learned.LEARNED_LEVEL) / 2), 0.01))


def site_accounts(evidence: Evidence) -> list[tuple[StressTest, Explanations]]:
    """Each labelled site and group, read as if it were the new data."""

    def read(site: StressTest) -> Explanations:
        signals = {name: site.signals[name] for name in evidence.signals}
        return explanations_of(
            replace(evidence, signals=signals, rows=site.rows, shares_known=False, by_chance=0)
        )

    return [(site, read(site)) for site in evidence.of_kind("site", "group")]


def correction(
    sites: list[tuple[StressTest, Explanations]], accounts: Explanations, coefficients: Coefficients
) -> Correction:
    if not sites:
        return Correction()
    wanted = _deviation(accounts, coefficients)
    deviations = np.array([_deviation(read, coefficients) for _, read in sites])
    noises = np.array([sampling_variance(site.accuracy, site.rows) for site, _ in sites])
    errors = np.array([site.accuracy - learned.centre(read, coefficients) for site, read in sites])
    units = errors / np.sqrt(deviations**2 + noises)
    # A small site says little, and a calm one says little about a stormy one.
    weights = deviations**2 / (deviations**2 + noises) * np.minimum(1, deviations / wanted) ** 2
    precision = weights.sum() + (1 - _COMMON_SHARE) / _COMMON_SHARE
    common = weights @ units / precision
    scatter = (_PRIOR_SITES + weights @ (units - common) ** 2) / (_PRIOR_SITES + weights.sum())
    return Correction(float(common * wanted), float(np.sqrt(scatter)))
