"""The total of one part's values, as learnt from the rows drawn so far."""

import math
from array import array
from collections.abc import Iterator
from functools import cached_property
from typing import Literal

import numpy as np

from shiftgauge.audit.bounds import betting, forecast
from shiftgauge.audit.bounds.betting import NO_BET, Terms
from shiftgauge.audit.bounds.exact import least_count
from shiftgauge.audit.bounds.guess import Guesser
from shiftgauge.audit.pool import OUTSIDE, Part
from shiftgauge.core.arrays import Floats, Ints

# Added to a cell's guessed variance, so that rows that look certain are still drawn.
_DOUBT = 0.05
# The stakes suit a truth this far from the requirement or, with none, this many standard deviations.
_USUAL_GAP = 0.09
USUAL_EFFECT = 0.17
_LEAST_VARIANCE = 0.01
SAMPLE_RISK = 0.8
"""The share of the risk that the exact interval of the user's own sample takes. The bets keep the rest."""


class Tally:
    """Each row has a whole value from 0 to `top`, which its label reveals.

    Args:
        risk: The chance that each bound may ever miss.
        aim: The mean value, as a share of `top`, that the stakes should be quickest to rule out.
        budget: A number of plain random draws, fixed in advance, for the exact interval.
    """

    _COUNTS = True
    """Whether the values are whole, as the exact interval needs."""

    def __init__(self, part: Part, top: int, risk: float, aim: float | None, budget: int | None) -> None:
        self.part, self._top, self._risk, self._aim, self.budget = part, top, risk, aim, budget
        self._sampled = 0
        self._rows = rows = np.flatnonzero(part.cells != OUTSIDE)
        self.size = len(rows)
        self._by_cell = rows[np.argsort(part.cells[rows], kind="stable")]
        self._sizes = np.bincount(part.cells[rows], minlength=len(part.scores))
        self._starts = np.cumsum(self._sizes) - self._sizes
        self._guesser = Guesser(part)
        self._last_bounds: tuple[float, float] = (0, top * self.size)
        self._undrawn = self._sizes.astype(float)
        self._turns: dict[int, int] = {}
        self._terms, self._values = array("d"), array("d")
        self._cells = array("q")
        self._bounds: tuple[float, float] | None = None

    def holds(self, row: int) -> bool:
        return 0 <= row < len(self.part.cells) and bool(self.part.cells[row] != OUTSIDE)

    def expect_sample(self, rows: int) -> None:
        """The first `rows` draws are the user's uniform sample, on top of any budget."""
        self._sampled = rows
        self.budget = None if self.budget is None else min(self.budget + rows, self.size)

    @property
    def bets(self) -> bool:
        """Otherwise the draws are plain ones, for the exact interval."""
        return self.budget is None or not self._COUNTS

    @property
    def labelled(self) -> int:
        return len(self._seen[0])

    @property
    def drawn(self) -> int:
        return len(self._turns)

    @property
    def drawable(self) -> int:
        return (self.size if self.budget is None else self.budget) - self.drawn

    def choose(self, uniforms: Iterator[float]) -> tuple[int, Terms]:
        """Pick a row that was never drawn. Its terms depend on no label that is still to come."""
        appeal = np.sqrt(self._variances + _DOUBT) if self.bets else np.ones(len(self._sizes))
        reach = np.cumsum(self._undrawn * appeal)
        cell = int(np.searchsorted(reach, next(uniforms) * reach[-1], side="right"))
        tries = (int(self._by_cell[self._starts[cell] + int(u * self._sizes[cell])]) for u in uniforms)
        row = next(row for row in tries if row not in self._turns)
        return row, self._terms_for(cell, reach[-1] / appeal) if self.bets else NO_BET

    def uniform_terms(self, row: int) -> Terms:
        """For a row that was as likely as any other to come next."""
        weights = np.full(len(self._sizes), float(self.size - self.drawn))
        return self._terms_for(self.part.cells[row], weights) if self.bets else NO_BET

    def _terms_for(self, cell: int, weights: Floats) -> Terms:
        """`weights` is one over the chance of drawing a given row of each cell."""
        guesses, left = self._guesses, self._undrawn > 0
        offsets = self._top * (self._undrawn @ guesses - weights * guesses)
        least, most = offsets[left].min(), (offsets + self._top * weights)[left].max()
        return Terms(offsets[cell], weights[cell], least, most, self._stake(weights))

    def _stake(self, weights: Floats) -> float:
        """Close to Kelly's stake: the gap to the candidate, over the variance if the candidate were true."""
        left = self.size - self.drawn
        mean = self._undrawn @ self._guesses / left
        variance = (self._undrawn * weights) @ self._variances / left**2
        if self._aim is None:
            stake = USUAL_EFFECT / math.sqrt(variance + _LEAST_VARIANCE)
        else:
            aim = mean + (self._aim - self.guessed_total / (self._top * self.size)) * self.size / left
            saving = variance / (mean * (1 - mean))
            stake = _USUAL_GAP / (saving * max(aim * (1 - aim), _LEAST_VARIANCE))
        return float(stake * self.size / (self._top * left**2))

    def add(self, row: int, terms: Terms) -> None:
        self._turns[row] = self.drawn
        self._undrawn[self.part.cells[row]] -= 1
        self._cells.append(self.part.cells[row])
        self._terms.extend(terms)
        self._values.append(math.nan)
        self._bounds = None

    def reveal(self, row: int, value: float | None) -> None:
        """Set a drawn row's value, or forget it."""
        self._values[self._turns[row]] = math.nan if value is None else value
        self._bounds = None
        for outdated in ("_seen", "_counts", "_guesses", "_variances", "_dispersion"):
            vars(self).pop(outdated, None)

    @cached_property
    def _seen(self) -> tuple[Ints, Floats]:
        """The labelled rows' cells and values. They are in the order of drawing, so no sum shows another."""
        values = np.array(self._values)
        return np.array(self._cells, dtype=np.intp)[~np.isnan(values)], values[~np.isnan(values)]

    @cached_property
    def _counts(self) -> tuple[Floats, Floats]:
        """Each cell's labelled rows, and their total."""
        (cells, values), count = self._seen, len(self._sizes)
        return np.bincount(cells, minlength=count).astype(float), np.bincount(cells, values, count).astype(
            float
        )

    def _fit(self, guesser: Guesser) -> Floats:
        return guesser.fit(self._counts[0], self._counts[1] / self._top)

    @cached_property
    def _guesses(self) -> Floats:
        return self._fit(self._guesser)

    @cached_property
    def _variances(self) -> Floats:
        return self._guesses * (1 - self._guesses)

    @property
    def guessed_total(self) -> float:
        labelled, totals = self._counts
        return float(totals.sum() + self._top * (self._sizes - labelled) @ self._guesses)

    @property
    def noise(self) -> float:
        """Roughly the standard deviation of the total's estimate from one more draw."""
        return float(self._undrawn @ np.sqrt(self._variances + _LEAST_VARIANCE))

    def estimate(self) -> float:
        """The guessed total, corrected by the mean error of the guesses on the labelled rows."""
        values = np.array(self._values)
        weights = np.array(self._terms[1 :: len(NO_BET)]) / (self.size - np.arange(self.drawn))
        weights = np.where(np.isnan(values), 0, weights if self.bets else 1)
        if not weights.any():
            return self.guessed_total
        errors = np.nan_to_num(values) - self._top * self._guesses[np.array(self._cells)]
        unlabelled = self.size - self.labelled
        return self.guessed_total + float(unlabelled * np.average(errors, weights=weights))

    def labels_saved(self) -> int | None:
        """How many more labels this width would take without the judges, going by the bets that were made."""
        if self.part.traits is None or self.labelled == self.size:
            return 0
        terms, values = np.array(self._terms).reshape(-1, len(NO_BET)), np.array(self._values) / self._top
        counted = ~np.isnan(values) & (terms[:, 1] > 0)
        if counted.sum() < forecast.ENOUGH_TO_EXTRAPOLATE:
            return None
        plain = self._fit(Guesser(self.part.model_copy(update={"traits": None})))
        filled = np.where(np.isnan(values), self._guesses[np.array(self._cells)], values)
        left = self.size - np.arange(self.drawn)
        means = ((self.estimate() / self._top - np.cumsum(filled) + filled) / left)[counted]
        offset, weight, least, most, _ = (terms / left[:, None] / [self._top, 1, self._top, self._top, 1])[
            counted
        ].T
        errors = offset + weight * values[counted] - means
        ours = forecast.Noise(float(np.mean(errors**2)), np.mean(means - least), np.mean(most - means))
        misses = (values - plain[np.array(self._cells)])[counted]
        theirs = forecast.Noise(float(np.average(misses**2, weights=weight)), plain.max(), 1 - plain.min())
        return forecast.labels_to_match(self.labelled, self.size, ours, theirs, self._risk) - self.labelled

    def bounds(self) -> tuple[float, float]:
        if self._bounds is None:
            low, high = self._open_bounds() if self.bets else self._exact_bounds(self.budget or 0, self._risk)
            # Bounds can cross only when one of them has missed, and nothing says which.
            self._bounds = self._last_bounds = min(low, high), max(low, high)
        return self._bounds

    @property
    def _span(self) -> tuple[float, float]:
        """The least and the most that the labels leave possible."""
        known = float(self._seen[1].sum())
        return known, known + self._top * (self.size - self.labelled)

    @property
    def exact(self) -> float | None:
        """The total, once the labels leave only one."""
        least, most = self._span
        return least if least == most else None

    def _open_bounds(self) -> tuple[float, float]:
        """The hypergeometric law is for values of 0 and 1, so a sample of others only feeds the bets."""
        if not self._sampled or self._top > 1 or not self._COUNTS:
            return self._betting_bounds(self._risk)
        exact = self._exact_bounds(self._sampled, SAMPLE_RISK * self._risk)
        low, high = self._betting_bounds((1 - SAMPLE_RISK) * self._risk)
        return min(max(low, exact[0]), self._span[1]), max(min(high, exact[1]), self._span[0])

    def _betting_bounds(self, risk: float) -> tuple[float, float]:
        terms, values = np.array(self._terms).reshape(-1, len(NO_BET)), np.array(self._values)
        (least, most), missing = self._span, np.isnan(values)

        def bound(side: Literal[-1, 1], worst: int, near: float) -> float:
            return self._bound(terms, np.where(missing, worst, values), side, risk, near)

        # Luck with the guesses must not rule out "all wrong" or "all right" before any label does.
        low = bound(1, 0, self._last_bounds[0]) if least > 0 else 0
        high = bound(-1, self._top, self._last_bounds[1]) if most < self._top * self.size else most
        return low, high

    def _bound(
        self, terms: Floats, values: betting.Values, side: Literal[-1, 1], risk: float, near: float
    ) -> float:
        least, most = map(int, self._span)
        return betting.bound(terms, values, side, risk, range(least, most + 1), int(near))

    def _exact_bounds(self, draws: int, risk: float) -> tuple[int, int]:
        """From the first `draws` rows. Each of them that has no label yet counts against both bounds."""
        hits, misses = (self._values[:draws].count(value) for value in (1, 0))
        return least_count(hits, draws, self.size, risk), self.size - least_count(
            misses, draws, self.size, risk
        )
