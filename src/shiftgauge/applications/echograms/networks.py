"""The thesis's CNN and MLP, on shiftgauge's training loop."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np
import torch
from torch import nn

from shiftgauge import training
from shiftgauge.applications.weights import restored, weights_of
from shiftgauge.core.arrays import Bools, Floats

# The thesis gives the kernels, but neither the channels nor the strides.
_CHANNELS, _STRIDE = (1, 8, 8, 16), 2
_EPOCHS, _BATCH, _FEWEST_STEPS, _MOST_STEPS = 15, 64, 60, 20_000
_ROWS_AT_ONCE = 4096


def _network(settings: Mapping[str, float], length: int) -> nn.Module:
    layers: list[nn.Module] = [nn.Unflatten(1, (1, length))]
    width = length
    kernels = [int(settings[name]) for name in ("kernel_1", "kernel_2", "kernel_3") if name in settings]
    for (before, after), kernel in zip(pairwise(_CHANNELS), kernels, strict=False):
        layers += [nn.Conv1d(before, after, kernel, _STRIDE, kernel // 2), nn.BatchNorm1d(after), nn.ReLU()]
        length = (length + kernel // 2 * 2 - kernel) // _STRIDE + 1
        width = after * length
    layers.append(nn.Flatten())
    widths = [width, *(int(settings[name]) for name in ("dense_1", "dense_2", "dense_3"))]
    for before, after in pairwise(widths):
        layers += [nn.Linear(before, after), nn.ReLU()]
    return nn.Sequential(*layers, nn.Dropout(settings["dropout"]), nn.Linear(widths[-1], 2))


def fit(x: Floats, bad: Bools, settings: Mapping[str, float], seed: int) -> dict[str, Floats]:
    trained = training.train(
        x,
        bad.astype(int),
        network=lambda: _network(settings, x.shape[1]),
        steps=int(np.clip(_EPOCHS * len(x) // _BATCH, _FEWEST_STEPS, _MOST_STEPS)),
        batch_size=_BATCH,
        learning_rate=0.001,
        seed=seed,
        progress=False,
    )
    return weights_of(trained.network)


def score(x: Floats, weights: Mapping[str, Floats], settings: Mapping[str, float]) -> Floats:
    network = restored(lambda: _network(settings, x.shape[1]), weights).requires_grad_(False)
    logits = torch.cat([network(rows) for rows in torch.split(torch.from_numpy(x), _ROWS_AT_ONCE)])
    return (logits[:, 1] - logits[:, 0]).double().numpy()
