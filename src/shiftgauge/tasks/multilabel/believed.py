"""What the two-class estimator believes of each tag before any label.

Each block is read as if its scores still hold. Drift is read from all the tags as one, where it is the number
of tags in a row that is expected to stay, and not each tag's share.
"""

from dataclasses import dataclass, fields, replace
from typing import NamedTuple, Self

import numpy as np

from shiftgauge.core.arrays import Floats
from shiftgauge.tasks.assessment import Assessment, ShareChange
from shiftgauge.tasks.classification.estimator import learned
from shiftgauge.tasks.classification.estimator.assessment import ClassAssessment
from shiftgauge.tasks.multilabel.blocks import Block, Curve

# What all the tags show of a decision counts for this many of one tag's labelled rows that have it.
_ROWS_BORROWED = 10
# A segment of this many rows takes half its value from its own scores.
_ROWS_TO_STAND_ALONE = 50


class Seen(NamedTuple):
    """What a block's scores show."""

    tags: tuple[int, ...]
    moved: bool
    blind: bool
    share: ShareChange | None
    """If another share of its one tag would account for them."""


class Doubts(NamedTuple):
    """The last axis of each is the side: below the expected accuracy, and above it."""

    tags: Floats
    """Each tag's Student scales, as multiples of the deviation of one answer."""
    pooled: Floats
    """The same for all the tags as one."""
    rival: Floats
    """How far off the accuracy may be if a row has as many tags as before, whatever the scores say."""


@dataclass(frozen=True)
class Believed:
    chances: Floats
    """(rows, tags): that the row has the tag."""
    doubts: Doubts
    seen: tuple[Seen, ...]

    @classmethod
    def of(cls, new: Assessment, pooled: ClassAssessment) -> Self:
        """Each block is read and let go in turn, so that memory does not grow with the tags."""
        predictions, reference, pairs = new.predictions, new.contents.reference, pooled.predictions
        drifting = drift_reading(pooled)
        usual = Curve.of(pairs, reference.pooled.anchored(pairs, pooled.blended_posterior))
        drift = Curve.of(pairs, _expected(drifting) - _expected(pooled))
        sites = [test for test in new.contents.tests if len(test.parts) > 1]
        chances = np.empty(predictions.log_odds.shape, dtype=np.float32)
        scales, seen = np.empty((chances.shape[1], 2)), []
        for place, block in enumerate(reference.blocks, start=1):
            read = block.assessed(new, [site.parts[place] for site in sites])
            curve = _curve(block, read)
            for tag in block.tags:
                own, decided = curve.at(predictions, tag), reference.decided[tag]
                if len(block.tags) == 1:
                    alike = np.where(predictions.decisions[:, tag], decided, reference.rows - decided)
                    own += (usual.at(predictions, tag) - own) * _ROWS_BORROWED / (_ROWS_BORROWED + alike)
                chances[:, tag] = _moved(own, drift.at(predictions, tag))
            scales[list(block.tags)] = _scales(read)
            seen.append(_seen(block, read, predictions.classes))
        # The scores may show more tags in a row, or fewer, only because they are broken.
        usual_share = sum(reference.actual) / reference.rows / chances.shape[1]
        unsited = learned.belief(drifting.explanations, drifting.coefficients)
        rival = abs(chances.mean(dtype=float) - usual_share) * drifting.belief().below / unsited.below
        return cls(chances, Doubts(scales, _scales(drifting), np.array([rival, rival / 2])), tuple(seen))

    def within(self, chances: Floats, doubts: Doubts) -> Self:
        """For a segment, steadied by what is believed of its rows as part of the whole."""
        own = len(chances) / (len(chances) + _ROWS_TO_STAND_ALONE)
        wider = Doubts(*map(np.maximum, self.doubts, doubts))
        return replace(self, chances=chances + own * (self.chances - chances), doubts=wider)


def _scales(read: ClassAssessment) -> Floats:
    belief = read.belief()
    return np.asarray(np.array([belief.below, belief.above]) / learned.unit_of(belief.centre))


def drift_reading(read: ClassAssessment) -> ClassAssessment:
    """The same rows, read as a classifier's are. What was measured is kept."""
    again = ClassAssessment(*(getattr(read, field.name) for field in fields(ClassAssessment)))
    vars(again).update(reading=read.reading, evidence=read.evidence, explanations=read.explanations)
    return again


def _expected(read: ClassAssessment, sites: bool = True) -> Floats:
    """Each pair's chance of yes, in agreement with the belief."""
    belief = read.belief() if sites else learned.belief(read.explanations, read.coefficients)
    outcomes = read.outlook.model_copy(update={"belief": belief}).given(draws=4)  # Only their centre is used.
    return read.row_model.expected(outcomes)[:, 1]


def _curve(block: Block, read: ClassAssessment) -> Curve:
    chances = block.anchored(read.predictions, read.blended_posterior)
    if read.contents.tests:
        chances = _moved(chances, _expected(read) - _expected(read, sites=False))
    return Curve.of(read.predictions, chances)


def _moved(chances: Floats, change: Floats) -> Floats:
    """A change that was read on other chances must not make these certain."""
    return np.asarray(np.clip(chances + change, chances / 10, 1 - (1 - chances) / 10))


def _seen(block: Block, read: ClassAssessment, tags: tuple[str, ...]) -> Seen:
    share = None
    if len(block.tags) == 1 and (changes := read.share_changes(read.moved)[0]):
        name, before, now, known = changes[0]
        before, now = (before, now) if name == read.contents.classes[1] else (1 - before, 1 - now)
        share = ShareChange(tags[block.tags[0]], before, now, known)
    return Seen(block.tags, read.moved, read.is_blind, share)
