"""What would follow if the model flagged one class from another probability.

The leaflet was calibrated at the deployed decisions, so what may be true of the rows is always worked out
for those. Another threshold only scores the same truths against other decisions.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import expit, logit

from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.core.classes import NO_ANSWER, UNKNOWN, class_numbers, name_of
from shiftgauge.core.errors import InputError, listed
from shiftgauge.core.predictions import Predictions
from shiftgauge.tasks.assessment import Flagging, OperatingPoint
from shiftgauge.tasks.base import Metric
from shiftgauge.tasks.classification.curves import log_odds_of
from shiftgauge.tasks.classification.deciding import HAIR, roundest
from shiftgauge.tasks.classification.metrics import BY_CLASS, OVERALL
from shiftgauge.tasks.classification.outcomes import Outcomes, whole_hits
from shiftgauge.tasks.outcomes import BaseOutcomes
from shiftgauge.tasks.summary import Summary

if TYPE_CHECKING:
    from shiftgauge.tasks.classification.estimator.assessment import ClassAssessment

_RARE = 0.25
# The table runs between the thresholds that miss these shares of the class.
_MISSED, _STEPS, _FURTHEST = (0.02, 0.9), 9, 12
_COLUMNS = [replace(BY_CLASS[kind], place=0) for kind in ("flagged", "precision", "recall", "f1")]


def flagging_of(given: Any, metric: Metric, contents: Summary) -> Flagging | None:
    """`given` is a probability, or a mapping from one class to it."""
    if given is None:
        return None
    classes, place = contents.classes, flagged_class(metric, contents)
    if isinstance(given, Mapping) and len(given) == 1:
        [(name, given)] = given.items()
        if (place := class_numbers([name_of(name)], classes)[0]) == UNKNOWN:
            raise InputError(f"Expected the threshold's class among {listed(classes)}, got {name!r}.")
    if not isinstance(given, Real) or not 0 < float(given) < 1:
        raise InputError(
            f"Expected the threshold to be one probability between 0 and 1, such as 0.2 or "
            f"{{{classes[-1]!r}: 0.2}} (--threshold {classes[-1]}=0.2), got {given!r}."
        )
    if place is None:
        raise InputError(
            f"With {len(classes)} classes, a threshold needs the class that it flags. Give "
            f"{{{classes[-1]!r}: {given}}} (--threshold {classes[-1]}={given}), or a metric of that class."
        )
    return Flagging(place, float(given))


def flagged_class(metric: Metric, contents: Summary) -> int | None:
    """The class that the metric names. Of two, the second, unless more speaks for the first."""
    if len(contents.classes) > 2:
        return metric.place
    # "recall:fine" must not turn a threshold on fraud round.
    votes = (contents.reference.shares < _RARE).astype(int) + (np.arange(2) == metric.place)
    return int(votes[1] >= votes[0])


def decisions_at(predictions: Predictions, flagging: Flagging) -> Ints:
    return next(_decisions(predictions, flagging.place, [flagging.probability]))


def _decisions(predictions: Predictions, place: int, thresholds: Sequence[float]) -> Iterator[Ints]:
    """A row that is not flagged keeps its decision, or else gets the likeliest other class."""
    scores, others = log_odds_of(predictions, place), predictions.decisions.copy()
    logs = predictions.log_probabilities[others == place]
    logs[:, place] = -np.inf
    others[others == place] = logs.argmax(axis=1)
    scores[others == NO_ANSWER] = -np.inf
    return (np.where(scores >= logit(threshold) - HAIR, place, others) for threshold in thresholds)


@dataclass(frozen=True)
class _Flagged(BaseOutcomes):
    """As much of `Counts` as the table needs, for one class."""

    weights: Floats
    rows: float
    hits: Floats
    decided: Floats
    actual: Floats
    total_cost: Floats | None


def tradeoff(
    assessment: "ClassAssessment", outcomes: Outcomes, place: int, level: float
) -> Iterator[OperatingPoint]:
    assert outcomes.totals is not None
    totals, costs, scored = outcomes.totals(), outcomes.costs, assessment.row_model.scored
    thresholds, actual = _thresholds(assessment, place), outcomes.actual[:, [place]]
    metrics = _COLUMNS if costs is None else [*_COLUMNS, OVERALL["cost"]]
    before: Ints = np.zeros(0, dtype=int)
    cost: Floats | None
    for threshold, decisions in zip(
        thresholds, _decisions(assessment.predictions, place, thresholds), strict=True
    ):
        flagged, current = decisions == place, threshold == _in_force(assessment, place)
        if np.array_equal(decisions, before) and not current:
            continue
        before, decided = decisions, np.full(actual.shape, assessment.sizes @ flagged)
        if current := current and np.array_equal(decisions, scored):
            hits, cost = outcomes.hits[:, [place]], outcomes.total_cost
        else:
            hits = whole_hits(totals.of(outcomes, flagged[:, None], [place])[:, None], decided, actual)
            cost = None if costs is None else totals.cost(outcomes, costs, decisions)
        counts = _Flagged(outcomes.weights, outcomes.rows, hits, decided, actual, cost)
        yield OperatingPoint(threshold, current, metrics, counts.intervals(metrics, level))


def _thresholds(assessment: "ClassAssessment", place: int) -> list[float]:
    """Round probabilities, evenly spaced in log-odds, and the one in force. Labels do not move them."""
    scores = log_odds_of(assessment.predictions, place).clip(-_FURTHEST, _FURTHEST)
    order = np.argsort(scores)
    missed = (assessment.sizes * assessment.blended_posterior[:, place])[order].cumsum()
    low, high = scores[order[np.searchsorted(missed, missed[-1] * np.array(_MISSED))]]
    # Rounding puts many scores at 0 or 1, far from all the others.
    if (inner := scores[np.abs(scores) < _FURTHEST]).size:
        low, high = np.clip([low, high], inner.min(), inner.max())
    middles, slack = np.linspace(low, high, _STEPS), (high - low) / _STEPS / 3
    found = {round(float(expit(roundest(middle - slack, middle + slack))), 9) for middle in middles}
    if (own := _in_force(assessment, place)) is not None:
        found = {one for one in found if abs(logit(one) - logit(own)) > slack} | {own}
    return sorted(found)


def _in_force(assessment: "ClassAssessment", place: int) -> float | None:
    if assessment.flagging is not None:
        return assessment.flagging.probability
    rule = assessment.contents.reference.deciding
    if len(assessment.contents.classes) > 2 or rule.kind not in ("top", "threshold"):
        return None
    return float(expit(rule.log_odds if place else -rule.log_odds))
