"""An estimate for each value of a column, such as site or device."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.core.notices import Notice
from shiftgauge.estimation.assessment import FEWEST_NEW_ROWS, Assessment
from shiftgauge.estimation.cautions import data_notices
from shiftgauge.estimation.neighbours import place
from shiftgauge.estimation.question import Question, claims_of
from shiftgauge.estimation.result import MetricEstimate, Segment, estimates
from shiftgauge.estimation.verdicts import decide
from shiftgauge.inference.splits import Split
from shiftgauge.tasks.base import Metric
from shiftgauge.tasks.classification.cells import log_odds, tilted
from shiftgauge.tasks.classification.outcomes import Outcomes, quantiles

# A segment of this many rows takes half its value from its own scores.
_ROWS_TO_STAND_ALONE = 50
# So much of the doubt about a segment is that about the whole.
_SHARED_DOUBT = 0.6


class _Part(NamedTuple):
    """A segment's rows, and what is believed of them."""

    assessment: Assessment
    outcomes: Outcomes

    @property
    def free(self) -> float:
        return float(self.outcomes.tally.free.sum())

    @property
    def right(self) -> Floats:
        """In each outcome, the share of its unlabelled rows that are right."""
        return np.asarray(self.outcomes.right @ self.outcomes.tally.free / self.free)


def estimate_segments(
    whole: Assessment, outcomes: Outcomes, question: Question, split: Split
) -> tuple[Segment, ...]:
    posterior = whole.row_model.expected(outcomes, pinned=False)
    settled = _settled(whole, outcomes)
    members = [np.flatnonzero(split.numbers == number) for number in range(len(split.names))]
    parts = {
        name: _part(whole, posterior, rows, size, question.costs, settled)
        for name, rows, size in zip(split.names, members, split.sizes.tolist(), strict=True)
        if _is_enough(whole, rows, size)
    }
    # The rows of the segments that are too small count as the whole expects.
    covered = np.isin(np.array(split.names)[split.numbers], list(parts))
    covered[whole.labelled.rows] = False
    if covered.any():
        right = posterior[np.arange(len(posterior)), whole.predictions.decisions]
        parts |= _adding_up(parts, float(np.average(right[covered], weights=whole.sizes[covered])))
    segments = [
        _segment(name, parts[name], question)
        if name in parts
        else _too_small(name, size, len(rows), question)
        for name, rows, size in zip(split.names, members, split.sizes.tolist(), strict=True)
    ]
    return tuple(sorted(segments, key=lambda segment: _worst_first(segment, question.metric)))


def _settled(whole: Assessment, outcomes: Outcomes) -> float:
    """The share of the variance of the whole that its labels have removed."""
    [[_, low, high]], before = (
        outcomes.intervals([whole.contents.task.headline], 0.9),
        whole.belief().interval(0.9),
    )
    return max(1 - float((high - low) / (before.high - before.low)) ** 2, 0.0)


def _is_enough(whole: Assessment, rows: Ints, size: int) -> bool:
    sampled = whole.in_sample[rows].sum()
    return bool(sampled >= FEWEST_NEW_ROWS or (sampled and np.isin(rows, whole.labelled.rows).sum() == size))


def _part(
    whole: Assessment, posterior: Floats, rows: Ints, size: int, costs: Floats | None, settled: float
) -> _Part:
    """Its own scores find one broken site among sound ones, and the whole's steady a small segment."""
    part = replace(
        whole,
        predictions=whole.predictions.take(rows),
        class_shares=None,  # Those of the whole say nothing of a part's.
        groups=None if whole.groups is None else whole.groups[rows],
        total=max(size, len(rows)),
        segments=None,
        uniform=whole.in_sample[rows],
        labelled=whole.labelled.among(rows, len(posterior)),
    )
    model = replace(part.row_model, posterior=posterior[rows])
    as_part = float(np.average(expit(model.cells.odds), weights=model.cells.sizes))
    alone = part.belief()
    centre = as_part + (alone.centre - as_part) * len(rows) / (len(rows) + _ROWS_TO_STAND_ALONE)
    _, low, high = alone.but(noise=0).interval(0.9)
    overall, least, most = whole.belief().but(noise=0).interval(0.9)
    belief = alone.but(centre=centre).reaching(
        min(low, as_part + least - overall), max(high, as_part + most - overall)
    )
    left = float(np.sqrt(1 - _SHARED_DOUBT * settled))
    belief = belief.but(below=left * belief.below, above=left * belief.above)
    outlook = part.outlook.model_copy(update={"belief": belief, "cells": model.cells})
    return _Part(part, model.outcomes(outlook, part.worth, costs))


def _adding_up(parts: dict[str, _Part], right: float) -> dict[str, _Part]:
    """The segments are moved until they add up to the whole, and the least certain move furthest."""
    unsure = {name: part for name, part in parts.items() if part.free}
    values = np.array([part.right[0] for part in unsure.values()]).clip(1e-4, 1 - 1e-4)
    ends = [quantiles(part.right[:, None], part.outcomes.weights, [0.05, 0.95]) for part in unsure.values()]
    doubts = (np.ptp(ends, axis=(1, 2)) + 1e-3) / np.sqrt(values * (1 - values))
    sizes = np.array([part.free for part in unsure.values()])
    moved = expit(tilted(log_odds(values)[None], sizes, np.array([right]), doubts / doubts.mean())[0])
    return {
        name: part._replace(outcomes=part.outcomes.expecting(value))
        for (name, part), value in zip(unsure.items(), moved.tolist(), strict=True)
    }


def _segment(name: str, part: _Part, question: Question) -> Segment:
    assessment, headline = part.assessment, part.assessment.contents.task.headline
    metrics = estimates(part.outcomes, [headline, question.metric], question.level)
    claims = claims_of(metrics[question.metric.name], assessment.is_exact)
    verdict, found = decide(question.metric, claims, question.require).verdict, metrics[headline.name]
    notices = tuple(data_notices(assessment, place(assessment.evidence)))
    labels = len(assessment.labelled.rows)
    return Segment(
        name, assessment.rows, found.value, found.low, found.high, verdict, metrics, notices, labels
    )


def _too_small(name: str, size: int, read: int, question: Question) -> Segment:
    remedy = "Label them all." if size < FEWEST_NEW_ROWS else f"The sample has {read}, so raise max_rows."
    message = f"Too small: an estimate needs {FEWEST_NEW_ROWS} rows. {remedy}"
    metrics = dict.fromkeys(["accuracy", question.metric.name], MetricEstimate.lacking(message))
    verdict = decide(question.metric, [], question.require).verdict
    return Segment(name, size, None, None, None, verdict, metrics, (Notice("segment_too_small", message),))


def _worst_first(segment: Segment, metric: Metric) -> tuple[float, str]:
    value = segment.metrics[metric.name].value
    return np.inf if value is None else metric.goodness(value), segment.name
