"""Reading a tagger's new predictions against its leaflet."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import expit

from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.core.errors import listed
from shiftgauge.core.notices import Notice
from shiftgauge.tasks.assessment import FEWEST_NEW_ROWS, Assessment, Part, ShareChange
from shiftgauge.tasks.base import Metric
from shiftgauge.tasks.classification.cells import log_odds, tilted
from shiftgauge.tasks.classification.estimator.assessment import ClassAssessment
from shiftgauge.tasks.multilabel.believed import Believed, Doubts, Seen
from shiftgauge.tasks.multilabel.drawing import Drawing
from shiftgauge.tasks.multilabel.outcomes import Mistakes, TagOutcomes, adding_up
from shiftgauge.tasks.multilabel.reference import summarise
from shiftgauge.tasks.summary import StressTest

_EXPECTED_ROWS, _LABELS_TO_TELL, _MOST_SHARES = 5, 10, 3
_OPEN_MIND, _ONE_DEVIATION = 0.5, 0.683
_NOISE_DRAWS, _MORE_TAGS = 500, 1.25


@dataclass(frozen=True)
class TagAssessment(Assessment):
    in_whole: tuple[Floats, Doubts] | None = None
    """For a segment, the whole's chances for its rows, and the whole's doubts."""

    @cached_property
    def believed(self) -> Believed:
        own = Believed.of(self, self._pooled)
        return own if self.in_whole is None else own.within(*self.in_whole)

    @property
    def _seen(self) -> Sequence[Seen]:
        return self.believed.seen if len(self.sample) >= FEWEST_NEW_ROWS else ()

    @cached_property
    def _pooled(self) -> ClassAssessment:
        # The first part of each test is its rows as all the tags in one. A site's others have its offsets.
        tests = [
            test.model_copy(update=test.parts[0].model_dump(include={"rows", "value", "doubt"}))
            for test in self.contents.tests
        ]
        pooled: ClassAssessment = self.contents.reference.pooled.assessed(self, tests)
        return pooled

    @cached_property
    def _drawing(self) -> Drawing:
        return Drawing(self, self.believed)

    def outcomes(self, level: float = 0.9, costs: Any = None) -> TagOutcomes:
        if self.is_exact:
            return TagOutcomes.counted(self.predictions.decisions, self.labelled.labels)
        return self._drawing.outcomes()

    @cached_property
    def ease(self) -> Floats:
        return np.asarray(sum(expit(-np.abs(odds)) for odds in self.predictions.log_odds.T))

    @property
    def traits(self) -> Sequence[Floats]:
        return self.ease, self.predictions.decisions.sum(axis=1).astype(float)

    def parts(
        self, outcomes: TagOutcomes, members: Mapping[str, tuple[Ints, int]], costs: Any
    ) -> dict[str, Part]:
        if self.is_exact or not members:
            return super().parts(outcomes, members, costs)
        chosen = list(members.values())
        # The segments that are too small for an estimate count as one more.
        rest = np.setdiff1d(np.arange(len(self.predictions)), np.concatenate([rows for rows, _ in chosen]))
        if self.in_sample[rest].sum() >= FEWEST_NEW_ROWS:
            chosen.append((rest, self.rows - sum(size for _, size in chosen)))
        believed = self.believed
        parts = [
            replace(self.part(*one), in_whole=(believed.chances[one[0]], believed.doubts)) for one in chosen
        ]
        moved = adding_up([part.outcomes() for part in parts], outcomes)
        return dict(zip(members, map(Part, parts, moved), strict=False))

    def details(self, outcomes: TagOutcomes) -> dict[str, Any]:
        shares = (outcomes.actual[0] / self.rows).tolist()
        found: dict[str, Any] = {"class_shares": dict(zip(self.contents.classes, shares, strict=True))}
        if len(self.sample) >= FEWEST_NEW_ROWS:
            found["signals"] = dict(self._pooled.evidence.signals)
            if self.contents.model_stressed:
                found["resembles"] = tuple(test.name for test in self._pooled.placement.nearest)
        return found

    def posterior(self) -> Floats:
        """The chance of each tag, moved to agree with the expected outcome."""
        (rows, labels), decisions = self.labelled, self.predictions.decisions
        found, free = np.empty(decisions.shape), self.sizes.copy()
        free[rows] = 0
        mistakes = self.outcomes().by_tag()
        for tag, side in zip(*np.nonzero(mistakes.free), strict=True):
            alike, rate = decisions[:, tag] == side, mistakes.rates[:1, tag, side]
            odds = log_odds(self.believed.chances[alike, tag].astype(float))
            found[alike, tag] = expit(tilted(odds[None], free[alike], 1 - rate if side else rate)[0])
        found[rows] = labels.reshape(-1, found.shape[1] + 1)[:, :-1]
        return found

    def label_noise(self, outcomes: TagOutcomes, metric: Metric) -> float:
        rng = np.random.default_rng(0)

        def sampled(mistakes: Mistakes) -> Mistakes:
            sizes = mistakes.sizes.round()
            rates = (mistakes.wrong[0] / np.maximum(mistakes.sizes, 1)).clip(0, 1)
            wrong = rng.binomial(sizes.astype(np.int64), rates, (_NOISE_DRAWS, *sizes.shape))
            return Mistakes(sizes, sizes, 0 * sizes, wrong / np.maximum(sizes, 1))

        by_tag, by_row = sampled(outcomes.by_tag()), sampled(outcomes.by_row())
        strangers = rng.poisson(outcomes.strangers[0], _NOISE_DRAWS).astype(float)
        alone = TagOutcomes(np.ones(_NOISE_DRAWS), by_tag.summed(), strangers, lambda: by_tag, lambda: by_row)
        one_a_row = metric.place is not None or metric.kind == "exact_match"
        crowding = 1 if one_a_row else self.contents.reference.together.crowding
        return float(np.nanstd(alone.values([metric])) * np.sqrt(self.rows * crowding))

    def as_site(self, name: str) -> StressTest:
        (rows, labels), task = self.labelled, self.contents.task
        site = summarise(self.contents.reference, self.predictions.take(rows), labels, name=name, kind="site")
        if self.is_exact:
            return site
        unswayed = replace(self.believed, doubts=self.believed.doubts._replace(pooled=np.full(2, _OPEN_MIND)))
        found = (
            Drawing(self, unswayed)
            .outcomes()
            .intervals([task.headline, task.kinds["hamming_loss"]], _ONE_DEVIATION)
        )
        (value, loss), doubts = found[:, 0].tolist(), ((found[:, 2] - found[:, 1]) / 2).tolist()
        pooled = {"rows": len(self._pooled.sample), "value": 1 - loss, "doubt": doubts[1]}
        own = {
            "rows": len(self.sample),
            "value": value,
            "doubt": doubts[0],
            "signals": dict(self._pooled.evidence.signals),
        }
        return site.model_copy(
            update=own | {"parts": (site.parts[0].model_copy(update=pooled), *site.parts[1:])}
        )

    @property
    def moved(self) -> bool:
        return any(one.moved for one in self._seen)

    def share_changes(self, moved: bool) -> tuple[list[ShareChange], Floats]:
        changes, ratios = [], np.ones(len(self.contents.classes))
        for one in self._seen:
            if (change := one.share) is None:
                continue
            if self.is_exact:
                now = float(self.labelled.labels[:, one.tags[0]].mean())
                if (now - change.before) / (change.now - change.before) < 0.5:
                    continue
                change = change._replace(now=now, known=True)
            changes.append(change)
            ratios[one.tags[0]] = change.now / change.before
        return sorted(changes, key=lambda one: -abs(one.now - one.before))[:_MOST_SHARES], ratios

    def data_notices(self) -> Iterator[Notice]:
        tags, reference = np.array(self.contents.classes, dtype=object), self.contents.reference
        expected = np.array(reference.actual) / reference.rows * len(self.sample) >= _EXPECTED_ROWS
        if len(unseen := tags[expected & ~self.sample.decisions.any(axis=0)]):
            message = f"The model never gives {listed(unseen)} on the new rows"
            yield Notice("tag_never_given", f"{message}, so it misses any that truly have that tag.")
        if not self.is_exact:
            before, now = (
                sum(reference.decided) / reference.rows,
                self.sample.decisions.sum() / len(self.sample),
            )
            if self.moved and max(before, now) > _MORE_TAGS * min(before, now):
                message = f"The model gives {now:.2g} tags a row, against {before:.2g} on the labelled data."
                yield Notice(
                    "tags_per_row_changed",
                    f"{message} Unless the rows have really changed so, it is worse than its scores show.",
                )
            if all(one.blind for one in self._seen):
                message = "Every new row has the same confidence, so it says nothing of mistakes."
                yield Notice("constant_confidence", message)
            if self.contents.model_stressed and self._pooled.placement.outside:
                message = "The new data lies outside everything that the stress test saw"
                yield Notice("outside_stress_tests", f"{message}, so trust the estimate less.")
        yield from super().data_notices()

    def label_notices(self) -> Iterator[Notice]:
        yield from super().label_notices()
        (rows, labels), reference = self.labelled, self.contents.reference
        if len(rows) < _LABELS_TO_TELL or self.is_exact:
            return
        all_wrong = (self.predictions.decisions[rows] != labels[:, :-1]).any(axis=1).all()
        if all_wrong and (1 - reference.values["exact_match"]) ** len(rows) < 0.001:
            yield Notice(
                "labels_all_mistakes",
                "Every label contradicts the model. If rows were labelled because they were wrong, the "
                "estimate is far too low: give the labels of all the rows that were looked at.",
            )
