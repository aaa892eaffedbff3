"""Tags as two-class problems, which the classifier's estimator reads.

A tag with enough labelled rows is a block of its own. The others are stacked into one, as if they were one
tag on further rows, so that they share a calibration and take the time of one.
"""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.core.predictions import Predictions, restored
from shiftgauge.core.tags import Tags
from shiftgauge.storage.records import Record
from shiftgauge.tasks.assessment import Assessment
from shiftgauge.tasks.classification.estimator.assessment import ClassAssessment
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


class Block(Record):
    tags: tuple[int, ...]
    reference: Reference
    source: StressTest

    @classmethod
    def of(cls, predictions: Tags, truths: Ints, tags: tuple[int, ...], most: int = MOST_PAIRS) -> Self:
        rows = thinned(np.arange(len(truths)), tags, most)
        pairs, labels = stacked(predictions, rows, tags), truths[np.ix_(rows, tags)].ravel().astype(np.intp)
        reference = describe_source(pairs, labels)
        return cls(
            tags=tags, reference=reference, source=_test(reference, pairs, labels, "no shift", "shift")
        )

    def test(
        self, predictions: Tags, truths: Ints, name: str, kind: str, most: int = MOST_PAIRS
    ) -> StressTest:
        rows = thinned(np.arange(len(truths)), self.tags, most)
        labels = truths[np.ix_(rows, self.tags)].ravel()
        return _test(self.reference, stacked(predictions, rows, self.tags), labels, name, kind)

    def calibrated(self, predictions: Tags, into: Floats) -> None:
        """Writes the chance of each of its tags, if the scores hold as they did."""
        pairs = stacked(predictions, thinned(np.arange(len(predictions)), self.tags), self.tags)
        self.spread(pairs, Reading(self.reference, pairs).calibrated[:, 1], predictions, into)

    def spread(self, pairs: Predictions, chances: Floats, predictions: Tags, into: Floats) -> None:
        """Writes for every row the chance that the pairs with its score and decision have."""
        odds = np.diff(pairs.log_probabilities)[:, 0]
        for decision in (False, True):
            alike = (pairs.decisions == decision) | (pairs.decisions != decision).all()
            knots, places = np.unique(odds[alike].round(9), return_inverse=True)
            means = np.bincount(places, chances[alike]) / np.bincount(places)
            for tag in self.tags:
                rows = predictions.decisions[:, tag] == decision
                into[rows, tag] = np.interp(predictions.log_odds[rows, tag], knots, means)

    def assessed(
        self, new: Assessment, tests: Sequence[StressTest], labelled: bool = False
    ) -> ClassAssessment:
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
        return ClassAssessment(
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
