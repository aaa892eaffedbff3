"""Tagging, as the rest of the package sees it."""

from collections import ChainMap
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import expit

from shiftgauge.core import limits
from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.core.classes import UNKNOWN, class_numbers
from shiftgauge.core.errors import InputError, listed
from shiftgauge.core.tags import Tags, tag_texts
from shiftgauge.tasks.base import Metric, Task
from shiftgauge.tasks.multilabel import truths as reading
from shiftgauge.tasks.multilabel.assessment import TagAssessment
from shiftgauge.tasks.multilabel.metrics import BY_TAG, OVERALL
from shiftgauge.tasks.multilabel.reference import TagReference, measured, summarise
from shiftgauge.tasks.multilabel.watching import WATCHING

MOST_TAGS = 1000
_TAGS_FOLLOWED, _TAGS_SCORED = 12, 5


class Multilabel(Task):
    name, headline, kinds = "multilabel", OVERALL["micro_f1"], ChainMap(OVERALL, BY_TAG)
    reference, assessment = TagReference, TagAssessment
    watching = WATCHING
    output_nouns = "tag", "tags"

    cells = staticmethod(reading.cells)
    names_in = staticmethod(reading.names_in)
    read = staticmethod(reading.read)
    read_source = staticmethod(reading.read_source)
    measured = staticmethod(measured)
    summarise = staticmethod(summarise)

    def metrics(self, classes: Sequence[str]) -> list[Metric]:
        by_tag = (_for_tag(kind, place, classes) for kind in BY_TAG for place in range(len(classes)))
        return [*OVERALL.values(), *by_tag]

    def metric(self, name: str, classes: Sequence[str]) -> Metric:
        if str(name) in OVERALL:
            return OVERALL[name]
        kind, _, about = str(name).partition(":")
        if kind not in BY_TAG or not about:
            raise InputError(
                f"Expected a metric among {listed(OVERALL, 20)}, or one of {listed(BY_TAG)} with a tag, "
                f"such as 'recall:{classes[-1]}'. Got {name!r}."
            )
        [place] = class_numbers([about], classes)
        if place == UNKNOWN:
            raise InputError(f"The metric {name!r} names no tag of the model. Use one of {listed(classes)}.")
        return _for_tag(kind, place, classes)

    def same(self, first: str, second: str, classes: Sequence[str]) -> bool:
        return tag_texts([first], classes) == tag_texts([second], classes)

    def losses(self, predictions: Tags, truths: Ints) -> Floats:
        """Each row's Hamming loss."""
        wrong = (predictions.decisions != truths[:, :-1]).sum(axis=1) + truths[:, -1]
        return np.asarray(wrong / len(predictions.classes))

    def describe(
        self, predictions: Tags, truths: Ints, columns: Mapping[str, Any], seed: int
    ) -> TagReference:
        limits.refuse_above(len(predictions.classes), MOST_TAGS, "tags", "The model")
        return TagReference.of(predictions, truths)

    def mirroring_order(self, predictions: Tags, truths: Ints, /) -> Ints:
        """By each row's rarest tag, so that few rows still hold some of each."""
        known = truths[:, :-1] > 0
        rarest = (known * (len(known) - known.sum(axis=0)).astype(np.int32)).max(axis=1)
        return np.lexsort((self.losses(predictions, truths), rarest))

    def followed(self, predictions: Tags) -> tuple[int, ...]:
        shares = np.array([expit(odds).mean() for odds in predictions.log_odds.T])
        return tuple(np.argsort(-shares.round(9), kind="stable")[:_TAGS_FOLLOWED].tolist())

    def scores(self, predictions: Tags, followed: tuple[int, ...]) -> Floats:
        return np.asarray(expit(predictions.log_odds[:, followed[:_TAGS_SCORED]]))

    def members(self, truths: Ints, followed: tuple[int, ...]) -> Floats:
        """A row with several tags belongs to each in equal parts."""
        found = np.column_stack([truths[:, followed], ~truths[:, followed].any(axis=1)]).astype(float)
        return np.asarray(found / found.sum(axis=1, keepdims=True))


TASK = Multilabel()


def _for_tag(kind: str, place: int, tags: Sequence[str]) -> Metric:
    general = BY_TAG[kind]
    return replace(
        general, about=tags[place], place=place, undefined=general.undefined.format(repr(tags[place]))
    )
