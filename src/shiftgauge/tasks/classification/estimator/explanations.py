"""What the change in accuracy would be under each explanation of the new scores. Nothing here is learned.

The population may have changed (covariate shift), or the prevalence of the classes (label shift), or the
scores themselves (drift). docs/method.md explains each.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import expit, log_ndtr

from shiftgauge.core.arrays import Floats
from shiftgauge.tasks.classification.estimator.evidence import Evidence
from shiftgauge.tasks.classification.estimator.neighbours import smoothed_value

# Before the test, drift is as likely as not, and its misfit is exponential with this mean.
_TYPICAL_MISFIT = 0.2
# The misfit's tails are heavier than normal, and a misfit this small is harmless at any sample size.
_NOISE_MARGIN, _NEGLIGIBLE_MISFIT = 1.4, 0.004
# From here to there, one class takes so many decisions that other class shares cease to be a likely cause.
_COLLAPSING = 0.85, 0.95
_CLUSTERED = ("anchored", "clustered", "clustered_features", "clustered_pair")


@dataclass(frozen=True)
class Explanations:
    source_accuracy: float
    if_covariate_shift: float
    """The change in calibrated confidence."""
    if_label_shift: float
    if_matched: float
    """Under drift, if the class shares are as assumed."""
    if_clustered: float
    """Under drift, if they are only roughly so."""
    correction: float
    """What the last missed on the model's stress tests that resemble the new data."""
    stressed: bool
    shares_known: bool
    misfit: float
    misfit_noise: float
    collapse: float
    """If nearly all decisions are of one class, the logarithm of how far that exceeds its assumed share."""
    skill: float
    source_rows: float
    rows: float

    @cached_property
    def oddity(self) -> Any:
        """The misfit, raised by a collapse: a broken model is more common than a site of one class."""
        return self.misfit + _TYPICAL_MISFIT * self.collapse**3

    @cached_property
    def drift_chance(self) -> Any:
        """The posterior probability that more than the class shares has changed."""
        noise, misfit = np.hypot(_NOISE_MARGIN * self.misfit_noise, _NEGLIGIBLE_MISFIT), self.oddity
        under_drift = -misfit / _TYPICAL_MISFIT - np.log(_TYPICAL_MISFIT) + log_ndtr(misfit / noise)
        under_shares = -((misfit / noise) ** 2) / 2 - np.log(noise * np.sqrt(2 * np.pi))
        return expit(under_drift - under_shares)

    @property
    def moves(self) -> Floats:
        """Where the new data lies, as seen from the source."""
        changes = self.if_covariate_shift, self.if_label_shift, self.if_matched, self.if_clustered
        return np.array([*changes, self.misfit, self.collapse / 4])


def judges(evidence: Evidence) -> list[str]:
    """The clustered posteriors whose mean reads the drift."""
    return [name for name in _CLUSTERED if name in evidence.signals]


def explanations_of(evidence: Evidence) -> Explanations:
    signals = evidence.signals
    top_share, assumed = signals["top_share"], signals["top_share"] - signals["top_excess"]
    return Explanations(
        source_accuracy=evidence.source_accuracy,
        # A leaflet of format 1 has only the cruder of each pair.
        if_covariate_shift=evidence.change("expected" if "expected" in signals else "calibrated"),
        if_label_shift=evidence.change("reweighted" if "reweighted" in signals else "label_shift"),
        if_matched=evidence.change("matched"),
        if_clustered=evidence.change(*judges(evidence)),
        correction=_missed(evidence) if evidence.model_stressed and not evidence.shares_known else 0.0,
        stressed=evidence.model_stressed,
        shares_known=evidence.shares_known,
        misfit=max(signals["misfit"], 0.0),
        misfit_noise=signals["misfit_noise"],
        collapse=float(
            np.interp(top_share, _COLLAPSING, (0, 1)) * np.log(max(top_share / max(assumed, 1e-4), 1))
        ),
        skill=evidence.skill,
        source_rows=evidence.source_rows,
        rows=evidence.rows,
    )


def _missed(evidence: Evidence) -> float:
    tests = evidence.of_kind("shift", "crossed")
    read = evidence.changes(judges(evidence), [test.signals for test in tests]).mean(axis=1)
    true = np.array([test.value for test in tests]) - evidence.source_accuracy
    return smoothed_value(evidence, tests, true - read)
