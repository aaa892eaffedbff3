"""How a model's own probabilities and decisions fared on the labelled rows. Reports and monitors read it."""

from typing import Self

import numpy as np

from shiftgauge.core.arrays import Bools, Floats, Ints
from shiftgauge.core.classes import NO_ANSWER, UNKNOWN
from shiftgauge.core.predictions import Predictions
from shiftgauge.metrics.calibration import Reliability, brier_of, log_loss_of, reliability_of
from shiftgauge.storage.arrays import Longs
from shiftgauge.storage.records import Record

MOST_CONFUSED_PAIRS = 2000
_MOST_STEPS, _STEPS_IN_ALL = 400, 20_000


class Scorecard(Record):
    reliability: Reliability
    ece: float
    brier: float
    log_loss: float
    mistakes: tuple[tuple[int, int, int], ...]
    """The confusion matrix's largest cells off the diagonal, as (true class, decided class, rows)."""
    steps: Longs | None = None
    """Each class's `steps_of`, side by side below a line of class numbers. Format 1 has none."""

    @classmethod
    def of(cls, predictions: Predictions, labels: Ints) -> Self:
        reliability = reliability_of(predictions, labels)
        return cls(
            reliability=reliability,
            ece=reliability.ece,
            brier=brier_of(predictions, labels),
            log_loss=log_loss_of(predictions, labels),
            mistakes=_commonest_mistakes(predictions.decisions, labels, len(predictions.classes)),
            steps=_all_steps(predictions.log_probabilities, labels),
        )

    def steps_for(self, place: int) -> Floats:
        assert self.steps is not None
        return np.asarray(self.steps[1:, self.steps[0] == place], dtype=float)


def steps_of(scores: Floats, having: Bools, most: int | None = None) -> Floats:
    """(2, steps): the rows that lack a class and that have it, from its top score down.

    Rows that lack it and follow each other are one step, which changes no metric over thresholds. With
    `most`, the rows that have it are gathered into about that many.
    """
    places = np.unique(-scores.astype(np.float32), return_inverse=True)[1]
    found = np.bincount(places, having).astype(np.intp)
    above, size = found.cumsum() - found, 1 if most is None else max(-(-int(found.sum()) // most), 1)
    marks = 2 * (above // size) + ((found > 0) | (above % size > 0))
    steps = np.unique(marks, return_inverse=True)[1][places]
    return np.array([np.bincount(steps, ~having), np.bincount(steps, having)])


def _all_steps(scores: Floats, labels: Ints) -> Ints:
    most = int(np.clip(_STEPS_IN_ALL // scores.shape[1], 20, _MOST_STEPS))
    each = (steps_of(column, labels == place, most) for place, column in enumerate(scores.T))
    numbered = [[np.full(steps.shape[1], place), *steps] for place, steps in enumerate(each)]
    return np.hstack(numbered).astype(int)


def _commonest_mistakes(decisions: Ints, labels: Ints, classes: int) -> tuple[tuple[int, int, int], ...]:
    wrong = (decisions != labels) & (labels != UNKNOWN) & (decisions != NO_ANSWER)
    cells, rows = np.unique(labels[wrong] * classes + decisions[wrong], return_counts=True)
    largest = np.argsort(-rows, kind="stable")[:MOST_CONFUSED_PAIRS]
    return tuple((*divmod(int(cells[place]), classes), int(rows[place])) for place in largest)
