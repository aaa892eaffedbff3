"""The interface that every kind of model is adapted to."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from shiftgauge.core.arrays import Batch
from shiftgauge.core.scores import ScoreKind


class Choice(NamedTuple):
    """Which of a model's several outputs was read as the scores."""

    name: str
    widths: Mapping[str, int]
    """How many floats a row each output holds that might be the scores, or 0 if that is not known."""
    guessed: bool
    """Whether it was taken only for being the first."""


class Outputs(NamedTuple):
    """What a model gave for one batch, not yet checked."""

    scores: Any
    features: Any = None
    decisions: Any = None
    """Class names or, from a model that has none, the places of score columns. For tags, rows of 0 and 1."""
    kind: ScoreKind | None = None
    """Set where the framework says what the scores are."""
    choice: Choice | None = None
    stacked: Any = None
    """If it gave a list of two-class probabilities: the second column of each, side by side."""
    whole: bool = False
    """Whether it gave one whole number a row, some above 1."""


class Model(Protocol):
    """One whose library says what it is for also has a `task`, and one that hints at it a `likely_task`."""

    classes: tuple[str, ...] | None
    """The names of the score columns, if the model knows them."""

    def __call__(self, batch: Batch) -> Outputs: ...


@dataclass(frozen=True)
class Hardware:
    device: str | None = None
    """Where the network runs. By default a module stays where it is, and the rest use the CPU."""
    threads: int = 0
    """Threads for one call of the model. 0 lets its runtime choose."""


def is_from(library: str, model: Any) -> bool:
    """Tell a framework's objects without importing it."""
    return any(kind.__module__.partition(".")[0] == library for kind in type(model).__mro__)
