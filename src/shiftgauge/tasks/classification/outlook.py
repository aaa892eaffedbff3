"""From a belief about the accuracy, and any labels, to plausible outcomes. docs/method.md explains it.

Each cell's log-odds of being right is moved by a few unknown offsets: one for all the cells, which gives
the accuracy that the belief draws; one for the prevalence of the commonest class; one for sharpness; and
one for each decision. Labels weigh the draws of the first three, and move the last directly.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_expit, softmax

from shiftgauge.core.arrays import Bools, Floats, Ints
from shiftgauge.core.classes import NO_ANSWER
from shiftgauge.storage.arrays import Array
from shiftgauge.storage.records import Record
from shiftgauge.tasks.belief import Belief
from shiftgauge.tasks.classification.cells import Cells, Known, Tally, log_odds, tilted
from shiftgauge.tasks.classification.outcomes import Outcomes
from shiftgauge.tasks.importance import is_even, redrawn
from shiftgauge.tasks.outcomes import quantiles

# The draws are part of the measuring instrument, so they are the same in every run.
_SEED = 0
_LABELS_TO_HALVE, _CONFLICT_TO_HALVE = 40, 2.0
# In log-odds. Beyond this, a change in accuracy is more than one of prevalence.
_PREVALENCE_RANGE = -3, 1.5
_FEWEST_DRAWS, _MOST_DRAWS, _NUMBERS_DRAWN = 256, 2048, 250_000
# However calm the scores look, one shift in this many moves the classes this many times further.
_SURPRISE_CHANCE, _SURPRISE, _SURPRISES_DRAWN = 0.04, 6.0, 4
_MOST_DOUBT = 3
# The log-odds of a row without an answer, which no offset may lift.
_NEVER = -40.0
# A shift may strike the decisions alike, or very unevenly. The draws take these in turn.
_UNEVENNESS = 0.2, 1.2, 2.4
_RAKING_ROUNDS, _NEWTON_ROUNDS, _ADAPTING_ROUNDS = 12, 12, 6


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
    edge: float = 0.05
    """An accuracy nearer than this to 0 or 1 is itself a reason to doubt those offsets."""

    def given(
        self, known: Known | None = None, worth: float = 1.0, draws: int | None = None, per_row: float = 1.0
    ) -> Outcomes:
        """`worth` is how much of an independent label each is, and a tagged row gives `per_row` of those."""
        return _Simulation(self, Tally(self.cells, known or Known.none()), worth, draws, per_row).outcomes()

    def sampling_alone(self, expected: Outcomes) -> Outcomes:
        """Outcomes that differ only as sets of independent rows with the same chances do."""
        simulation = _Simulation(
            self.model_copy(update={"crowding": 1.0}), Tally(self.cells, Known.none()), 1
        )
        shape = len(expected.weights), len(self.cells.sizes)
        drawn = _Drawn(np.broadcast_to(log_odds(expected.right[0]), shape), expected.leanings[:1])
        right, leanings = simulation.realised(drawn)
        return replace(
            expected, tally=simulation.tally, right=right, leanings=leanings, weights=np.ones(shape[0])
        )


class _Drawn(NamedTuple):
    odds: Floats
    leanings: Floats


@dataclass(frozen=True)
class _Simulation:
    outlook: Outlook
    tally: Tally
    worth: float
    draws: int | None = None
    per_row: float = 1.0

    def outcomes(self) -> Outcomes:
        shifts, log_weights = self._first_shifts()
        for left in reversed(range(_ADAPTING_ROUNDS)):
            aims = expit(shifts[:, 0])
            doubts = self._doubts(shifts[:, 0])
            prior = self._in_shares(self._moved(shifts), aims, labelled=False)
            odds, log_evidence = self._with_decision_offsets(prior.odds, doubts)
            log_weights += self._firmness * self._log_surprises + log_evidence
            if not left or is_even(log_weights):
                break
            shifts, log_densities = redrawn(shifts, log_weights, self._rng)
            log_weights = self._log_prior(shifts) - log_densities
        weights = softmax(log_weights)
        drawn = self._in_shares(_Drawn(odds, prior.leanings * self._leanings(doubts)))
        right, leanings = self.realised(drawn)
        expected = self._expected(drawn, right, weights)
        return Outcomes(
            self.tally,
            np.vstack([expit(expected.odds), right]),
            np.vstack([expected.leanings, leanings]),
            np.append(0, weights),
            self._firmness,
        )

    @cached_property
    def _count(self) -> int:
        return self.draws or int(np.clip(_NUMBERS_DRAWN // len(self._chances), _FEWEST_DRAWS, _MOST_DRAWS))

    @cached_property
    def _firmness(self) -> float:
        """The belief fades as labels gather or contradict it, so that a wrong one cannot hold out."""
        cells = self.outlook.cells
        # Labels of flagged or doubtful rows alone do not test it, so they count as a stratified sample does.
        sure = self._chances > np.average(self._chances, weights=cells.sizes)
        strata = 2 * (self._common > 0) + sure
        shares = np.bincount(strata, cells.sizes / cells.sizes.sum())
        counts = np.bincount(strata, self.tally.labelled)
        labels = self.worth / self.per_row * min(counts.sum(), 1 / (shares**2 / (counts + 0.5)).sum())
        return float(1 / (1 + (labels / _LABELS_TO_HALVE) ** 2 + (self._conflict / _CONFLICT_TO_HALVE) ** 4))

    @property
    def _conflict(self) -> float:
        """How many deviations the labels' right answers lie from those that the belief expects."""
        belief, cells, labelled = self.outlook.belief, self.outlook.cells, self.tally.labelled * self.worth
        chances = expit(tilted(cells.odds[None], cells.sizes, np.array([belief.centre]))[0])
        # A point of accuracy moves flagged or doubtful rows by many points.
        variance = labelled @ (chances * (1 - chances))
        moving = max(labelled.sum(), variance / np.average(chances * (1 - chances), weights=cells.sizes))
        doubt = moving * np.hypot(belief.below + belief.above, belief.noise)
        gap = self.tally.right.sum() * self.worth - labelled @ chances
        return float(abs(gap) / np.sqrt(variance + doubt**2 + 0.25))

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
        right = cells.sizes * self._chances
        expected = right @ self.tally.deciding + (cells.sizes - right) @ cells.wrong
        return np.argsort(np.argsort(expected))

    def _normal_by_class(self, count: int) -> Floats:
        return self._rng.standard_normal((count, self.tally.classes))[:, self._class_ranks]

    @cached_property
    def _source_variances(self) -> Floats:
        """What the source's size leaves open of each decision's log-odds."""
        shares = self.outlook.cells.sizes @ self.tally.deciding / self.outlook.cells.sizes.sum()
        each_row = self._slopes @ self.tally.deciding / (shares + 1e-12)
        return np.asarray(1 / (self.outlook.source_counts * each_row + 2))

    @cached_property
    def _belief(self) -> Belief:
        """Without the noise that the decisions' offsets and the rows themselves will add."""
        belief, tally = self.outlook.belief, self.tally
        later = (self._slopes @ tally.deciding) ** 2 @ self._source_variances
        later += self._slopes.sum() * self.outlook.crowding / tally.cells.sizes.sum()
        return belief.but(noise=float(np.sqrt(np.maximum(belief.noise**2 - later, belief.noise**2 / 25))))

    def _first_shifts(self) -> tuple[Floats, Floats]:
        """Draws of the accuracy's log-odds and the offsets of prevalence and sharpness, and log-weights."""
        values, chances = self._belief.grid(self._firmness)
        visits = chances**0.6 / (chances**0.6).sum()  # The tails get more than their share.
        places = np.searchsorted(visits.cumsum(), (np.arange(self._count) + 0.5) / self._count)
        odds = log_odds(values[places].clip(1e-4, 1 - 1e-4))
        offsets = self._rng.standard_normal((self._count, 2)) * self._offset_scales(odds)
        return np.column_stack([odds, offsets]), np.log(chances[places] / visits[places])

    def _log_prior(self, shifts: Floats) -> Floats:
        odds, scales = shifts[:, 0], self._offset_scales(shifts[:, 0])
        of_accuracy = (
            self._firmness * self._belief.log_density(expit(odds)) + log_expit(odds) + log_expit(-odds)
        )
        return np.asarray(of_accuracy - ((shifts[:, 1:] / scales) ** 2 / 2 + np.log(scales)).sum(axis=1))

    def _offset_scales(self, odds: Floats) -> Floats:
        # With a rare class, the accuracy's own draws already move the prevalence.
        factors = (1 - self._lopsided / 2) * np.array([1, 0.85 / self._firmness**0.35])
        return np.asarray(self._doubts(odds) * factors).clip(1e-3, _MOST_DOUBT)

    @cached_property
    def _surprised(self) -> Bools:
        return np.asarray(np.arange(self._count) % _SURPRISES_DRAWN == 1)

    @cached_property
    def _log_surprises(self) -> Floats:
        return np.log(
            np.where(self._surprised, _SURPRISE_CHANCE, (1 - _SURPRISE_CHANCE) / (_SURPRISES_DRAWN - 1))
        )

    def _doubts(self, odds: Floats) -> Floats:
        """The scale of the other offsets in each draw, which grows with how far its accuracy is off."""
        belief = self.outlook.belief
        middling = np.clip(belief.centre, self.outlook.edge, 1 - self.outlook.edge)
        typical = min((belief.below + belief.above) / 2 / (middling * (1 - middling)), 1)
        further = (odds - log_odds(np.array(middling))).clip(-3, 3)
        doubts = self.outlook.spread * np.hypot(
            typical * np.where(self._surprised, _SURPRISE, 1), further / 2
        )
        return np.asarray(np.minimum(doubts, _MOST_DOUBT)[:, None])

    @cached_property
    def _common(self) -> Floats:
        """1 where the commonest class is decided, and −1 elsewhere: how each cell feels its prevalence."""
        return np.where(self._class_ranks[self.outlook.cells.decisions] == self.tally.classes - 1, 1.0, -1.0)

    @cached_property
    def _lopsided(self) -> float:
        """From 0 to 1: how much of a change in accuracy is one of prevalence, as it is with a rare class."""
        return float(np.clip(1.5 * self._slopes @ self._common / self._slopes.sum(), 0, 1))

    def _reaching(self, odds: Floats, aims: Floats) -> Floats:
        """Moved to these accuracies."""
        sizes = self.outlook.cells.sizes
        wanted = (log_odds(aims) - log_odds(expit(odds) @ sizes / sizes.sum())).clip(*_PREVALENCE_RANGE)
        return tilted(odds + wanted[:, None] * self._lopsided * self._common, sizes, aims)

    def _moved(self, shifts: Floats) -> _Drawn:
        cells, (accuracy, prevalence, sharpness) = self.outlook.cells, np.hsplit(shifts, 3)
        middle = self._slopes @ cells.odds / self._slopes.sum()
        sharpened = middle + (cells.odds - middle) * np.exp(sharpness.clip(-3, 0.7))
        sharpened = np.where(cells.decisions == NO_ANSWER, _NEVER, sharpened)
        odds = self._reaching(sharpened + prevalence * self._common, expit(accuracy[:, 0]))
        return _Drawn(odds, np.ones((self._count, self.tally.classes)))

    def _with_decision_offsets(self, odds: Floats, doubts: Floats) -> tuple[Floats, Floats]:
        """Each decision's offset, drawn given the labels, and their log-likelihood by Laplace's method."""
        tally, decisions = self.tally, self.outlook.cells.decisions
        # Many decisions average out in the accuracy, so each may then stray further.
        strays = doubts * (1 - 1.75 / tally.classes) * np.resize(_UNEVENNESS, doubts.shape)
        variances = np.minimum(self._source_variances + strays**2, 2)
        # An offset of mean 0 would pull every chance towards a half.
        odds = odds + variances[:, decisions] * (expit(odds) - 0.5)
        seen = np.flatnonzero(tally.labelled)
        labelled, right = tally.labelled[seen] * self.worth, tally.right[seen] * self.worth
        deciding = tally.deciding[seen]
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
        # The same pull, for the part of the doubt that the labels now set.
        pulls = ((1 - 1 / (firmness * variances)) / firmness)[:, decisions] * (expit(odds) - 0.5)
        return odds + offsets[:, decisions] + pulls, log_evidence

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
            mean = mean._replace(odds=self._reaching(mean.odds, aim))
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
