"""Making the network to train, checking that the data fits it, and making it again from a file."""

import copy
from collections.abc import Callable, Sequence
from typing import TypeAlias

import torch
from torch import Tensor, nn

from shiftgauge.core.errors import InputError, listed
from shiftgauge.models.preprocessing import Preprocessing
from shiftgauge.models.pytorch import evaluating
from shiftgauge.storage.records import Record
from shiftgauge.training.averaging import Average, sampled
from shiftgauge.training.bayes.layers import make_bayesian
from shiftgauge.training.examples import Examples, Form
from shiftgauge.training.networks import Small, Standardise, logits_in, small_network

Network: TypeAlias = nn.Module | Callable[[], nn.Module] | None


class Blueprint(Record):
    """How a trained network was put together."""

    small: Small | None = None
    """None for the user's own network."""
    preprocessing: Preprocessing = Preprocessing()
    flipout: bool = False
    masks: bool = False
    samples: int = 0
    """How many fixed draws each member averages."""
    members: int = 1

    def normalised(self, network: nn.Module) -> nn.Module:
        mean, std = self.preprocessing.mean, self.preprocessing.std
        if not self.preprocessing.normalises:
            return network
        return nn.Sequential(Standardise(mean or [0], std or [1], axes=3), network)

    def averaged(self, network: nn.Module, example: Tensor) -> nn.Module:
        return sampled(network, self.samples, self.masks, example) if self.samples else network.eval()

    def rebuilt(self, network: Network, form: Form) -> nn.Module:
        """The same parts, with weights still to be filled in."""
        members = []
        for _ in range(self.members):
            own = small_network(**dict(self.small)) if self.small and network is None else fresh(network)
            member = self.normalised(own.cpu())
            if self.flipout:
                make_bayesian(member)
            members.append(self.averaged(member, torch.zeros(2, *form.shape)))
        return members[0] if len(members) == 1 else Average(members).eval()


def fresh(network: Network) -> nn.Module:
    """A module that training may change."""
    built = network() if callable(network) and not isinstance(network, nn.Module) else network
    if not isinstance(built, nn.Module):
        raise InputError(
            f"Expected a PyTorch module, or a function that builds one, got {type(built).__name__}. "
            "An ONNX file or a scikit-learn model cannot be trained here."
        )
    return copy.deepcopy(built).float()


def started(network: Network, form: Form, classes: Sequence[str], examples: Examples) -> nn.Module:
    """The user's network or the built-in one, which takes its input's scale from the examples."""
    module = small_network(form.shape, len(classes)) if network is None else fresh(network)
    if (small := vars(module).get("small")) and small.shape == form.shape:
        first = next(module.children())
        if isinstance(first, Standardise):
            first.adapt(form.tensor(examples.rows))
    return module


def check_fit(network: nn.Module, inputs: Tensor, classes: Sequence[str]) -> None:
    try:
        with evaluating(network):
            output = network(inputs)
    except Exception as error:  # The user's network may raise anything.
        hint = "Set resize= (--resize), or check" if inputs.ndim == 4 else "Check"
        raise InputError(
            f"The data does not fit the network: on a batch of shape {tuple(inputs.shape)} it failed with "
            f"{type(error).__name__}: {error}\n{hint} the channels or columns that it takes."
        ) from error
    logits = logits_in(output)
    if logits.shape != (len(inputs), len(classes)):
        raise InputError(
            f"The data has {len(classes)} classes ({listed(classes)}), so {len(inputs)} rows need logits of "
            f"shape {(len(inputs), len(classes))}, but the network gives {tuple(logits.shape)}. Change its "
            "last layer, or list all its classes with classes= (--classes)."
        )
    if logits.min() >= 0 and torch.allclose(logits.sum(1), logits.new_ones(1)) and logits.max() < 1:
        raise InputError("Expected logits from the network, but it gives probabilities. Remove its softmax.")


def check_missing(network: nn.Module, form: Form, examples: Examples, device: torch.device) -> None:
    """The built-in network fills a table's gaps. The user's may not."""
    inputs = form.tensor(examples.rows)
    rows = inputs.isnan().any(1).nonzero()[:1, 0].tolist()
    with evaluating(network):
        if rows and not logits_in(network(inputs[rows * 2].to(device))).isfinite().all():
            raise InputError(
                f"Row {rows[0]} (counting from 0) has a missing value, which the network cannot take. "
                "Fill in the gaps, or use the built-in network."
            )
