"""Judging every model against one shared guess at the labels."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from shiftgauge.comparison.candidates import Candidate, candidates_of
from shiftgauge.comparison.labels import Labels, labels_of
from shiftgauge.comparison.leads import Leads
from shiftgauge.comparison.pairing import Span
from shiftgauge.comparison.result import Comparison, Difference, RankedModel, mark_of
from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.core.notices import Notice
from shiftgauge.data import spooled
from shiftgauge.estimation.result import Estimate
from shiftgauge.estimation.verdicts import Claim, check_level, decide, strictest_of
from shiftgauge.inference.new_data import Run, open_new
from shiftgauge.inference.running import setup_of
from shiftgauge.inference.selection import named_or_given
from shiftgauge.leaflet.given_labels import GivenLabels, column_named
from shiftgauge.leaflet.leaflet import contents_of
from shiftgauge.tasks import Metric


def compare(
    models: Mapping[str, Sequence[Any]],
    x_new: Any = None,
    *,
    labels: Any = None,
    audit: Any = None,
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
    """Rank models of one task on the same rows, with whatever labels there are.

    The metric is the task's own: accuracy, mean absolute error or micro F1. The gaps between the models are
    read from their leaflets, and from the labelled rows on which they disagree. Their level is that of their
    own estimates. docs/compare.md gives the intervals.

    Args:
        models: By name, `(leaflet, model)` or `(leaflet, model, second_model)`. A leaflet may be a path.
        x_new: The rows. Without them, each model is its logged `Predictions` or predictions table.
        labels: As for `Leaflet.estimate`. Row numbers and columns are those of the rows or the first log.
        audit: An audit of any of the models or a paired one of two, or its path. Its labels serve all.
        require: The worst acceptable value, which gives each model a verdict.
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
    run = replace(Run.among(locals()), label_column=column_named(labels))
    x_new = spooled(x_new)
    candidates = candidates_of(models, x_new, run, ids, groups)
    first, metric = candidates[0], candidates[0].task.headline
    metric.check_requirement(require)
    data = next(iter(models.values()))[1] if x_new is None else x_new
    known = labels_of(candidates, GivenLabels.of(labels, audit, data, contents_of(first.leaflet)), level)
    groups, shares = (
        _groups(groups, first, x_new, run),
        first.task.shares(class_shares, first.leaflet.classes),
    )
    leads = Leads(candidates, known, shares, groups, level)
    return _comparison(leads, strictest_of(metric, require, known.require))


def _comparison(leads: Leads, require: float | None) -> Comparison:
    known, alone, metric = leads.labels, list(leads.own_estimates.values()), leads.task.headline
    values = _recentred(leads.gaps, alone, metric)
    ranked = (_ranked(*model, known, require) for model in zip(leads.candidates, alone, values, strict=True))
    ranking = tuple(sorted(ranked, key=lambda model: (-metric.goodness(model.value), model.name)))
    best, rows = ranking[0].name, len(leads.candidates[0].rows)
    differences = tuple(_difference(*pair, leads) for pair in combinations(ranking, 2))
    tied = tuple(pair.second for pair in differences if pair.first == best and not pair.told_apart)
    ranking = tuple(_with_conflicts(model, differences, leads) for model in ranking)
    asked = rows, leads.level, require, len(known.rows), known.notices, leads.task.name, metric.name
    return Comparison(ranking, best, tied, differences, *asked)


def _groups(groups: Any, first: Candidate, x_new: Any, run: Run) -> Ints | None:
    """A number for each compared row."""
    columns = first.columns
    if x_new is not None and not columns and isinstance(groups, str):
        columns = open_new(setup_of(contents_of(first.leaflet)), x_new, [groups], run).extras
    found = first.given.selection.groups(named_or_given(groups, columns))
    return None if found is None else found[1]


def _recentred(gaps: Floats, alone: Sequence[Estimate], metric: Metric) -> list[float]:
    """Models share many mistakes, so together they show their gaps better than their level."""
    values, widths = np.transpose([(one.value, one.high - one.low) for one in alone])
    gaps, (least, most) = gaps if metric.higher_is_better else -gaps, metric.bounds
    # Where the metric has no ceiling, the doubt about one broken model would swamp the others' values.
    weights = None if np.isfinite(most) or not widths.min() else (widths.min() / widths) ** 2
    level = np.clip(np.average(values - gaps, weights=weights), least - gaps.min(), most - gaps.max())
    return [float(value) for value in gaps + level]


def _ranked(
    one: Candidate, alone: Estimate, value: float, known: Labels, require: float | None
) -> RankedModel:
    metric, contents = one.task.headline, contents_of(one.leaflet)
    span = Span(alone.value, alone.low, alone.high).at(value)
    if sure := known.guarantees.get((one.name,)):
        span = span.within(sure.low, sure.high)
    span = span.within(*one.task.comparing.limits(known.losses(one), len(one.rows)))
    if len(known.rows) == len(one.rows):
        span = Span(*[known.measured(one)] * 3)
    verdict = decide(metric, [Claim(span.low, span.high)], require).verdict
    # The comparison itself warns of the labels, as they were given.
    warnings = [note for note in alone.warnings if note.code != "unknown_label" or note in contents.warnings]
    warnings += [note for note in one.given.selection.notices if note.code == "rows_skipped"]
    return RankedModel(
        one.name,
        None if alone.accuracy is None else span.value,
        span.low,
        span.high,
        alone.value,
        alone.source_accuracy,
        verdict,
        tuple(warnings),
        mark_of(contents),
        span.value,
        alone.source_value,
    )


def _with_conflicts(model: RankedModel, differences: Sequence[Difference], leads: Leads) -> RankedModel:
    """Two models' losses on a row add up to at least how far apart they are there."""
    worst = {name: leads.loss(found).high for name, found in leads.own_estimates.items()}
    notices = [
        Notice(
            "disagreement_too_high",
            f"It disagrees with {pair.first!r} so much that both intervals cannot be right. If these are "
            "logs in different orders, match their rows with ids= (--id-column). Otherwise, run an audit.",
        )
        for pair in differences
        if pair.second == model.name
        and (worst[pair.first] + worst[pair.second]) * (1 + 1e-9)
        < leads.apart(*leads.named(pair.first, pair.second)).mean()
    ]
    return replace(model, warnings=(*notices, *model.warnings))


def _difference(first: RankedModel, second: RankedModel, leads: Leads) -> Difference:
    (a, b), lead, metric = (
        leads.named(first.name, second.name),
        leads.of(first.name, second.name),
        leads.task.headline,
    )
    value = min(max(metric.goodness(first.value) - metric.goodness(second.value), lead.low), lead.high)
    disagreeing, bound = (
        int(np.count_nonzero(leads.apart(a, b))),
        leads.task.comparing.bound(a.aligned, b.aligned),
    )
    return Difference(first.name, second.name, value, lead.low, lead.high, disagreeing, lead.low > 0, bound)
