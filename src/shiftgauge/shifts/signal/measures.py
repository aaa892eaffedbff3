"""The sizes that signal shifts are scaled by. None looks beyond its own row."""

import numpy as np

from shiftgauge.core.arrays import Floats
from shiftgauge.shifts.draws import Draws


def level(x: Floats) -> Floats:
    return np.asarray(x.mean(axis=2, keepdims=True))


def spread(x: Floats) -> Floats:
    """Each channel's standard deviation, shaped (N, channels, 1).

    A flat channel borrows its row's mean spread. In a flat row that is a tenth of the mean magnitude, or 1.
    """
    own = np.where(np.ptp(x, axis=2, keepdims=True) > 0, x.std(axis=2, keepdims=True), 0.0)
    result = own
    for fallback in (own.mean(axis=1, keepdims=True), 0.1 * np.abs(level(x)).mean(axis=1, keepdims=True), 1):
        result = np.where(result > 0, result, fallback)
    return result


def elapsed(x: Floats) -> Floats:
    """The middle of each sample, as a share of the whole series."""
    return np.asarray((np.arange(x.shape[2]) + 0.5) / x.shape[2])


def channel_errors(x: Floats, draws: Draws) -> Floats:
    """One error a channel for the whole site, of either sign and never near zero."""
    shape = (x.shape[1], 1)
    return np.asarray(draws.shared.choice((-1, 1), shape) * draws.shared.uniform(0.5, 1.5, shape))


def slow_wave(x: Floats, channels: int, draws: Draws) -> Floats:
    """For each row and channel, a sine of half a cycle to two cycles over the series."""
    cycles, phase = draws.each(lambda rng: rng.random((2, channels, 1))).swapaxes(0, 1)
    return np.asarray(np.sin(2 * np.pi * ((0.5 + 1.5 * cycles) * elapsed(x) + phase)))
