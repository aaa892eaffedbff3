"""Fast adversarial training."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from shiftgauge.core.checks import positive
from shiftgauge.training.method import Method, Run, Step
from shiftgauge.training.networks import moments

_STEP = 1.25
# Under the whole of a large ε from the start, a fresh network may settle on one answer and never leave it.
_WARM_UP = 0.25


@dataclass(frozen=True)
class FGSM(Method):
    """Train on x + clip(δ + 1.25ε·sign ∇loss(x + δ), −ε, ε), with δ uniform in the ε-ball.

    This is fast FGSM (Wong et al. 2020). Images lie in [0, 1] and stay there; ε is 8/255 for photos and
    0.3 for digits. Signals and tables have no such range, so for them ε counts standard deviations of
    each channel or column. The ball grows from nothing to ε over the first quarter of the steps.

    >>> FGSM(epsilon=0.3).epsilon
    0.3
    """

    epsilon: float = 8 / 255

    def __post_init__(self) -> None:
        positive(self.epsilon, "epsilon, a share of the pixels' range such as 8/255,", 1)

    def prepare(self, run: Run) -> None:
        images = run.form.modality == "image"
        scale = torch.ones(1) if images else moments(run.form.tensor(run.examples.rows))[1]
        run.state["radius"] = (self.epsilon * scale).view(-1, *[1] * (len(run.form.shape) - 1)).to(run.device)

    def loss(self, step: Step) -> Tensor:
        return functional.cross_entropy(step.logits(self.attacked(step)), step.labels)

    def attacked(self, step: Step) -> Tensor:
        radius = step.run.state["radius"] * min(1, step.done / _WARM_UP)
        low, high = step.inputs - radius, step.inputs + radius
        if step.run.form.modality == "image":
            low, high = low.clamp(min=0), high.clamp(max=1)
        start = (step.inputs + radius * (2 * torch.rand_like(low) - 1)).clamp(low, high).requires_grad_()
        (slope,) = torch.autograd.grad(functional.cross_entropy(step.logits(start), step.labels), start)
        return (start.detach() + _STEP * radius * slope.sign()).clamp(low, high)
