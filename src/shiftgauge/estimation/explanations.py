"""Two accounts of the new scores, and how likely each is. No learned coefficient enters here.

In one, only the class shares have moved, and each class is as easy as before. In the other, the scores
have drifted, so lopsided decisions are mistakes. docs/method.md explains both.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_ndtr

from shiftgauge.estimation.evidence import Evidence
from shiftgauge.estimation.neighbours import smoothed_value

# Before the test, drift is as likely as not, and its misfit is exponential with this mean.
_TYPICAL_MISFIT = 0.2
# The misfit's tails are heavier than normal, and a misfit this small is harmless at any sample size.
_NOISE_MARGIN, _NEGLIGIBLE_MISFIT = 1.4, 0.004
_STUCK_SHARE, _STUCK_EXCESS = 0.95, 0.15
_CLUSTERED = ("anchored", "clustered", "clustered_features", "clustered_pair")


@dataclass(frozen=True)
class Explanations:
    source_accuracy: float
    drift_chance: float
    if_shares_moved: float
    """The accuracy under the first account."""
    drift_change: float
    """The change in accuracy under the second, as the corrected posteriors read it."""
    lift: float
    """How far that reading is above the rival one: matching's against clustering's, or the reverse."""
    correction: float
    """What that reading missed on the stress tests that resemble the new data."""
    at_face_value: float
    """The accuracy if the model's confidence could be believed."""
    by_chance: float
    """The accuracy of decisions that ignore the rows, where the class shares are known, and otherwise 0."""
    share_change: float
    top_share: float
    stuck: bool
    classes: int
    source_rows: float
    rows: float
    recall_noise: float


def is_stuck(signals: Mapping[str, float]) -> bool:
    return signals["top_share"] >= _STUCK_SHARE and signals["top_excess"] > _STUCK_EXCESS


def drift_chance(signals: Mapping[str, float]) -> float:
    """The posterior probability that more than the class shares has changed."""
    if is_stuck(signals):  # A broken model is more common than a site with only one class.
        return 1.0
    noise = np.hypot(_NOISE_MARGIN * signals["misfit_noise"], _NEGLIGIBLE_MISFIT)
    misfit = max(signals["misfit"], 0.0)
    under_drift = -misfit / _TYPICAL_MISFIT - np.log(_TYPICAL_MISFIT) + log_ndtr(misfit / noise)
    under_shares = -((misfit / noise) ** 2) / 2 - np.log(noise * np.sqrt(2 * np.pi))
    return float(expit(under_drift - under_shares))


def _matching(evidence: Evidence) -> list[str]:
    return ["matched_pair" if evidence.shares_known and "matched_pair" in evidence.signals else "matched"]


def _clustering(evidence: Evidence) -> list[str]:
    return [name for name in _CLUSTERED if name in evidence.signals]


def judges(evidence: Evidence) -> list[str]:
    """The corrected posteriors whose mean reads the drift. Clustering only helps where shares are unknown."""
    return _matching(evidence) if evidence.shares_known else _clustering(evidence)


def explanations_of(evidence: Evidence) -> Explanations:
    def change(names: list[str]) -> float:
        return float(evidence.changes(names, [evidence.signals]).mean())

    names = judges(evidence)
    kinds = ("shift",) if evidence.shares_known else ("shift", "crossed")
    return Explanations(
        source_accuracy=evidence.source_accuracy,
        drift_chance=drift_chance(evidence.signals),
        if_shares_moved=evidence.source_accuracy + change(["label_shift"]),
        drift_change=change(names),
        lift=change(names) - min(change(_matching(evidence)), change(_clustering(evidence))),
        correction=_missed(evidence, names, kinds),
        at_face_value=evidence.source_accuracy + change(["ac"]),
        by_chance=min(evidence.by_chance, evidence.source_accuracy),
        share_change=evidence.signals["share_change"],
        top_share=evidence.signals["top_share"],
        stuck=is_stuck(evidence.signals),
        classes=evidence.classes,
        source_rows=evidence.source_rows,
        rows=evidence.rows,
        recall_noise=evidence.signals["label_shift_noise"],
    )


def _missed(evidence: Evidence, names: list[str], kinds: tuple[str, ...]) -> float:
    tests = evidence.of_kind(*kinds)
    read = evidence.changes(names, [test.signals for test in tests]).mean(axis=1)
    true = np.array([test.accuracy for test in tests]) - evidence.source_accuracy
    return smoothed_value(evidence, tests, true - read)
