"""Changes in the sensor: its calibration, bandwidth, mounting and health."""

import numpy as np
from scipy.linalg import expm
from scipy.ndimage import gaussian_filter1d

from shiftgauge.core.arrays import Floats
from shiftgauge.shifts.draws import Draws
from shiftgauge.shifts.registry import shift
from shiftgauge.shifts.signal.measures import channel_errors, level, slow_wave, spread


def _smoothed(x: Floats, width: float) -> Floats:
    return np.asarray(gaussian_filter1d(x, width, axis=2, mode="nearest"))


def _rotation(axes: int, degrees: float, draws: Draws) -> Floats:
    generator = draws.shared.standard_normal((axes, axes))
    generator -= generator.T
    return np.asarray(expm(np.radians(degrees) * generator / np.linalg.norm(generator, 2)))


@shift("signal", mild=True)
def gain(x: Floats, severity: int, draws: Draws) -> Floats:
    return np.asarray(x * np.exp((0.015, 0.05, 0.15, 0.4, 0.9)[severity - 1] * channel_errors(x, draws)))


@shift("signal")
def gain_drift(x: Floats, severity: int, draws: Draws) -> Floats:
    return np.asarray(x * np.exp((0.05, 0.15, 0.35, 0.7, 1.2)[severity - 1] * slow_wave(x, 1, draws)))


@shift("signal", reshapes=True)
def amplitude(x: Floats, severity: int, draws: Draws) -> Floats:
    """Every channel swings more, or less, around an unchanged level."""
    factor = (1.1, 1.3, 1.7, 2.5, 4.0)[severity - 1] ** draws.shared.choice((-1, 1))
    return np.asarray(level(x) + factor * (x - level(x)))


@shift("signal")
def offset(x: Floats, severity: int, draws: Draws) -> Floats:
    return x + (0.1, 0.3, 0.7, 1.5, 3.0)[severity - 1] * spread(x) * channel_errors(x, draws)


@shift("signal")
def low_pass(x: Floats, severity: int, draws: Draws) -> Floats:
    return _smoothed(x, (0.5, 1.0, 2.0, 3.5, 7.0)[severity - 1])


@shift("signal")
def high_pass(x: Floats, severity: int, draws: Draws) -> Floats:
    lost = (0.04, 0.12, 0.3, 0.6, 1.0)[severity - 1]
    return x - lost * _smoothed(x, (24, 18, 12, 8, 4)[severity - 1])


@shift("signal")
def clipping(x: Floats, severity: int, draws: Draws) -> Floats:
    centre = level(x)
    reach = (0.85, 0.6, 0.4, 0.22, 0.08)[severity - 1] * np.abs(x - centre).max(axis=2, keepdims=True)
    return np.asarray(x.clip(centre - reach, centre + reach))


@shift("signal")
def quantisation(x: Floats, severity: int, draws: Draws) -> Floats:
    step = (0.2, 0.6, 1.2, 2.2, 4.0)[severity - 1] * spread(x)
    return step * np.round(x / step)


@shift("signal")
def dead_channel(x: Floats, severity: int, draws: Draws) -> Floats:
    """The same channels read zero in every row, from some moment to the end."""
    _, channels, length = x.shape
    count = int(np.ceil((0.1, 0.15, 0.25, 0.4, 0.6)[severity - 1] * channels))
    duration = int(np.ceil((0.1, 0.3, 0.55, 0.8, 1.0)[severity - 1] * length))
    shifted = x.copy()
    shifted[:, draws.shared.permutation(channels)[:count], -duration:] = 0
    return shifted


@shift("signal")
def mixed_channels(x: Floats, severity: int, draws: Draws) -> Floats:
    """The sensor is mounted at an angle. Channels that come in threes turn as the axes of one device."""
    degrees, channels = (5, 12, 25, 45, 80)[severity - 1], x.shape[1]
    if channels == 1:
        return np.asarray(x * np.cos(np.radians(degrees)))
    axes = 3 if channels % 3 == 0 else channels
    return (_rotation(axes, degrees, draws) @ x.reshape(-1, axes, x.shape[2])).reshape(x.shape)
