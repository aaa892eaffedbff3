"""Linear regression of the change in accuracy on the changes in the signals, as earlier work did."""

import numpy as np
from scipy.special import ndtri

from shiftgauge.tasks.belief import Interval
from shiftgauge.tasks.classification.estimator.evidence import Evidence, sampling_variance
from shiftgauge.tasks.classification.estimator.neighbours import standardised

_RIDGE = 1.0


def estimate(evidence: Evidence, level: float) -> Interval:
    """The interval comes from the stress tests' leave-one-out residuals, which real shifts often exceed."""
    from sklearn.linear_model import RidgeCV  # Slow to import, and only this method needs it.

    tests = evidence.of_kind("shift")
    known, new = standardised(evidence, tests)
    changes = np.array([test.value for test in tests]) - evidence.source_accuracy
    ridge = RidgeCV(alphas=[_RIDGE], fit_intercept=False).fit(known, changes)
    value = float(np.clip(evidence.source_accuracy + new @ ridge.coef_, 0, 1))
    # The score is minus the mean squared leave-one-out residual.
    variance = sampling_variance(value, evidence.source_rows, evidence.rows) - ridge.best_score_
    half = ndtri((1 + level) / 2) * np.sqrt(variance)
    return Interval.around(value, half, half)
