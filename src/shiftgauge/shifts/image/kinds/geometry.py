"""Framing, viewpoint and warps."""

import math

import numpy as np
from torch import Tensor

from shiftgauge.shifts.draws import Draws
from shiftgauge.shifts.image.ops.lengths import REFERENCE_SIDE, pixels
from shiftgauge.shifts.image.ops.pixels import (
    pick,
)
from shiftgauge.shifts.image.ops.randomness import (
    per_image,
    shared_sign,
    signs,
    smooth_field,
    uniform,
)
from shiftgauge.shifts.image.ops.resampling import (
    coordinates,
    magnify,
    reframe,
    sample,
    size_of,
)
from shiftgauge.shifts.registry import shift


@shift("image", mild=True, reshapes=True)
def translate(images: Tensor, severity: int, draws: Draws) -> Tensor:
    distance = 2 * pick(severity, 0.04, 0.08, 0.12, 0.17, 0.23)
    angles = uniform(draws, 1, 0, 2 * math.pi)
    across, down = per_image(distance * np.hstack([np.cos(angles), np.sin(angles)]), images)
    x, y = coordinates(images)
    return reframe(images, x + across, y + down)


@shift("image", mild=True, reshapes=True)
def rotate(images: Tensor, severity: int, draws: Draws) -> Tensor:
    angles = math.radians(pick(severity, 7, 15, 25, 35, 50)) * signs(draws, 1)
    cos, sin = per_image(np.hstack([np.cos(angles), np.sin(angles)]), images)
    height, width = size_of(images)
    x, y = coordinates(images)
    return reframe(images, cos * x - sin * y * (height / width), sin * x * (width / height) + cos * y)


@shift("image", reshapes=True)
def shear(images: Tensor, severity: int, draws: Draws) -> Tensor:
    (slant,) = per_image(pick(severity, 0.15, 0.3, 0.45, 0.65, 0.9) * signs(draws, 1), images)
    height, width = size_of(images)
    x, y = coordinates(images)
    return reframe(images, x + slant * y * (height / width), y)


@shift("image", reshapes=True)
def scale(images: Tensor, severity: int, draws: Draws) -> Tensor:
    """Each image shrinks by its own factors across and down."""
    factors = pick(severity, 1.15, 1.3, 1.5, 1.75, 2.1) ** uniform(draws, 2, 0.5, 1.5)
    across, down = per_image(factors, images)
    x, y = coordinates(images)
    return reframe(images, x * across, y * down)


@shift("image", reshapes=True)
def zoom_in(images: Tensor, severity: int, draws: Draws) -> Tensor:
    return magnify(images, pick(severity, 1.12, 1.25, 1.45, 1.7, 2.1))


@shift("image", mild=True, reshapes=True)
def zoom_out(images: Tensor, severity: int, draws: Draws) -> Tensor:
    factor = pick(severity, 0.92, 0.8, 0.68, 0.56, 0.45)
    x, y = coordinates(images)
    return reframe(images, x / factor, y / factor)


@shift("image", reshapes=True)
def aspect(images: Tensor, severity: int, draws: Draws) -> Tensor:
    """Every image is wider and shorter, or every image is narrower and taller."""
    factor = pick(severity, 1.08, 1.17, 1.28, 1.42, 1.6) ** shared_sign(draws)
    x, y = coordinates(images)
    return reframe(images, x * factor, y / factor)


@shift("image", reshapes=True)
def perspective(images: Tensor, severity: int, draws: Draws) -> Tensor:
    """The picture seen from one side."""
    tilt = pick(severity, 0.12, 0.22, 0.33, 0.45, 0.6)
    angles = uniform(draws, 1, 0, 2 * math.pi)
    across, down = per_image(tilt * np.hstack([np.cos(angles), np.sin(angles)]), images)
    x, y = coordinates(images)
    depth = (across * x + 1) + down * y
    return reframe(images, x / depth, y / depth)


@shift("image", reshapes=True)
def lens_distortion(images: Tensor, severity: int, draws: Draws) -> Tensor:
    """Barrel or pincushion distortion."""
    bend = pick(severity, 0.08, 0.16, 0.25, 0.35, 0.48) * shared_sign(draws)
    x, y = coordinates(images)
    factor = ((x * x + y * y - 1) * bend).exp()
    return reframe(images, x * factor, y * factor)


@shift("image", reshapes=True)
def elastic_transform(images: Tensor, severity: int, draws: Draws) -> Tensor:
    """A random affine map and a smooth random displacement."""
    amplitude, sd, jitter = (
        244 * share
        for share in pick(
            severity,
            (2, 0.7, 0.1),
            (2, 0.08, 0.2),
            (0.05, 0.01, 0.02),
            (0.07, 0.01, 0.02),
            (0.12, 0.01, 0.02),
        )
    )
    # The sd of uniform noise after Gaussian smoothing, times the amplitude.
    displacement = amplitude / (math.sqrt(12 * math.pi) * sd)
    frame = 2 / REFERENCE_SIDE
    field = smooth_field(draws, images, 2, size_of(images), pixels(2.5 * sd, images))
    field *= 1.5 * displacement * frame
    xx, xy, x0, yx, yy, y0 = per_image(uniform(draws, 6, -jitter * frame, jitter * frame), images)
    x, y = coordinates(images)
    across = field[:, :1] + ((1 + xx) * x + x0 * 0.7) + xy * y
    down = field[:, 1:] + ((1 + yy) * y + y0 * 0.7) + yx * x
    return sample(images, across, down, outside="reflection")
