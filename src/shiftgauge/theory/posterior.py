"""The posterior that a score gives for a Gaussian's mean (Sarr's thesis, 4.5.2)."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.integrate import cumulative_trapezoid, trapezoid
from scipy.ndimage import maximum_filter1d
from scipy.special import logsumexp

from shiftgauge.core.arrays import Floats
from shiftgauge.core.checks import between, fraction, positive
from shiftgauge.theory.scores import Score, ScoredSample

_NEGLIGIBLE = 20.0  # In log mass, below the largest cell's.
_SMOOTH = 0.25  # The most that the log density may change across a cell that matters.


@dataclass(frozen=True, eq=False)
class Posterior:
    """A density on an uneven grid, which is finest where the mass lies."""

    mean: float
    sd: float
    grid: Floats = field(repr=False)
    density: Floats = field(repr=False)

    def interval(self, level: float = 0.9) -> tuple[float, float]:
        """The central credible interval. It states a belief, and promises no coverage."""
        fraction(level, "level")
        cumulative = cumulative_trapezoid(self.density, self.grid, initial=0)
        low, high = np.interp([(1 - level) / 2, (1 + level) / 2], cumulative, self.grid)
        return float(low), float(high)


def score_posterior(
    x: ArrayLike,
    score: Score = "hellinger",
    *,
    scale: float = 1.0,
    prior_mean: float = 0.0,
    prior_scale: float = 10.0,
    alpha: float = 0.5,
    bandwidth: float | None = None,
) -> Posterior:
    """The posterior ∝ prior(μ)·exp(−Σ score(xᵢ, N(μ, scale²))), with the prior N(prior_mean, prior_scale²).

    The defaults are those of the thesis's example (4.5.2), whose N(0, 10) is read as a standard deviation
    of 10. Set all three for data in other units. The log score gives Bayes's own posterior. The density
    is integrated on a grid, so nothing is random. `alpha` and `bandwidth` are as in `fit_gaussian`.

    >>> rng = np.random.default_rng(0)
    >>> x = np.concatenate([rng.normal(0, 1, 900), rng.normal(5, 3, 100)])
    >>> round(score_posterior(x, "log").mean, 2), round(score_posterior(x, "hellinger").mean, 2)
    (0.4, 0.05)
    """
    scale, prior_scale = positive(scale, "scale"), positive(prior_scale, "prior_scale")
    prior_mean = between(prior_mean, "prior_mean")
    sample = ScoredSample(x, score, alpha, bandwidth)

    @cache
    def log_density(mean: float) -> float:
        return -0.5 * ((mean - prior_mean) / prior_scale) ** 2 - sample.total(mean, scale)

    # A robust score is flat far from the values, so the prior's own bulk can keep some of the mass.
    landmarks = np.quantile(sample.x, np.linspace(0, 1, 101), method="nearest")
    halves = np.unique(np.round(2 * landmarks / scale)[:, None] + np.arange(-12, 13))
    coarse = np.union1d(halves * scale / 2, prior_mean + prior_scale * np.linspace(-8, 8, 33))
    grid, logs = _refined(coarse, log_density)
    density = np.exp(logs - logs.max())
    density /= trapezoid(density, grid)
    mean = float(trapezoid(grid * density, grid))
    peak = grid[density.argmax()]
    if np.abs(sample.x - peak).min() > 6 * scale and score != "log":
        warnings.warn(
            f"The posterior peaks at {peak:.3g}, far from every value (median "
            f"{np.median(sample.x):.3g}). Set prior_mean, prior_scale and scale in the units of x.",
            stacklevel=2,
        )
    return Posterior(mean, float(np.sqrt(trapezoid((grid - mean) ** 2 * density, grid))), grid, density)


def _refined(grid: Floats, log_density: Callable[[float], float]) -> tuple[Floats, Floats]:
    """Halve cells until the density is smooth across each one that holds mass or may hide a peak."""
    while True:
        logs = np.array([log_density(point) for point in grid.tolist()])
        change = np.abs(np.diff(logs))
        # A peak inside a cell can rise above its ends by about as much as the density changes next door.
        nearby = maximum_filter1d(change, 3)
        log_mass = np.maximum(logs[:-1], logs[1:]) + np.log(np.diff(grid))
        rough = (nearby > _SMOOTH) & (log_mass + nearby > log_mass.max() - _NEGLIGIBLE)
        heavy = log_mass > logsumexp(log_mass) - np.log(200)
        finer = np.union1d(grid, (grid[:-1] + np.diff(grid) / 2)[rough | heavy])
        if len(finer) == len(grid):
            return grid, logs
        grid = finer
