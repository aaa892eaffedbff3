"""The approximately invariant prior."""

import copy
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from shiftgauge.core import progress
from shiftgauge.core.checks import positive, whole
from shiftgauge.data import take
from shiftgauge.training.averaging import DROPOUTS
from shiftgauge.training.bayes.layers import FlipoutLayer, gaussians_of
from shiftgauge.training.loop import check_finite
from shiftgauge.training.method import Run
from shiftgauge.training.methods.augment import as_transform, transformed
from shiftgauge.training.networks import logits_in
from shiftgauge.training.seeding import generator, seeded

_ROWS_A_STEP = 32
_MEAN_RATE = 0.3
_STD_RATE = 8.0
"""Both are divided by the number of steps, so that a short run can travel as far as a long one."""


class LearnedPrior(NamedTuple):
    """In the order of `gaussians_of`."""

    means: list[Tensor]
    stds: list[Tensor]


def change(network: nn.Module, inputs: Tensor, shifted: Tensor) -> Tensor:
    """The mean of KL(p(y∣x, θ) ‖ p(y∣shifted x, θ)), with a θ for each row that both versions share."""
    layers = [part for part in network.modules() if isinstance(part, FlipoutLayer)]
    try:
        for layer in layers:
            layer.copies = 2
        before, after = logits_in(network(torch.cat([inputs, shifted]))).log_softmax(1).chunk(2)
    finally:
        for layer in layers:
            layer.copies = 1
    return (before.exp() * (before - after)).sum(1).mean()


def _level(means: Tensor) -> Tensor:
    """Each unit's average weight, or its bias."""
    return means.detach().reshape(len(means), -1).mean(1).view(-1, *[1] * (means.ndim - 1))


@dataclass(frozen=True)
class InvariantPrior:
    """A prior under which `transform` changes predictions little, for `Flipout(prior=)`. It needs no labels.

    Its means and variances maximise β·H[θ] − Σₓ E KL(p(y∣x, θ) ‖ p(y∣shift(x), θ)) on `rows` rows with
    `copies` shifted copies each, as β rises from 0 to 1 over `steps` (Nalisnick and Smyth 2018; section 7.3
    of Sarr's thesis). `transform` is as for `Augment`.

    A network that says the same of every row is invariant too, and a posterior on few labels collapses
    to it. So three things differ from the paper. Each unit's average weight and its bias keep the means that
    they start with, which stops its ReLU from being switched off. Each layer's deviations are widened in
    the end, until their geometric mean is the standard prior's. And none may pass the standard prior's.

    >>> InvariantPrior("rotate").steps
    2000
    """

    transform: Any
    rows: int = 1024
    copies: int = 64
    steps: int = 2000

    def __post_init__(self) -> None:
        object.__setattr__(self, "transform", as_transform(self.transform))
        for name in ("rows", "copies", "steps"):
            whole(getattr(self, name), name)

    def learn(self, run: Run, widest: float) -> LearnedPrior:
        """Start from the run's Bayesian network, and leave it as it is."""
        positive(widest, "prior_std")
        network = copy.deepcopy(run.network).train().requires_grad_(False)
        for part in network.modules():
            part.training = not isinstance(part, DROPOUTS)
        means = [mean.requires_grad_() for mean, _ in gaussians_of(network)]
        log_stds = [spread.log_std.requires_grad_() for _, spread in gaussians_of(network)]
        levels = [_level(mean) for mean in means]
        groups = [(means, _MEAN_RATE), (log_stds, _STD_RATE)]
        optimiser = torch.optim.Adam(
            [{"params": g, "lr": rate / self.steps} for g, rate in groups], fused=True
        )
        chosen = generator(run.seed, "prior rows").permutation(len(run.examples))[: self.rows]
        blocks = np.array_split(chosen, math.ceil(len(chosen) / _ROWS_A_STEP))
        for number in progress.steps(range(self.steps), self.steps, "Learning the prior", run.progress):
            rows = take(run.examples.rows, blocks[number % len(blocks)])
            # A copy is made again from its number, so that none is stored.
            rng = generator(run.seed, "prior copy", number % (len(blocks) * self.copies))
            pair = rows, transformed(self.transform, rows, run.form, rng)
            with seeded(generator(run.seed, "prior", number), run.device), torch.enable_grad():
                moved = change(network, *(run.form.tensor(each, run.device) for each in pair))
                entropy = sum(log_std.sum() for log_std in log_stds)
                loss = moved - number / self.steps * entropy / len(chosen)
                optimiser.zero_grad()
                loss.backward()  # type: ignore[no-untyped-call]
            check_finite(loss, [*means, *log_stds], f"step {number + 1:,} of the prior")
            optimiser.step()
            for mean, level, log_std in zip(means, levels, log_stds, strict=True):
                mean.detach().add_(level - _level(mean))
                log_std.detach().clamp_(max=math.log(widest))
        widened = [widest * (each.detach() - each.detach().mean()).clamp(max=0).exp() for each in log_stds]
        return LearnedPrior([mean.detach() for mean in means], widened)
