"""Dense and convolution layers with factorised Gaussian weights, sampled by Flipout."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from shiftgauge.core.errors import InputError

_FIRST_STD = 0.1
"""As a share of 1/√fan-in, the size of a fresh weight."""


class Gaussian(nn.Module):
    """The deviations and the prior of one tensor of weights, whose means stay in their layer."""

    prior_mean: Tensor
    prior_std: Tensor
    fixed_noise: Tensor | None

    def __init__(self, mean: Tensor, std: float):
        super().__init__()
        self.log_std = nn.Parameter(torch.full_like(mean, math.log(std)), mean.requires_grad)
        self.register_buffer("prior_mean", torch.zeros_like(mean))
        self.register_buffer("prior_std", torch.ones_like(mean))
        self.register_buffer("fixed_noise", None)

    def drawn(self, mean: Tensor) -> Tensor:
        """The weights outside training: one fixed draw if there is one, and otherwise the means."""
        return mean if self.fixed_noise is None else mean + self.log_std.exp() * self.fixed_noise

    def divergence(self, mean: Tensor) -> Tensor:
        log_ratio = self.log_std - self.prior_std.log()
        gap = (mean - self.prior_mean) / self.prior_std
        return (((2 * log_ratio).exp() + gap.square() - 1) / 2 - log_ratio).sum()


class FlipoutLayer(nn.Module):
    """In training, W̄x + r ∘ (ΔW(x ∘ s)), with ΔW drawn once a batch and signs r, s for each row.

    Each row thus sees weights with the right distribution, nearly independent of the other rows', for the
    price of two products (Wen et al. 2018). `weight` and `bias` are the means.
    """

    weight: Tensor
    bias: Tensor | None
    weight_spread: Gaussian
    bias_spread: Gaussian | None
    copies = 1
    """The batch is this many versions of the same rows, which all see the same weights."""

    def __init__(self, *args: Any, **kwargs: Any):
        super().__init__(*args, **kwargs)
        self.add_spreads()

    def add_spreads(self) -> None:
        std = _FIRST_STD / math.sqrt(self.weight[0].numel())
        self.weight_spread = Gaussian(self.weight, std)
        self.bias_spread = None if self.bias is None else Gaussian(self.bias, std)

    def gaussians(self) -> list[tuple[Tensor, Gaussian]]:
        pairs = [(self.weight, self.weight_spread), (self.bias, self.bias_spread)]
        return [(mean, spread) for mean, spread in pairs if mean is not None and spread is not None]

    def forward(self, inputs: Tensor) -> Tensor:
        if not self.training:
            return self._product(inputs, *(spread.drawn(mean) for mean, spread in self.gaussians()))
        # The bias is the weight of a constant input, so the outer signs flip its noise too.
        noise = [spread.log_std.exp() * torch.randn_like(mean) for mean, spread in self.gaussians()]
        flipped = self._product(inputs * self._signs(inputs), *noise)
        return torch.addcmul(self._product(inputs, self.weight, self.bias), flipped, self._signs(flipped))

    def _signs(self, like: Tensor) -> Tensor:
        """One for each row and channel."""
        dense, between = self.weight.ndim == 2, (1,) * (like.ndim - 2)
        shape = (*between, like.shape[-1]) if dense else (like.shape[1], *between)
        signs = like.new_empty(len(like) // self.copies, *shape).bernoulli_().mul_(2).sub_(1)
        return signs if self.copies == 1 else torch.cat([signs] * self.copies)

    def _product(self, inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        if isinstance(self, nn.Conv1d | nn.Conv2d):
            convolved: Tensor = self._conv_forward(inputs, weight, bias)
            return convolved
        return functional.linear(inputs, weight, bias)


class FlipoutLinear(FlipoutLayer, nn.Linear):  # type: ignore[misc]
    """`nn.Linear` with Gaussian weights, sampled by Flipout in training mode.

    >>> FlipoutLinear(3, 2)(torch.ones(5, 3)).shape
    torch.Size([5, 2])
    """


class FlipoutConv1d(FlipoutLayer, nn.Conv1d):
    """`nn.Conv1d` with Gaussian weights, sampled by Flipout in training mode."""


class FlipoutConv2d(FlipoutLayer, nn.Conv2d):
    """`nn.Conv2d` with Gaussian weights, sampled by Flipout in training mode."""


_BAYESIAN: dict[type, type] = {nn.Linear: FlipoutLinear, nn.Conv1d: FlipoutConv1d, nn.Conv2d: FlipoutConv2d}


def make_bayesian(network: nn.Module) -> None:
    """Turn each plain dense and convolution layer into its Flipout form, with its weights as the means."""
    for layer in list(network.modules()):
        if type(layer) in _BAYESIAN:
            # As PyTorch's lazy layers do. It keeps every setting, hook and tied weight.
            layer.__class__ = _BAYESIAN[type(layer)]
            assert isinstance(layer, FlipoutLayer)
            layer.add_spreads()
    if not gaussians_of(network):
        raise InputError("Flipout needs a network with an nn.Linear, nn.Conv1d or nn.Conv2d layer. Add one.")


def gaussians_of(network: nn.Module) -> list[tuple[Tensor, Gaussian]]:
    return [pair for part in network.modules() if isinstance(part, FlipoutLayer) for pair in part.gaussians()]


def kl_divergence(network: nn.Module) -> Tensor:
    """KL(posterior ‖ prior) over the network's Flipout layers: Σ log(s/σ) + (σ² + (μ − m)²)/(2s²) − ½.

    The mean cross-entropy plus this over the number of training rows is the negative ELBO a row.

    >>> bool(kl_divergence(FlipoutLinear(3, 2)) > 0)
    True
    """
    return sum((spread.divergence(mean) for mean, spread in gaussians_of(network)), torch.zeros(()))
