"""Segments that take some of their value from the whole, and add up to it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import expit

from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.core.classes import at_decisions
from shiftgauge.tasks.assessment import Part
from shiftgauge.tasks.classification.cells import log_odds, tilted
from shiftgauge.tasks.classification.outcomes import Outcomes
from shiftgauge.tasks.outcomes import quantiles

if TYPE_CHECKING:
    from shiftgauge.tasks.classification.estimator.assessment import ClassAssessment

# A segment of this many rows takes half its value from its own scores.
_ROWS_TO_STAND_ALONE = 50
# So much of the doubt about a segment is that about the whole.
_SHARED_DOUBT = 0.6


class _Part(NamedTuple):
    """A segment's rows, and what is believed of them."""

    assessment: "ClassAssessment"
    outcomes: Outcomes

    @property
    def free(self) -> float:
        return float(self.outcomes.tally.free.sum())

    @property
    def right(self) -> Floats:
        """In each outcome, the share of its unlabelled rows that are right."""
        return np.asarray(self.outcomes.right @ self.outcomes.tally.free / self.free)


def parts_of(
    whole: "ClassAssessment",
    outcomes: Outcomes,
    members: Mapping[str, tuple[Ints, int]],
    costs: Floats | None,
) -> dict[str, Part]:
    posterior, settled = whole.row_model.expected(outcomes, pinned=False), _settled(whole, outcomes)
    parts = {name: _part(whole, posterior, *member, costs, settled) for name, member in members.items()}
    # The rows of the segments that are too small count as the whole expects.
    covered = np.zeros(len(posterior), dtype=bool)
    for rows, _ in members.values():
        covered[rows] = True
    covered[whole.labelled.rows] = False
    if covered.any():
        right = at_decisions(posterior, whole.predictions.decisions)
        parts |= _adding_up(parts, float(np.average(right[covered], weights=whole.sizes[covered])))
    return {name: Part(*part) for name, part in parts.items()}


def _settled(whole: "ClassAssessment", outcomes: Outcomes) -> float:
    """The share of the variance of the whole that its labels have removed."""
    deployed, before = replace(outcomes, other_decisions=None), whole.belief().interval(0.9)
    [[_, low, high]] = deployed.intervals([whole.contents.task.headline], 0.9)
    return max(1 - float((high - low) / (before.high - before.low)) ** 2, 0.0)


def _part(
    whole: "ClassAssessment", posterior: Floats, rows: Ints, size: int, costs: Floats | None, settled: float
) -> _Part:
    """Its own scores find one broken site among sound ones, and the whole's steady a small segment."""
    part = whole.part(rows, size)
    model = part.rows_under(posterior[rows])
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
    return _Part(part, model.outcomes(part.outlook_of(belief, model.cells), part.worth, costs))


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
