"""Segments that take some of their value from the whole, and add up to it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.tasks.assessment import Part
from shiftgauge.tasks.regression import learned
from shiftgauge.tasks.regression.errors import SIZE, ErrorModel
from shiftgauge.tasks.regression.metrics import bias, mae
from shiftgauge.tasks.regression.outcomes import Cells, Outcomes

if TYPE_CHECKING:
    from shiftgauge.tasks.regression.assessment import ValueAssessment

# A segment of this many rows takes half its novelty from its own rows.
_ROWS_TO_STAND_ALONE = 50
# So much of the doubt about a segment is that about the whole.
_SHARED_DOUBT = 0.8
# The Student scale of the log of a segment's error, beside what its rows lead one to expect.
_OWN_DOUBT = 0.08
_ROUNDS = 6


def parts_of(
    whole: "ValueAssessment", outcomes: Outcomes, members: Mapping[str, tuple[Ints, int]]
) -> dict[str, Part]:
    by = learned.shipped(whole.reading.tier)
    strange = whole.reading.strangeness(by.crowding)
    strange *= whole.statistics.novelty / (strange[whole.in_sample].mean() + 1e-12)
    parts, covered = {}, np.zeros(len(strange), dtype=bool)
    for name, (rows, size) in members.items():
        part, own = whole.part(rows, size), len(rows) / (len(rows) + _ROWS_TO_STAND_ALONE)
        novelty = own * np.average(strange[rows], weights=part.sizes) + (1 - own) * whole.statistics.novelty
        growth = np.log1p(by.novel * novelty) - np.log1p(by.novel * whole.statistics.novelty)
        cells = Cells.of(part.predictions.values, whole.ease[rows], part.sizes)
        parts[name], covered[rows] = part.supposing(_model(whole, cells, growth), whole.ease[rows]), True
    found = {name: part.outcomes() for name, part in parts.items()}
    if unsure := {name: one for name, one in found.items() if one.free}:
        found |= _adding_up(unsure, _left_for(whole, outcomes, covered))
    return {name: Part(parts[name], found[name]) for name in parts}


def _model(whole: "ValueAssessment", cells: Cells, growth: float) -> ErrorModel:
    """What the whole, with its labels, expects of these cells. `growth` is how much more novel they are."""
    model, before = whole.model, whole.model.belief
    sizes, usual = model.seen_in(whole.draws, cells)
    calm = float(np.log(np.average(cells.scales, weights=cells.rows) * model.shape.size))
    centre, (_, low, high) = sizes[0] + growth, before.interval(0.9)
    left = min(float(np.ptp(np.quantile(whole.draws[1:, SIZE], [0.05, 0.95]))) / (high - low), 1.0)
    unsettled = float(np.sqrt(1 - _SHARED_DOUBT * (1 - left**2)))
    below, above = np.abs(np.quantile(sizes[1:], [0.05, 0.95]) - sizes[0]) / learned.ONE_SIDE
    belief = before.but(
        centre=centre,
        # However bad the whole is, this segment may be one of the sound ones.
        below=np.hypot(max(below, (centre - calm) / learned.ONE_SIDE), _OWN_DOUBT),
        above=np.hypot(max(above, before.above * unsettled), _OWN_DOUBT),
        least=min(centre - 1, before.least),
        most=max(centre + 1, before.most),
    )
    return ErrorModel(cells, model.shape, belief, calm, usual, unsettled)


def _totals(outcomes: Outcomes) -> Floats:
    """(outcomes, 2): the sums of the unlabelled rows' errors, and of their sizes."""
    known = outcomes.predicted - outcomes.truths
    found = np.column_stack([bias(outcomes), mae(outcomes)]) * outcomes.rows
    return np.asarray(found - [known.sum(), np.abs(known).sum()])


def _left_for(whole: "ValueAssessment", outcomes: Outcomes, covered: Floats) -> Floats:
    """The rows of the segments that are too small count as the whole expects."""
    shares = whole.ease * whole.sizes
    shares[whole.labelled.rows] = 0
    return np.asarray(_totals(outcomes)[0] * (shares @ covered / shares.sum() if shares.any() else 1))


def _adding_up(parts: dict[str, Outcomes], wanted: Floats) -> dict[str, Outcomes]:
    """The errors are shifted and stretched until they add up, and the least certain move furthest."""
    doubts = np.array(
        [np.ptp(np.quantile(_totals(one), [0.25, 0.75], axis=0), axis=0) for one in parts.values()]
    )
    moves = (doubts + 1e-300) / (doubts + 1e-300).sum(axis=0)
    expected, free = (
        [one.expected_alone() for one in parts.values()],
        np.array([one.free for one in parts.values()]),
    )
    shifts, stretches = np.zeros(len(parts)), np.ones(len(parts))

    def totals() -> Floats:
        each = zip(expected, shifts, stretches, strict=True)
        return np.array([_totals(replace(one, shift=by, stretch=times))[0] for one, by, times in each])

    for _ in range(_ROUNDS):
        shifts += moves[:, 0] * (wanted[0] - totals()[:, 0].sum()) / (free * stretches)
        sizes = totals()[:, 1] + 1e-300
        stretches *= (1 + moves[:, 1] * (wanted[1] - sizes.sum()) / sizes).clip(0.5, 2)
    each = zip(parts.items(), shifts, stretches, strict=True)
    return {name: replace(one, shift=by, stretch=times) for (name, one), by, times in each}
