"""Placing the new data among the stress tests."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from shiftgauge.core.arrays import Floats
from shiftgauge.tasks.classification.estimator.evidence import Evidence
from shiftgauge.tasks.summary import StressTest

# These describe the sample or repeat another signal, so they would only blur the picture.
_NOT_COORDINATES = (
    "doc",
    "expected",
    "reweighted",
    "misfit_noise",
    "label_shift_noise",
    "top_share",
    "top_excess",
)
_UNBOUNDED = ("frechet", "otdd")
_RIDGE = 0.5
_RESEMBLED = 3
_BEYOND_RANGE = 1.0
_BEYOND_NEIGHBOURS = 1.5


def _coordinates(evidence: Evidence) -> list[str]:
    """A stress test may go without a signal that would cost it another pass through the model."""
    tested = next(iter(evidence.of_kind("shift")), evidence).signals
    return [name for name in evidence.signals if name in tested and name not in _NOT_COORDINATES]


def standardised(evidence: Evidence, tests: Sequence[StressTest]) -> tuple[Floats, Floats]:
    """The tests' and the new data's changes from the source, in units of their spread over the tests."""
    names = _coordinates(evidence)
    changes = evidence.changes(names, [*(test.signals for test in tests), evidence.signals])
    unbounded = np.isin(names, _UNBOUNDED)
    changes[:, unbounded] = np.log1p(changes[:, unbounded].clip(0))
    changes /= changes[:-1].std(axis=0) + 0.01
    return changes[:-1], changes[-1]


def smoothed_value(evidence: Evidence, tests: Sequence[StressTest], values: Floats) -> float:
    """Kernel ridge regression of one value for each test. Far from all the tests it fades to 0."""
    if not tests:
        return 0.0
    from sklearn.kernel_ridge import KernelRidge  # Slow to import, and a log's leaflet does not need it.

    known, new = standardised(evidence, tests)
    ridge = KernelRidge(alpha=_RIDGE, kernel="rbf", gamma=1 / (2 * known.shape[1])).fit(known, values)
    return float(ridge.predict(new.clip(known.min(axis=0), known.max(axis=0))[None])[0])


class Placement(NamedTuple):
    nearest: list[StressTest]
    outside: bool
    """Whether the new data lies outside everything that the stress test saw."""


def place(evidence: Evidence) -> Placement:
    tests = evidence.of_kind("shift", "crossed", "site")
    names = set(_coordinates(evidence))
    tests = [test for test in tests if test.signals.keys() >= names]
    known, new = standardised(evidence, tests)
    # The source itself, at zero, was seen too. With many classes, the tests' few rows lie far from it.
    known = np.vstack([known, np.zeros_like(new)])
    distances = np.linalg.norm(known - new, axis=1)
    among = cdist(known, known) + np.diag(np.full(len(known), np.inf))
    beyond = np.maximum(known.min(axis=0) - new, new - known.max(axis=0)).max() > _BEYOND_RANGE
    lonely = distances.min() > _BEYOND_NEIGHBOURS * among.min(axis=1).max()
    nearest = {tests[number].steps or tests[number].name: None for number in distances[:-1].argsort()}
    plain = {test.steps or test.name: test for test in reversed(tests)}
    return Placement([plain[key] for key in list(nearest)[:_RESEMBLED]], bool(beyond or lonely))
