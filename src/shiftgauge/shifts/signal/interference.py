"""Unwanted signals added to the wanted one."""

import numpy as np

from shiftgauge.core.arrays import Floats
from shiftgauge.shifts.draws import Draws
from shiftgauge.shifts.registry import shift
from shiftgauge.shifts.signal.measures import channel_errors, slow_wave, spread


def _white_noise(x: Floats, draws: Draws) -> Floats:
    return draws.each(lambda rng: rng.standard_normal(x.shape[1:]))


@shift("signal", mild=True)
def gaussian_noise(x: Floats, severity: int, draws: Draws) -> Floats:
    return x + (0.05, 0.2, 0.5, 1.0, 2.0)[severity - 1] * spread(x) * _white_noise(x, draws)


@shift("signal")
def pink_noise(x: Floats, severity: int, draws: Draws) -> Floats:
    """Noise whose power falls with frequency, so averaging does not remove it."""
    spectrum = np.fft.rfft(_white_noise(x, draws))
    noise = np.fft.irfft(spectrum / np.sqrt(np.arange(1, spectrum.shape[2] + 1)), x.shape[2])
    return x + (0.08, 0.25, 0.55, 1.1, 2.0)[severity - 1] * spread(x) * noise / spread(noise)


@shift("signal")
def spikes(x: Floats, severity: int, draws: Draws) -> Floats:
    share = (0.005, 0.015, 0.04, 0.08, 0.15)[severity - 1]
    noise = _white_noise(x, draws).reshape(len(x), -1)
    struck = np.abs(noise) >= np.quantile(np.abs(noise), 1 - share, axis=1, keepdims=True)
    return x + (2, 3, 4, 5, 6)[severity - 1] * spread(x) * (struck * np.sign(noise)).reshape(x.shape)


@shift("signal")
def hum(x: Floats, severity: int, draws: Draws) -> Floats:
    """One frequency for the site, met at another phase in each row."""
    cycles = draws.shared.uniform(0.05, 0.45) * np.arange(x.shape[2])
    wave = np.sin(2 * np.pi * (cycles + draws.each(lambda rng: rng.random((1, 1)))))
    size = (0.1, 0.3, 0.7, 1.4, 2.8)[severity - 1]
    return np.asarray(x + size * spread(x) * channel_errors(x, draws) * wave)


@shift("signal")
def baseline_drift(x: Floats, severity: int, draws: Draws) -> Floats:
    return x + (0.15, 0.4, 0.9, 1.8, 3.5)[severity - 1] * spread(x) * slow_wave(x, x.shape[1], draws)
