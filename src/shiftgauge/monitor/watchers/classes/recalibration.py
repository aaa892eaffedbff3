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
from scipy.special import expit, ndtr, softmax

from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.core.classes import decision_counts
from shiftgauge.monitor.pending import Counts
from shiftgauge.monitor.watchers.classes.cells import Scored
from shiftgauge.tasks.classification.cells import log_odds, tilted
from shiftgauge.tasks.classification.outlook import Outlook

LESSONS = 24
"""How many of the latest labelled windows an estimate learns from."""


class Habits(NamedTuple):
    """What streams are like, before this one's labels. `python -m benchmarks.monitor_labels` chooses it."""

    fading: float = 0.03
    """The typical share of an error that fades from one window to the next, which sets the step."""
    momentum: float = 6.0
    """How far an error tends to go on in its direction."""
    sharpness: float = 0.1
    """The deviation of that offset, beside 1 for a decision's."""
    alike: float = 1.1
    """Two windows' scores are alike while the logarithms of their distances from the source are this near."""


HABITS = Habits()
# Each with its chance: the hidden drift's deviation in log-odds, and a factor on the typical fading.
_HIDDEN = {0.0: 0.8, 0.5: 0.13, 1.5: 0.05, 5.0: 0.02}
_PACES = {1 / 16: 0.02, 1 / 4: 0.22, 1.0: 0.52, 4.0: 0.22, 16.0: 0.02}
# Scores this near to the source's are all alike. Further out, their direction counts for this much.
_CALM, _DIRECTION = 0.07, 0.3
_DECISIONS_APART, _LABELS_HEARD = 3, 100
# The deviation of a Student variable is √3 times its scale, but its bulk is narrower.
_DEVIATION_PER_SCALE = 1.4
_REACH = 1.645
"""In deviations, of an interval that holds 90%."""
_DOUBTS, _SUREST, _MOST_STEPS = (0.02, 3.0), 1e-3, 30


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

    def gain(self, offsets: Floats | float, step: float) -> float:
        """The change in accuracy from a step in all the log-odds."""
        return float(self.shares @ (expit(self.odds + offsets + step) - expit(self.odds + offsets)))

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
        right = counts * (labels == self.decisions[cells])
        return np.asarray(np.bincount(cells, counts, size), float), np.asarray(
            np.bincount(cells, right, size), float
        )


@dataclass(frozen=True)
class _Process:
    lessons: Sequence[Lesson]
    own: Lesson

    def outlook(self) -> Outlook:
        own, outlook = self.own, self.own.scored.outlook
        found, before, after = self._posterior()
        # The mixture reaches further than the label-free belief, which next to no labels must leave as it is.
        before *= (_REACH * own.doubt / before) ** self._heard
        after = self._widened(before, after)
        offsets = self._designs[-1] @ found
        below, above = (own.gain(offsets, side * after) / own.gain(0, side * before) for side in (-1, 1))
        belief = outlook.belief.but(
            centre=float(own.shares @ expit(own.odds + offsets)),
            below=outlook.belief.below * below,
            above=outlook.belief.above * above,
            noise=float(np.hypot(own.source_noise * (below + above) / 2, own.luck(offsets))),
        )
        learned = self._labels_by_decision * max(1 - after / before, 0)
        return outlook.model_copy(
            update={
                "belief": belief.within(belief.least, belief.most),
                "cells": outlook.cells.model_copy(update={"odds": outlook.cells.odds + offsets}),
                "source_counts": outlook.source_counts + learned,
            }
        )

    @property
    def _windows(self) -> list[Lesson]:
        return [*self.lessons, self.own]

    def _by_decision(self, values: Iterable[Floats]) -> Floats:
        decisions = np.concatenate([window.decisions for window in self._windows])
        classes = len(self.own.scored.kept.source_counts)
        return np.asarray(decision_counts(decisions, classes, np.concatenate(list(values))), float)

    @cached_property
    def _labels_by_decision(self) -> Floats:
        return self._by_decision(window.counts[0] for window in self._windows)

    @property
    def _heard(self) -> float:
        """From 0 with no labels to 1 with many."""
        return float(1 - np.exp(-self._labels_by_decision.sum() / _LABELS_HEARD))

    @cached_property
    def _designs(self) -> list[Floats]:
        """For each window, (cells, offsets). Offsets of deviation 1 move the last one's log-odds by 1."""
        labelled, weights = (
            self._labels_by_decision,
            self._by_decision(w.slopes() for w in self._windows) + 1e-12,
        )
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
            np.column_stack(
                [mixing[w.decisions], HABITS.sharpness * (w.scored.calibrated - middles[w.decisions])]
            )
            for w in self._windows
        ]
        unit = np.linalg.norm(np.average(designs[-1], axis=0, weights=self.own.slopes()))
        return [design / unit for design in designs]

    @cached_property
    def _likeness(self) -> Floats:
        """Of each window's scores to the last one's, from 0 to 1."""
        moves = np.array([window.scored.moves for window in self._windows])
        lengths = np.linalg.norm(moves, axis=1, keepdims=True) + _CALM
        places = np.column_stack([_DIRECTION * moves / lengths, np.log(lengths)])
        return np.asarray(np.exp(-((np.linalg.norm(places - places[-1], axis=1) / HABITS.alike) ** 4)))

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
            lesson.odds
            + self._likeness[place] * self._designs[place] @ (corrections[-1] - corrections[place])
            for place, lesson in enumerate(self.lessons)
        ]

    def _widened(self, before: float, after: float) -> float:
        """Labels say nothing of what has happened in the scores since, so that widens the reach again."""
        latest = self.lessons[-1].shares @ expit(self._starts[-1])
        move = np.subtract(*log_odds(np.array([self.own.shares @ expit(self.own.odds), latest])))
        widened = np.hypot(after, move * self._heard)
        return float(max(widened, before * np.sqrt(1 - self._likeness[:-1].max() ** 2)))

    def _kernel(self, hidden: float, pace: float) -> Floats:
        """The covariance of one offset between windows."""
        keys, doubts = np.array([(window.key, window.doubt) for window in self._windows]).T
        gaps, fading = np.abs(keys[:, None] - keys), HABITS.fading * pace
        # An error is shared with the last window as far as the scores are alike, and the rest stands apart.
        parts = np.array([doubts[-1] * self._likeness, doubts * np.sqrt(1 - self._likeness**2)])
        rough, turns = np.exp(-fading * gaps), gaps * np.sqrt(fading * HABITS.momentum)
        smooth = np.exp(-turns) * (1 + turns) if HABITS.momentum else rough
        return np.asarray((parts.T @ parts + hidden**2) * (rough + smooth) / 2)

    def _observations(self) -> tuple[Floats, Floats]:
        """The labels as `seen = loadings @ offsets + noise` with unit noise, by Laplace's method."""
        count, width = len(self.lessons), self._designs[0].shape[1]
        prior = np.kron(self._kernel(1, 1)[:-1, :-1], np.eye(width))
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

    def _posterior(self) -> tuple[Floats, float, float]:
        """The last window's offsets, and how far its log-odds may be off without and with the lessons."""
        loadings, seen = self._observations()
        places = np.repeat(np.arange(len(self.lessons)), loadings.shape[1])
        aim = np.average(self._designs[-1], axis=0, weights=self.own.slopes())
        overlaps, found, offsets = loadings @ loadings.T, [], []
        for hidden, pace in product(_HIDDEN, _PACES):
            kernel = self._kernel(hidden, pace)
            factor = cho_factor(np.eye(len(seen)) + kernel[places][:, places] * overlaps)
            links = kernel[-1, places, None] * loadings
            solved, explained = cho_solve(factor, np.column_stack([seen, links @ aim])).T
            evidence = -seen @ solved / 2 - np.log(np.diag(factor[0])).sum()
            found.append((_HIDDEN[hidden] * _PACES[pace], evidence, kernel[-1, -1], explained @ links @ aim))
            offsets.append(solved @ links)
        prior, evidence, variances, explained = np.array(found).T
        weights = softmax(np.log(prior) + evidence)
        mean = weights @ np.array(offsets)
        after = _reach(weights, (np.array(offsets) - mean) @ aim, variances - explained)
        return mean, _reach(prior, 0 * prior, variances), after


def _reach(weights: Floats, means: Floats, variances: Floats) -> float:
    """How far from 0 a mixture of normal distributions has 90% of its chance."""
    deviations = np.sqrt(variances.clip(1e-12))

    def beyond(far: float) -> float:
        return float(weights @ (ndtr((means - far) / deviations) + ndtr((-means - far) / deviations))) - 0.1

    return float(brentq(beyond, 0, (np.abs(means) + 2 * deviations).max(), xtol=1e-6))
