"""From a belief about the accuracy, and any labels, to plausible outcomes. docs/method.md explains it.

Each cell's log-odds of being right is moved by a few unknown offsets: one for all the cells, which gives
the accuracy that the belief draws; one for the prevalence of the commonest class; one for sharpness; and
one for each decision. Labels weigh the draws of the first three, and move the last directly.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_expit, softmax

from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.storage.arrays import Array
from shiftgauge.storage.records import Record
from shiftgauge.tasks.belief import Belief
from shiftgauge.tasks.classification.cells import Cells, Known, Tally, log_odds, tilted
from shiftgauge.tasks.classification.outcomes import Outcomes, quantiles

# The draws are part of the measuring instrument, so they are the same in every run.
_SEED = 0
_FEWEST_DRAWS, _MOST_DRAWS, _NUMBERS_DRAWN = 256, 2048, 250_000
# However calm the scores look, one shift in this many moves the classes this many times further.
_SURPRISE_CHANCE, _SURPRISE, _SURPRISES_DRAWN = 0.04, 6.0, 4
_RAKING_ROUNDS, _NEWTON_ROUNDS = 12, 12


class Outlook(Record):
    """All that is believed of some new rows before any label. It is small enough to store."""

    belief: Belief
    cells: Cells
    source_counts: Array
    """How many independent source rows each class has."""
    shares: Array | None
    """The true class shares, if the user gave them."""
    crowding: float
    """How many new rows are worth one independent row that was read."""
    spread: float
    """How far real shifts move the other offsets, as a multiple of how far they move the accuracy."""

    def given(self, known: Known | None = None, worth: float = 1.0) -> Outcomes:
        """`worth` is how much of an independent row each label is."""
        return _Simulation(self, Tally(self.cells, known or Known.none()), worth).outcomes()

    def sampling_alone(self, expected: Outcomes) -> Outcomes:
        """Outcomes that differ only as sets of independent rows with the same chances do."""
        simulation = _Simulation(
            self.model_copy(update={"crowding": 1.0}), Tally(self.cells, Known.none()), 1
        )
        shape = len(expected.weights), len(self.cells.sizes)
        drawn = _Drawn(np.broadcast_to(log_odds(expected.right[0]), shape), expected.leanings[:1])
        return Outcomes(
            simulation.tally, *simulation.realised(drawn), np.ones(shape[0]), expected.ranks, expected.costs
        )


class _Drawn(NamedTuple):
    odds: Floats
    leanings: Floats


@dataclass(frozen=True)
class _Simulation:
    outlook: Outlook
    tally: Tally
    worth: float

    def outcomes(self) -> Outcomes:
        aims, weights = self._accuracies()
        doubts, surprise_weights = self._doubts(aims)
        prior = self._in_shares(self._moved(aims, doubts), aims, labelled=False)
        odds, log_evidence = self._with_decision_offsets(prior.odds, doubts)
        weights = softmax(np.log(weights * surprise_weights) + log_evidence)
        drawn = self._in_shares(_Drawn(odds, prior.leanings * self._leanings(doubts)))
        right, leanings = self.realised(drawn)
        expected = self._expected(drawn, right, weights)
        return Outcomes(
            self.tally,
            np.vstack([expit(expected.odds), right]),
            np.vstack([expected.leanings, leanings]),
            np.append(0, weights),
        )

    @cached_property
    def _count(self) -> int:
        return int(np.clip(_NUMBERS_DRAWN // len(self._chances), _FEWEST_DRAWS, _MOST_DRAWS))

    @cached_property
    def _rng(self) -> np.random.Generator:
        return np.random.default_rng(_SEED)

    @cached_property
    def _chances(self) -> Floats:
        return np.asarray(expit(self.outlook.cells.odds))

    @cached_property
    def _slopes(self) -> Floats:
        """How much accuracy each cell gains for a unit of log-odds."""
        sizes = self.outlook.cells.sizes
        return np.asarray(sizes / sizes.sum() * self._chances * (1 - self._chances))

    @cached_property
    def _class_ranks(self) -> Ints:
        """The classes from the rarest up. Draws follow this order, so that no class's name matters."""
        cells = self.outlook.cells
        expected = (cells.sizes * self._chances) @ self.tally.deciding + (
            cells.sizes * (1 - self._chances)
        ) @ cells.wrong
        return np.argsort(np.argsort(expected))

    def _normal_by_class(self, count: int) -> Floats:
        return self._rng.standard_normal((count, self.tally.classes))[:, self._class_ranks]

    @cached_property
    def _source_variances(self) -> Floats:
        """What the source's size leaves open of each decision's log-odds."""
        shares = self.outlook.cells.sizes @ self.tally.deciding / self.outlook.cells.sizes.sum()
        each_row = self._slopes @ self.tally.deciding / (shares + 1e-12)
        return np.asarray(1 / (self.outlook.source_counts * each_row + 2))

    def _accuracies(self) -> tuple[Floats, Floats]:
        """Draws from the belief and their weights. Half go where the labels point, however far that is."""
        belief, tally = self.outlook.belief, self.tally
        drawn_later = (self._slopes @ tally.deciding) ** 2 @ self._source_variances
        drawn_later += self._slopes.sum() * self.outlook.crowding / tally.cells.sizes.sum()
        values, chances = belief.but(noise=np.sqrt(max(belief.noise**2 - drawn_later, 0))).grid()
        visits = chances**0.6 / (chances**0.6).sum()
        if count := tally.labelled.sum():
            seen = belief.centre + (tally.right.sum() - tally.labelled @ self._chances) / count
            variance = 0.5 / (count * self.worth) + 2 * belief.noise**2 + 1e-4
            visits = (visits + softmax(np.log(chances) - (values - seen) ** 2 / (2 * variance))) / 2
        places = np.searchsorted(visits.cumsum(), (np.arange(self._count) + 0.5) / self._count)
        return values[places].clip(1e-4, 1 - 1e-4), chances[places] / visits[places]

    def _doubts(self, aims: Floats) -> tuple[Floats, Floats]:
        """The scale of the other offsets in each draw, which grows with how far its accuracy is off."""
        belief = self.outlook.belief
        middling = np.clip(belief.centre, 0.05, 0.95)
        typical = min((belief.below + belief.above) / 2 / (middling * (1 - middling)), 1)
        further = (log_odds(aims) - log_odds(np.array(middling))).clip(-3, 3)
        surprised = np.arange(self._count) % _SURPRISES_DRAWN == 1
        weights = np.where(surprised, _SURPRISE_CHANCE, (1 - _SURPRISE_CHANCE) / (_SURPRISES_DRAWN - 1))
        doubts = self.outlook.spread * np.hypot(typical * np.where(surprised, _SURPRISE, 1), further / 2)
        return np.minimum(doubts, 3)[:, None], weights

    @cached_property
    def _common(self) -> Floats:
        """1 where the commonest class is decided, and −1 elsewhere: how each cell feels its prevalence."""
        return np.where(self._class_ranks[self.outlook.cells.decisions] == self.tally.classes - 1, 1.0, -1.0)

    @cached_property
    def _direction(self) -> Floats:
        """How the cells share a change in accuracy. If one class is rare, it is mostly its prevalence."""
        lopsided = self._slopes @ self._common / self._slopes.sum()
        return np.maximum(1 + 2 * lopsided * self._common, 0.1)

    def _moved(self, aims: Floats, doubts: Floats) -> _Drawn:
        cells = self.outlook.cells
        prevalence, sharpness = self._rng.standard_normal((2, self._count, 1)) * doubts
        middle = self._slopes @ cells.odds / self._slopes.sum()
        sharpened = cells.odds + (cells.odds - middle) * np.expm1(0.4 * np.tanh(sharpness))
        odds = tilted(sharpened + prevalence * self._common, cells.sizes, aims, self._direction)
        return _Drawn(odds, np.ones((self._count, self.tally.classes)))

    def _with_decision_offsets(self, odds: Floats, doubts: Floats) -> tuple[Floats, Floats]:
        """Each decision's offset, drawn given the labels, and their log-likelihood by Laplace's method."""
        tally, decisions = self.tally, self.outlook.cells.decisions
        # Many decisions average out in the accuracy, so each may then stray further.
        variances = self._source_variances + doubts**2 * (1 - 1.6 / tally.classes) ** 2
        # An offset of mean 0 would pull every chance towards a half.
        odds = odds + np.minimum(variances, 2)[:, decisions] * (expit(odds) - 0.5)
        seen = np.flatnonzero(tally.labelled)
        labelled, right, deciding = (
            tally.labelled[seen] * self.worth,
            tally.right[seen] * self.worth,
            tally.deciding[seen],
        )
        offsets, firmness = np.zeros_like(variances), 1 / variances
        for number in range(_NEWTON_ROUNDS if len(seen) else 0):
            chances = expit(odds[:, seen] + offsets[:, decisions[seen]])
            firmness = (labelled * chances * (1 - chances)) @ deciding + 1 / variances
            step = ((right - labelled * chances) @ deciding - offsets / variances) / firmness
            offsets += step.clip(-2 / (1 + number / 4), 2 / (1 + number / 4))
            if np.abs(step).max() < 0.01:
                break
        best = odds[:, seen] + offsets[:, decisions[seen]]
        fit = log_expit(best) @ right + log_expit(-best) @ (labelled - right)
        log_evidence = fit - (offsets**2 / variances + np.log(variances * firmness)).sum(axis=1) / 2
        offsets += self._normal_by_class(self._count) / np.sqrt(firmness)
        return odds + offsets[:, decisions], log_evidence

    def _leanings(self, doubts: Floats) -> Floats:
        """How much more often each class is the truth behind a mistake: a gamma factor, given the labels."""
        tally = self.tally
        in_source = self.outlook.source_counts * (1 - self.outlook.belief.centre) + 1
        firmness = np.maximum(1 / (1 / in_source + doubts**2), 0.5)
        seen = (tally.by_true_class() - tally.right @ tally.deciding) * self.worth
        expected = (tally.labelled - tally.right) @ tally.cells.wrong * self.worth
        noise = self._normal_by_class(self._count) / np.sqrt(firmness + seen)
        return np.asarray((firmness + seen) / (firmness + expected) * np.exp(noise))

    def _in_shares(self, drawn: _Drawn, aims: Floats | None = None, labelled: bool = True) -> _Drawn:
        """Brought to the given class shares, if any, while the accuracy stays at `aims`."""
        if self.outlook.shares is None:
            return drawn
        tally, (odds, leanings), wrong = self.tally, drawn, self.outlook.cells.wrong
        sizes = tally.free if labelled else tally.cells.sizes
        wanted = np.maximum(
            self.outlook.shares * tally.cells.sizes.sum() - labelled * tally.by_true_class(), 0
        )
        wanted *= sizes.sum() / (wanted.sum() + 1e-12)
        for _ in range(_RAKING_ROUNDS):
            if aims is not None:
                odds = tilted(odds, tally.cells.sizes, aims)
            right, total = expit(odds), leanings @ wrong.T
            each = (1 - right) / total
            found = (right * sizes) @ tally.deciding + (each * sizes) @ wrong * leanings
            squares = (right**2 * sizes) @ tally.deciding + (each**2 * sizes) @ wrong**2 * leanings**2
            step = ((wanted - found) / (2 * (found - squares) + 1e-9)).clip(-1, 1)
            leanings = leanings * np.exp(step)
            odds = odds + step[:, tally.cells.decisions] - np.log(leanings @ wrong.T / total)
        return _Drawn(odds, leanings)

    def realised(self, drawn: _Drawn) -> tuple[Floats, Floats]:
        """The unlabelled rows themselves are a sample, and fall right or wrong by chance."""
        tally, chances, crowding = self.tally, expit(drawn.odds), self.outlook.crowding
        decisions, rows = tally.cells.decisions, tally.free / crowding
        order = np.argsort(np.argsort(self._class_ranks[decisions], kind="stable"))
        variances = rows * chances * (1 - chances) + 1e-12
        strays = np.sqrt(variances) * self._rng.standard_normal(chances.shape)[:, order]
        mean, stray, variance = (part @ tally.deciding for part in (rows * chances, strays, variances))
        hits = _whole_rows(mean, stray, variance + 1e-12, rows @ tally.deciding)
        strays += variances * ((hits - mean - stray) / (variance + 1e-12))[:, decisions]
        right = chances + strays / np.where(rows > 0, rows, np.inf)
        missed = (tally.free * (1 - self._chances)) @ tally.cells.wrong / crowding
        return right, drawn.leanings * np.exp(self._normal_by_class(len(chances)) / np.sqrt(missed + 1))

    def _expected(self, drawn: _Drawn, right: Floats, weights: Floats) -> _Drawn:
        """The outcome whose accuracy is the median, so that every metric's value agrees with it."""
        tally, aim = self.tally, np.array([self.outlook.belief.centre])
        mean = _Drawn(tally.cells.odds[None], np.ones((1, tally.classes)))
        if not tally.labelled.any():
            mean = mean._replace(odds=tilted(mean.odds, tally.free, aim, self._direction))
            mean = self._in_shares(mean, aim)
        elif tally.free.any():
            aim = quantiles(right @ tally.free[:, None] / tally.free.sum(), weights, [0.5])[0]
            mean = _Drawn(weights[None] @ drawn.odds, np.exp(weights[None] @ np.log(drawn.leanings)))
        return mean._replace(odds=tilted(mean.odds, tally.free, aim)) if tally.free.any() else mean


def _whole_rows(mean: Floats, stray: Floats, variance: Floats, most: Floats) -> Floats:
    """A count of rows from normal noise, with the skew that it has near none and near all."""
    skew = (
        (1 - 2 * mean / (most + 1e-12)) * (stray**2 / variance - 1) / 6 * np.minimum(2 * np.sqrt(variance), 1)
    )
    # Counted from the nearer end, so that both none and all can happen.
    end = np.where(2 * mean > most, most, 0)
    return np.asarray((end + np.rint(mean + stray + skew - end)).clip(0, most))
