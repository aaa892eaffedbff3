"""A model of the new rows' errors, and its update by labels.

A row's error is an offset, which is linear in its prediction, plus a spread times a draw from the source's
shape. Five numbers say how that differs from the source, and each has a column in an array of draws: the log
of the mean absolute error; the offset and its slope; how the spread follows the scale, and the prediction.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Self

import numpy as np
from scipy.special import ndtri, softmax, stdtrit

from shiftgauge.core.arrays import Floats
from shiftgauge.core.sampling import evenly
from shiftgauge.tasks.belief import TAIL, Belief
from shiftgauge.tasks.regression.outcomes import Cells, Unlabelled
from shiftgauge.tasks.regression.shape import GOLDEN, NearZero, Shape

SIZE, _OFFSET, _SLOPE, _POWER, _TILT = range(5)
_DRAWS, _CANDIDATES, _STEPS, _FEWEST_STARTS = 400, 2000, 12, 30
# Further labels act through the bands of `Outcomes` alone.
_MOST_LABELS = 200
# Student scales of the last four numbers where the error has not grown, and what each log of growth adds.
_CALM, _WITH_GROWTH = np.array([0.16, 0.1, 0.15, 0.08]), np.array([0.75, 0.2, 0.1, 0.05])
_TAIL_DOUBT = 0.1
"""The deviation of the log of a power on the shape, which thins or fattens its tails."""


@dataclass(frozen=True)
class ErrorModel:
    cells: Cells
    """Of all the rows."""
    shape: Shape
    belief: Belief
    """About the log of the mean absolute error."""
    calm: float
    """The same, if the errors are as the source leads one to expect."""
    usual: Floats = field(default_factory=lambda: np.zeros(4))
    """The centres of the other four numbers."""
    unsettled: float = 1.0
    """A factor on the doubts about them."""

    def leaning(self, lean: float | None) -> Self:
        """With this bias over the mean absolute error, or with the source's."""
        offsets = np.sinh(np.linspace(-2.5, 2.5, 101))
        leans = (offsets + self.shape.mean) / self.shape.size_about(offsets)
        offset = 0.0 if lean is None else np.interp(np.clip(lean, -0.99, 0.99), leans, offsets)
        return replace(self, usual=np.array([offset, 0, 0, 0]))

    @cached_property
    def _shares(self) -> Floats:
        return np.asarray(self.cells.rows / self.cells.rows.sum())

    @cached_property
    def _units(self) -> tuple[float, float, float]:
        """The mean prediction, the deviation of the predictions, and the mean scale."""
        mean, scale = float(self._shares @ self.cells.predicted), float(self._shares @ self.cells.scales)
        deviation = float(np.sqrt(self._shares @ (self.cells.predicted - mean) ** 2 + (scale / 100) ** 2))
        return mean, deviation, scale

    def _unscaled(self, draws: Floats, predicted: Floats, scales: Floats) -> tuple[Floats, Floats]:
        mean, deviation, scale = self._units
        places = (predicted - mean) / deviation
        logs = (1 + draws[:, [_POWER]]) * np.log(scales / scale) + draws[:, [_TILT]] * places.clip(-2, 2)
        return draws[:, [_OFFSET]] + draws[:, [_SLOPE]] * places, np.exp(logs.clip(-8, 8))

    def _mean_size(self, offsets: Floats, spreads: Floats, cells: Cells) -> Floats:
        return np.asarray(
            (spreads * self.shape.size_about(offsets / spreads)) @ cells.rows / cells.rows.sum()
        )

    def offsets_and_spreads(self, draws: Floats, predicted: Floats, scales: Floats) -> tuple[Floats, Floats]:
        """Each is (draws, rows)."""
        sizes = self._mean_size(*self._unscaled(draws, self.cells.predicted, self.cells.scales), self.cells)
        factors = (np.exp(draws[:, SIZE]) / sizes)[:, None]
        offsets, spreads = self._unscaled(draws, predicted, scales)
        return factors * offsets, factors * spreads

    def seen_in(self, draws: Floats, cells: Cells) -> tuple[Floats, Floats]:
        """For some other cells: each draw's `SIZE`, and the first draw's other four numbers."""
        offsets, spreads = self.offsets_and_spreads(draws, cells.predicted, cells.scales)
        narrower = min(replace(self, cells=cells)._units[1] / self._units[1], 1.0)
        usual = draws[0, 1:] * [0, narrower, 1, narrower]
        usual[0] = (offsets[0] @ cells.rows) / (spreads[0] @ cells.rows)
        return np.log(self._mean_size(offsets, spreads, cells)), usual

    def errors(self, draw: Floats, predicted: Floats, scales: Floats, typical: bool) -> Floats:
        """Each row's mean error; or typical ones, so that any stretch of predictions has each size's due."""
        [offsets], [spreads] = self.offsets_and_spreads(draw, predicted, scales)
        if not typical:
            return np.asarray(offsets + spreads * self.shape.mean)
        shares = (predicted.argsort(kind="stable").argsort() + 0.5) * GOLDEN % 1
        return np.asarray(offsets + spreads * self.shape.quantiles(shares))

    def _doubts(self, sizes: Floats) -> Floats:
        growth = (sizes[:, None] - self.calm).clip(0, 3)
        # A small offset adds only its square to the mean size.
        return np.asarray(self.unsettled * (_CALM + _WITH_GROWTH * (growth + np.sqrt(growth))))

    def _with_others(self, sizes: Floats) -> Floats:
        return np.column_stack([sizes, self.usual + _students(len(sizes))[:, 1:] * self._doubts(sizes)])

    def _log_prior(self, draws: Floats) -> Floats:
        belief, sizes = self.belief, draws[:, SIZE]
        side = np.hypot(np.where(sizes < belief.centre, belief.below, belief.above), 0.7 * belief.noise)
        return _log_student(
            draws - np.append(belief.centre, self.usual), np.column_stack([side, self._doubts(sizes)])
        )

    def draws(self, predicted: Floats, scales: Floats, errors: Floats, worth: float) -> Floats:
        """Given these labelled rows. The first draw is the expected one."""
        if not len(errors):
            drawn = self._with_others(self.belief.quantiles(_evenly_spread(_DRAWS)[:, SIZE]))
            return np.vstack([np.append(self.belief.centre, self.usual), drawn])
        some = evenly(np.argsort(predicted, kind="stable"), _MOST_LABELS)
        firmness = min(worth * len(errors) / len(some), 1.0) / max(self.shape.scatter, 1.0) ** 2
        predicted, scales, errors = predicted[some], scales[some], errors[some]
        [median] = self.shape.quantiles(np.array([0.5]))
        width = self.shape.size_about(-median)
        seen = np.log(np.abs(errors).sum() / scales.sum() * self._units[2] + np.exp(self.calm - 12))

        def log_posterior(draws: Floats) -> Floats:
            # Laplace's likelihood is right about the mean size of the errors, whatever their shape.
            offsets, spreads = self.offsets_and_spreads(draws, predicted, scales)
            misses = np.hypot((errors - offsets) / spreads - median, 0.05 * width) / width
            return np.asarray(self._log_prior(draws) - firmness * (misses + np.log(spreads)).sum(axis=1))

        drawn = _mixed(self._starts(seen, len(errors), log_posterior), log_posterior, seen)
        return np.vstack([np.median(drawn, axis=0), drawn])

    def _starts(self, seen: float, count: int, log_posterior: Callable[[Floats], Floats]) -> Floats:
        """Importance samples around what the labels show, however far that is from the belief."""
        reach = 0.05 + 1 / np.sqrt(count)
        draws = self._with_others(seen + reach * _students(_CANDIDATES)[:, SIZE].clip(-15, 15))
        scales = np.column_stack([np.full(_CANDIDATES, reach), self._doubts(draws[:, SIZE])])
        logs = log_posterior(draws) - _log_student(draws - np.append(seen, self.usual), scales)
        while (weights := softmax(logs)) @ weights > 1 / _FEWEST_STARTS:
            logs = logs * 0.8
        return np.asarray(draws[np.searchsorted(weights.cumsum(), (np.arange(_DRAWS) + 0.5) / _DRAWS)])

    def unlabelled(
        self, draws: Floats, cells: Cells, rows: float, near_zero: NearZero, tails: float = _TAIL_DOUBT
    ) -> Unlabelled:
        """The errors of some cells, with the luck of `rows` independent rows."""
        normal = np.random.default_rng(1).permutation(ndtri(_evenly_spread(len(draws) - 1)))
        power, offset, size = np.vstack([np.zeros(5), normal]).T[:3, :, None] / np.sqrt(rows)
        # The likelihood places the median and the mean size. It leaves open the tails, and so the mean.
        power, offset = (one * np.sqrt(1 + rows * tails**2) for one in (power, offset))
        shape, chances = self.shape, self.shape.chances
        nodes = np.sign(shape.nodes) * np.abs(shape.nodes) ** np.exp(power)
        nodes *= shape.size / (np.abs(nodes) @ chances)[:, None]
        nodes += shape.mean - (nodes @ chances)[:, None] + offset * shape.deviation
        nodes *= np.exp(size * shape.scatter) * shape.size / (np.abs(nodes) @ chances)[:, None]
        offsets, spreads = self.offsets_and_spreads(draws, cells.predicted, cells.scales)
        return Unlabelled(cells, offsets, spreads, nodes, chances, near_zero)


def _mixed(draws: Floats, log_density: Callable[[Floats], Floats], size: float) -> Floats:
    """Differential evolution: each draw tries a step along the gap between two others."""
    rng, logs = np.random.default_rng(0), log_density(draws)
    for _ in range(_STEPS):
        steps = (rng.permutation(draws) - rng.permutation(draws)) * rng.random((_DRAWS, 1))
        tried = draws + steps + 0.003 * rng.standard_normal(draws.shape)
        tried[:, SIZE] = tried[:, SIZE].clip(size - 30, size + 30)
        found = log_density(tried)
        taken = found - logs > -rng.exponential(size=_DRAWS)
        draws[taken], logs[taken] = tried[taken], found[taken]
    return draws


def _log_student(gaps: Floats, scales: Floats) -> Floats:
    return np.asarray((-(TAIL + 1) / 2 * np.log1p((gaps / scales) ** 2 / TAIL) - np.log(scales)).sum(axis=1))


@cache
def _evenly_spread(count: int) -> Floats:
    """Points in the unit cube of five sides, evenly spaced along each."""
    steps = np.arange(1, count + 1)[:, None] * np.sqrt([2, 3, 5, 7, 11]) % 1
    return np.asarray((steps.argsort(axis=0).argsort(axis=0) + 0.5) / count)


@cache
def _students(count: int) -> Floats:
    return np.asarray(stdtrit(TAIL, _evenly_spread(count)))
