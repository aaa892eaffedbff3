"""Metrics beyond accuracy, with empirical intervals. docs/metrics.md explains them.

A value is the metric under the posterior that implies the estimated accuracy. Its interval joins three
doubts: the accuracy's own interval, how the mistakes fall among the classes, and the class shares.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from shiftgauge.core.arrays import Bools, Floats
from shiftgauge.estimation.assessment import Assessment
from shiftgauge.estimation.evidence import Interval
from shiftgauge.estimation.result import MetricEstimate
from shiftgauge.estimation.scatter import Scatter, bounds
from shiftgauge.tasks.classification import confusion
from shiftgauge.tasks.classification.confusion import FORMULAS, Counts
from shiftgauge.tasks.classification.metric_names import COST
from shiftgauge.tasks.classification.roc import Ranking, area_variance


class Widths(NamedTuple):
    """How much further a metric errs on real shifts, as a multiple of the accuracy's own reach."""

    by_class: float
    macro: float
    cost: float
    roc_auc: float


# By whether the class shares are given. `python -m benchmarks.further_metrics` derives them.
WIDTHS = {False: Widths(0.8, 0.8, 0.6, 0.6), True: Widths(0.2, 0.4, 0.0, 1.0)}
_FEWEST_EXPECTED_ROWS = 0.5


class FurtherMetrics:
    """Every array of readings has the estimate first, then the accuracy's two ends, then the other shares."""

    def __init__(self, assessment: Assessment, accuracy: Interval, level: float) -> None:
        self._assessment, self._accuracy, self._z = assessment, accuracy, float(ndtri((1 + level) / 2))
        self._classes = assessment.contents.classes
        self._ranking = Ranking(assessment.predictions.log_probabilities, assessment.contents.seed)
        self._tables, areas = zip(*map(self._summed_up, self._posteriors()), strict=True)
        self._areas = np.array(areas)
        self._counts = Counts(*map(np.array, zip(*map(Counts.of, self._tables), strict=True)))
        self._actual, self._predicted = self._counts.actual[0], self._counts.decided[0] > 0
        fewest = _FEWEST_EXPECTED_ROWS / len(assessment.predictions)
        self._present, self._has_others = self._actual >= fewest, 1 - self._actual >= fewest

    @property
    def table(self) -> Floats:
        """The expected share of rows in each (true, decided) cell."""
        return np.asarray(self._tables[0])

    def estimates(self, costs: Floats | None, widths: Widths | None = None) -> dict[str, MetricEstimate]:
        widths = widths or WIDTHS[self._assessment.class_shares is not None]
        means = {f"macro_{kind}": self._macro(kind, widths.macro) for kind in FORMULAS}
        found = {"accuracy": MetricEstimate(*self._accuracy), "balanced_accuracy": means["macro_recall"]}
        found |= {**means, "roc_auc": self._roc_auc(widths.roc_auc)}
        if costs is not None:
            found[COST] = self._cost(costs, widths.cost)
        for kind in FORMULAS:
            each = self._by_class(kind, widths.by_class)
            found |= {kind: each[1]} if len(each) == 2 else {}
            found |= {f"{kind}:{name}": metric for name, metric in zip(self._classes, each, strict=True)}
        return found

    def _posteriors(self) -> Iterator[Floats]:
        yield from map(self._assessment.posterior, self._accuracy)
        yield self._assessment.reading.label_shifted

    def _summed_up(self, posterior: Floats) -> tuple[Floats, Floats]:
        table = confusion.table_of(posterior, self._assessment.predictions.decisions)
        if self._assessment.class_shares is not None:
            table = confusion.raked(table, self._assessment.class_shares)
        return table, self._ranking.areas(posterior)

    @property
    def _unit(self) -> float:
        """The accuracy's reach over √(p(1 − p)), which is its interval's width on the arcsine scale."""
        return float(np.ptp(np.arcsin(np.sqrt(self._accuracy))))

    def _further(self, value: Any, width: float) -> Any:
        """The learned part of a squared reach."""
        return (width * self._unit) ** 2 * np.maximum(value * (1 - value), 0.01)

    @cached_property
    def _scatter(self) -> Scatter:
        """Sampling noise, and for each decision an error of its own as large as the accuracy's."""
        contents, evidence = self._assessment.contents, self._assessment.evidence
        new = np.maximum(self._counts.decided[0] * evidence.rows, 1)
        source = np.maximum(contents.reference.shares * evidence.source_rows, 1)
        samples = 1 / (1 / new + 1 / source)
        return Scatter(self.table, samples, self._z**2 / samples + self._unit**2)

    def _interval(self, readings: Floats, squared_reach: Any) -> Floats:
        value, *ends, if_shares_moved = np.clip(readings, 0, 1)
        # The accuracy's ends are read in the blended class shares, and the other account may lie beyond them.
        chance = 1 - self._assessment.accounts.drift_chance
        ends.append(value + min(self._z * chance**0.5, 1) * (if_shares_moved - value))
        return np.array([value, *bounds(value, ends, squared_reach)])

    def _by_class(self, kind: str, width: float) -> list[MetricEstimate]:
        readings = FORMULAS[kind](self._counts)
        reach = self._scatter.by_class(*self._scatter.slopes(FORMULAS[kind]))
        reach = reach + self._further(readings[0], width)
        # With no row given the class, recall and F1 are exactly 0 and specificity is exactly 1.
        intervals = self._interval(readings, reach * self._predicted).T.tolist()
        defined, reason = self._defined(kind)
        return [
            MetricEstimate(*interval) if known else MetricEstimate.lacking(reason.format(repr(name)))
            for interval, known, name in zip(intervals, defined, self._classes, strict=True)
        ]

    def _defined(self, kind: str) -> tuple[Bools, str]:
        basis = "given" if self._assessment.class_shares is not None else "estimated"
        return {
            "precision": (self._predicted, "No row is given the class {}."),
            "recall": (self._present, f"By the {basis} class shares, no row has the class {{}}."),
            "f1": (self._predicted | self._present, "No row is given the class {}, or seems to have it."),
            "specificity": (self._has_others, f"By the {basis} class shares, every row has the class {{}}."),
        }[kind]

    def _macro(self, kind: str, width: float) -> MetricEstimate:
        # A class that is there but never predicted counts as precision 0, or a stuck model would look good.
        counted = self._defined("f1" if kind == "precision" else kind)[0]
        if not counted.any():
            return MetricEstimate.lacking("No class is expected to have a row.")
        hit, missed = np.array(self._scatter.slopes(FORMULAS[kind])) * counted / counted.sum()
        readings = FORMULAS[kind](self._counts)[:, counted].mean(axis=1)
        reach = self._scatter.of_sum(missed[:, None] + np.diag(hit - missed)) + self._further(
            readings[0], width
        )
        return MetricEstimate(*self._interval(readings, reach).tolist())

    def _roc_auc(self, width: float) -> MetricEstimate:
        counted = self._present & self._has_others
        if not counted.any():
            return MetricEstimate.lacking("ROC AUC needs rows of two classes, and these seem to have one.")
        evidence, readings = self._assessment.evidence, self._areas[:, counted].mean(axis=1)
        rows = 1 / (1 / min(evidence.rows, len(self._ranking.rows)) + 1 / evidence.source_rows)
        variances = area_variance(self._areas[0], self._actual, rows)[counted]
        # Two classes share one curve, so their mean is no steadier than either.
        noise = variances.mean() / max(len(variances) - 1, 1)
        reach = self._z**2 * noise + self._further(readings[0], width)
        if self._assessment.accounts.stuck:  # The order of its scores may be no better than chance.
            readings[1] = min(readings[1], 0.5)
        return MetricEstimate(*self._interval(readings, reach).tolist())

    def _cost(self, costs: Floats, width: float) -> MetricEstimate:
        """Read on a scale from the least to the most that these decisions could cost."""
        decided = self._counts.decided[0]
        least, most = float(costs.min(axis=0) @ decided), float(costs.max(axis=0) @ decided)
        if most == least:
            return MetricEstimate(least, least, least)
        readings = (_totals(self._tables, costs) - least) / (most - least)
        reach = self._scatter.of_sum(costs / (most - least)) + self._further(readings[0], width)
        interval = self._interval(readings, reach)
        return MetricEstimate(*(least + (most - least) * interval).tolist())


def _totals(tables: Sequence[Floats], costs: Floats) -> Floats:
    return np.array([(table * costs).sum() for table in tables])
