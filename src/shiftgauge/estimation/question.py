"""What the user asks of an estimate."""

from dataclasses import dataclass
from typing import Any, Self

from shiftgauge.core.arrays import Floats
from shiftgauge.core.errors import InputError
from shiftgauge.estimation.result import MetricEstimate
from shiftgauge.estimation.summary import SourceSummary
from shiftgauge.estimation.verdicts import Claim, check_level
from shiftgauge.tasks.assessment import Flagging
from shiftgauge.tasks.base import Metric


@dataclass(frozen=True)
class Question:
    level: float
    require: float | None
    metric: Metric
    costs: Floats | None
    fixed_costs: Floats | None = None
    flagging: Flagging | None = None

    @classmethod
    def of(
        cls,
        contents: SourceSummary,
        level: float,
        require: float | None,
        name: str,
        costs: Any,
        weights: Any = None,
        fixed_costs: Any = None,
        threshold: Any = None,
    ) -> Self:
        check_level(level)
        task, classes = contents.task, contents.classes
        metric = task.asked(name, classes)
        if metric.needs_costs and costs is None:
            raise InputError(f"The metric {name!r} needs a cost matrix. Pass costs= (--costs FILE).")
        metric.check_requirement(require)
        if weights is not None and costs is None:
            raise InputError(
                "Weights multiply each row's cost, and change no other metric. "
                "Pass costs= (--costs FILE) with them, or leave them out."
            )
        if fixed_costs is not None and weights is None:
            raise InputError(
                "Fixed costs are those that no weight multiplies. Pass weights= (--weights) with them, "
                "or add them to the other costs."
            )
        costs, fixed_costs = task.costs(costs, classes), task.costs(fixed_costs, classes, 0.0)
        return cls(level, require, metric, costs, fixed_costs, task.flagging(threshold, metric, contents))


def claims_of(found: MetricEstimate, exact: bool) -> list[Claim]:
    if found.interval is None:
        return []
    return [Claim(found.interval.low, found.interval.high, "exact" if exact else "empirical")]
