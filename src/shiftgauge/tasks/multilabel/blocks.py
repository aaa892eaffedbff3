"""Tags as two-class problems, which the classifier's estimator reads.

A tag with enough labelled rows is a block of its own. The others are stacked into one, as if they were one
tag on further rows, so that they share a calibration and take the time of one.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import expit, logit

from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.core.predictions import Predictions, restored
from shiftgauge.core.tags import Tags
from shiftgauge.storage.records import Record
from shiftgauge.tasks.assessment import Assessment
from shiftgauge.tasks.classification.cells import log_odds
from shiftgauge.tasks.classification.estimator.assessment import ClassAssessment
from shiftgauge.tasks.classification.estimator.learned import Coefficients
from shiftgauge.tasks.classification.signals import Reading, Reference, describe_source, measure
from shiftgauge.tasks.labelled import FEWEST_ROWS, Labelled
from shiftgauge.tasks.summary import StressTest, Summary

_ROWS_TO_STAND_ALONE, _MOST_ALONE = 10, 100
MOST_PAIRS = 200_000
_CLASSES = "no", "yes"


def blocks_of(truths: Ints) -> list[tuple[int, ...]]:
    positives = truths[:, :-1].sum(axis=0)
    fewer = np.minimum(positives, len(truths) - positives)
    alone = [
        at for at in np.argsort(-fewer, kind="stable")[:_MOST_ALONE] if fewer[at] >= _ROWS_TO_STAND_ALONE
    ]
    others = tuple(np.setdiff1d(np.arange(len(fewer)), alone).tolist())
    return [(int(at),) for at in sorted(alone)] + [others] * bool(others)


def thinned(rows: Ints, tags: Sequence[int], most: int = MOST_PAIRS) -> Ints:
    """No more of the rows than give `most` pairs. They are drawn, since a file may be sorted in any way."""
    count = max(most // len(tags), FEWEST_ROWS)
    return (
        rows if len(rows) <= count else np.sort(np.random.default_rng(0).choice(rows, count, replace=False))
    )


def stacked(predictions: Tags, rows: Ints, tags: Sequence[int]) -> Predictions:
    """Each of these rows' tags in turn, as rows of two classes."""
    odds = predictions.log_odds[np.ix_(rows, tags)].ravel()
    scores, decisions = (
        -np.logaddexp(0, np.column_stack([odds, -odds])),
        predictions.decisions[np.ix_(rows, tags)],
    )
    pairs = restored("classification", _CLASSES, {"scores": scores, "decisions": decisions.ravel()})
    second = predictions.second
    return pairs._with(second=stacked(second, rows, tags) if isinstance(second, Tags) else None)


class Curve(NamedTuple):
    """A number for each pair, as a function of its decision and its score."""

    knots: list[Floats]
    means: list[Floats]

    @classmethod
    def of(cls, pairs: Predictions, values: Floats) -> Self:
        odds, found = np.diff(pairs.log_probabilities)[:, 0].round(9), cls([], [])
        for decision in (0, 1):
            alike = (pairs.decisions == decision) | (pairs.decisions != decision).all()
            knots, places = np.unique(odds[alike], return_inverse=True)
            means = np.bincount(places, values[alike]) / np.bincount(places)
            found.knots.append(knots)
            found.means.append(means)
        return found

    def at(self, predictions: Tags, tag: int) -> Floats:
        given, odds = predictions.decisions[:, tag], predictions.log_odds[:, tag]
        found = np.empty(len(odds))
        for rows, knots, means in zip((~given, given), self.knots, self.means, strict=True):
            found[rows] = np.interp(odds[rows], knots, means)
        return found


class TagReading(ClassAssessment):
    """Takes the scores to hold, though the interval still allows that they do not.

    A tag's "no" is a mix of the other tags, so its scores look drifted whenever their shares change.
    """

    @property
    def coefficients(self) -> Coefficients:
        return super().coefficients._replace(drift=-np.inf)


class Block(Record):
    tags: tuple[int, ...]
    reference: Reference
    source: StressTest
    offsets: tuple[float, float]
    """By decision, what the calibration missed of the source's share of yes, in log-odds."""

    @classmethod
    def of(cls, predictions: Tags, truths: Ints, tags: tuple[int, ...]) -> Self:
        rows = thinned(np.arange(len(truths)), tags)
        pairs, labels = stacked(predictions, rows, tags), truths[np.ix_(rows, tags)].ravel().astype(np.intp)
        reference = describe_source(pairs, labels)
        true, expected = (
            logit((np.bincount(pairs.decisions, yes, 2) + 0.5) / (np.bincount(pairs.decisions, None, 2) + 1))
            for yes in (labels, Reading(reference, pairs).calibrated[:, 1])
        )
        source = _test(reference, pairs, labels, "no shift", "shift")
        return cls(tags=tags, reference=reference, source=source, offsets=(true - expected).round(6).tolist())

    def test(
        self, predictions: Tags, truths: Ints, name: str, kind: str, most: int = MOST_PAIRS
    ) -> StressTest:
        rows = thinned(np.arange(len(truths)), self.tags, most)
        labels = truths[np.ix_(rows, self.tags)].ravel()
        return _test(self.reference, stacked(predictions, rows, self.tags), labels, name, kind)

    def anchored(self, pairs: Predictions, posterior: Floats) -> Floats:
        """Each pair's chance of yes, such that the source's rows would get their own mistakes of each kind."""
        return np.asarray(expit(log_odds(posterior[:, 1]) + np.array(self.offsets)[pairs.decisions]))

    def calibrated(self, predictions: Tags) -> Curve:
        """The chance of yes, if the scores hold as they did."""
        pairs = stacked(predictions, thinned(np.arange(len(predictions)), self.tags), self.tags)
        return Curve.of(pairs, self.anchored(pairs, Reading(self.reference, pairs).calibrated))

    def assessed(self, new: Assessment, tests: Sequence[StressTest], labelled: bool = False) -> TagReading:
        """The new rows as this block's two classes. `tests` are the leaflet's, as it sees them."""
        contents, width = new.contents, len(self.tags)
        rows = sample = thinned(np.flatnonzero(new.in_sample), self.tags)
        known = Labelled.none()
        if labelled:
            some = thinned(np.arange(len(new.labelled.rows)), self.tags)
            rows = np.union1d(sample, new.labelled.rows[some])
            places = np.searchsorted(rows, new.labelled.rows[some])[:, None] * width + np.arange(width)
            known = Labelled(
                places.ravel(), new.labelled.labels[np.ix_(some, self.tags)].ravel().astype(np.intp)
            )
        own: dict[str, Any] = {
            "task_name": "classification",
            "classes": _CLASSES,
            "reference": self.reference,
            "source": self.source,
            "independent_rows": self.source.rows * contents.independent_rows / contents.source.rows,
            "tests": tuple(tests),
        }
        summary: Summary = contents.model_copy(update=own)
        return TagReading(
            summary,
            stacked(new.predictions, rows, self.tags),
            groups=None if new.groups is None else new.groups[rows].repeat(width),
            total=new.rows * width,
            uniform=np.isin(rows, sample).repeat(width),
            labelled=known,
        )


def _test(reference: Reference, pairs: Predictions, labels: Ints, name: str, kind: str) -> StressTest:
    signals = {signal: round(value, 6) for signal, value in measure(Reading(reference, pairs)).items()}
    fields = {"name": name, "kind": kind, "rows": len(pairs), "signals": signals}
    return StressTest.model_validate(fields | {"value": np.mean(pairs.decisions == labels)})
