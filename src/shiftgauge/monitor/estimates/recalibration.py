"""Learning from earlier windows' labels how the label-free estimate errs. docs/monitor.md explains it.

The error is a few offsets to the log-odds of being right: one for each decision, and one for sharpness.
They have two parts. One is as large as the label-free interval says, and lasts while the scores stay alike.
The other is a drift that the scores do not show. Both wander from window to window, as a Gaussian process
whose sizes and step are weighed by how well they explain the stream's own labels.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag, cho_factor, cho_solve
from scipy.optimize import brentq
from scipy.spatial.distance import cdist
from scipy.special import expit, ndtr, softmax

from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.monitor.estimates.cells import Counts, Scored
from shiftgauge.tasks.classification.cells import tilted
from shiftgauge.tasks.classification.outlook import Outlook

LESSONS = 24
"""How many of the latest labelled windows an estimate learns from."""


class Habits(NamedTuple):
    """What streams are like, before this one's labels. `python -m benchmarks.monitor_labels` chooses it."""

    fading: float = 0.1
    """The typical share of an error that is replaced from one window to the next."""
    alike: float = 1.0
    """Two windows' scores are alike within this distance, as a share of that from the source."""


HABITS = Habits()
# Each with its chance: the label-free error as a multiple of the stated one, and the hidden drift's size.
_MULTIPLES = {0.3: 0.25, 1.0: 0.6, 2.5: 0.15}
_HIDDEN = {0.0: 0.75, 0.3: 0.17, 1.0: 0.06, 3.0: 0.02}
_FADINGS, _FADINGS_SPREAD = 4.0 ** np.arange(-5, 2), 1.5
_CALM, _SHARPNESS, _DECISIONS_APART = 0.05, 0.2, 3
_DEVIATION_PER_SCALE, _DOUBTS, _SUREST = 1.4, (0.02, 3.0), 1e-3
_MOST_STEPS = 30


def recalibrated(key: int, scored: Scored, lessons: Sequence["Lesson"]) -> Outlook:
    """What to believe of a window before its own labels."""
    return _Process(lessons, Lesson(key, scored, Counts.none(), 1.0)).outlook() if lessons else scored.outlook


@dataclass(frozen=True)
class Lesson:
    """A window and its labels. Each array has a value for each of its cells."""

    key: int
    scored: Scored
    labels: Counts
    worth: float

    @property
    def decisions(self) -> Ints:
        return self.scored.kept.cells.decisions

    @cached_property
    def shares(self) -> Floats:
        return np.asarray(self.scored.kept.cells.sizes / self.scored.kept.cells.sizes.sum())

    @cached_property
    def odds(self) -> Floats:
        """The log-odds of being right, by the label-free estimate."""
        outlook = self.scored.kept
        aim = np.clip([outlook.belief.centre], _SUREST, 1 - _SUREST)
        return np.asarray(tilted(outlook.cells.odds[None], self.shares, aim)[0])

    def slopes(self, offsets: Floats | float = 0.0) -> Floats:
        """The accuracy that is gained for a unit of log-odds."""
        return np.asarray(self.shares * expit(self.odds + offsets) * expit(-self.odds - offsets))

    def luck(self, offsets: Floats | float = 0.0) -> float:
        """The deviation that the accuracy has because the rows are few."""
        outlook = self.scored.kept
        return float(np.sqrt(self.slopes(offsets).sum() * outlook.crowding / outlook.cells.sizes.sum()))

    @cached_property
    def source_noise(self) -> float:
        return float(np.sqrt(max(self.scored.kept.belief.noise**2 - self.luck() ** 2, 0)))

    @cached_property
    def doubt(self) -> float:
        """The deviation of the label-free estimate's error, in log-odds."""
        belief = self.scored.kept.belief
        side = _DEVIATION_PER_SCALE * (belief.below + belief.above) / 2
        return float(np.clip(np.hypot(side, self.source_noise) / self.slopes().sum(), *_DOUBTS))

    @cached_property
    def counts(self) -> tuple[Floats, Floats]:
        """The labelled rows, and those of them that are right."""
        cells, labels = self.scored.known(self.labels)
        counts, size = self.labels.counts * self.worth, len(self.decisions)
        return np.bincount(cells, counts, size), np.bincount(cells, counts * (labels == self.decisions[cells]), size)


@dataclass(frozen=True)
class _Process:
    lessons: Sequence[Lesson]
    own: Lesson

    def outlook(self) -> Outlook:
        own, outlook, design = self.own, self.own.scored.outlook, self._designs[-1]
        found, left = self._posterior()
        offsets = design @ found
        scale = left * own.slopes(offsets).sum() / own.slopes().sum()
        belief = outlook.belief.but(
            centre=float(own.shares @ expit(own.odds + offsets)),
            below=outlook.belief.below * scale,
            above=outlook.belief.above * scale,
            noise=float(np.hypot(own.source_noise * scale, own.luck(offsets))),
        )
        return outlook.model_copy(
            update={
                "belief": belief.within(belief.least, belief.most),
                "cells": outlook.cells.model_copy(update={"odds": outlook.cells.odds + offsets}),
                "source_counts": outlook.source_counts + self._labels_by_decision * max(1 - left, 0),
            }
        )

    @property
    def _windows(self) -> list[Lesson]:
        return [*self.lessons, self.own]

    def _by_decision(self, values: Iterable[Floats]) -> Floats:
        decisions = np.concatenate([window.decisions for window in self._windows])
        return np.bincount(decisions, np.concatenate(list(values)), len(self.own.scored.kept.source_counts))

    @cached_property
    def _labels_by_decision(self) -> Floats:
        return self._by_decision(window.counts[0] for window in self._windows)

    @cached_property
    def _designs(self) -> list[Floats]:
        """For each window, (cells, offsets). Offsets of deviation 1 move the last one's log-odds by 1."""
        labelled, weights = self._labels_by_decision, self._by_decision(w.slopes() for w in self._windows) + 1e-12
        middles = self._by_decision(w.slopes() * w.scored.calibrated for w in self._windows) / weights
        # The most labelled decisions have an offset each. The others share two: with labels, and without.
        ranks = np.argsort(np.argsort(-labelled, kind="stable"))
        groups = np.where(ranks < _DECISIONS_APART, ranks, _DECISIONS_APART + (labelled == 0))
        members = groups[:, None] == np.unique(groups)
        # A fall in one of two decisions may be a change of prevalence, which is a rise in the other.
        shared = 0.5 - 1 / len(groups)
        apart = (1 - shared) * (weights**2 @ members) / (weights @ members) ** 2
        mixing = members @ np.linalg.cholesky(shared + np.diag(apart))
        designs = [
            np.column_stack([mixing[w.decisions], _SHARPNESS * (w.scored.calibrated - middles[w.decisions])])
            for w in self._windows
        ]
        unit = np.linalg.norm(np.average(designs[-1], axis=0, weights=self.own.slopes()))
        return [design / unit for design in designs]

    @cached_property
    def _alike(self) -> Floats:
        """For each two windows, from 0 to 1."""
        moves = np.array([window.scored.moves for window in self._windows])
        # The further from the source, the more two windows may differ and still be alike.
        lengths = np.linalg.norm(moves, axis=1, keepdims=True) + _CALM
        places = np.column_stack([moves / lengths, np.log(lengths)])
        return np.asarray(np.exp(-cdist(places, places, "sqeuclidean") / (2 * HABITS.alike**2)))

    @cached_property
    def _starts(self) -> list[Floats]:
        """Each lesson's log-odds before its labels.

        The label-free estimate corrects the source's calibration, and labels show its error only beyond
        that. So a lesson takes the correction that is now made, as far as its scores are like the present.
        """
        corrections = []
        for window, design in zip(self._windows, self._designs, strict=True):
            weighted = design.T * window.slopes() / window.slopes().sum()
            moved = weighted @ (window.odds - window.scored.calibrated)
            corrections.append(np.linalg.solve(weighted @ design + 1e-3 * np.eye(len(moved)), moved))
        return [
            lesson.odds + self._alike[-1, place] * self._designs[place] @ (corrections[-1] - corrections[place])
            for place, lesson in enumerate(self.lessons)
        ]

    def _kernel(self, multiple: float, hidden: float, fading: float) -> Floats:
        keys, doubts = np.array([(window.key, window.doubt) for window in self._windows]).T
        lasting = np.exp(-fading * np.abs(keys[:, None] - keys))
        return np.asarray(lasting * (multiple**2 * np.outer(doubts, doubts) * self._alike + hidden**2))

    def _observations(self) -> tuple[Floats, Floats]:
        """The labels as `seen = loadings @ offsets + noise` with unit noise, by Laplace's method."""
        count, width = len(self.lessons), self._designs[0].shape[1]
        prior = np.kron(self._kernel(1, 1, 0.02)[:-1, :-1], np.eye(width))
        offsets = np.zeros((count, width))
        for _ in range(_MOST_STEPS):
            firmness, pulls = np.empty((count, width, width)), np.empty((count, width))
            for place, lesson in enumerate(self.lessons):
                design, (labelled, right) = self._designs[place], lesson.counts
                chances = expit(self._starts[place] + design @ offsets[place])
                firmness[place] = design.T * (labelled * chances * (1 - chances)) @ design
                pulls[place] = design.T @ (right - labelled * chances) + firmness[place] @ offsets[place]
            system = np.eye(count * width) + block_diag(*firmness) @ prior
            step = (prior @ np.linalg.solve(system, pulls.ravel())).reshape(count, width) - offsets
            if np.abs(step).max() < 0.01:
                break
            offsets += step / max(np.abs(step).max(), 1)
        sizes, axes = np.linalg.eigh(firmness)
        roots, axes = np.sqrt(sizes.clip(1e-9))[..., None], axes.transpose(0, 2, 1)
        return (roots * axes).reshape(-1, width), (axes @ pulls[..., None] / roots).ravel()

    def _posterior(self) -> tuple[Floats, float]:
        """The last window's offsets, and how wide its interval is as a share of the label-free one."""
        loadings, seen = self._observations()
        places = np.repeat(np.arange(len(self.lessons)), loadings.shape[1])
        aim = np.average(self._designs[-1], axis=0, weights=self.own.slopes())
        fadings = softmax(-((np.log(_FADINGS / HABITS.fading) / _FADINGS_SPREAD) ** 2) / 2)
        overlaps, found, offsets = loadings @ loadings.T, [], []
        for choice in product(_MULTIPLES.items(), _HIDDEN.items(), zip(_FADINGS, fadings, strict=True)):
            values, chances = zip(*choice, strict=True)
            kernel = self._kernel(*values)
            factor = cho_factor(np.eye(len(seen)) + kernel[places][:, places] * overlaps, check_finite=False)
            links = kernel[-1, places, None] * loadings
            solved, explained = cho_solve(factor, np.column_stack([seen, links @ aim]), check_finite=False).T
            evidence = -seen @ solved / 2 - np.log(np.diag(factor[0])).sum()
            found.append((np.prod(chances), evidence, kernel[-1, -1], explained @ links @ aim))
            offsets.append(solved @ links)
        prior, evidence, variances, explained = np.array(found).T
        weights = softmax(np.log(prior) + evidence)
        mean = weights @ np.array(offsets)
        after = _reach(weights, (np.array(offsets) - mean) @ aim, variances - explained)
        return mean, after / _reach(prior, 0 * prior, variances)


def _reach(weights: Floats, means: Floats, variances: Floats) -> float:
    """How far from 0 a mixture of normal distributions has 90% of its chance."""
    deviations = np.sqrt(variances.clip(1e-12))

    def beyond(far: float) -> float:
        return float(weights @ (ndtr((means - far) / deviations) + ndtr((-means - far) / deviations))) - 0.1

    return float(brentq(beyond, 0, (np.abs(means) + 2 * deviations).max(), xtol=1e-6))
