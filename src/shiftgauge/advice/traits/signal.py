"""A signal's level, size, spectrum and course."""

from functools import partial

import numpy as np

from shiftgauge.advice.traits import Traits
from shiftgauge.core.arrays import Batch, Floats

WEIGHTS = (0.5, 0.5)
_BANDS = 8
_STRETCHES = 6
_FAINT = 1e-3


def fitted(labelled: Batch, new: Batch) -> Traits:
    variances = labelled.var(axis=(0, 2), dtype=float) + new.var(axis=(0, 2), dtype=float)
    return partial(_traits, np.where(variances > 0, np.sqrt(variances / 2), 1.0)[:, None])


def _traits(scales: Floats, batch: Batch) -> list[Floats]:
    signals = batch / scales
    levels = signals.mean(axis=2, keepdims=True)
    sizes = signals.std(axis=2, keepdims=True) + _FAINT
    waves = (signals - levels) / sizes
    together = (waves * np.roll(waves, 1, axis=1)).mean(axis=2, keepdims=True)
    by_channel = np.concatenate([levels, np.log(sizes), together], axis=2).reshape(len(batch), -1)
    return [by_channel, np.concatenate([_spectrum(waves), _course(waves)], axis=2).mean(axis=1)]


def _spectrum(waves: Floats) -> Floats:
    """The logarithm of the power in each band. The bands widen with the frequency."""
    length = waves.shape[2]
    power = np.abs(np.fft.rfft(waves * np.hanning(length + 2)[1:-1], norm="ortho")) ** 2
    return np.asarray(np.log(_stretch_means(power, np.linspace(0, 1, _BANDS + 1) ** 2) + 1e-4) / 2)


def _course(waves: Floats) -> Floats:
    """The peaks, the jumps, the share of held readings, and the power along the row."""
    steps = np.abs(np.diff(waves, axis=2, prepend=waves[..., :1]))
    jumps = np.log((steps.max(axis=2) + _FAINT) / (steps.mean(axis=2) + _FAINT))
    shape = [np.log1p(np.abs(waves).max(axis=2)), jumps, 2 * (steps == 0).mean(axis=2)]
    along = np.sqrt(_stretch_means(waves**2, np.linspace(0, 1, _STRETCHES + 1)))
    return np.concatenate([np.stack(shape, axis=2), along], axis=2)


def _stretch_means(values: Floats, bounds: Floats) -> Floats:
    places = (bounds * values.shape[2]).astype(int)
    return np.asarray(np.add.reduceat(values, places[:-1], axis=2) / np.diff(places).clip(min=1))
