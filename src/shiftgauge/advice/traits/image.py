"""An image's tone and texture, its outline and its layout."""

from functools import cache, partial

import numpy as np
import torch
from torch import Tensor

from shiftgauge.advice.traits import Traits
from shiftgauge.core.arrays import Batch, Floats
from shiftgauge.shifts.image.ops.pixels import luminance
from shiftgauge.shifts.image.ops.resampling import Size, resize

# Tone and texture show even the softening that any resampling causes, so they count for less.
WEIGHTS = (0.08, 0.46, 0.46)
_LONGEST_SIDE, _SHORTEST_SIDE = 96, 12
_GRID, _EDGE_GRID = 7, 20
_QUANTILES = np.array([0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99])
_FAINT = 0.004  # One grey level: it keeps the ratios of flat images finite.


def fitted(labelled: Batch, new: Batch) -> Traits:
    sides = np.median([image.shape[:2] for image in labelled], axis=0).clip(_SHORTEST_SIDE, _LONGEST_SIDE)
    return partial(_traits, (int(sides[0]), int(sides[1])), labelled[0].shape[2])


def _traits(size: Size, channels: int, batch: Batch) -> list[Floats]:
    groups = [image[None] for image in batch] if isinstance(batch, list) else [batch]
    images = torch.cat([resize(_planes(group, channels), size) for group in groups])
    grey = luminance(images)
    parts = (torch.cat([_tone(images, grey), _texture(grey)], dim=1), _outline(grey), _layout(grey))
    return [part.numpy() for part in parts]


def _planes(images: Batch, channels: int) -> Tensor:
    planes = torch.tensor(np.ascontiguousarray(images.transpose(0, 3, 1, 2)), dtype=torch.float32) / 255
    return luminance(planes) if channels == 1 else planes.expand(-1, 3, -1, -1).contiguous()


def _tone(images: Tensor, grey: Tensor) -> Tensor:
    """Grey levels by quantile, the rim against the middle, and the colour cast and its spread."""
    levels = np.sort(grey.flatten(1).numpy(), axis=1)
    quantiles = torch.from_numpy(levels[:, (_QUANTILES * levels.shape[1]).astype(int)])
    thirds = _pooled(grey, 3).flatten(1)
    parts = [quantiles, thirds[:, 4:5], thirds[:, [0, 2, 6, 8]].mean(1, keepdim=True), _spread(grey)]
    if images.shape[1] == 3:
        parts += [(images - grey).mean((2, 3)), _spread(images - grey)]
    return 4 * torch.cat(parts, dim=1)


def _texture(grey: Tensor) -> Tensor:
    """At three scales: how much detail there is for the contrast, how sparse it is, and how rough."""
    parts, contrast = [], _spread(grey) + _FAINT
    for _ in range(3):
        across, down = grey.diff(dim=3), grey.diff(dim=2)
        slope = (_size(across) + _size(down)) / 2 + _FAINT / 4
        peaks = (_spread(across) + _spread(down)) / 2 + _FAINT / 4
        bends = (_size(across.diff(dim=3)) + _size(down.diff(dim=2))) / 2 + _FAINT / 4
        parts += [slope / contrast, peaks / slope, bends / slope]
        grey = _halved(_halved(grey).mT).mT
    return torch.cat(parts, dim=1).log()


def _outline(grey: Tensor) -> Tensor:
    """Where the edges lie and which way they run, whatever their contrast or polarity."""
    smooth = _pooled(grey, _EDGE_GRID)
    across, down = smooth.diff(dim=3), smooth.diff(dim=2)
    across, down = across[:, :, 1:] + across[:, :, :-1], down[..., 1:] + down[..., :-1]
    energy = across**2 + down**2
    total = energy.mean((2, 3), keepdim=True) + _FAINT**2
    places = (_pooled(energy, _GRID) / total + 0.01).sqrt()
    slants = _pooled(torch.cat([across**2 - down**2, 2 * across * down], dim=1), 3) / total
    return torch.cat([places.flatten(1), slants.flatten(1)], dim=1)


def _layout(grey: Tensor) -> Tensor:
    """What is lighter than what, whatever the exposure: a standardised thumbnail, and its skew."""
    standard = (grey - grey.mean((2, 3), keepdim=True)) / (_spread(grey) + _FAINT)[..., None, None]
    skew = (standard * standard.abs()).mean((2, 3))
    return torch.cat([_pooled(standard, _GRID).flatten(1), *[skew] * _GRID], dim=1)


def _pooled(planes: Tensor, side: int) -> Tensor:
    """A thumbnail. Two matrix products are many times faster than PyTorch's pooling on planes."""
    return _averaging(planes.shape[2], side).T @ (planes @ _averaging(planes.shape[3], side))


@cache
def _averaging(length: int, side: int) -> Tensor:
    return resize(torch.eye(length)[None, None], (length, side))[0, 0]


def _halved(planes: Tensor) -> Tensor:
    return (planes[..., :-1:2] + planes[..., 1::2]) / 2


def _size(planes: Tensor) -> Tensor:
    return planes.abs().mean((2, 3))


def _spread(planes: Tensor) -> Tensor:
    return (planes - planes.mean((2, 3), keepdim=True)).square().mean((2, 3)).sqrt()
