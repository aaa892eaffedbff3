"""Other strokes, textures and ways to draw the same thing."""

import numpy as np
import torch
from torch import Tensor

from shiftgauge.shifts.draws import Draws
from shiftgauge.shifts.image.ops.filters import (
    ACROSS,
    DOWN,
    gaussian,
    gradient_size,
    local_maximum,
    neighbours,
)
from shiftgauge.shifts.image.ops.lengths import on_reduced_copy, pixels
from shiftgauge.shifts.image.ops.pixels import (
    TINY,
    blend,
    brightest,
    constant,
    luminance,
    mix_channels,
    pick,
    stretch,
)
from shiftgauge.shifts.image.ops.resampling import (
    resize,
    size_of,
)
from shiftgauge.shifts.registry import shift

_SPECTRUM_SIDE = 24


@shift("image", reshapes=True)
def dilate(images: Tensor, severity: int, draws: Draws) -> Tensor:
    """Light strokes thicken, and dark ones thin."""
    return local_maximum(images, pixels(pick(severity, 2, 3, 5, 8, 11), images))


@shift("image", reshapes=True)
def erode(images: Tensor, severity: int, draws: Draws) -> Tensor:
    """Light strokes thin, and dark ones thicken."""
    return -local_maximum(-images, pixels(pick(severity, 1, 2, 3, 4.5, 6), images))


@shift("image")
def edges(images: Tensor, severity: int, draws: Draws) -> Tensor:
    """Towards light outlines on black."""
    return blend(images, _outlines(images), pick(severity, 0.3, 0.5, 0.7, 0.85, 1))


@shift("image")
def pencil_sketch(images: Tensor, severity: int, draws: Draws) -> Tensor:
    """Towards dark outlines and faint shading on white paper."""
    paper = (luminance(images) * 0.15 + 0.85).mul_(1 - _outlines(images))
    return blend(images, paper, pick(severity, 0.3, 0.45, 0.7, 0.85, 1))


@shift("image")
def cartoon(images: Tensor, severity: int, draws: Draws) -> Tensor:
    """Flat, vivid colours inside dark outlines."""
    smooth = _flatten(images, severity, draws)
    grey = luminance(smooth)
    flat = (smooth - grey).mul_(1.5).add_((grey * 4).round_().div_(4))
    ink = _outlines(smooth).sub_(0.4).mul_(3).clamp_(0, 0.6)
    return blend(images, flat.mul_(1 - ink).clamp_(0, 1), pick(severity, 0.3, 0.5, 0.7, 0.85, 1))


@shift("image")
def random_convolution(images: Tensor, severity: int, draws: Draws) -> Tensor:
    """Towards the output of one random 3×3 filter, which keeps shapes and changes textures and colours."""
    channels = images.shape[1]
    kernel = draws.shared.normal(size=(3, 3, channels, channels))
    step = max(1, round(pixels(3, images)))
    filtered = torch.zeros_like(images)
    for row, band in enumerate(neighbours(images, DOWN, step, step)):
        for column, view in enumerate(neighbours(band, ACROSS, step, step)):
            filtered += mix_channels(view, kernel[row, column])
    return blend(images, stretch(filtered), pick(severity, 0.2, 0.35, 0.55, 0.75, 1))


@shift("image")
def fourier_mix(images: Tensor, severity: int, draws: Draws) -> Tensor:
    """Keep the phases, and move the low frequencies' amplitudes towards a random 1/f spectrum."""
    height, width = (min(side, _SPECTRUM_SIDE) for side in size_of(images))
    # Double precision on the host keeps an FFT's rounding, which follows the batch, out of the bytes.
    spectrum = np.fft.rfft2(resize(images, (height, width)).cpu().numpy().astype(float), norm="forward")
    cycles = np.hypot(np.fft.fftfreq(height, 1 / height)[:, None], np.fft.rfftfreq(width, 1 / width))
    target = 0.06 / np.maximum(cycles, 1) * draws.shared.lognormal(0, 0.6, spectrum.shape[1:])
    amplitude = np.abs(spectrum)
    # A faint frequency's phase is noise. Raising it far would only paint blotches.
    target = np.minimum(target, 3 * amplitude)
    target[..., 0, 0] = draws.shared.uniform(0.25, 0.75, images.shape[1])
    change = np.fft.irfft2(
        spectrum * ((target - amplitude) / (amplitude + TINY)), (height, width), norm="forward"
    )
    return images + resize(
        constant(change * pick(severity, 0.2, 0.35, 0.55, 0.75, 1), images), size_of(images)
    )


def _outlines(images: Tensor) -> Tensor:
    """Edge strength in [0, 1], relative to each image's strongest edge."""
    strength = gradient_size(luminance(images), max(1, round(pixels(1, images))))
    return strength.div_(brightest(strength).mul_(0.6).clamp_(min=0.05)).clamp_(max=1)


@on_reduced_copy
def _flatten(images: Tensor, severity: int, draws: Draws) -> Tensor:
    return gaussian(images, pixels(2, images))
