"""Implicit semantic data augmentation."""

from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from shiftgauge.core.checks import between
from shiftgauge.core.errors import InputError
from shiftgauge.models.pytorch import evaluating, last_linear
from shiftgauge.training.method import Method, Run, Step
from shiftgauge.training.networks import logits_in

_MOST_COVARIANCES = 2**26


def bound(logits: Tensor, labels: Tensor, weight: Tensor, covariances: Tensor, strength: float) -> Tensor:
    """ISDA's loss. `covariances` is (classes, features, features), or (classes, features) for diagonals."""
    present, places = torch.unique(labels, return_inverse=True)
    gaps, spreads = weight - weight[present, None], covariances[present]
    variances = ((gaps @ spreads if spreads.ndim == 3 else gaps * spreads[:, None]) * gaps).sum(2)
    return functional.cross_entropy(logits + strength / 2 * variances[places], labels)


def observe(state: Mapping[str, Tensor], features: Tensor, labels: Tensor) -> None:
    """Fold a batch into each class's running count, mean and covariance."""
    counts, means, covariances = state["counts"], state["means"], state["covariances"]
    full = covariances.ndim == 3
    for label in set(labels.tolist()):
        own = features[labels == label]
        counts[label] += len(own)
        share, mean = len(own) / counts[label], own.mean(0)
        # The batch's scatter and the term for the gap between the two means, as one product.
        rows = torch.cat([(own - mean) / len(own) ** 0.5, (mean - means[label])[None] * (1 - share).sqrt()])
        covariances[label].lerp_(rows.T @ rows if full else rows.square().sum(0), share)
        means[label].lerp_(mean, share)


@dataclass(frozen=True)
class ISDA(Method):
    """Cross-entropy on zⱼ + (λ/2)(wⱼ − w_y)ᵀC_y(wⱼ − w_y), with λ rising linearly to `strength`.

    w is the last layer's weights, and C_y the running covariance of its input in the true class. This bounds
    from above the mean loss on features drawn from N(f, λC_y) (Wang et al. 2019). Where the covariances
    would pass 256 MB, only their diagonals are kept.

    >>> ISDA().strength
    0.5
    """

    strength: float = 0.5

    def __post_init__(self) -> None:
        between(self.strength, "strength", 0)

    def prepare(self, run: Run) -> None:
        with evaluating(run.network), last_linear(run.network) as seen:
            logits = logits_in(run.network(run.form.tensor(run.examples.first(2).rows, run.device)))
            made = seen[0](seen[1]) if seen else None
        if made is None or made.shape != logits.shape or not torch.allclose(made, logits, atol=1e-5):
            raise InputError(
                "ISDA needs a network whose logits come straight from an nn.Linear. End it in one."
            )
        classes, size = seen[0].weight.shape
        spread = (size, size) if classes * size**2 <= _MOST_COVARIANCES else (size,)
        for name, shape in {"counts": (), "means": (size,), "covariances": spread}.items():
            run.state[name] = torch.zeros(classes, *shape, device=run.device)

    def loss(self, step: Step) -> Tensor:
        with last_linear(step.run.network) as seen:
            logits = step.logits(step.inputs)
        (layer, features), state = seen, step.run.state
        with torch.autocast(step.run.device.type, enabled=False):
            observe(state, features.detach().float(), step.labels)
            return bound(logits, step.labels, layer.weight, state["covariances"], self.strength * step.done)
