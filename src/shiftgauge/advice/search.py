"""Building a recipe one shift at a time, each closing the most of the gap that the others left."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from shiftgauge.advice import shares
from shiftgauge.advice.gap import Cloud, Gain, Target, gains
from shiftgauge.advice.labels import Skills, label_kept, skills_on
from shiftgauge.advice.opening import Scene
from shiftgauge.advice.recipe import MOST_TIMES, Step, severities_of
from shiftgauge.advice.sites import best_site
from shiftgauge.advice.trial_rows import Recipe, TrialRows
from shiftgauge.core.errors import InputError
from shiftgauge.core.progress import steps
from shiftgauge.core.sampling import evenly

_MOST_STEPS = 5
_LEAST_LABEL_KEPT = 1 / 3
_LEAST_CLOSED = 0.05
# Steps that lose the label are only a finishing touch if this much of the gap was closed before them.
_CLOSED_IN_TIME = 2 / 3
# A patchwork has no one shift that closes this much of the gap, and does not close that much in all.
_MATCH, _EXACT = 0.5, 0.95
_KEPT_BY_A_PATCHWORK = 0.75
_TOO_MILD = 0.5
_SURE = 3.0
_SHARES = (1.0, 0.75, 0.5, 0.25)
_FINALISTS = 6
_OPENINGS, _SECOND_STEPS = 4, 20
_NEW_ROWS_SCREENED = 400
MIDDLE = 3


@dataclass(frozen=True)
class Trial:
    """One more step on the end of a recipe."""

    after: Recipe
    step: Step
    gain: Gain
    gap: float
    """Before the step."""
    label_kept: float
    accuracy: float

    @property
    def closer(self) -> float:
        return min(self.gain.value / self.gap, 1.0)

    @property
    def approaches(self) -> bool:
        return self.closer >= _LEAST_CLOSED and self.gain.value > _SURE * self.gain.error

    @property
    def recedes(self) -> bool:
        return self.closer <= -_LEAST_CLOSED and self.gain.value < -_SURE * self.gain.error

    @property
    def helps(self) -> bool:
        return self.approaches and self.label_kept >= _LEAST_LABEL_KEPT

    @property
    def merit(self) -> tuple[bool, float]:
        return self.helps, self.gain.value


def closed_by(steps: Sequence[Trial]) -> float:
    return 1 - float(np.prod([1 - trial.closer for trial in steps]))


class Search:
    """Every shift is screened on a quarter of the rows, and the best few are tuned on them all."""

    def __init__(self, scene: Scene, names: Sequence[str], rows: int, seed: int, progress: bool | None):
        self.scene, self.names, self.progress = scene, names, progress
        by_class = np.argsort(scene.labels, kind="stable")
        self.full = TrialRows(scene, evenly(by_class, rows), seed)
        self.screen = TrialRows(scene, evenly(by_class, max(rows // 4, 16), offset=0.1), seed)
        self.groups = shares.class_groups(scene.clean.views, scene.labels)
        self.target = Target(scene.new)
        few = evenly(np.arange(len(scene.new[0])), _NEW_ROWS_SCREENED)
        self.small_target = Target([view[few] for view in scene.new])
        self.trials: list[Trial] = []
        self.chosen: list[Trial] = []
        self.failed: dict[str, str] = {}
        """Why the model could not take a shift."""
        self.abandoned: list[Trial] = []
        """Steps that each keep enough of the label, but that together get closer by destroying it."""

    @property
    def recipe(self) -> Recipe:
        return tuple(trial.step for trial in self.chosen)

    def differs(self) -> bool:
        return shares.differs_anywhere(Cloud.even(self.scene.clean.views, self.target), self.groups)

    def run(self) -> None:
        self._choose()
        if self.chosen and self._is_harsh_patchwork():
            self.abandoned, self.chosen = self.chosen, []

    def _is_harsh_patchwork(self) -> bool:
        """Enough damage brings any rows nearer to strange ones, so harsh steps need a match."""
        if self.chosen[0].closer >= _MATCH or closed_by(self.chosen) >= _EXACT:
            return False
        clean, shifted = self._skills(self.chosen[-1])
        lost_on_the_model = shifted.model < _LEAST_LABEL_KEPT * clean.model
        return lost_on_the_model and label_kept(clean, shifted) < _KEPT_BY_A_PATCHWORK

    def _choose(self) -> None:
        while len(self.chosen) < _MOST_STEPS:
            even = Cloud.even(self.full.see(self.recipe).views, self.target)
            mixed = shares.best_mix(even, self.groups[self.full.rows])
            if self.chosen and not shares.differs(mixed):
                return
            if (best := _Round(self, shares.cautious_mix(even, mixed)).winner()) is None:
                return
            if (
                closed_by(self.chosen) < _CLOSED_IN_TIME
                and label_kept(*self._skills(best)) < _LEAST_LABEL_KEPT
            ):
                self.abandoned, self.chosen = [*self.chosen, best], []
                return
            self.chosen.append(best)

    def _skills(self, last: Trial) -> list[Skills]:
        """On the clean rows, and after the whole recipe."""
        return [
            skills_on(self.full.see(recipe), self.full.labels) for recipe in ((), (*last.after, last.step))
        ]

    @contextmanager
    def attempt(self, name: str) -> Iterator[None]:
        """A model may refuse what a shift makes, such as missing values. The other shifts go on."""
        try:
            yield
        except InputError as error:
            self.failed[name] = str(error).splitlines()[0][:200]


def _two_severities(name: str) -> tuple[int, int]:
    """A mild and a harsh one, from which tuning reaches all five."""
    return max(severities_of(name)[0], 2), 4


class _Round:
    """The choice of the next step."""

    def __init__(self, search: Search, before: Cloud) -> None:
        self.search, self.recipe, self.before = search, search.recipe, before
        full, screen, groups = search.full, search.screen, search.groups
        self.skills = skills_on(full.see(self.recipe), full.labels)
        totals = np.bincount(groups[full.rows], before.weights, groups.max() + 1)
        weights = (totals[groups[screen.rows]] + 1e-3) / np.bincount(groups[screen.rows])[groups[screen.rows]]
        self.small_before = Cloud(screen.see(self.recipe).views, weights / weights.sum(), search.small_target)
        self.tried: dict[tuple[str, int], Trial] = {}

    def winner(self) -> Trial | None:
        helpful = sorted((one for one in self._finalists() if one.helps), key=lambda one: -one.gain.value)
        if self.recipe or len(helpful) < 2 or helpful[0].closer > 0.99:
            return next(iter(helpful), None)
        # One shift can roughly mimic what two others do exactly, so the first choice looks a step ahead.
        left = [self._left_after_two(trial) for trial in helpful[:_OPENINGS]]
        best = int(np.argmin(left))
        return helpful[best if left[best] < left[0] / 2 - self.small_before.noise else 0]

    def _left_after_two(self, opening: Trial) -> float:
        """The smallest gap after this step and any other that approaches by itself."""
        alone = {one.step.name: one for one in sorted(self.tried.values(), key=lambda one: one.closer)}
        seconds = sorted((one for one in alone.values() if one.approaches), key=lambda one: -one.closer)
        before = self._small((opening.step,))
        gaps = [before.gap]
        for second in seconds[:_SECOND_STEPS]:
            for severity in _two_severities(second.step.name):
                step = second.step.model_copy(update={"severity": severity, "share": 1.0})
                with self.search.attempt(step.name):
                    after = self._small((opening.step, step))
                    gaps += [before.gap - gain.value for gain in gains(before, after, _SHARES)]
        return min(gaps)

    def _small(self, recipe: Recipe) -> Cloud:
        return replace(self.small_before, views=self.search.screen.see(recipe).views)

    def _finalists(self) -> list[Trial]:
        search = self.search
        names = [name for name in search.names if name not in search.failed]
        promise: dict[Step, float] = {}
        for name in steps(names, len(names), f"Choosing shift {len(self.recipe) + 1}", search.progress):
            with search.attempt(name):
                step, gain = max(self._screened(name), key=lambda pair: pair[1])
                promise[step] = gain
        found: list[Trial] = []
        for step in sorted(promise, key=lambda step: -promise[step])[: 2 * _FINALISTS]:
            # Shifts that get close by destroying the label must not use up the places.
            if sum(trial.helps or not trial.approaches for trial in found) < _FINALISTS:
                with search.attempt(step.name):
                    found.append(self._repeated(self._tuned(step)))
        return found

    def _screened(self, name: str) -> Iterator[tuple[Step, float]]:
        search = self.search
        site = best_site(name, self.recipe, search.screen, search.small_target)
        middle = Step(name=name, severity=MIDDLE, site=site)
        if not self.recipe:  # Each shift gets one full trial, which is its evidence.
            yield middle, self._trial(middle).gain.value
        for severity in _two_severities(name) if self.recipe else (severities_of(name)[0], 5):
            yield middle.at(severity), self._promise(middle.at(severity))
        if not self.recipe and self._trial(middle).approaches and self._trial(middle).closer < _TOO_MILD:
            # It leads the right way but falls short, so it is judged by where repeating it would lead.
            yield middle.at(5), self._promise(middle.at(5).model_copy(update={"times": MOST_TIMES // 2}))

    def _promise(self, step: Step) -> float:
        after = self._small((*self.recipe, step))
        return max(gain.value for gain in gains(self.small_before, after, _SHARES))

    def _tuned(self, step: Step) -> Trial:
        """Walk along the severities for as long as that gets closer."""
        best = self._trial(step)
        while True:
            near = [level for level in severities_of(step.name) if abs(level - best.step.severity) == 1]
            better = max((self._trial(step.at(level)) for level in near), key=lambda trial: trial.merit)
            if better.merit <= best.merit:
                return best
            best = better

    def _repeated(self, best: Trial) -> Trial:
        """Go on past severity 5 while that is clearly closer. On small images, its blur is under a pixel."""
        while best.helps and (best.step.severity, best.step.share) == (5, 1) and best.step.times < MOST_TIMES:
            twice = self._measured(best.step.model_copy(update={"times": 2 * best.step.times}))
            if not twice.helps or twice.gain.value - best.gain.value < _SURE * twice.gain.error:
                break
            best = twice
            self.search.trials.append(best)
        return best

    def _trial(self, step: Step) -> Trial:
        if (step.name, step.severity) not in self.tried:
            self.tried[step.name, step.severity] = self._measured(step)
            self.search.trials.append(self.tried[step.name, step.severity])
        return self.tried[step.name, step.severity]

    def _measured(self, step: Step) -> Trial:
        full = self.search.full
        seen = full.see((*self.recipe, step))
        found = dict(
            zip(_SHARES, gains(self.before, replace(self.before, views=seen.views), _SHARES), strict=True)
        )
        # All rows get the shift unless fewer are clearly better. One that gains nothing is shown whole.
        share = max(_SHARES, key=lambda share: found[share].value - (share < 1) * found[share].error)
        share = share if found[share].value > _SURE * found[share].error else 1.0
        return Trial(
            after=self.recipe,
            step=step.model_copy(update={"share": share}),
            gain=found[share],
            gap=max(self.before.gap, self.before.noise),
            label_kept=label_kept(self.skills, skills_on(seen, full.labels)),
            accuracy=float(np.mean(seen.decisions == full.labels)),
        )
