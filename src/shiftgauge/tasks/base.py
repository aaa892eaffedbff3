"""The seam between what is predicted and everything that estimates, audits, watches or reports it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, Protocol

from shiftgauge.core.arrays import Floats
from shiftgauge.core.errors import InputError


@dataclass(frozen=True)
class Metric:
    kind: str
    """What it measures, such as "recall"."""
    title: str
    """The same in words."""
    meaning: str
    compute: Callable[[Any], Floats] = field(compare=False, repr=False)
    """Its value under each of the task's plausible outcomes, and NaN where it has none."""
    undefined: str = "These rows give it no value."
    """Why it would have no value."""
    bounds: tuple[float, float] = (0.0, 1.0)
    higher_is_better: bool = True
    is_share: bool = True
    """Whether it is shown as a percentage."""
    needs_costs: bool = False
    about: str | None = None
    """The class that it is about, if any."""
    place: int | None = None
    """That class's place."""
    setting: float | None = None
    """The number that its name ends in, if it takes one."""
    implied: bool = False
    """Whether the class was left unsaid, as the second of two may be."""

    @property
    def full_name(self) -> str:
        """The same for every spelling."""
        setting = "" if self.setting is None else f":{self.setting:g}"
        return self.kind if self.about is None else f"{self.kind}:{self.about}{setting}"

    @property
    def name(self) -> str:
        """Its key among a result's metrics."""
        return self.kind if self.implied else self.full_name

    def shown(self, value: float) -> str:
        return f"{value:.1%}" if self.is_share else f"{value:.4g}"

    def goodness(self, value: float) -> float:
        """The value on a scale where more is better."""
        return value if self.higher_is_better else -value

    def check_requirement(self, require: float | None) -> None:
        low, high = self.bounds
        if require is None or (
            isinstance(require, Real) and math.isfinite(require) and low <= require <= high
        ):
            return
        span = f"from {low:g} to {high:g}" if math.isfinite(high - low) else "a finite number"
        hint = "such as 0.85 for 85%" if self.is_share else f"the worst acceptable {self.title}"
        raise InputError(f"Expected require to be {span}, {hint}, got {require!r}.")


class Task(Protocol):
    """One kind of prediction. `classes` names the model's outputs."""

    @property
    def headline(self) -> Metric:
        """The metric of `result.value`, and the default for a verdict."""

    def metrics(self, classes: Sequence[str]) -> list[Metric]:
        """Every metric, in the order in which a result lists them."""

    def metric(self, name: str, classes: Sequence[str]) -> Metric:
        """The one that a user's spelling names. This is the only place where such a name is parsed."""
