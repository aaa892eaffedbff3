"""The default belief: the explanations, blended, with a width learned from real shifts.

`python -m benchmarks.learn` derives coefficients.json. It calls these functions on arrays of explanations,
which is why they use NumPy for scalar sums.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from shiftgauge.estimation.evidence import sampling_variance
from shiftgauge.estimation.explanations import Explanations
from shiftgauge.tasks.belief import Belief

LEARNED_LEVEL = 0.9
HIGHEST_SUPPORTED_LEVEL = 0.95


class Coefficients(NamedTuple):
    drift: float = -1.0
    drift_by_misfit: float = 1.0
    drift_by_skill: float = 2.0
    drift_by_collapse: float = 1.0
    label_shift: float = -3.0
    label_shift_by_skill: float = 4.0
    matched: float = 0.3
    fall: float = 0.5
    trust: float = 0.5
    unseen: float = 0.03
    below: float = 0.2
    above: float = 0.2
    spread: float = 1.0


@cache
def shipped(shares_known: bool) -> Coefficients:
    return Coefficients()


def weights(found: Explanations, by: Coefficients) -> tuple[Any, Any, Any, Any]:
    drift = expit(
        by.drift
        + by.drift_by_misfit * (np.log(found.misfit + 0.003) + 3)
        + by.drift_by_skill * found.skill
        + by.drift_by_collapse * found.collapse
    )
    label_shift = expit(by.label_shift + by.label_shift_by_skill * found.skill)
    return (
        (1 - drift) * (1 - label_shift),
        (1 - drift) * label_shift,
        drift * by.matched,
        drift * (1 - by.matched),
    )


def belief(found: Explanations, by: Coefficients) -> Belief:
    changes = found.if_covariate_shift, found.if_label_shift, found.if_matched, found.if_clustered
    change = sum(w * c for w, c in zip(weights(found, by), changes, strict=True))
    centre = float(np.clip(found.source_accuracy + change, 0.01, 1))
    unit = np.sqrt(centre * (1 - centre) + 0.01)
    side = float(unit * np.hypot(by.unseen, 0.2 * np.sqrt(abs(change))))
    return Belief(
        centre=centre,
        below=side,
        above=side,
        noise=float(np.sqrt(sampling_variance(centre, found.rows, found.source_rows))),
    )
