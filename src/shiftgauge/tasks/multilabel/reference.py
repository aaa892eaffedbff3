"""What a tagger's leaflet keeps of the labelled rows."""

from collections.abc import Collection, Mapping
from typing import Any, Self

import numpy as np
from scipy.special import expit

from shiftgauge.core.arrays import Ints
from shiftgauge.core.errors import InputError, listed
from shiftgauge.core.tags import NO_TAG, Tags, tag_texts
from shiftgauge.tasks.multilabel.blocks import Block, blocks_of
from shiftgauge.tasks.multilabel.deciding import Thresholds
from shiftgauge.tasks.multilabel.metrics import OVERALL
from shiftgauge.tasks.multilabel.outcomes import TagOutcomes
from shiftgauge.tasks.multilabel.together import Together
from shiftgauge.tasks.multilabel.watching import WATCHING
from shiftgauge.tasks.summary import BaseReference, StressTest, Tally
from shiftgauge.tasks.watching import Histograms

# A stress test reads all its tags as one block of this many pairs, so its cost does not grow with the tags.
_PAIRS_TESTED = 20_000
_UNLIKELY = 0.001


class TagReference(BaseReference):
    rows: int
    hits: tuple[int, ...]
    decided: tuple[int, ...]
    actual: tuple[int, ...]
    """For each tag, the rows that are rightly given it, that are given it, and that have it."""
    strangers: int
    """How many true tags are none of the model's, on `strange_rows` rows."""
    strange_rows: int
    untagged: int
    """The rows that truly have no tag."""
    values: Mapping[str, float]
    """Of each metric that is not about one tag, if it has a value."""
    thresholds: Thresholds
    together: Together
    blocks: tuple[Block, ...]
    pooled: Block
    """All the tags as one, which places new rows among the stress tests."""
    histograms: Histograms

    @classmethod
    def of(cls, source: Tags, truths: Ints) -> Self:
        blocks = tuple(Block.of(source, truths, tags) for tags in blocks_of(truths))
        chances = np.empty(source.log_odds.shape, dtype=np.float32)
        for block in blocks:
            curve = block.calibrated(source)
            for tag in block.tags:
                chances[:, tag] = curve.at(source, tag)
        counts = TagOutcomes.counted(source.decisions, truths)
        values = dict(zip(OVERALL, counts.values(list(OVERALL.values()))[0].tolist(), strict=True))
        return cls(
            rows=len(source),
            hits=counts.hits[0].tolist(),
            decided=counts.decided[0].tolist(),
            actual=counts.actual[0].tolist(),
            strangers=int(counts.strangers[0]),
            strange_rows=int((truths[:, -1] > 0).sum()),
            untagged=int((~truths.any(axis=1)).sum()),
            values={name: value for name, value in values.items() if np.isfinite(value)},
            thresholds=Thresholds.of(source),
            histograms=Histograms.of(WATCHING.numbers(source)),
            together=Together.of(chances, source.decisions, truths),
            blocks=blocks,
            pooled=Block.of(source, truths, tuple(range(len(source.classes)))),
        )

    @property
    def deciding(self) -> Thresholds:
        return self.thresholds

    @property
    def tallies(self) -> list[Tally]:
        return list(map(Tally, self.actual, self.hits, self.decided))

    def facts(self, classes: tuple[str, ...]) -> dict[str, str]:
        cuts = [f"{cut:.3g}" for cut in expit(self.thresholds.log_odds)]
        each = [f"{tag} {cut}" for tag, cut in zip(classes, cuts, strict=True)]
        shown = cuts[0] if len(set(cuts)) == 1 else ", ".join(each[:8]) + ", ..." * (len(each) > 8)
        return {"Tags": listed(classes), "Threshold": shown}

    def check_beside_blanks(self, labels: Collection[Any], classes: tuple[str, ...]) -> None:
        share = self.untagged / self.rows
        if (1 - share) ** len(labels) < _UNLIKELY and NO_TAG not in tag_texts(list({*labels}), classes):
            raise InputError(
                f"All {len(labels):,} labelled rows have a tag, though {share:.0%} of the leaflet's rows had "
                "none, and other cells are blank. A blank means not labelled: write [] for a row with no tag."
                " If the blanks really are not labelled, give only the labelled rows, by their numbers."
            )

    def check_classes(self, count: int) -> None:
        by_tag = self.hits, self.decided, self.actual, self.thresholds.log_odds
        listings = sorted(tag for block in self.blocks for tag in block.tags), list(self.pooled.tags)
        if {len(part) for part in by_tag} != {count} or any(tags != list(range(count)) for tags in listings):
            raise ValueError("the counts do not match the tags")


def measured(predictions: Tags, truths: Ints) -> float:
    return float(OVERALL["micro_f1"].compute(TagOutcomes.counted(predictions.decisions, truths))[0])


def summarise(reference: TagReference, predictions: Tags, truths: Ints, /, **fields: Any) -> StressTest:
    """Its first part is all the tags as one. A site or group has a further one for each block."""
    parts = [reference.pooled.test(predictions, truths, _PAIRS_TESTED)]
    if fields["kind"] in ("site", "group"):
        parts += [block.at_site(predictions, truths) for block in reference.blocks]
    own = {"rows": len(predictions), "value": measured(predictions, truths), "signals": parts[0].signals}
    return StressTest.model_validate(own | {"parts": parts} | fields)
