"""The advised shifts as a transform for any training loop."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import Field

from shiftgauge.advice.rows import replaced
from shiftgauge.core.arrays import Batch, Ints, Modality
from shiftgauge.core.errors import InputError
from shiftgauge.data.memory import as_batch, take
from shiftgauge.shifts import driver
from shiftgauge.shifts.registry import SEVERITIES, shift_named
from shiftgauge.shifts.restore import in_form_of
from shiftgauge.storage.records import Record

_CLEAN_SHARE = 0.2
_FORM_SHARES = (0.4, 0.3, 0.3)
MOST_TIMES = 8


class Step(Record):
    """One shift of a recipe."""

    name: str
    severity: int = Field(ge=1, le=5)
    times: int = Field(default=1, ge=1, le=MOST_TIMES)
    """How often it is applied in a row, where even severity 5 is too mild."""
    share: float = Field(default=1.0, gt=0, le=1)
    """The share of rows that get it."""
    site: int = Field(default=0, ge=0)
    """The seed of what the shift holds constant over a site, such as the direction of a colour cast."""
    stand_ins: tuple["Step", ...] = ()
    """Shifts that did nearly as well in its place."""

    def at(self, severity: int) -> "Step":
        return self.model_copy(update={"severity": severity})


def strength(severity: int, times: int) -> str:
    return str(severity) if times == 1 else f"{severity} × {times}"


def severities_of(name: str) -> tuple[int, ...]:
    """Below severity 3, `inverse` inverts nothing and only lowers the contrast, which has its own name."""
    return SEVERITIES[2:] if name == "inverse" else SEVERITIES


def shifted(step: Step, modality: Modality, batch: Batch, numbers: Ints, chosen: Ints) -> Batch:
    """`batch` with the rows at `chosen` shifted. `numbers` fixes each row's own random draws."""
    if len(chosen) == 0:
        return batch
    steps = [(shift_named(step.name, modality), step.severity)] * step.times
    if len(chosen) == len(batch):
        return driver.run(steps, batch, step.site, numbers)
    if modality == "table":  # Its shifts are sized by the spread of the whole batch.
        return replaced(batch, chosen, take(driver.run(steps, batch, step.site, numbers), chosen))
    return replaced(batch, chosen, driver.run(steps, take(batch, chosen), step.site, numbers[chosen]))


def augmented(recipe: Sequence[Step], modality: Modality, x: Any, rng: np.random.Generator) -> Any:
    """`x` under the recipe, with fresh random draws, in the form that it came in."""
    if not isinstance(rng, np.random.Generator):
        raise InputError(f"Expected a NumPy generator, got {rng!r}. Pass np.random.default_rng(seed).")
    if not recipe:
        return x
    batch = as_batch(x, modality)[1]
    open_rows = rng.random(len(batch)) >= _CLEAN_SHARE
    for step in recipe:
        on = open_rows & (rng.random(len(batch)) < step.share)
        lots = rng.choice(len(_FORM_SHARES), len(batch), p=_FORM_SHARES)
        for number, form in enumerate(_forms(step, rng)):
            chosen = np.flatnonzero(on & (lots == number))
            batch = shifted(form, modality, batch, rng.integers(2**62, size=len(batch)), chosen)
    return in_form_of(x, batch, modality)


def _forms(step: Step, rng: np.random.Generator) -> tuple[Step, Step, Step]:
    """The step, the next severity at another site, and a stand-in. No match is exact, so variety pays."""
    levels = severities_of(step.name)
    severity = int(np.clip(step.severity + rng.choice((-1, 1)), levels[0], levels[-1]))
    varied = Step(name=step.name, severity=severity, times=step.times, site=int(rng.integers(2**62)))
    return step, varied, step.stand_ins[rng.integers(len(step.stand_ins))] if step.stand_ins else step
