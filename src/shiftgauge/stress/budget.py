"""How much work a stress test may do."""

import math
from dataclasses import dataclass, replace
from numbers import Integral, Real

from shiftgauge.core.errors import InputError, listed
from shiftgauge.inference.selection import most_rows as most_rows

FEWEST_TESTS = 5
_MOST_TESTS = 2000
_ROWS_PER_CLASS = 4
_LEAN_TESTS = 100, 80  # With one model, and with two.
_MOST_SCORES_TESTED = 40_000_000, 10_000_000  # By any budget, and by the lean one.
_FINEST_PRECISION, _COARSEST_PRECISION = 0.001, 0.1


@dataclass(frozen=True)
class Budget:
    tests: int
    rows: int
    """Rows that each test starts with. The signals need these, whatever the accuracy."""
    precision: float
    """A test takes more rows until the standard error of its accuracy is at most this."""
    lean: bool = False
    """Whether `tests` is only a log's count. A model then has its own, and no views to double its passes."""

    def for_model(self, shifts: int, second_model: bool) -> "Budget":
        """Each shift is still tried."""
        return replace(self, tests=max(_LEAN_TESTS[second_model], shifts)) if self.lean else self

    def logged_tests(self, classes: int) -> int:
        """With hundreds of classes each test is large, so fewer of them are run."""
        affordable = _MOST_SCORES_TESTED[self.lean] // (self.most_rows(classes) * classes)
        return min(self.tests, max(FEWEST_TESTS, affordable))

    def first_rows(self, classes: int) -> int:
        """A class needs a few rows for its share to mean anything."""
        return max(self.rows, _ROWS_PER_CLASS * classes)

    def rows_at(self, variance: float = 0.25) -> int:
        return math.ceil(variance / self.precision**2)

    def most_rows(self, classes: int) -> int:
        return max(self.first_rows(classes), self.rows_at())


_NAMED = {
    "quick": Budget(60, 96, 1 / 24),
    "default": Budget(60, 256, 1 / 32, lean=True),
    "thorough": Budget(400, 384, 1 / 64),
}


def budget_of(budget: int | str, precision: float | None = None) -> Budget:
    chosen = _NAMED[budget] if isinstance(budget, str) and budget in _NAMED else _counted(budget)
    if precision is None:
        return chosen
    if not isinstance(precision, Real) or not _FINEST_PRECISION <= precision <= _COARSEST_PRECISION:
        raise InputError(
            f"Expected a precision from {_FINEST_PRECISION} to {_COARSEST_PRECISION}, got {precision!r}. "
            "For 2 points of accuracy, give 0.02."
        )
    finer = replace(chosen, precision=float(precision))
    return replace(finer, rows=max(min(chosen.rows, finer.rows_at()), _NAMED["quick"].rows))


def _counted(tests: object) -> Budget:
    if not isinstance(tests, Integral) or not FEWEST_TESTS <= int(tests) <= _MOST_TESTS:
        raise InputError(
            f"Expected the budget to be {listed(_NAMED)}, or a number of stress tests from {FEWEST_TESTS} "
            f"to {_MOST_TESTS:,}, got {tests!r}."
        )
    return replace(_NAMED["default"], tests=int(tests), lean=False)
