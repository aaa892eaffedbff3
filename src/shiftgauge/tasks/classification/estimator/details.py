"""The parts of a result that only a classifier has."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from shiftgauge.core.arrays import Floats
from shiftgauge.tasks.classification.outcomes import Outcomes
from shiftgauge.tasks.classification.signals import SIGNALS
from shiftgauge.tasks.classification.summaries import entropy_counts

if TYPE_CHECKING:
    from shiftgauge.tasks.classification.estimator.assessment import ClassAssessment

_INPUT_NAMES = {"features": "the model's features", "second": "a second model", "views": "the model's views"}
_MOST_FULL_CLASSES, _CELLS_KEPT = 50, 4


def details_of(assessment: "ClassAssessment", outcomes: Outcomes) -> dict[str, Any]:
    contents, signals, table = assessment.contents, assessment.evidence.signals, outcomes.table()
    shares = (
        outcomes.actual[0] / assessment.rows if assessment.class_shares is None else assessment.class_shares
    )
    return {
        "source_accuracy": contents.source.value,
        "class_shares": dict(zip(contents.classes, shares.tolist(), strict=True)),
        "drift_chance": float(assessment.explanations.drift_chance),
        "resembles": tuple(test.name for test in assessment.placement.nearest),
        "signals": dict(signals),
        "missing_signals": {
            name: _INPUT_NAMES[str(signal.needs)]
            for name, signal in SIGNALS.items()
            if signal.needs and name not in signals
        },
        "entropy_counts": entropy_counts(assessment.sample),
        "confusion": _named_cells(table, contents.classes),
    }


def _named_cells(counts: Floats, classes: Sequence[str]) -> dict[str, dict[str, float]]:
    """True class, then decided class. With many classes, only the diagonal and each row's largest cells."""
    if len(classes) <= _MOST_FULL_CLASSES:
        kept = np.ones(counts.shape, dtype=bool)
    else:
        kept = (counts > np.sort(counts, axis=1)[:, [-_CELLS_KEPT - 1]]) | np.eye(len(classes), dtype=bool)
    return {
        name: {classes[given]: float(counts[true, given]) for given in np.flatnonzero(kept[true]).tolist()}
        for true, name in enumerate(classes)
    }
