"""What the user asks of an estimate."""

from dataclasses import dataclass
from typing import Any, Self

from shiftgauge.core.arrays import Floats
from shiftgauge.core.errors import InputError
from shiftgauge.estimation.result import MetricEstimate
from shiftgauge.estimation.summary import SourceSummary
from shiftgauge.estimation.verdicts import Claim, check_level
from shiftgauge.tasks.base import Metric


@dataclass(frozen=True)
class Question:
    level: float
    require: float | None
    metric: Metric
    costs: Floats | None

    @classmethod
    def of(cls, contents: SourceSummary, level: float, require: float | None, name: str, costs: Any) -> Self:
        check_level(level)
        metric = contents.task.asked(name, contents.classes)
        if metric.needs_costs and costs is None:
            raise InputError(f"The metric {name!r} needs a cost matrix. Pass costs= (--costs FILE).")
        metric.check_requirement(require)
        return cls(level, require, metric, contents.task.costs(costs, contents.classes))


def claims_of(found: MetricEstimate, exact: bool) -> list[Claim]:
    if found.interval is None:
        return []
    return [Claim(found.interval.low, found.interval.high, "exact" if exact else "empirical")]
