"""A PyTorch network's weights as plain arrays, which a record can hold."""

from collections.abc import Callable, Mapping
from typing import TypeVar

import torch

from shiftgauge.core.arrays import Floats
from shiftgauge.core.errors import InputError

_Network = TypeVar("_Network", bound=torch.nn.Module)


def seeded(build: Callable[[], _Network], seed: int) -> _Network:
    """A new network. PyTorch's layers draw from its global generator, which is put back afterwards."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return build()


def weights_of(network: torch.nn.Module) -> dict[str, Floats]:
    return {name: tensor.cpu().numpy() for name, tensor in network.state_dict().items()}


def restored(build: Callable[[], _Network], weights: Mapping[str, Floats]) -> _Network:
    network = seeded(build, 0)
    try:
        network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
    except RuntimeError as error:
        raise InputError("The model's weights do not fit its stated sizes. Train it again.") from error
    return network.eval()
