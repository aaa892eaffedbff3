"""Variational training of a Bayesian network."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from shiftgauge.core.checks import between, positive, whole
from shiftgauge.core.errors import InputError
from shiftgauge.training.bayes.layers import gaussians_of, kl_divergence, make_bayesian
from shiftgauge.training.bayes.prior import InvariantPrior, LearnedPrior
from shiftgauge.training.method import Method, Run, Step


@dataclass(frozen=True)
class Flipout(Method):
    """Make the network Bayesian, and minimise the loss plus `kl_weight` × KL(posterior ‖ prior) / rows.

    With cross-entropy and a weight of 1, that is the negative ELBO a row. Dense and convolution layers get
    factorised Gaussian weights (Wen et al. 2018). The prior is N(0, `prior_std`²), or an `InvariantPrior`.
    Predictions are the mean probabilities of `samples` networks, drawn once after training, so that a row
    always gets the same answer and a leaflet can know the model.

    >>> Flipout(prior=InvariantPrior("rotate")).samples
    10
    """

    prior: InvariantPrior | LearnedPrior | None = None
    prior_std: float = 1.0
    kl_weight: float = 1.0
    samples: int = 10

    decays: ClassVar[bool] = False

    def __post_init__(self) -> None:
        positive(self.prior_std, "prior_std")
        between(self.kl_weight, "kl_weight", 0)
        whole(self.samples, "samples")
        if not isinstance(self.prior, InvariantPrior | LearnedPrior | None):
            raise InputError(f"Expected prior to be an InvariantPrior or None, got {self.prior!r}.")

    def prepare(self, run: Run) -> None:
        make_bayesian(run.network)
        prior = self.prior
        if isinstance(prior, InvariantPrior):
            prior = None if run.resuming else prior.learn(run, self.prior_std)
        with torch.no_grad():
            for place, (_, spread) in enumerate(gaussians_of(run.network)):
                if prior is None:
                    spread.prior_std.fill_(self.prior_std)
                else:
                    spread.prior_mean.copy_(prior.means[place])
                    spread.prior_std.copy_(prior.stds[place])

    def penalty(self, step: Step) -> Tensor:
        rows = len(step.run.examples) + len(step.run.target or ())
        return self.kl_weight * kl_divergence(step.run.network) / rows
