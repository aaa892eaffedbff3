"""What a report is about: a leaflet and its results, held to the strictest of their requirements."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from shiftgauge.advice import Advice
from shiftgauge.comparison.result import Comparison, RankedModel, mark_of
from shiftgauge.estimation.result import Cause, Estimate, Segment
from shiftgauge.estimation.verdicts import Claim, Verdict, decide, gravest
from shiftgauge.leaflet.contents import LeafletContents
from shiftgauge.monitor import History, Window
from shiftgauge.reporting.monitors.falls import Fall, falls_of
from shiftgauge.reporting.monitors.figures import metric_of
from shiftgauge.reporting.source import Source
from shiftgauge.reporting.words import noun_for, quoted
from shiftgauge.tasks import Metric, Task, task_named


@dataclass(frozen=True)
class Findings:
    contents: LeafletContents | None = None
    """None only for an audit of a grade, and where a notebook shows one result alone."""
    estimate: Estimate | None = None
    audit: Mapping[str, Any] | None = None
    """Its summary, so that later labels change no report, with its `Metric` and this model's place in it."""
    comparison: Comparison | None = None
    history: History | None = None
    baseline: LeafletContents | None = None
    advice: Advice | None = None

    @property
    def noun(self) -> str:
        """What a row is."""
        setup = self.contents.setup if self.contents else None
        return noun_for(setup.probes.modality if setup else None)

    @property
    def task(self) -> Task:
        if self.contents:
            return self.contents.task
        result = self.estimate or self.comparison or self.history
        return task_named(result.task if result else "classification")

    @cached_property
    def source(self) -> Source | None:
        return Source.of(self.contents) if self.contents else None

    @property
    def like_for_like(self) -> bool:
        """Whether the baseline seems to have met the same labelled rows."""
        both = [one for one in (self.contents, self.baseline) if one]
        return len({(one.source.rows, *sorted(t.actual for t in one.reference.tallies)) for one in both}) == 1

    @property
    def paired(self) -> bool:
        """Of two classifiers. A difference of grades is judged as any metric is."""
        return self.audit is not None and self.audit["models"] is not None and not self.audit["bounds"]

    @property
    def audits_all_rows(self) -> bool:
        """An audit of one class, or of two models, may draw from only some."""
        return self.audit is not None and self.audit["measure"].about is None and not self.paired

    @cached_property
    def window(self) -> Window | None:
        """The monitor's latest that has an estimate."""
        windows = self.history.windows if self.history else ()
        return next((window for window in reversed(windows) if window.metrics), None)

    @property
    def causes(self) -> tuple[Cause, ...]:
        result = self.estimate or self.window
        return result.causes if result else ()

    @cached_property
    def ranked(self) -> list[RankedModel]:
        """This model in the comparison. Several, if their leaflets cannot be told apart."""
        if not self.comparison or not self.contents:
            return []
        value, mark = self.contents.source.value, mark_of(self.contents)
        alike = [model for model in self.comparison.ranking if math.isclose(model.source_value, value)]
        return [model for model in alike if model.leaflet == mark] or alike

    def metric(self, name: str) -> Metric:
        """The one that a result names. Every spelling gives an equal one."""
        theirs = list(
            self.estimate.class_shares if self.estimate else self.history.classes if self.history else ()
        )
        ours = self.contents.classes if self.contents else theirs
        return self.task.metric(self.task.metric(name, theirs or ours).full_name, ours)

    @cached_property
    def outputs(self) -> dict[str, list[Metric]]:
        """The precision and the recall of each tag that the page has room for."""
        asked = self.metric(self.estimate.metric).about if self.estimate else None
        names = self.source.listed(asked) if self.source else []
        return {name: [self.metric(f"{kind}:{name}") for kind in ("precision", "recall")] for name in names}

    @cached_property
    def tradeoff(self) -> dict[str, Metric]:
        """The columns of the estimate's table over thresholds, if it has several to choose from."""
        rows = self.estimate.tradeoff if self.estimate else ()
        kinds = ("flagged", "precision", "recall", "f1", "cost") if rows[1:] else ()
        return {kind: self.task.general(kind) for kind in kinds if getattr(rows[0], kind) is not None}

    @property
    def flagging(self) -> str | None:
        """The estimate's decisions in words, if they are not the model's own."""
        if self.estimate is None or self.estimate.threshold is None:
            return None
        name = quoted(str(self.estimate.flagged_class))
        return f"flagging {name} from a probability of {self.estimate.threshold:.7g}"

    @cached_property
    def watched(self) -> Metric:
        """The monitor's metric."""
        return self.metric(metric_of(self.history).full_name) if self.history else self.task.headline

    @cached_property
    def falls(self) -> list[Fall]:
        return falls_of(self.history) if self.history else []

    @cached_property
    def requirements(self) -> dict[Metric, list[float]]:
        """The different ones that each metric was given, the strictest last."""
        asked = [(metric, value) for metric, value in self._asked() if value is not None]
        return {
            metric: sorted({value for other, value in asked if other == metric}, key=metric.goodness)
            for metric, _ in asked
        }

    def _asked(self) -> Iterator[tuple[Metric, float | None]]:
        if self.audit:
            yield self.audit["measure"], self.audit["require"]
        if self.estimate:
            yield self.metric(self.estimate.metric), self.estimate.require
        if self.history:
            yield self.watched, self.history.settings.require
        if self.comparison:
            yield self.task.headline, self.comparison.require

    def requirement(self, metric: Metric) -> float | None:
        return self.requirements[metric][-1] if metric in self.requirements else None

    def verdict(self, metric: Metric, low: float, high: float) -> Verdict | None:
        """Of one interval alone."""
        return decide(metric, [Claim(low, high)], self.requirement(metric)).verdict

    def part_verdict(self, part: Segment) -> Verdict | None:
        intervals = {name: found.interval for name, found in part.metrics.items()}
        judged = [
            self.verdict(self.metric(name), ends.low, ends.high) for name, ends in intervals.items() if ends
        ]
        return gravest([part.verdict, *judged])
