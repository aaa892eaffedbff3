"""AugMix's nine operations on a batch of images in [0, 1], with another one for each image.

They leave out noise, blur, contrast and brightness, so that those stay unseen by a model that is tested on
them. The ranges are those of the authors' code, where a level of 1 is a severity of 10.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.shifts.image.ops.pixels import constant, to_levels


def autocontrast(images: Tensor, levels: Tensor) -> Tensor:
    low, high = images.amin((2, 3), keepdim=True), images.amax((2, 3), keepdim=True)
    varies = high > low
    return (images - low * varies) / torch.where(varies, high - low, 1)


def equalise(images: Tensor, levels: Tensor) -> Tensor:
    """Each channel's histogram made flat, by Pillow's rule."""
    values = to_levels(images).long().flatten(2)
    counts = values.new_zeros(*values.shape[:2], 256).scatter_add_(
        2, values, values.new_ones(1).expand_as(values)
    )
    step = (values.shape[2] - counts.gather(2, values.amax(2, keepdim=True))) // 255
    table = ((counts.cumsum(2) - counts + step // 2) / step.clamp(min=1)).floor_().clamp_(max=255)
    table = torch.where(step > 0, table, torch.arange(256, device=images.device))
    return table.div_(255).gather(2, values).view_as(images)


def posterise(images: Tensor, levels: Tensor) -> Tensor:
    step = 2 ** (4 + (4 * levels).floor())
    return (to_levels(images) / step).floor_().mul_(step / 255)


def solarise(images: Tensor, levels: Tensor) -> Tensor:
    return torch.where(to_levels(images) >= 256 - (256 * levels).floor(), 1 - images, images)


def warp(images: Tensor, kinds: Ints, levels: Floats) -> Tensor:
    """Kinds 0 to 4: rotate, shear across, shear down, move across, move down. Levels have a sign."""
    angle, shear_x, shear_y, move_x, move_y = (np.where(kinds == kind, levels, 0) for kind in range(5))
    cos, sin = np.cos(np.radians(30 * angle)), np.sin(np.radians(30 * angle))
    tall = images.shape[2] / images.shape[3]
    entries = [
        cos,
        (0.3 * shear_x - sin) * tall,
        2 * move_x / 3,
        (0.3 * shear_y + sin) / tall,
        cos,
        2 * move_y / 3,
    ]
    matrices = constant(np.stack(entries, axis=1), images).view(-1, 2, 3)
    with torch.autocast(images.device.type, enabled=False):
        grid = functional.affine_grid(matrices, list(images.shape), align_corners=False)
    return functional.grid_sample(images, grid, align_corners=False)


_TONES = (autocontrast, equalise, posterise, solarise)
_WARPS = 5


def operated(images: Tensor, severity: float, rng: np.random.Generator) -> Tensor:
    """Each image after one random operation."""
    kinds = rng.integers(_WARPS + len(_TONES), size=len(images))
    levels = rng.uniform(0.1, severity, len(images)) / 10
    result = torch.empty_like(images)
    if len(rows := np.flatnonzero(kinds < _WARPS)):
        result[rows] = warp(images[rows], kinds[rows], levels[rows] * rng.choice((-1, 1), len(rows)))
    for kind, tone in enumerate(_TONES, start=_WARPS):
        if len(rows := np.flatnonzero(kinds == kind)):
            result[rows] = tone(images[rows], constant(levels[rows], images).view(-1, 1, 1, 1))
    return result
