"""What is kept of a window's rows, so that labels can be joined in after the rows have gone.

A row's cell is its decision and its band of calibrated confidence. It depends on that row alone, so it is
known when the row comes. Stored monitors hold the cells' codes, which must therefore never change.
"""

from collections.abc import Sequence
from typing import Self

import numpy as np
from scipy.special import expit

from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.core.classes import UNKNOWN, decision_counts
from shiftgauge.core.predictions import Predictions
from shiftgauge.monitor.pending import Counts
from shiftgauge.storage.arrays import Array, Longs
from shiftgauge.storage.records import Record
from shiftgauge.tasks.classification.cells import Cells, Known, log_odds
from shiftgauge.tasks.classification.estimator.assessment import ClassAssessment
from shiftgauge.tasks.classification.outlook import Outlook
from shiftgauge.tasks.classification.signals import Reading
from shiftgauge.tasks.summary import Summary

_BANDS, _LABELS = 64, 2**15
_WIDTH, _CLASSES_PER_WIDTH, _FURTHEST = 0.5, 20, 9
# With more classes, a window keeps one account of where its mistakes belong, and not one for each cell.
_MOST_CLASSES_APART = 30


def bands_of(contents: Summary, predictions: Predictions) -> Ints:
    reading = Reading(contents.reference, predictions)
    odds = log_odds(reading.chosen(reading.calibrated)).clip(-_FURTHEST, _FURTHEST)
    return np.asarray(odds // _width(len(contents.classes)) + _BANDS // 2, dtype=np.int16)


def middles_of(bands: Ints, classes: int) -> Floats:
    """The confidence in the middle of each band."""
    return np.asarray(expit(((bands - _BANDS // 2 + 0.5) * _width(classes)).clip(-_FURTHEST, _FURTHEST)))


def _width(classes: int) -> float:
    return max(_WIDTH, classes / _CLASSES_PER_WIDTH)


def codes_of(decisions: Ints, bands: Ints) -> Ints:
    return decisions.astype(np.int64) * _BANDS + bands


def label_codes(cells: Ints, labels: Ints) -> Ints:
    """One code for each pair of a cell's code and a class number, which may be UNKNOWN."""
    return cells * _LABELS + labels - UNKNOWN


def decided_in(codes: Ints, counts: Ints | Floats, classes: int) -> Floats:
    """The rows that are given each class, from those of each cell."""
    return np.asarray(decision_counts(codes // _BANDS, classes, counts), dtype=float)


def pairs_in(labels: Counts) -> tuple[Ints, Ints]:
    """The class number and the decision that each of these counts is of."""
    return labels.codes % _LABELS + UNKNOWN, labels.codes // _LABELS // _BANDS


def without_decisions(labels: Counts, decisions: Sequence[int]) -> Counts:
    kept = ~np.isin(pairs_in(labels)[1], decisions)
    return Counts(codes=labels.codes[kept], counts=labels.counts[kept])


class Scored(Record):
    """All that a closed window's scores said."""

    codes: Longs
    """Of the outlook's cells."""
    kept: Outlook
    calibrated: Array
    """Each cell's log-odds of being right by the source's calibration, with no account of any shift."""
    moves: tuple[float, ...]
    """Where the scores lie, as seen from the source."""

    @classmethod
    def of(cls, assessment: ClassAssessment, census: Counts, level: float) -> Self:
        """`census` counts all the window's rows by cell, and the assessment may be of a sample."""
        contents, sample, count = assessment.contents, assessment.predictions, len(census.codes)
        classes, (decisions, bands) = len(contents.classes), np.divmod(census.codes, _BANDS)
        codes = codes_of(sample.decisions, bands_of(contents, sample))
        # A row of next to no weight stands in for each cell, in case the sample has none.
        places = np.append(np.searchsorted(census.codes, codes).clip(max=count - 1), np.arange(count))
        weights = np.append(np.ones(len(codes)), np.full(count, 1e-9))
        middles = middles_of(bands, classes)
        stand_ins = _apart_from(decisions, contents.reference.shares) * (1 - middles)[:, None]
        stand_ins[np.arange(count), decisions] = middles
        cells = Cells.of(
            places,
            decisions[places],
            np.vstack([assessment.blended_posterior, stand_ins]),
            weights,
            np.append(np.zeros(len(codes)), census.counts),
        )
        if classes > _MOST_CLASSES_APART:
            wrong = np.average(cells.wrong, axis=0, weights=cells.sizes * expit(-cells.odds))
            cells = Cells.model_validate(dict(cells) | {"wrong": wrong[None]})
        chances = np.bincount(places, weights * np.append(assessment.confidences, middles))
        return cls(
            codes=census.codes,
            kept=assessment.outlook.model_copy(update={"cells": cells, "belief": assessment.belief(level)}),
            calibrated=log_odds(chances / np.bincount(places, weights)),
            moves=tuple(assessment.explanations.moves.tolist()),
        )

    @property
    def outlook(self) -> Outlook:
        cells = self.kept.cells
        whole = cells.model_copy(update={"wrong": _apart_from(cells.decisions, cells.wrong)})
        return self.kept.model_copy(update={"cells": whole})

    def known(self, labels: Counts) -> Known:
        """The cell and the class that each of these counts is of."""
        cells, numbers = np.divmod(labels.codes, _LABELS)
        return Known(np.searchsorted(self.codes, cells), numbers + UNKNOWN)


def _apart_from(decisions: Ints, shares: Floats) -> Floats:
    """For each decision, the shares of the other classes among themselves."""
    others = (shares + 1e-12) * (decisions[:, None] != np.arange(shares.shape[-1]))
    return np.asarray(others / others.sum(axis=1, keepdims=True))
