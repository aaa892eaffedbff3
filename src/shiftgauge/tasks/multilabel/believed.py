"""What the two-class estimator believes of each tag before any label."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from shiftgauge.core.arrays import Floats
from shiftgauge.tasks.assessment import Assessment, ShareChange
from shiftgauge.tasks.classification.estimator.assessment import ClassAssessment
from shiftgauge.tasks.multilabel.blocks import Block

# Only the expected outcome is wanted of each block.
_DRAWS = 4
# A segment of this many rows takes half its value from its own scores.
_ROWS_TO_STAND_ALONE = 50


class Seen(NamedTuple):
    """What a block's scores show."""

    tags: tuple[int, ...]
    moved: bool
    blind: bool
    share: ShareChange | None
    """If another share of its one tag would account for them."""


@dataclass(frozen=True)
class Believed:
    chances: Floats
    """(rows, tags): that the row has the tag."""
    sides: Floats
    """(tags, 2): the Student scales of each tag's accuracy, below and above."""
    seen: tuple[Seen, ...]

    @classmethod
    def of(cls, new: Assessment) -> Self:
        """Each block is read and let go in turn, so that memory does not grow with the tags."""
        predictions, sites = new.predictions, [test for test in new.contents.tests if len(test.parts) > 1]
        chances = np.empty(predictions.log_odds.shape, dtype=np.float32)
        sides, seen = np.empty((chances.shape[1], 2)), []
        for place, block in enumerate(new.contents.reference.blocks, start=1):
            read = block.assessed(new, [site.parts[place] for site in sites])
            expected = read.row_model.expected(read.outlook.given(draws=_DRAWS))[:, 1]
            block.spread(read.predictions, expected, predictions, chances)
            errors = np.array(
                [np.abs(predictions.decisions[:, at] - chances[:, at]).mean() for at in block.tags]
            )
            belief, parts = read.belief(), (errors + 1e-9) / (errors.mean() + 1e-9)
            sides[list(block.tags)] = np.outer(parts, [belief.below, belief.above])
            seen.append(_seen(block, read, predictions.classes))
        return cls(chances, sides, tuple(seen))

    def within(self, chances: Floats, sides: Floats) -> Self:
        """For a segment, steadied by what is believed of its rows as part of the whole."""
        own = len(chances) / (len(chances) + _ROWS_TO_STAND_ALONE)
        return replace(
            self, chances=chances + own * (self.chances - chances), sides=np.maximum(self.sides, sides)
        )


def _seen(block: Block, read: ClassAssessment, tags: tuple[str, ...]) -> Seen:
    share = None
    if len(block.tags) == 1 and (changes := read.share_changes(read.moved)[0]):
        name, before, now, known = changes[0]
        before, now = (before, now) if name == read.contents.classes[1] else (1 - before, 1 - now)
        share = ShareChange(tags[block.tags[0]], before, now, known)
    return Seen(block.tags, read.moved, read.is_blind, share)
