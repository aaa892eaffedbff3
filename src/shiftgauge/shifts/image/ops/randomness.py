"""Random numbers for each row of a batch, with no loop over the rows.

Each call takes one salt from the shared stream and hashes it with the row numbers. Fields of noise
are then hashed on the images' device, so none of them travels from the host.
"""

import math
from functools import cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import ndtri
from torch import Tensor

from shiftgauge.core.arrays import Floats
from shiftgauge.shifts.draws import Draws
from shiftgauge.shifts.image.ops.pixels import constant, look_up, stretch
from shiftgauge.shifts.image.ops.resampling import Size, resize, size_of

QUANTILES = 4096
"""A field takes this many equally likely values."""


def uniform(draws: Draws, count: int, low: float = 0.0, high: float = 1.0) -> Floats:
    """Shape (N, count), on the host."""
    shares: Floats = (_row_bits(draws, count) >> np.uint64(11)) / 2.0**53
    return low + (high - low) * shares


def signs(draws: Draws, count: int) -> Floats:
    return np.where(uniform(draws, count) < 0.5, -1.0, 1.0)


def shared_sign(draws: Draws) -> int:
    return 1 if draws.shared.random() < 0.5 else -1


def per_image(values: NDArray[Any], images: Tensor) -> tuple[Tensor, ...]:
    """The columns of an (N, count) array, each of shape (N, 1, 1, 1)."""
    return constant(values, images)[:, :, None, None, None].unbind(1)


def quantile_field(draws: Draws, images: Tensor, shape: tuple[int, ...]) -> Tensor:
    """Independent whole numbers below QUANTILES, of shape (N, *shape)."""
    count = math.prod(shape)
    keys = torch.from_numpy(_row_bits(draws, 1).view(np.int32)).to(images.device)
    bits = torch.arange((count + 1) // 2, dtype=torch.int32, device=images.device) + keys[:, :1]
    # A multiply and xor-shift hash. The second key keeps rows with nearby first keys apart.
    bits *= 0x2C1B3C6D
    bits ^= keys[:, 1:]
    for multiplier in (0x7FEB352D, 0x297A2D39):
        bits ^= (bits >> 16).bitwise_and_(0xFFFF)
        bits *= multiplier
    bits ^= (bits >> 16).bitwise_and_(0xFFFF)
    return bits.view(torch.int16).bitwise_and_(QUANTILES - 1)[:, :count].reshape(-1, *shape)


def uniform_field(draws: Draws, images: Tensor, shape: tuple[int, ...]) -> Tensor:
    """Uniform between −1 and 1."""
    return quantile_field(draws, images, shape).float().sub_((QUANTILES - 1) / 2).mul_(2 / QUANTILES)


def normal_field(draws: Draws, images: Tensor, shape: tuple[int, ...]) -> Tensor:
    return look_up(constant(_normal_quantiles(), images), quantile_field(draws, images, shape))


def smooth_field(draws: Draws, images: Tensor, channels: int, size: Size, cell: float) -> Tensor:
    """Standard normal values `cell` pixels apart, interpolated. That leaves an sd of about 2/3."""
    coarse = [min(side, math.ceil(side / cell) + 1) for side in size]
    return resize(normal_field(draws, images, (channels, *coarse)), size)


def clouds(draws: Draws, images: Tensor, channels: int, persistence: float) -> Tensor:
    """Fractal noise in [0, 1]. Each octave has `persistence` times the amplitude of the last."""
    height, width = size_of(images)
    halvings = max(1, round(math.log2(min(height, width) / 3)))
    sizes = [(math.ceil(height / 2**n), math.ceil(width / 2**n)) for n in range(halvings, 0, -1)]
    field = uniform_field(draws, images, (channels, *sizes[0]))
    for octave, size in enumerate(sizes[1:], start=1):
        field = uniform_field(draws, images, (channels, *size)).mul_(persistence**octave) + resize(
            field, size
        )
    return stretch(resize(field, (height, width)))


def midpoints() -> Floats:
    """The probability at the middle of each quantile."""
    return (np.arange(QUANTILES) + 0.5) / QUANTILES


@cache
def _normal_quantiles() -> Floats:
    return np.asarray(ndtri(midpoints()), dtype=np.float32)


def _row_bits(draws: Draws, count: int) -> NDArray[np.uint64]:
    """SplitMix64 at each row's number, once for each of `count` salts."""
    salts = draws.shared.integers(2**64, size=count, dtype=np.uint64)
    bits = np.asarray(draws.rows).astype(np.uint64)[:, None] * np.uint64(0x9E3779B97F4A7C15) + salts
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.asarray(bits ^ (bits >> np.uint64(31)), dtype=np.uint64)
