"""What the advice says, and its file."""

from typing import Any, Literal

import numpy as np
from pydantic import Field

from shiftgauge.advice.recipe import Step, augmented, strength
from shiftgauge.core.arrays import Modality
from shiftgauge.core.notices import Notice
from shiftgauge.storage import records
from shiftgauge.storage.files import PathLike
from shiftgauge.storage.records import Record

_KIND = "advice"
_HARMFUL_SHOWN = 8

Effect = Literal["helps", "neutral", "hurts"]


class Evidence(Record):
    """What one shift does to the labelled rows."""

    name: str
    severity: int = Field(ge=1, le=5)
    times: int = Field(default=1, ge=1)
    """How often it is applied in a row, where even severity 5 is too mild."""
    effect: Effect
    closer: float
    """The share of the gap to the new data that it closes. Below 0, it widens the gap."""
    error: float
    """The standard error of `closer`."""
    after: tuple[str, ...] = ()
    """The shifts that were applied first. `closer` is then a share of the gap that they left."""
    label_kept: float
    """How much of the label can still be learned from the shifted rows, from 0 to 1."""
    accuracy: float
    """The model's accuracy on the shifted rows. The lower it is, the more training has to teach."""
    reason: str
    """The finding, as a sentence."""


class Advice(Record):
    """Which shifts to train on for some new data. `shiftgauge.advise` makes it."""

    modality: Modality
    source_rows: int
    new_rows: int
    source_accuracy: float
    differs: bool
    """Whether the new data can be told from the labelled data, beyond a change in class shares."""
    closed: float
    """The share of the gap between the two that the whole recipe closes."""
    evidence: tuple[Evidence, ...]
    """Every shift that was tried, from the most useful to the most harmful."""
    recipe: tuple[Step, ...]
    """The shifts that `transform` applies together, in order."""
    warnings: tuple[Notice, ...] = ()

    @property
    def shifts(self) -> list[str]:
        """The names of the shifts that help, the most useful first. Empty when none does."""
        return list(self.severities)

    @property
    def severities(self) -> dict[str, int]:
        """The advised severity of each of `shifts`."""
        return {found.name: found.severity for found in self.evidence if found.effect == "helps"}

    @property
    def harmful(self) -> list[str]:
        """The names of the shifts that are likely to hurt, the worst first."""
        return [found.name for found in reversed(self.evidence) if found.effect == "hurts"]

    @property
    def summary(self) -> str:
        """The advice in a sentence or two."""
        if not self.differs:
            return "No shift is advised: the new data looks like the labelled data, class shares apart."
        if not self.recipe:
            return (
                "No shift is advised: the new data differs, but no shift moves the labelled data towards it "
                "and keeps the label. Label some new rows and train on those."
            )
        steps = ", then ".join(
            f"{step.name} at severity {step.severity}"
            + (f" applied {step.times} times" if step.times > 1 else "")
            + (f" on {step.share:.0%} of rows" if step.share < 1 else "")
            for step in self.recipe
        )
        return f"Train with {steps}. That closes {self.closed:.0%} of the gap to the new data."

    def transform(self, batch: Any, rng: np.random.Generator) -> Any:
        """Augment raw training rows by the recipe. The type, shape, dtype and row order stay as they are.

        `batch` has the form of `advise`'s `x`, and is not changed. With no recipe it comes back as it is.
        """
        return augmented(self.recipe, self.modality, batch, rng)

    def to_dict(self) -> dict[str, Any]:
        """The fields as plain JSON values, with `shifts`, `harmful` and `summary`."""
        derived = {"shifts": self.shifts, "harmful": self.harmful, "summary": self.summary}
        return derived | self.model_dump(mode="json")

    def save(self, path: PathLike) -> None:
        """Write versioned JSON, which holds no rows."""
        records.save(self, path, _KIND)

    @classmethod
    def load(cls, path: PathLike) -> "Advice":
        """Read what `save` or `shiftgauge advise -o` wrote."""
        return records.load(cls, path, _KIND)

    def __repr__(self) -> str:
        return f"Advice(shifts={self.shifts})"

    def __str__(self) -> str:
        lines = [self.summary, *self._table()]
        if harmful := self.harmful:
            more = len(harmful) - _HARMFUL_SHOWN
            shown = ", ".join(harmful[:_HARMFUL_SHOWN]) + (f" and {more} more" if more > 0 else "")
            lines.append(f"Likely to hurt: {shown}.")
        return "\n".join(lines + [f"Warning: {notice}" for notice in self.warnings])

    def _table(self) -> list[str]:
        if not self.shifts:
            return []
        width = max(len("Shift"), *map(len, self.shifts))
        lines = [f"     {'Shift':<{width}}  Severity  Gap closed  Label kept  Accuracy"]
        for place, found in enumerate((one for one in self.evidence if one.effect == "helps"), start=1):
            lines.append(
                f"{place:>3}. {found.name:<{width}}  {strength(found.severity, found.times):>8}  "
                f"{found.closer:>4.0%} ±{found.error:>4.0%}  "
                f"{found.label_kept:>10.0%}  {found.accuracy:>8.0%}"
                + (f"  after {', '.join(found.after)}" if found.after else "")
            )
        return lines
