"""The trend of a metric along one signal, and the band around it that holds most stress tests."""

from typing import NamedTuple

import numpy as np

from shiftgauge.core.arrays import Floats

_POINTS = 40
_NEIGHBOURS = 8


class Band(NamedTuple):
    x: Floats
    centre: Floats
    low: Floats
    high: Floats


def band_of(x: Floats, y: Floats, level: float, bounds: tuple[float, float]) -> Band:
    """A local line, with a local spread that is scaled until `level` of the points lie inside."""
    grid = np.linspace(x.min(), x.max(), _POINTS)
    weights = _weights(grid, x)
    mean_x, mean_y = weights @ x, weights @ y
    offsets = x - mean_x[:, None]
    slopes = (weights * offsets) @ y / ((weights * offsets**2).sum(axis=1) + 1e-12)
    centre = mean_y + slopes * (grid - mean_x)
    misses = np.abs(y - np.interp(x, grid, centre))
    spread = np.sqrt(weights @ misses**2) + 1e-6 * (np.abs(y).max() or 1)
    reach = spread * np.quantile(misses / np.interp(x, grid, spread), level, method="higher")
    return Band(grid, *np.clip([centre, centre - reach, centre + reach], *bounds))


def _weights(grid: Floats, x: Floats) -> Floats:
    """A Gaussian kernel that widens where the points are sparse."""
    distances = np.abs(grid[:, None] - x)
    widths = np.hypot(np.sort(distances)[:, min(_NEIGHBOURS, len(x)) - 1], np.ptp(x) / 8) + 1e-12
    weights = np.exp(-((distances / widths[:, None]) ** 2) / 2)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))
