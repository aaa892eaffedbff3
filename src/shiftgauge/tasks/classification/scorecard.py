"""How a model's own probabilities and decisions fared on the labelled rows. Only reports read it."""

from typing import Self

import numpy as np

from shiftgauge.core.arrays import Ints
from shiftgauge.core.classes import NO_ANSWER, UNKNOWN
from shiftgauge.core.predictions import Predictions
from shiftgauge.metrics.calibration import Reliability, brier_of, log_loss_of, reliability_of
from shiftgauge.storage.records import Record

_MOST_CONFUSED_PAIRS = 2000


class Scorecard(Record):
    reliability: Reliability
    ece: float
    brier: float
    log_loss: float
    mistakes: tuple[tuple[int, int, int], ...]
    """The confusion matrix's largest cells off the diagonal, as (true class, decided class, rows)."""

    @classmethod
    def of(cls, predictions: Predictions, labels: Ints) -> Self:
        reliability = reliability_of(predictions, labels)
        return cls(
            reliability=reliability,
            ece=reliability.ece,
            brier=brier_of(predictions, labels),
            log_loss=log_loss_of(predictions, labels),
            mistakes=_commonest_mistakes(predictions.decisions, labels, len(predictions.classes)),
        )


def _commonest_mistakes(decisions: Ints, labels: Ints, classes: int) -> tuple[tuple[int, int, int], ...]:
    wrong = (decisions != labels) & (labels != UNKNOWN) & (decisions != NO_ANSWER)
    cells, rows = np.unique(labels[wrong] * classes + decisions[wrong], return_counts=True)
    largest = np.argsort(-rows, kind="stable")[:_MOST_CONFUSED_PAIRS]
    return tuple((*divmod(int(cells[place]), classes), int(rows[place])) for place in largest)
