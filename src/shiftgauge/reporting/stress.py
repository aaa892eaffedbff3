"""The stress tests as a table of the task's own metric, by shift and severity."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from shiftgauge import metrics
from shiftgauge.core.arrays import Floats
from shiftgauge.core.errors import InputError
from shiftgauge.leaflet.contents import LeafletContents
from shiftgauge.reporting.source import Source
from shiftgauge.shifts.registry import SEVERITIES
from shiftgauge.tasks import Metric

# The most harm under which a shift holds, and the least by which it breaks the model. A share is harmed by
# points. An error in the user's own units has no such scale, so it is harmed by a share of itself.
_POINTS, _GROWTH = (0.03, 0.10), (0.10, 0.50)


class Relative(NamedTuple):
    error: float
    shifts: int


class Worst(NamedTuple):
    shift: str
    severity: int
    value: float


@dataclass(frozen=True)
class ShiftTable:
    metric: Metric
    clean: float
    rows: dict[str, Floats]
    """For each shift, the worst first, its value at each severity, or NaN where that was not run."""

    @classmethod
    def of(cls, contents: LeafletContents) -> Self:
        runs: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
        # Disturbing the scores of bare answers tests nothing.
        for test in contents.tests if contents.setup or Source.of(contents).scored else ():
            if test.kind == "shift" and len(test.steps) == 1:
                [(shift, severity)] = test.steps
                runs[shift][severity].append(test.value)
        rows = {
            shift: np.array([np.mean(found.get(severity, np.nan)) for severity in SEVERITIES])
            for shift, found in runs.items()
        }
        metric = contents.task.headline
        order = sorted(rows, key=lambda shift: -np.nanmax(_errors(rows[shift], metric)))
        return cls(metric, contents.source.value, {shift: rows[shift] for shift in order})

    @cached_property
    def values(self) -> Floats:
        return np.array(list(self.rows.values()))

    @cached_property
    def errors(self) -> Floats:
        return _errors(self.values, self.metric)

    @property
    def severities(self) -> list[int]:
        """Those that any shift was run at."""
        run = np.isfinite(self.values).sum(axis=0)
        return [severity for severity, kept in zip(SEVERITIES, run, strict=True) if kept]

    @property
    def clean_error(self) -> float:
        return float(_errors(np.array(self.clean), self.metric))

    @property
    def mean_error(self) -> float:
        return float(np.nanmean(self.errors, axis=1).mean())

    @property
    def worst_error(self) -> float:
        return float(np.nanmax(self.errors))

    @cached_property
    def worst(self) -> list[Worst]:
        """Each shift at its most harmful severity."""
        places = [int(np.nanargmax(row)) for row in self.errors]
        return [
            Worst(shift, SEVERITIES[place], float(row[place]))
            for (shift, row), place in zip(self.rows.items(), places, strict=True)
        ]

    @property
    def holding(self) -> list[Worst]:
        return [worst for worst in reversed(self.worst) if self.harm(worst.value) == "holds"]

    @property
    def breaking(self) -> list[Worst]:
        return [worst for worst in self.worst if self.harm(worst.value) == "breaks"]

    @property
    def limits(self) -> list[str]:
        """Of holding and of breaking, in words."""
        if self.metric.is_share:
            return [f"{limit * 100:g} points" for limit in _POINTS]
        return [f"{limit:.0%}" for limit in _GROWTH]

    def harm(self, value: float) -> str:
        if np.isnan(value):
            return "untested"
        (slight, grave), unit = (_POINTS, 1.0) if self.metric.is_share else (_GROWTH, abs(self.clean))
        loss = self.metric.goodness(self.clean) - self.metric.goodness(value) - 1e-9 * unit
        return "holds" if loss <= slight * unit else "weakens" if loss <= grave * unit else "breaks"

    def relative_to(self, baseline: "ShiftTable") -> Relative:
        """Over the shifts that both ran at some severity, and on which the baseline made mistakes."""
        theirs = dict(zip(baseline.rows, baseline.errors, strict=True))
        pairs = [
            (own, theirs[shift])
            for shift, own in zip(self.rows, self.errors, strict=True)
            if shift in theirs and np.nansum(theirs[shift][~np.isnan(own)]) > 0
        ]
        if not pairs:
            raise InputError(
                "The baseline has no mistakes on any stress test that this leaflet ran too. "
                "Fit both leaflets in the same way, on the same labelled data."
            )
        scaled = np.swapaxes(pairs, 0, 1) / np.nanmax(pairs)  # The measure takes errors up to 1.
        return Relative(metrics.relative_corruption_error(*scaled), len(pairs))


def _errors(values: Floats, metric: Metric) -> Floats:
    """How far each is from the best that the metric can be."""
    return np.asarray(np.abs(metric.bounds[metric.higher_is_better] - values))
