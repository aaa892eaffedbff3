"""The log score, the robust scores of Sarr's thesis (4.5.4), and the Gaussian that minimises each."""

from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, stats
from sklearn.neighbors import KernelDensity

from shiftgauge.core import limits
from shiftgauge.core.arrays import Floats
from shiftgauge.core.checks import fraction, one_of, positive
from shiftgauge.core.errors import InputError
from shiftgauge.theory.checks import numbers

Score: TypeAlias = Literal["log", "total_variation", "hellinger", "alpha"]

MOST_VALUES = 1_000_000
_KNOTS_A_BANDWIDTH = 16


def density_score(score: Score, p: ArrayLike, g: ArrayLike | None = None, *, alpha: float = 0.5) -> Floats:
    """The score of each row, from the model's density `p` and a kernel estimate `g` there. Lower is better.

    | `score` | Formula (thesis, 4.5.1 and 4.5.4) |
    |---|---|
    | "log" | −ln p, which needs no g |
    | "total_variation" | ½·∣1 − p/g∣ |
    | "hellinger" | ½·(1 − √(p/g))² |
    | "alpha" | (1 − p^(1−α)·g^(α−1))/(α·(1 − α)), for 0 < α < 1 |

    The last three stay finite as p → 0, which is why an outlier cannot pull a fit far.

    >>> density_score("hellinger", p=[0.0, 0.1, 0.4], g=0.4).round(6).tolist()
    [0.5, 0.125, 0.0]
    """
    one_of(score, "score", get_args(Score))
    if g is None and score != "log":
        raise InputError(f"The {score} score compares p with an estimate of the true density. Pass it as g.")
    p, g = numbers(p, "p"), numbers(1 if g is None else g, "g")
    if p.min() < 0 or g.min() <= 0:
        raise InputError(
            f"Expected densities p ≥ 0 and g > 0, got {p.min():g} and {g.min():g}. Do not pass logarithms."
        )
    if g.ndim and g.shape != p.shape:
        raise InputError(f"Expected one g, or one for each p, got shapes {g.shape} and {p.shape}.")
    with np.errstate(divide="ignore"):
        return _from_logs(score, np.log(p), np.log(g), fraction(alpha, "alpha"))


def _from_logs(score: Score, log_p: Floats, log_g: Floats, alpha: float) -> Floats:
    if score == "log":
        return -log_p
    if score == "total_variation":
        return np.abs(np.expm1(log_p - log_g)) / 2
    if score == "hellinger":
        return np.asarray(np.expm1((log_p - log_g) / 2) ** 2 / 2)
    return -np.expm1((1 - alpha) * (log_p - log_g)) / (alpha * (1 - alpha))


class ScoredSample:
    """Some values, ready to score any Gaussian against."""

    def __init__(self, x: ArrayLike, score: Score, alpha: float, bandwidth: float | None) -> None:
        one_of(score, "score", get_args(Score))
        self.x, self.score, self.alpha = numbers(x, "x", 1), score, fraction(alpha, "alpha")
        limits.refuse_above(len(self.x), MOST_VALUES, "values", "x")
        if np.abs(self.x).max() > 1e100:
            raise InputError(f"Expected values within ±1e100, got {np.abs(self.x).max():g}. Rescale them.")
        self.bandwidth = 0.0 if bandwidth is None else positive(bandwidth, "bandwidth")
        self._log_g: Floats = np.zeros(1)
        if score != "log":
            self.bandwidth = self.bandwidth or _silverman(self.x)
            self._log_g = _log_kernel_density(self.x, self.bandwidth)

    def total(self, mean: float, scale: float) -> float:
        log_p = -0.5 * ((self.x - mean) / scale) ** 2 - np.log(scale * np.sqrt(2 * np.pi))
        return float(_from_logs(self.score, log_p, self._log_g, self.alpha).sum())


def _silverman(x: Floats) -> float:
    """The form with the interquartile range: one far outlier must not flatten the whole estimate."""
    spread = min(x.std(), stats.iqr(x, scale="normal"))
    if spread == 0:
        raise InputError(
            "Expected continuous values for a kernel estimate, but the middle half of x is one value. "
            "Add rows, or pass bandwidth=."
        )
    return float(0.9 * spread * len(x) ** -0.2)


def _log_kernel_density(x: Floats, bandwidth: float) -> Floats:
    """Interpolated between knots, which spares the n² kernels of an evaluation at every value."""
    units = (x - np.median(x)) / bandwidth
    below = np.unique(np.floor(units * _KNOTS_A_BANDWIDTH))
    knots = np.union1d(below, below + 1) / _KNOTS_A_BANDWIDTH
    logs = KernelDensity(bandwidth=1, rtol=1e-6).fit(units[:, None]).score_samples(knots[:, None])
    return np.asarray(np.interp(units, knots, logs) - np.log(bandwidth))


@dataclass(frozen=True)
class GaussianFit:
    """N(mean, scale²), and its mean score on the values."""

    mean: float
    scale: float
    score: float


def fit_gaussian(
    x: ArrayLike,
    score: Score = "hellinger",
    *,
    scale: float | None = None,
    alpha: float = 0.5,
    bandwidth: float | None = None,
) -> GaussianFit:
    """The Gaussian with the least mean `density_score` on the values `x` (thesis, equation 4.7).

    `scale` fixes the standard deviation. Otherwise it is fitted, and for a robust score kept at or above the
    kernel's `bandwidth`: a spike on one value would drive the α score to −∞. The thesis names no
    bandwidth, and the default is Silverman's 0.9·min(sd, IQR/1.349)·n^(−1/5).

    A robust score has a dip at each cluster of values, so the search starts from the best of a grid.

    >>> x = [*np.random.default_rng(0).normal(3, 1, 200), 1000]
    >>> round(fit_gaussian(x, "log").mean), round(fit_gaussian(x, "hellinger").mean)
    (8, 3)
    """
    scale = None if scale is None else positive(scale, "scale")
    sample = ScoredSample(x, score, alpha, bandwidth)
    if score != "log":
        mean, scale = _search(sample, scale)
    elif scale is None and np.ptp(sample.x) == 0:
        raise InputError("Expected at least two different values to fit a scale. Add rows, or pass scale=.")
    else:
        mean, scale = float(sample.x.mean()), scale or float(sample.x.std())
    return GaussianFit(mean, scale, sample.total(mean, scale) / len(sample.x))


def _search(sample: ScoredSample, scale: float | None) -> tuple[float, float]:
    scales = [scale] if scale else sample.bandwidth * 2.0 ** np.arange(8)
    means = np.quantile(sample.x, np.linspace(0.025, 0.975, 39))

    def total(gaussian: tuple[float, float]) -> float:
        return sample.total(*gaussian)

    starts = sorted((min(((mean, each) for mean in means), key=total) for each in scales), key=total)
    return min((_descend(sample, *start, free=scale is None) for start in starts[:3]), key=total)


def _descend(sample: ScoredSample, mean: float, scale: float, free: bool) -> tuple[float, float]:
    """Nelder-Mead, since total variation has kinks. It moves in units of `scale`, whatever those of x."""

    def gaussian(step: Floats) -> tuple[float, float]:
        spread = max(scale * np.exp(step[1]), sample.bandwidth) if free else scale
        return float(mean + scale * step[0]), float(spread)

    simplex = np.vstack([np.zeros(1 + free), 0.25 * np.eye(1 + free)])
    options = {"initial_simplex": simplex, "xatol": 1e-5}
    found = optimize.minimize(
        lambda step: sample.total(*gaussian(step)), simplex[0], method="Nelder-Mead", options=options
    )
    return gaussian(found.x)
