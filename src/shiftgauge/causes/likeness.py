"""Whether new images, texts or signals look like the labelled ones under one of the stress tests."""

from collections.abc import Sequence

import numpy as np

from shiftgauge.causes.sample import InputSample
from shiftgauge.causes.summary import LOOKED_AT, InputSummary
from shiftgauge.estimation.result import Cause
from shiftgauge.tasks.summary import StressTest, Summary

# The change must be this many times its sampling noise, and a shift must leave under this share of it.
_BEYOND_NOISE, _LEFT = 2.0, 0.3
# A shift may be this much milder or harsher than its stress test.
_MILDEST, _HARSHEST = 0.4, 2.0
_ALSO, _MOST = 0.1, 3


def resembled(summary: InputSummary, sample: InputSample, contents: Summary) -> list[StressTest]:
    """For each shift that accounts for the change in how the rows look, its best test. The likest first."""
    tests = [
        test for test in contents.tests if test.kind == "shift" and len(test.looks) == len(summary.looks)
    ]
    if not tests or not summary.looks or sample.values.shape[1] != len(summary.looks):
        return []
    scales = np.hypot(summary.scatter, sample.values.std(axis=0)) + 1e-3
    change, known = (
        (sample.values.mean(axis=0) - summary.looks) / scales,
        [test.looks for test in tests] / scales,
    )
    noise = len(change) / min(len(sample.values), contents.independent_rows, LOOKED_AT)
    if change @ change < _BEYOND_NOISE**2 * noise:
        return []
    strengths = (known @ change / ((known**2).sum(axis=1) + 1e-12)).clip(_MILDEST, _HARSHEST)
    left = (((change - strengths[:, None] * known) ** 2).sum(axis=1) - noise).clip(0) / (
        change @ change - noise
    )
    # Several shifts together can mimic anything, so they must do clearly better than one.
    misfits = np.sqrt(left) + _ALSO * np.array([len(test.steps) > 1 for test in tests])
    misfits += 1e-3 * np.abs(np.log(strengths))
    close = [place for place in misfits.argsort() if misfits[place] < min(_LEFT, misfits.min() + _ALSO)]
    best: dict[str, StressTest] = {}
    for place in close:
        best.setdefault(_name(tests[place]), tests[place])
    return list(best.values())[:_MOST]


def _name(test: StressTest) -> str:
    return " + ".join(name for name, _ in test.steps)


def shift_cause(tests: Sequence[StressTest]) -> Cause:
    first, *others = map(_name, tests)
    alike = "".join(f", or {name!r}" for name in others)
    message = (
        f"The new rows look like the labelled ones under the shift {first!r}{alike}. "
        "`advise` says whether training on it would help."
    )
    return Cause(first, message, "shift")
