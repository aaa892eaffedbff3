"""Running all the stress tests of a fit."""

import math
import time
from contextlib import closing
from dataclasses import dataclass
from numbers import Real

import numpy as np

from shiftgauge.core.arrays import Batch, Modality
from shiftgauge.core.errors import InputError
from shiftgauge.core.notices import Notice
from shiftgauge.core.progress import steps
from shiftgauge.core.sampling import evenly
from shiftgauge.inference.blocks import Sample
from shiftgauge.inference.executors import Executor
from shiftgauge.inference.runner import ModelRunner
from shiftgauge.shifts import driver
from shiftgauge.shifts.registry import SEVERITIES, Shift, shifts_of
from shiftgauge.shifts.suite import Recipe, plan
from shiftgauge.storage.files import PathLike
from shiftgauge.stress.budget import FEWEST_TESTS
from shiftgauge.stress.checkpoint import Checkpoint, Outcome
from shiftgauge.stress.tester import StressTester
from shiftgauge.tasks.summary import StressTest

_TRIAL_ROWS: dict[Modality, int] = {"image": 4, "signal": 16, "text": 32, "table": 256}


def acting_shifts(modality: Modality, sample: Sample) -> tuple[list[Shift], dict[str, str]]:
    """The shifts that change this data, and why each of the others is left out."""
    rows = evenly(np.arange(len(sample)), min(_TRIAL_ROWS[modality], sample.block))
    batch, acting, skipped = sample.take(rows), [], {}
    for shift in shifts_of(modality).values():
        if _same(driver.run([(shift, SEVERITIES[-1])], batch, 0, rows), batch):
            skipped[shift.name] = "It does not change this data."
        else:
            acting.append(shift)
    return acting, skipped


def _same(first: Batch, second: Batch) -> bool:
    if hasattr(first, "equals"):
        return bool(first.equals(second))
    return all(np.all((a == b) | ((a != a) & (b != b))) for a, b in zip(first, second, strict=True))


@dataclass(frozen=True)
class StressSchedule:
    runner: ModelRunner
    tester: StressTester
    executor: Executor
    deadline: float
    """On the monotonic clock."""
    progress: bool | None

    def run(
        self, shifts: list[Shift], checkpoint: PathLike | None
    ) -> tuple[list[StressTest], dict[str, str], list[Notice]]:
        """The tests' summaries, why the model could not take each shift that it failed on, and warnings."""
        recipes = plan(shifts, self.tester.budget.tests, self.tester.seed)
        done = Checkpoint(checkpoint, *self._identity(shifts))
        try:
            self._continue(recipes, done)
        finally:
            done.save()
        count = len(done.outcomes)
        if count >= len(recipes):
            done.discard()
            return *_gathered(recipes, done.outcomes), []
        message = (
            f"The time limit stopped the fit after {count} of {len(recipes)} stress tests. "
            "Fewer tests can make the estimate less exact than its interval allows for."
        )
        return *_gathered(recipes[:count], done.outcomes), [Notice("time_limit_reached", message)]

    def _continue(self, recipes: list[Recipe], done: Checkpoint) -> None:
        tasks = list(enumerate(recipes))[len(done.outcomes) :]
        with closing(self.executor.map(_attempt, (self.runner, self.tester), tasks)) as outcomes:
            for outcome in steps(outcomes, len(tasks), "Stress test", self.progress):
                done.add(outcome)
                ran = sum(not isinstance(each, str) for each in done.outcomes)
                if time.monotonic() > self.deadline and ran >= FEWEST_TESTS:
                    break

    def _identity(self, shifts: list[Shift]) -> tuple[object, ...]:
        """The reference sums up the models' answers on every row, so it changes with either."""
        tester, names = self.tester, sorted(shift.name for shift in shifts)
        return (
            tester.reference.model_dump_json(),
            tester.order.tobytes(),
            tester.budget,
            tester.seed,
            tester.settled[0]["thresholds"],
            names,
        )


def deadline_after(seconds: float | None) -> float:
    if seconds is not None and (not isinstance(seconds, Real) or not seconds > 0):
        raise InputError(f"Expected a time limit in seconds above 0, got {seconds!r}.")
    return time.monotonic() + (math.inf if seconds is None else seconds)


def _attempt(runner: ModelRunner, tester: StressTester, number: int, recipe: Recipe) -> Outcome:
    try:
        return tester.run(runner, number, recipe)
    except InputError as error:
        return str(error).splitlines()[0][:200]


def _gathered(recipes: list[Recipe], outcomes: list[Outcome]) -> tuple[list[StressTest], dict[str, str]]:
    tests, failed = [], {}
    for outcome, recipe in zip(outcomes, recipes, strict=True):
        if not isinstance(outcome, str):
            tests += outcome
        elif len(recipe) == 1:
            failed[recipe[0][0].name] = outcome
    if sum(test.kind == "shift" for test in tests) < min(FEWEST_TESTS, len(recipes) // 2 + 1):
        cause = next(iter(failed.values()), "No shift changes this data.")
        raise InputError(
            f"Too few stress tests ran. {cause} Fit on logged scores instead, with fit_predictions."
        )
    return tests, failed
