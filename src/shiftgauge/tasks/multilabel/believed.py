"""What the two-class estimator believes of each tag before any label.

Each block is read as if its scores still hold. Drift is read from all the tags as one, where it is the number
of tags in a row that is expected to stay, and not each tag's share.
"""

from dataclasses import dataclass, fields, replace
from typing import NamedTuple, Self

import numpy as np

from shiftgauge.core.arrays import Floats
from shiftgauge.tasks.assessment import Assessment, ShareChange
from shiftgauge.tasks.classification.estimator import learned, sites
from shiftgauge.tasks.classification.estimator.assessment import ClassAssessment
from shiftgauge.tasks.multilabel.blocks import Block, Curve
from shiftgauge.tasks.summary import StressTest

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
        drifting = _as_a_classifier(pooled)
        usual = Curve.of(pairs, reference.pooled.anchored(pairs, pooled.blended_posterior))
        drift = Curve.of(pairs, _expected(drifting) - _expected(pooled))
        narrowed, weights = _sites(drifting)
        chances = np.empty(predictions.log_odds.shape, dtype=np.float32)
        scales, seen = np.empty((chances.shape[1], 2)), []
        for place, block in enumerate(reference.blocks, start=1):
            read = block.assessed(new)
            curve = Curve.of(read.predictions, block.anchored(read.predictions, read.blended_posterior))
            sited = _as_at_sites(block, read, [(site.parts[place], weight) for site, weight in weights])
            for tag in block.tags:
                own, decided = curve.at(predictions, tag), reference.decided[tag]
                if len(block.tags) == 1:
                    alike = np.where(predictions.decisions[:, tag], decided, reference.rows - decided)
                    own += (usual.at(predictions, tag) - own) * _ROWS_BORROWED / (_ROWS_BORROWED + alike)
                # The drift was read on other chances, and must not make these certain.
                own = np.clip(own + drift.at(predictions, tag), own / 10, 1 - (1 - own) / 10)
                chances[:, tag] = own * (1 - sum(weight for _, weight in weights)) + sited.at(
                    predictions, tag
                )
            scales[list(block.tags)] = narrowed * _scales(read)
            seen.append(_seen(block, read, predictions.classes))
        # The scores may show more tags in a row, or fewer, only because they are broken.
        rival = abs(chances.mean(dtype=float) - np.mean(reference.actual) / reference.rows) * narrowed
        return cls(chances, Doubts(scales, _scales(drifting), np.array([rival, rival / 2])), tuple(seen))

    def within(self, chances: Floats, doubts: Doubts) -> Self:
        """For a segment, steadied by what is believed of its rows as part of the whole."""
        own = len(chances) / (len(chances) + _ROWS_TO_STAND_ALONE)
        wider = Doubts(*map(np.maximum, self.doubts, doubts))
        return replace(self, chances=chances + own * (self.chances - chances), doubts=wider)


def _scales(read: ClassAssessment) -> Floats:
    belief = read.belief()
    return np.asarray(np.array([belief.below, belief.above]) / learned.unit_of(belief.centre))


def _as_a_classifier(read: ClassAssessment) -> ClassAssessment:
    """The same rows, whose scores may have drifted. What was measured is kept."""
    again = ClassAssessment(*(getattr(read, field.name) for field in fields(ClassAssessment)))
    vars(again).update(reading=read.reading, evidence=read.evidence, explanations=read.explanations)
    return again


def _expected(read: ClassAssessment) -> Floats:
    """Each pair's chance of yes, in agreement with what its scores alone lead one to believe."""
    belief = learned.belief(read.explanations, read.coefficients)
    outcomes = read.outlook.model_copy(update={"belief": belief}).given(draws=4)  # Only their centre is used.
    return read.row_model.expected(outcomes)[:, 1]


def _sites(read: ClassAssessment) -> tuple[float, list[tuple[StressTest, float]]]:
    """The factor by which the user's sites narrow the belief, and the weight of each."""
    before = learned.belief(read.explanations, read.coefficients)
    after, weights = sites.weighed(before, read.explanations, read.evidence, read.coefficients)
    positive = sum(max(weight, 0) for _, weight in weights) + 1e-12
    factor = float(np.clip(sum(weight for _, weight in weights), 0, 1)) / positive
    return after.below / before.below, [(site, weight * factor) for site, weight in weights if weight > 0]


def _as_at_sites(block: Block, read: ClassAssessment, weights: list[tuple[StressTest, float]]) -> Curve:
    """The sites' part of each chance. A site's accuracy alone would not say which kind of mistake grew."""
    pairs, calibrated = read.predictions, read.reading.calibrated
    parts = (weight * block.anchored(pairs, calibrated, site) for site, weight in weights)
    return Curve.of(pairs, sum(parts, np.zeros(len(pairs))))


def _seen(block: Block, read: ClassAssessment, tags: tuple[str, ...]) -> Seen:
    share = None
    if len(block.tags) == 1 and (changes := read.share_changes(read.moved)[0]):
        name, before, now, known = changes[0]
        before, now = (before, now) if name == read.contents.classes[1] else (1 - before, 1 - now)
        share = ShareChange(tags[block.tags[0]], before, now, known)
    return Seen(block.tags, read.moved, read.is_blind, share)
