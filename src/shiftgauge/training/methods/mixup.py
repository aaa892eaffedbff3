"""Mixup."""

from dataclasses import dataclass

from torch import Tensor
from torch.nn import functional

from shiftgauge.core.checks import positive
from shiftgauge.training.method import Method, Step


@dataclass(frozen=True)
class Mixup(Method):
    """Train on λx + (1 − λ)x′ with the label λy + (1 − λ)y′, where λ ~ Beta(α, α) (Zhang et al. 2018).

    Each batch draws one λ, and each row's partner comes from the same batch.

    >>> Mixup(alpha=1.0).alpha
    1.0
    """

    alpha: float = 0.2

    def __post_init__(self) -> None:
        positive(self.alpha, "alpha")

    def loss(self, step: Step) -> Tensor:
        share, partners = step.rng.beta(self.alpha, self.alpha), step.rng.permutation(len(step.labels))
        logits = step.logits(share * step.inputs + (1 - share) * step.inputs[partners])
        own, other = (functional.cross_entropy(logits, y) for y in (step.labels, step.labels[partners]))
        return share * own + (1 - share) * other
