"""Filters over neighbouring pixels, as sums of shifted views. Lengths are in pixels."""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from shiftgauge.core.arrays import Floats
from shiftgauge.shifts.image.ops.pixels import blend, constant
from shiftgauge.shifts.image.ops.resampling import size_of

DOWN, ACROSS = 2, 3


def neighbours(images: Tensor, axis: int, reach: int, step: int = 1) -> list[Tensor]:
    """The images shifted along an axis by −reach to reach, with their edges repeated."""
    margins = (reach, reach, 0, 0) if axis == ACROSS else (0, 0, reach, reach)
    padded = functional.pad(images, margins, mode="replicate")
    return [padded.narrow(axis, start, images.shape[axis]) for start in range(0, 2 * reach + 1, step)]


def gaussian(images: Tensor, sd: float) -> Tensor:
    weights = _half_gaussian(sd)
    reach = len(weights) - 1
    for axis in (DOWN, ACROSS):
        views = neighbours(images, axis, reach)
        images = images * weights[0]
        for offset in range(1, reach + 1):
            images += (views[reach - offset] + views[reach + offset]).mul_(weights[offset])
    return images


def _half_gaussian(sd: float) -> list[float]:
    if sd < 0.6:
        # Samples of so narrow a bell miss its width. Three taps can have exactly its variance.
        return [1 - sd**2, sd**2 / 2]
    bell = np.exp(-0.5 * (np.arange(round(3 * sd) + 1) / sd) ** 2)
    return [float(weight) for weight in bell / (2 * bell.sum() - 1)]


def disc(images: Tensor, radius: float) -> Tensor:
    """The mean over a disc. A fractional radius blends the two whole ones around it."""
    whole = int(radius)
    inner = _whole_disc(images, whole) if whole else images
    if radius == whole:
        return inner
    return blend(inner, _whole_disc(images, whole + 1), (radius**2 - whole**2) / (2 * whole + 1))


def _whole_disc(images: Tensor, radius: int) -> Tensor:
    """From the poles to the equator each chord extends the last, so the work is linear in the radius."""
    height = images.shape[DOWN]
    views = neighbours(functional.pad(images, (0, 0, radius, radius), mode="replicate"), ACROSS, radius)
    chord, total = views[radius].clone(), torch.zeros_like(images)
    half_width = area = 0
    for row in range(radius, -1, -1):
        while half_width < math.isqrt(radius**2 - row**2):
            half_width += 1
            chord.add_(views[radius - half_width]).add_(views[radius + half_width])
        for start in sorted({radius - row, radius + row}):
            total += chord.narrow(DOWN, start, height)
            area += 2 * half_width + 1
    return total.div_(area)


def streak(images: Tensor, length: float, sd: float, angles: Floats) -> Tensor:
    """A one-sided Gaussian trail at each image's own angle, within 45 degrees of the horizontal."""
    reach = math.ceil(min(length, 3 * sd))
    steps = np.arange(reach + 1)
    distances = steps / np.cos(angles)[:, None]
    # The first step always counts in full, so that a trail shorter than a pixel acts at any angle.
    distances[:, 1] = 1
    bell = np.exp(-0.5 * (distances / sd) ** 2) * (distances <= max(length, 1))
    weights = constant(bell / bell.sum(axis=1, keepdims=True), images)[:, :, None, None]
    rises = np.rint(steps * np.tan(angles)[:, None]).astype(np.int64)

    # In flat memory a shifted plane is one run of values, so each step is a plain copy.
    count, channels, height, width = images.shape
    padded = functional.pad(images, (0, reach, reach, reach + 1), mode="replicate")
    padded_height, padded_width = size_of(padded)
    runs = padded.flatten().unfold(0, height * padded_width, 1)
    planes = np.arange(count * channels).reshape(count, channels) * padded_height * padded_width
    starts = planes + ((reach + rises) * padded_width + steps).T[:, :, None]
    total = images.new_zeros(count, channels, height * padded_width)
    for step, start in enumerate(torch.from_numpy(starts).to(images.device).flatten(1)):
        total += runs.index_select(0, start).view_as(total).mul_(weights[:, step])
    return total.view(count, channels, height, padded_width)[..., :width]


def local_maximum(images: Tensor, reach: float) -> Tensor:
    """The maximum over a square. A fractional reach blends the two whole ones around it."""
    covered = 0
    while covered < int(reach):
        step = min(2 * covered + 1, int(reach) - covered)
        images = _maximum_of_nine(images, step)
        covered += step
    return images if reach == covered else blend(images, _maximum_of_nine(images, 1), reach - covered)


def _maximum_of_nine(images: Tensor, step: int) -> Tensor:
    for axis in (DOWN, ACROSS):
        before, _, after = neighbours(images, axis, step, step)
        images = torch.maximum(torch.maximum(before, after), images)
    return images


def gradient_size(images: Tensor, step: int) -> Tensor:
    """The size of the differences between pixels `step` away on either side."""
    above, _, below = neighbours(images, DOWN, step, step)
    left, _, right = neighbours(images, ACROSS, step, step)
    down, across = below - above, right - left
    return down.mul_(down).add_(across.mul_(across)).sqrt_()
