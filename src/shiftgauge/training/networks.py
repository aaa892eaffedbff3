"""The small built-in networks, and reading the scores from any network."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from shiftgauge.core.checks import between, whole
from shiftgauge.core.errors import InputError
from shiftgauge.storage.records import Record

_SMALLEST_SIDE = 4
_SHORTEST_SIGNAL = 16


def moments(inputs: Tensor) -> tuple[Tensor, Tensor]:
    """The mean and deviation of each channel or column, without its missing values."""
    values = inputs.transpose(0, 1).flatten(1).double()
    mean = values.nanmean(1)
    std = (values - mean[:, None]).square().nanmean(1).sqrt()
    return mean.nan_to_num().float(), std.nan_to_num().float()


class Standardise(nn.Module):
    """Subtract a mean and divide by a deviation along axis 1. A missing value becomes the mean."""

    mean: Tensor
    std: Tensor

    def __init__(self, mean: Sequence[float], std: Sequence[float], axes: int):
        super().__init__()
        shape = (-1,) + (1,) * (axes - 1)
        self.register_buffer("mean", torch.tensor(mean, dtype=torch.float32).view(shape))
        self.register_buffer("std", torch.tensor(std, dtype=torch.float32).view(shape))

    def adapt(self, inputs: Tensor) -> None:
        """Take the statistics of `inputs`, unless earlier training has set them."""
        if not self.mean.any() and (self.std == 1).all():
            mean, std = moments(inputs)
            self.mean.copy_(mean.view_as(self.mean))
            self.std.copy_(torch.where(std > 0, std, 1).view_as(self.std))

    def forward(self, inputs: Tensor) -> Tensor:
        return (torch.where(inputs.isnan(), self.mean, inputs) - self.mean) / self.std


class MeanOverTime(nn.Module):
    def forward(self, inputs: Tensor) -> Tensor:
        return inputs.mean(2)


class Small(Record):
    """The arguments of `small_network`."""

    shape: tuple[int, ...]
    classes: int
    width: int
    dropout: float
    batch_norm: bool


def small_network(
    shape: Sequence[int], classes: int, *, width: int = 16, dropout: float = 0.0, batch_norm: bool = True
) -> nn.Sequential:
    """A network that trains in seconds on a CPU, for rows of `shape`.

    Images (C, H, W) and signals (channels, time) get convolutions that halve the size until little is
    left, and tables (columns,) a dense layer. All end in 8 × `width` features, dropout and the logits.

    >>> small_network((1, 28, 28), 10)(torch.zeros(2, 1, 28, 28)).shape
    torch.Size([2, 10])
    """
    whole(classes, "classes", 2)
    whole(width, "width")
    between(dropout, "dropout", 0, 0.95)
    if len(shape) not in (1, 2, 3):
        raise InputError(f"Expected a row's shape as (C, H, W), (channels, time) or (columns,), got {shape}.")
    features = 8 * width
    if len(shape) == 1:
        body, size = [nn.Linear(shape[0], features), nn.ReLU()], features
    else:
        body, size = _convolutions(shape, width, batch_norm)
    if len(shape) < 3:
        body.insert(0, Standardise([0] * shape[0], [1] * shape[0], len(shape)))
    head = [nn.Linear(size, features), nn.ReLU(), nn.Dropout(dropout), nn.Linear(features, classes)]
    network = nn.Sequential(*body, *head)
    # With these, a saved network can be built again.
    arguments = Small(
        shape=tuple(shape), classes=classes, width=width, dropout=dropout, batch_norm=batch_norm
    )
    vars(network)["small"] = arguments
    if len(shape) == 3:
        # Convolutions and pooling are faster on a CPU with the channels last.
        network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    return network


def _convolutions(shape: Sequence[int], width: int, batch_norm: bool) -> tuple[list[nn.Module], int]:
    channels, *sides = shape
    image = len(sides) == 2
    convolution, norm, pool = (
        (nn.Conv2d, nn.BatchNorm2d, nn.MaxPool2d) if image else (nn.Conv1d, nn.BatchNorm1d, nn.MaxPool1d)
    )
    layers: list[nn.Module] = []
    stage = 0
    while stage < 2 or max(sides) > (_SMALLEST_SIDE if image else _SHORTEST_SIGNAL):
        wider = width * 2 ** min(stage, 2)
        kernel = 3 if image and stage else 5
        stride = 2 if stage == 0 and max(sides) > 16 else 1
        layers.append(convolution(channels, wider, kernel, stride, kernel // 2, bias=not batch_norm))
        layers += [norm(wider)] if batch_norm else []
        layers += [pool(2, ceil_mode=True)] if stage else []
        layers.append(nn.ReLU())
        sides = [math.ceil(side / 2) for side in sides] if stage or stride == 2 else sides
        channels, stage = wider, stage + 1
    if image:
        return [*layers, nn.Flatten()], channels * math.prod(sides)
    return [*layers, MeanOverTime()], channels


def logits_in(output: Any) -> Tensor:
    """The scores, whether they come alone, first in a tuple, or under the name `logits`."""
    if isinstance(output, Mapping):
        output = output.get("logits")
    elif isinstance(output, tuple | list) and output:
        output = output[0]
    logits = getattr(output, "logits", output)
    if not isinstance(logits, Tensor):
        raise InputError(
            "Expected the network to return its logits alone, first in a tuple, or under the name 'logits'."
        )
    return logits.float()
