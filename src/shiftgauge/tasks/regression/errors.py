"""A model of the new rows' errors, and its update by labels.

A row's error is an offset, which is linear in its prediction, plus a spread times a draw from the source's
shape. Five numbers say how that differs from the source. Each has a column in an array of draws.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri, softmax, stdtrit

from shiftgauge.core.arrays import Floats
from shiftgauge.core.sampling import evenly
from shiftgauge.tasks.belief import TAIL, Belief
from shiftgauge.tasks.regression.outcomes import Cells, Unlabelled
from shiftgauge.tasks.regression.shape import NearZero, Shape

SIZE, BIAS, SLOPE, POWER, TILT = range(5)
"""The log of the mean absolute error; the offset and its slope; how spreads follow scales and predictions."""
DRAWS = 400
# More labels than this act through the bands of `Outcomes` alone.
_MOST_LABELS = 200
_CANDIDATES, _STEPS = 2000, 20
# Student scales of the last four numbers where the error has not grown, and what each log of growth adds.
_CALM, _WITH_GROWTH = np.array([0.15, 0.1, 0.15, 0.08]), np.array([1.0, 0.4, 0.2, 0.1])
_TAIL_DOUBT = 0.1


@dataclass(frozen=True)
class ErrorModel:
    cells: Cells
    """Of all the rows."""
    shape: Shape
    belief: Belief
    """About `SIZE`."""
    calm: float
    """The `SIZE` at which the errors are as the source leads one to expect."""
    usual: Floats
    """The centres of the other four."""

    @cached_property
    def _shares(self) -> Floats:
        return np.asarray(self.cells.rows / self.cells.rows.sum())

    @cached_property
    def scatter(self) -> float:
        """The deviation of an error's size, over its mean."""
        nodes, chances = self.shape.nodes, self.shape.chances
        return float(np.sqrt(max(chances @ nodes**2 / (chances @ abs(nodes)) ** 2 - 1, 0.3)))

    def _unscaled(self, draws: Floats, predicted: Floats, scales: Floats) -> tuple[Floats, Floats]:
        cells, shares = self.cells, self._shares
        mean, usual = shares @ cells.predicted, shares @ cells.scales
        places = (predicted - mean) / np.hypot(np.sqrt(shares @ (cells.predicted - mean) ** 2), 1e-3 * usual)
        logs = (1 + draws[:, [POWER]]) * np.log(scales / usual) + draws[:, [TILT]] * places.clip(-2, 2)
        return draws[:, [BIAS]] + draws[:, [SLOPE]] * places, np.exp(logs.clip(-8, 8))

    def offsets_and_spreads(self, draws: Floats, predicted: Floats, scales: Floats) -> tuple[Floats, Floats]:
        """Each is (draws, rows)."""
        offsets, spreads = self._unscaled(draws, self.cells.predicted, self.cells.scales)
        sizes = (spreads * self.shape.size_about(offsets / spreads)) @ self._shares
        factors = (np.exp(draws[:, SIZE]) / sizes)[:, None]
        offsets, spreads = self._unscaled(draws, predicted, scales)
        return factors * offsets, factors * spreads

    def typical_errors(self, draw: Floats, predicted: Floats, scales: Floats) -> Floats:
        """One for each row, so that any stretch of the predictions gets its due share of each size."""
        [offsets], [spreads] = self.offsets_and_spreads(draw, predicted, scales)
        shares = predicted.argsort(kind="stable").argsort() * (np.sqrt(5) - 1) / 2 % 1
        return np.asarray(offsets + spreads * self.shape.quantiles(shares))

    def _doubts(self, sizes: Floats) -> Floats:
        return np.asarray(_CALM + _WITH_GROWTH * (sizes[:, None] - self.calm).clip(0, 3))

    def prior(self, count: int = DRAWS) -> Floats:
        chances = _evenly_spread(count, 5)
        sizes = self.belief.quantiles(chances[:, 0])
        return np.column_stack([sizes, self.usual + stdtrit(TAIL, chances[:, 1:]) * self._doubts(sizes)])

    def _log_prior(self, draws: Floats) -> Floats:
        belief, doubts = self.belief, self._doubts(draws[:, SIZE])
        side = np.hypot(
            np.where(draws[:, SIZE] < belief.centre, belief.below, belief.above), 0.7 * belief.noise
        )
        scales = np.column_stack([side, doubts])
        away = (draws - np.append(belief.centre, self.usual)) / scales
        return np.asarray((-(TAIL + 1) / 2 * np.log1p(away**2 / TAIL) - np.log(scales)).sum(axis=1))

    def draws(self, predicted: Floats, scales: Floats, errors: Floats, worth: float) -> Floats:
        """Given these labelled rows. The first draw is the expected one."""
        if not len(errors):
            return np.vstack([np.append(self.belief.centre, self.usual), self.prior()])
        some = evenly(np.argsort(predicted, kind="stable"), _MOST_LABELS)
        firmness = min(worth * len(errors) / len(some), 1.0) / max(self.scatter, 1.0) ** 2
        predicted, scales, errors = predicted[some], scales[some], errors[some]
        median = float(self.shape.quantiles(np.array([0.5]))[0])
        width = float(self.shape.size_about(np.array([-median]))[0])

        def fit(draws: Floats) -> Floats:
            # Laplace's likelihood is right about the mean size of the errors, whatever their shape.
            offsets, spreads = self.offsets_and_spreads(draws, predicted, scales)
            misses = np.abs((errors - offsets) / spreads - median) / width
            return np.asarray(-firmness * (misses + np.log(spreads)).sum(axis=1))

        rng = np.random.default_rng(0)
        draws = self._started(errors, scales, fit)
        least = self.calm - 20
        logs = fit(draws) + self._log_prior(draws)
        for _ in range(_STEPS):  # Differential evolution: each draw steps by the gap between two others.
            steps = (draws[rng.permutation(DRAWS)] - draws[rng.permutation(DRAWS)]) * rng.random((DRAWS, 1))
            tried = draws + steps + 0.003 * rng.standard_normal(draws.shape)
            tried[:, SIZE] = tried[:, SIZE].clip(least, 300)
            found = fit(tried) + self._log_prior(tried)
            taken = found - logs > -rng.exponential(size=DRAWS)
            draws[taken], logs[taken] = tried[taken], found[taken]
        return np.vstack([np.median(draws, axis=0), draws])

    def _started(self, errors: Floats, scales: Floats, fit) -> Floats:
        """Draws near the posterior, however far the labels lie from the belief."""
        seen = np.log(max(np.abs(errors).sum() / scales.sum(), 1e-6) * (self._shares @ self.cells.scales))
        chances, reach = _evenly_spread(_CANDIDATES, 5), 0.05 + 1 / np.sqrt(len(errors))
        away = stdtrit(TAIL, chances)
        sizes = seen + reach * away[:, 0].clip(-15, 15)
        draws = np.column_stack([sizes, self.usual + away[:, 1:] * self._doubts(sizes)])
        drawn = -(TAIL + 1) / 2 * np.log1p(away**2 / TAIL).sum(axis=1) - np.log(self._doubts(sizes)).sum(
            axis=1
        )
        logs = fit(draws) + self._log_prior(draws) - drawn
        while (weights := softmax(logs)) @ weights > 1 / 30:
            logs = logs * 0.8
        return np.asarray(draws[np.searchsorted(weights.cumsum(), (np.arange(DRAWS) + 0.5) / DRAWS)])

    def unlabelled(self, draws: Floats, cells: Cells, rows: float, near_zero: NearZero) -> Unlabelled:
        """The errors of some cells, with the luck of `rows` independent rows."""
        luck = np.vstack(
            [np.zeros(3), np.random.default_rng(1).permutation(ndtri(_evenly_spread(len(draws) - 1, 3)))]
        )
        offsets, spreads = self.offsets_and_spreads(draws, cells.predicted, cells.scales)
        nodes, chances = self.shape.nodes, self.shape.chances
        size = chances @ np.abs(nodes)
        powers = np.exp(luck[:, [0]] * np.hypot(_TAIL_DOUBT, 1 / np.sqrt(rows)))
        bent = np.sign(nodes) * np.abs(nodes) ** powers
        bent += (
            chances @ nodes - (bent @ chances)[:, None] + luck[:, [1]] * np.sqrt(chances @ nodes**2 / rows)
        )
        bent *= size / (np.abs(bent) @ chances)[:, None]
        factors = np.exp(luck[:, [2]] * self.scatter / np.sqrt(rows))
        return Unlabelled(cells, offsets, spreads * factors, bent, chances, near_zero)


def _evenly_spread(count: int, columns: int) -> Floats:
    """Points in the unit cube, evenly spaced along each side."""
    steps = np.arange(1, count + 1)[:, None] * np.sqrt([2, 3, 5, 7, 11])[:columns] % 1
    return np.asarray((steps.argsort(axis=0).argsort(axis=0) + 0.5) / count)
