"""What the loop asks of a method. The base class is empirical risk minimisation."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import ClassVar, TypeAlias

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from shiftgauge.core.arrays import Batch
from shiftgauge.training.examples import Examples, Form
from shiftgauge.training.networks import logits_in

Transform: TypeAlias = Callable[[Batch, np.random.Generator], Batch]
"""Takes rows as the user holds them, and returns as many, in the same order and form."""


@dataclass
class Run:
    """One training run, as its methods see it."""

    network: nn.Module
    examples: Examples
    form: Form
    classes: tuple[str, ...]
    device: torch.device
    seed: int
    progress: bool | None
    target: Examples | None = None
    """Labelled rows of the new domain. Every batch gets a few, and `shift` never sees them."""
    resuming: bool = False
    """A checkpoint is about to fill in the weights and `state`, so they need not be learned."""
    state: dict[str, Tensor] = field(default_factory=dict)
    """What methods learn besides the weights. Create it in `prepare`: a checkpoint fills it in place."""
    helpers: dict[int, "Method"] = field(default_factory=dict)
    """What a method built for this run, under its `id`. The method itself may serve many runs."""


@dataclass(frozen=True)
class Step:
    """One batch of a run."""

    run: Run
    rows: Batch
    inputs: Tensor
    labels: Tensor
    rng: np.random.Generator
    done: float
    """The share of the run's steps taken, this one included."""

    def logits(self, inputs: Tensor) -> Tensor:
        return logits_in(self.run.network(inputs))


class Method:
    """A part of the loop. Override any of the four hooks; of a run's methods, only one may set the loss."""

    decays: ClassVar[bool] = True
    """Whether the optimiser's weight decay suits this method."""

    def prepare(self, run: Run) -> None:
        """Before the first step: change the run's network, examples or state."""

    def shift(self, rows: Batch, run: Run, rng: np.random.Generator) -> Batch:
        """Change a batch's rows before they become a tensor."""
        return rows

    def loss(self, step: Step) -> Tensor:
        return functional.cross_entropy(step.logits(step.inputs), step.labels)

    def penalty(self, step: Step) -> Tensor | float:
        """Added to the loss."""
        return 0.0

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class ERM(Method):
    """Empirical risk minimisation: the mean cross-entropy on the rows as they are."""
