"""AugMix."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from shiftgauge.core.checks import between, positive, whole
from shiftgauge.data import take
from shiftgauge.shifts.image.ops.pixels import constant
from shiftgauge.shifts.registry import shifts_of
from shiftgauge.training.method import Method, Step
from shiftgauge.training.methods.augment import RandomShifts, as_transform, transformed
from shiftgauge.training.methods.augmix_operations import operated

_DEEPEST = 3
_VIEWS = 2


def jensen_shannon(logits: Tensor) -> Tensor:
    """The mean divergence, in nats, among views whose logits have the shape (views, rows, classes)."""
    logs = logits.log_softmax(2)
    mixture = logs.logsumexp(0) - math.log(len(logs))
    return (logs.exp() * (logs - mixture)).sum(2).mean()


@dataclass(frozen=True)
class AugMix(Method):
    """Cross-entropy on the clean row, plus `consistency` × JS(p(clean), p(mixed), p(mixed again)).

    A mixed view is m·x + (1 − m)·Σ wᵢ·chainᵢ(x), with w ~ Dirichlet(1), m ~ Beta(1, 1), and chains of one
    to three random operations (Hendrycks et al. 2020). Images get the paper's nine operations, up to
    `severity` out of 10. The paper has none for signals and tables, which get their mild registered shifts.
    `operations` replaces either: it is a transform, as for `Augment`.

    >>> AugMix().consistency
    12.0
    """

    severity: float = 3.0
    chains: int = 3
    consistency: float = 12.0
    operations: Any = None

    def __post_init__(self) -> None:
        positive(self.severity, "severity", 10)
        whole(self.chains, "chains")
        between(self.consistency, "consistency", 0)
        if self.operations is not None:
            object.__setattr__(self, "operations", as_transform(self.operations))

    def loss(self, step: Step) -> Tensor:
        logits = step.logits(torch.cat([step.inputs, *self.views(step)])).view(
            1 + _VIEWS, len(step.labels), -1
        )
        return functional.cross_entropy(logits[0], step.labels) + self.consistency * jensen_shannon(logits)

    def views(self, step: Step) -> Tensor:
        """The mixed views, of shape (2, rows, ...)."""
        inputs, count = step.inputs, len(step.inputs)
        own = step.run.form.modality == "image" and self.operations is None
        chains = self._image_chains(step) if own else self._shift_chains(step)
        kept = step.rng.beta(1, 1, (_VIEWS, 1, count))
        weights = step.rng.dirichlet(np.ones(self.chains), (_VIEWS, count)).transpose(0, 2, 1) * (1 - kept)
        spread = (..., *[None] * (inputs.ndim - 1))
        mixed = (chains.view(_VIEWS, self.chains, *inputs.shape) * constant(weights, inputs)[spread]).sum(1)
        return mixed + constant(kept[:, 0], inputs)[spread] * inputs

    def _image_chains(self, step: Step) -> Tensor:
        chains = operated(step.inputs.repeat(_VIEWS * self.chains, 1, 1, 1), self.severity, step.rng)
        depths = step.rng.integers(1, _DEEPEST + 1, len(chains))
        for depth in range(2, _DEEPEST + 1):
            rows = np.flatnonzero(depths >= depth)
            chains[rows] = operated(chains[rows], self.severity, step.rng)
        return chains

    def _shift_chains(self, step: Step) -> Tensor:
        form = step.run.form
        mild = [name for name, shift in shifts_of(form.modality).items() if shift.mild]
        operations = self.operations or RandomShifts(mild)
        rows = take(step.rows, np.tile(np.arange(len(step.rows)), _VIEWS * self.chains))
        depths = step.rng.integers(1, _DEEPEST + 1, len(rows))
        chains = step.inputs.new_empty(len(rows), *form.shape)
        for depth in range(1, _DEEPEST + 1):
            rows = transformed(operations, rows, form, step.rng)
            ending = np.flatnonzero(depths == depth)
            chains[ending] = form.tensor(take(rows, ending), step.run.device)
        return chains
