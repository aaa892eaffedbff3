"""The stress tests as a table of accuracy by shift and severity."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from shiftgauge import metrics
from shiftgauge.core.arrays import Floats
from shiftgauge.core.errors import InputError
from shiftgauge.leaflet.contents import LeafletContents
from shiftgauge.shifts.registry import SEVERITIES

HOLDS_WITHIN, BREAKS_BEYOND = 0.03, 0.10
"""Falls from the accuracy with no shift."""


class Relative(NamedTuple):
    error: float
    shifts: int


class Worst(NamedTuple):
    shift: str
    severity: int
    accuracy: float


@dataclass(frozen=True)
class ShiftTable:
    clean: float
    rows: dict[str, Floats]
    """For each shift, the worst first, its accuracy at each severity, or NaN where that was not run."""

    @classmethod
    def of(cls, contents: LeafletContents) -> Self:
        runs: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
        for test in contents.tests:
            if test.kind == "shift" and len(test.steps) == 1:
                [(shift, severity)] = test.steps
                runs[shift][severity].append(test.accuracy)
        rows = {
            shift: np.array([np.mean(found.get(severity, np.nan)) for severity in SEVERITIES])
            for shift, found in runs.items()
        }
        return cls(contents.source.accuracy, dict(sorted(rows.items(), key=lambda row: np.nanmin(row[1]))))

    @cached_property
    def accuracies(self) -> Floats:
        return np.array(list(self.rows.values()))

    @property
    def severities(self) -> list[int]:
        """Those that any shift was run at."""
        run = np.isfinite(self.accuracies).sum(axis=0)
        return [severity for severity, kept in zip(SEVERITIES, run, strict=True) if kept]

    @property
    def mean_error(self) -> float:
        return metrics.mean_corruption_error(self._errors)

    @property
    def worst_error(self) -> float:
        return metrics.worst_domain_error(self._errors)

    @property
    def _errors(self) -> Floats:
        return (1 - self.accuracies).clip(0, 1)

    @cached_property
    def worst(self) -> list[Worst]:
        """Each shift at its most harmful severity."""
        return [
            Worst(shift, SEVERITIES[int(np.nanargmin(row))], float(np.nanmin(row)))
            for shift, row in self.rows.items()
        ]

    @property
    def holding(self) -> list[Worst]:
        return [worst for worst in reversed(self.worst) if self.harm(worst.accuracy) == "holds"]

    @property
    def breaking(self) -> list[Worst]:
        return [worst for worst in self.worst if self.harm(worst.accuracy) == "breaks"]

    def harm(self, accuracy: float) -> str:
        if np.isnan(accuracy):
            return "untested"
        fall = round(self.clean - accuracy, 9)
        return "holds" if fall <= HOLDS_WITHIN else "weakens" if fall <= BREAKS_BEYOND else "breaks"

    def relative_to(self, baseline: "ShiftTable") -> Relative:
        """Over the shifts that both ran at some severity, and on which the baseline made mistakes."""
        theirs = dict(zip(baseline.rows, baseline._errors, strict=True))
        pairs = [
            (own, theirs[shift])
            for shift, own in zip(self.rows, self._errors, strict=True)
            if shift in theirs and np.nansum(theirs[shift][~np.isnan(own)]) > 0
        ]
        if not pairs:
            raise InputError(
                "The baseline has no mistakes on any stress test that this leaflet ran too. "
                "Fit both leaflets in the same way, on the same labelled data."
            )
        return Relative(metrics.relative_corruption_error(*np.swapaxes(pairs, 0, 1)), len(pairs))
