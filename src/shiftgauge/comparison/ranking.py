"""Judging every model against one shared guess at the labels."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from shiftgauge.comparison.candidates import Candidate, candidates_of
from shiftgauge.comparison.result import Comparison, Difference, RankedModel, mark_of
from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.core.notices import Notice
from shiftgauge.core.sampling import at_most
from shiftgauge.estimation.result import Estimate
from shiftgauge.estimation.verdicts import Claim, check_level, decide
from shiftgauge.inference.logs import MAX_LOGGED_ROWS
from shiftgauge.inference.new_data import Run
from shiftgauge.inference.segment_values import column_in_data
from shiftgauge.inference.selection import named_or_given
from shiftgauge.leaflet.leaflet import contents_of
from shiftgauge.stress.budget import most_rows
from shiftgauge.tasks import CLASSIFICATION
from shiftgauge.tasks.classification.shares import shares_of
from shiftgauge.tasks.classification.signals.posteriors import softmax

# No one model may rule a class out.
_LEAST_PROBABILITY = 1e-3


def compare(
    models: Mapping[str, Sequence[Any]],
    x_new: Any = None,
    *,
    level: float = 0.9,
    require: float | None = None,
    class_shares: Any = None,
    groups: Any = None,
    ids: str | None = None,
    check_model: bool = True,
    text_column: str | None = None,
    batch_size: int | None = None,
    device: str | None = None,
    progress: bool | None = None,
) -> Comparison:
    """Rank models by their estimated accuracy on the same unlabelled rows.

    The gaps between them are read from the geometric mean of their label-free posteriors, and their
    mean is that of their own estimates. docs/compare.md gives the intervals.

    Args:
        models: By name, `(leaflet, model)` or `(leaflet, model, second_model)`. A leaflet may be a path.
        x_new: The rows. Without them, each model is its logged `Predictions` or predictions table.
        require: The least acceptable accuracy, which gives each model a verdict.
        class_shares: The rows' true class shares, by name or in the first leaflet's class order.
        groups: For each row, what it belongs with; or such a column of the rows or the first log.
        ids: The column by which the logs' rows are matched. Without it, they must be in the same order.

    The other arguments are those of `Leaflet.predict`.

    >>> import numpy as np, shiftgauge as sg
    >>> rng = np.random.default_rng(0)
    >>> def logged(strength, y):
    ...     return sg.Predictions(logits=strength * rng.normal(strength * np.eye(3)[y]))
    >>> y, y_new = rng.integers(3, size=(2, 500))
    >>> leaflet = sg.fit_predictions(logged(3, y), y, budget=5)
    >>> sg.compare({"worn": (leaflet, logged(1, y_new)), "sound": (leaflet, logged(3, y_new))}).best
    'sound'
    """
    check_level(level)
    CLASSIFICATION.headline.check_requirement(require)
    running: dict[str, Any] = {"text_column": text_column, "batch_size": batch_size, "device": device}
    running |= {"check_model": check_model, "progress": progress}
    candidates = candidates_of(models, x_new, running, ids, groups)
    groups = _groups(groups, candidates[0], x_new, Run(**running))
    shares = shares_of(class_shares, candidates[0].leaflet.classes)
    alone = {
        one.name: one.leaflet.estimate_predictions(
            one.predictions, level=level, class_shares=_own_shares(one, shares), groups=groups
        )
        for one in candidates
    }
    joint = _recentred(_against_the_pool(candidates, shares), [found.accuracy for found in alone.values()])
    ranked = (
        _ranked(one, alone[one.name], value, require) for one, value in zip(candidates, joint, strict=True)
    )
    ranking = tuple(sorted(ranked, key=lambda model: (-model.accuracy, model.name)))
    best, decisions = ranking[0].name, {one.name: one.decisions for one in candidates}
    differences = tuple(_difference(*pair, alone, decisions) for pair in combinations(ranking, 2))
    tied = tuple(pair.second for pair in differences if pair.first == best and not pair.told_apart)
    ranking = tuple(_with_conflicts(model, ranking, differences, len(decisions[best])) for model in ranking)
    return Comparison(ranking, best, tied, differences, len(decisions[best]), level, require)


def _groups(groups: Any, first: Candidate, x_new: Any, run: Run) -> Any:
    if x_new is None or first.columns or not isinstance(groups, str):
        return named_or_given(groups, first.columns)
    return column_in_data(contents_of(first.leaflet), x_new, groups, run, "groups")


def _own_shares(candidate: Candidate, shares: Floats | None) -> Floats | None:
    return None if shares is None else shares[candidate.places]


def _against_the_pool(candidates: Sequence[Candidate], shares: Floats | None) -> Floats:
    """Each model's accuracy if the pooled posterior were right."""
    classes = len(candidates[0].places)
    rows = at_most(len(candidates[0].rows), most_rows(classes, MAX_LOGGED_ROWS), 0)
    total = np.zeros((len(rows), classes))
    for one in candidates:
        posterior = one.leaflet.posterior(one.predictions.take(rows), class_shares=_own_shares(one, shares))
        total[:, one.places] += np.log(posterior + _LEAST_PROBABILITY)
    pooled = softmax(total / len(candidates))
    return np.array([pooled[np.arange(len(rows)), one.decisions[rows]].mean() for one in candidates])


def _recentred(pooled: Floats, alone: Sequence[float]) -> list[float]:
    """Models share many mistakes, so the pool knows their gaps better than their level."""
    offset = np.clip(np.mean(alone) - pooled.mean(), -pooled.min(), 1 - pooled.max())
    return [float(value) for value in pooled + offset]


def _ranked(one: Candidate, alone: Estimate, value: float, require: float | None) -> RankedModel:
    low, high = min(alone.low, value), max(alone.high, value)
    contents = contents_of(one.leaflet)
    verdict = decide(contents.task.headline, [Claim(low, high)], require).verdict
    return RankedModel(
        one.name,
        value,
        low,
        high,
        alone.accuracy,
        alone.source_accuracy,
        verdict,
        alone.warnings,
        mark_of(contents),
    )


def _with_conflicts(
    model: RankedModel, ranking: Sequence[RankedModel], differences: Sequence[Difference], rows: int
) -> RankedModel:
    """Where two models disagree at most one is right, which caps the sum of their accuracies."""
    lows = {other.name: other.low for other in ranking}
    notices = [
        Notice(
            "disagreement_too_high",
            f"It disagrees with {pair.first!r} on {pair.disagreeing_rows / rows:.0%} of the rows, so both "
            "intervals cannot be right. If these are logs in different orders, match their rows with ids= "
            "(--id-column). Otherwise, run an audit.",
        )
        for pair in differences
        if pair.second == model.name and lows[pair.first] + model.low > 2 - pair.disagreeing_rows / rows
    ]
    return replace(model, warnings=(*notices, *model.warnings))


def _difference(
    first: RankedModel, second: RankedModel, alone: Mapping[str, Estimate], decisions: Mapping[str, Ints]
) -> Difference:
    """The two reaches are joined as if independent, and cut where the disagreement ends."""
    disagreeing = int(np.count_nonzero(decisions[first.name] != decisions[second.name]))
    most = disagreeing / len(decisions[first.name])
    value, a, b = min(first.accuracy - second.accuracy, most), alone[first.name], alone[second.name]
    low = max(value - math.hypot(a.accuracy - a.low, b.high - b.accuracy), 0 - most)
    high = min(value + math.hypot(a.high - a.accuracy, b.accuracy - b.low), most)
    return Difference(first.name, second.name, value, low, high, disagreeing, low > 0)
