"""What the user asks of an estimate."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Self

from shiftgauge.core.arrays import Floats
from shiftgauge.core.errors import InputError
from shiftgauge.estimation.result import MetricEstimate
from shiftgauge.estimation.verdicts import Verdict, check_level, check_require, verdict_of
from shiftgauge.tasks.classification.metric_names import COST, metric_key


@dataclass(frozen=True)
class Question:
    level: float = 0.9
    require: float | None = None
    metric: str = "accuracy"
    costs: Floats | None = None

    def __post_init__(self) -> None:
        check_level(self.level)
        if self.metric != COST:
            check_require(self.require)
        elif self.costs is None:
            raise InputError("The metric 'cost' needs a cost matrix. Pass costs= (--costs FILE).")
        elif self.require is not None and not (
            isinstance(self.require, Real) and math.isfinite(self.require)
        ):
            raise InputError(f"Expected require to be the most acceptable cost a row, got {self.require!r}.")

    def about(self, classes: Sequence[str]) -> Self:
        """With the metric checked against the classes, and spelled as its key."""
        return replace(self, metric=metric_key(self.metric, classes))

    def verdict(self, found: MetricEstimate) -> Verdict | None:
        if self.require is None:
            return None
        if (interval := found.interval) is None:
            return "label"
        if self.metric == COST:
            return verdict_of(-interval.high, -interval.low, -self.require)
        return verdict_of(interval.low, interval.high, self.require)
