"""Changes in when the samples were taken."""

import numpy as np

from shiftgauge.core.arrays import Floats
from shiftgauge.shifts.draws import Draws
from shiftgauge.shifts.registry import shift
from shiftgauge.shifts.signal.measures import channel_errors, slow_wave


def _sampled(x: Floats, times: Floats) -> Floats:
    """Read the series at fractional times. Past either end it is mirrored, which adds no jump."""
    last = x.shape[2] - 1
    if last == 0:
        return x
    times = last - np.abs(times % (2 * last) - last)
    before = np.minimum(times.astype(np.intp), last - 1)
    left, right = (np.take_along_axis(x, before + step, axis=2) for step in (0, 1))
    return np.asarray(left + (times - before) * (right - left))


def _clock(x: Floats) -> Floats:
    return np.arange(x.shape[2], dtype=np.float64)[None, None]


@shift("signal", mild=True, reshapes=True)
def time_shift(x: Floats, severity: int, draws: Draws) -> Floats:
    delay = (0.01, 0.03, 0.07, 0.15, 0.3)[severity - 1] * x.shape[2] * draws.shared.choice((-1, 1))
    return _sampled(x, _clock(x) - delay * draws.each(lambda rng: rng.uniform(0.5, 1, (1, 1))))


@shift("signal")
def channel_lag(x: Floats, severity: int, draws: Draws) -> Floats:
    lag = (0.004, 0.012, 0.03, 0.07, 0.15)[severity - 1] * x.shape[2]
    return _sampled(x, _clock(x) - lag * channel_errors(x, draws))


@shift("signal", mild=True, reshapes=True)
def time_warp(x: Floats, severity: int, draws: Draws) -> Floats:
    """The pace rises and falls within each row, whose duration stays the same."""
    pace = np.exp((0.05, 0.15, 0.35, 0.7, 1.3)[severity - 1] * slow_wave(x, 1, draws))
    times = pace.cumsum(axis=2) - pace[..., :1]
    return _sampled(x, times * (x.shape[2] - 1) / np.maximum(times[..., -1:], 1e-9))


@shift("signal", reshapes=True)
def speed(x: Floats, severity: int, draws: Draws) -> Floats:
    factor = (1.04, 1.12, 1.3, 1.6, 2.2)[severity - 1] ** draws.shared.choice((-1, 1))
    middle = (x.shape[2] - 1) / 2
    return _sampled(x, middle + factor * (_clock(x) - middle))


@shift("signal")
def clock_jitter(x: Floats, severity: int, draws: Draws) -> Floats:
    jitter = draws.each(lambda rng: rng.standard_normal((1, x.shape[2])))
    return _sampled(x, _clock(x) + (0.2, 0.5, 1.2, 2.5, 5.0)[severity - 1] * jitter)


@shift("signal")
def resampling(x: Floats, severity: int, draws: Draws) -> Floats:
    """Recorded at a lower rate, then interpolated back to the same length."""
    period = (1.5, 2.5, 4.0, 8.0, 16.0)[severity - 1]
    coarse = np.arange(0, x.shape[2] + period, period)[None, None]
    return _sampled(_sampled(x, coarse.clip(max=x.shape[2] - 1)), _clock(x) / period)


@shift("signal")
def gaps(x: Floats, severity: int, draws: Draws) -> Floats:
    """In two stretches of each row no data arrives, and the last reading is held."""
    length = x.shape[2]
    width = np.ceil((0.02, 0.06, 0.13, 0.25, 0.42)[severity - 1] * length)
    starts = np.floor(draws.each(lambda rng: rng.random((2, 1))) * (length - width))
    lost = ((_clock(x) > starts) & (_clock(x) <= starts + width)).any(axis=1, keepdims=True)
    return np.take_along_axis(x, np.maximum.accumulate(~lost * np.arange(length), axis=2), axis=2)


@shift("signal")
def echo(x: Floats, severity: int, draws: Draws) -> Floats:
    delayed = _sampled(x, _clock(x) - draws.shared.uniform(0.03, 0.15) * x.shape[2])
    return x + (0.04, 0.1, 0.2, 0.35, 0.5)[severity - 1] * (delayed - x)
