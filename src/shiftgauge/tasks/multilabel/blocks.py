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
from shiftgauge.tasks.classification.cells import log_odds, tilted
from shiftgauge.tasks.classification.estimator.assessment import ClassAssessment
from shiftgauge.tasks.classification.estimator.learned import Coefficients
from shiftgauge.tasks.classification.signals import Reading, Reference, describe_source, measure
from shiftgauge.tasks.labelled import FEWEST_ROWS
from shiftgauge.tasks.summary import StressTest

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
    odds = predictions.log_odds[np.ix_(rows, np.asarray(tags))].ravel()
    scores, decisions = (
        -np.logaddexp(0, np.column_stack([odds, -odds])),
        predictions.decisions[np.ix_(rows, np.asarray(tags))],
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
    """By decision, what the calibration missed on the source, in log-odds."""

    @classmethod
    def of(cls, predictions: Tags, truths: Ints, tags: tuple[int, ...]) -> Self:
        pairs, labels = _labelled(predictions, truths, tags)
        reference = describe_source(pairs, labels)
        source, offsets = _test(reference, pairs, labels), _offsets(reference, pairs, labels)
        return cls(tags=tags, reference=reference, source=source, offsets=offsets)

    def test(self, predictions: Tags, truths: Ints, most: int = MOST_PAIRS) -> StressTest:
        return _test(self.reference, *_labelled(predictions, truths, self.tags, most))

    def at_site(self, predictions: Tags, truths: Ints) -> StressTest:
        """Its signals are the site's own `offsets`, by decision."""
        pairs, labels = _labelled(predictions, truths, self.tags)
        offsets = dict(zip(_CLASSES, _offsets(self.reference, pairs, labels), strict=True))
        right = float(np.mean(pairs.decisions == labels))
        return StressTest(name="", kind="site", rows=len(pairs), value=right, signals=offsets)

    def anchored(self, pairs: Predictions, posterior: Floats, site: StressTest | None = None) -> Floats:
        """Each pair's chance of yes, by which the source or a site would get its own mistakes."""
        offsets = self.offsets if site is None else [site.signals[name] for name in _CLASSES]
        return np.asarray(expit(log_odds(posterior[:, 1]) + np.array(offsets)[pairs.decisions]))

    def calibrated(self, predictions: Tags) -> Curve:
        """The chance of yes, if the scores hold as they did."""
        pairs = stacked(predictions, thinned(np.arange(len(predictions)), self.tags), self.tags)
        return Curve.of(pairs, self.anchored(pairs, Reading(self.reference, pairs).calibrated))

    def assessed(self, new: Assessment, tests: Sequence[StressTest] = ()) -> TagReading:
        """The new rows as this block's two classes, with no label."""
        contents, rows = new.contents, thinned(np.flatnonzero(new.in_sample), self.tags)
        own: dict[str, Any] = {
            "task_name": "classification",
            "classes": _CLASSES,
            "reference": self.reference,
            "source": self.source,
            "independent_rows": self.source.rows * contents.independent_rows / contents.source.rows,
            "tests": tuple(tests),
        }
        groups = None if new.groups is None else new.groups[rows].repeat(len(self.tags))
        pairs = stacked(new.predictions, rows, self.tags)
        return TagReading(contents.model_copy(update=own), pairs, groups=groups)


def _labelled(
    predictions: Tags, truths: Ints, tags: Sequence[int], most: int = MOST_PAIRS
) -> tuple[Predictions, Ints]:
    rows = thinned(np.arange(len(truths)), tags, most)
    return stacked(predictions, rows, tags), truths[np.ix_(rows, np.asarray(tags))].ravel().astype(np.intp)


def _offsets(reference: Reference, pairs: Predictions, labels: Ints) -> tuple[float, float]:
    chances, found = Reading(reference, pairs).calibrated[:, 1], [0.0, 0.0]
    for decision in np.unique(pairs.decisions):
        rows = pairs.decisions == decision
        # Half an imagined row of each class keeps a decision with no mistake from becoming certain.
        true, expected = (logit((yes[rows].sum() + 0.5) / (rows.sum() + 1)) for yes in (labels, chances))
        odds, aim = (
            log_odds(chances[None, rows]),
            expit(log_odds(chances[rows].mean(keepdims=True)) + true - expected),
        )
        found[decision] = round(float((tilted(odds, np.ones(rows.sum()), aim) - odds)[0, 0]), 6)
    return found[0], found[1]


def _test(reference: Reference, pairs: Predictions, labels: Ints) -> StressTest:
    signals = {signal: round(value, 6) for signal, value in measure(Reading(reference, pairs)).items()}
    right = float(np.mean(pairs.decisions == labels))
    return StressTest(name="", kind="shift", rows=len(pairs), value=right, signals=signals)
