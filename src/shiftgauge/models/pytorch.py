"""A PyTorch module. It is left as it came: in its mode, on its device and with its own hooks."""

import copy
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from typing import Any

import numpy as np
import torch

from shiftgauge.core.arrays import Batch, Modality, is_tensor, on_host
from shiftgauge.core.errors import InputError
from shiftgauge.models.base import Hardware, Outputs
from shiftgauge.models.choosing import unpack, without_tokens
from shiftgauge.models.columns import as_numbers
from shiftgauge.models.outputs import checked
from shiftgauge.models.preprocessing import Preprocessing


class TorchModel:
    classes: tuple[str, ...] | None = None
    takes_tensors = True

    def __init__(
        self,
        module: torch.nn.Module,
        modality: Modality,
        preprocessing: Preprocessing,
        hardware: Hardware,
        output: str | None = None,
    ):
        self._module = placed(module, hardware.device)
        self._modality, self._preprocessing, self._output = modality, preprocessing, output

    @property
    def device(self) -> torch.device:
        return weight_of(self._module).device

    def __call__(self, batch: Batch) -> Outputs:
        if self._modality == "text":
            return forward(self._module, len(batch), list(batch), self._output, without_tokens)
        like = weight_of(self._module)
        if self._modality == "image":
            inputs = self._images(batch, like.device).to(like.dtype)
        elif self._takes_codes(batch):
            inputs = torch.from_numpy(np.array(batch, dtype=np.int64)).to(like.device)
        else:
            numbers = as_numbers(batch, np.float64 if like.dtype == torch.float64 else np.float32)
            inputs = torch.from_numpy(numbers).to(like.device, like.dtype)
        return forward(self._module, len(batch), inputs, self._output)

    def _images(self, batch: Batch, device: torch.device) -> torch.Tensor:
        """As `Preprocessing.floats`, on the device. Only resizing goes through the host."""
        steps = self._preprocessing
        if not is_tensor(batch) or steps.resize not in (None, tuple(batch.shape[1:3])):
            batch = torch.tensor(np.ascontiguousarray(steps.pixels(on_host(batch))))
        steps.check_channels(batch.shape[3])
        scaled = batch.to(device).float().div_(255)
        if steps.normalises:
            scaled.sub_(scaled.new_tensor(steps.mean or 0)).div_(scaled.new_tensor(steps.std or 1))
        images: torch.Tensor = scaled.permute(0, 3, 1, 2).contiguous()
        return images

    def _takes_codes(self, batch: Batch) -> bool:
        """Whole numbers stay whole for a network that starts by looking them up."""
        layers = (part for part in self._module.modules() if list(part.parameters(recurse=False)))
        looks_up = isinstance(next(layers, None), torch.nn.Embedding | torch.nn.EmbeddingBag)
        return looks_up and np.asarray(batch).dtype.kind in "iu"


def weight_of(module: torch.nn.Module) -> torch.Tensor:
    """A tensor that shows the module's device and precision."""
    tensors = chain(module.parameters(), module.buffers())
    return next((tensor for tensor in tensors if tensor.is_floating_point()), torch.empty(0).float())


def placed(module: torch.nn.Module, device: str | None) -> torch.nn.Module:
    """The module itself or, if it is on another device, a copy, since `to` moves a module in place."""
    if device is None:
        return module
    target = device_named(device)
    return module if weight_of(module).device == target else copy.deepcopy(module).to(target)


def forward(
    module: torch.nn.Module,
    rows: int,
    inputs: Any,
    output: str | None = None,
    pooled: Callable[[Any], Any] = lambda features: features,
) -> Outputs:
    """Run the module. Unless it returns features, they are the input of the last linear layer that ran."""
    with evaluating(module), last_linear(module) as seen:
        outputs = unpack(module(**inputs) if isinstance(inputs, Mapping) else module(inputs), rows, output)
    outputs = checked(outputs._replace(features=pooled(outputs.features)), rows)
    if outputs.features is None and seen:
        return checked(outputs._replace(features=pooled(seen[1])), rows)
    return outputs


@contextmanager
def last_linear(network: torch.nn.Module) -> Iterator[list[Any]]:
    """Within this, the list holds the last linear layer that ran and its input."""
    seen: list[Any] = []

    def remember(layer: torch.nn.Module, inputs: tuple[torch.Tensor, ...]) -> None:
        seen[:] = [layer, inputs[0]] if inputs else []

    linear = [part for part in network.modules() if isinstance(part, torch.nn.Linear)]
    hooks = [part.register_forward_pre_hook(remember) for part in linear]
    try:
        yield seen
    finally:
        for hook in hooks:
            hook.remove()


@contextmanager
def evaluating(network: torch.nn.Module) -> Iterator[None]:
    """Without gradients, dropout or batch statistics. Each part gets its own mode back."""
    # `eval()` would run overrides that cannot be undone, such as merging an adapter's weights, and an
    # exported module refuses it.
    training = [part for part in network.modules() if getattr(part, "training", False)]
    try:
        for part in training:
            part.training = False
        with torch.no_grad():
            yield
    finally:
        for part in training:
            part.training = True


def device_named(name: str | torch.device) -> torch.device:
    try:
        return torch.empty(0, device=str(name)).device
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"Cannot use the device {name!r}: {cause}. Leave it out, or try 'cpu'.") from error
