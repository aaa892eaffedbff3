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
from shiftgauge.tasks.classification.shares import shares_of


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
    """Rank models by their estimated accuracy on the same rows, with whatever labels there are.

    The gaps between them are read from the geometric mean of their label-free posteriors, and from
    the labelled rows on which they disagree. Their mean is that of their own estimates. docs/compare.md
    gives the intervals.

    Args:
        models: By name, `(leaflet, model)` or `(leaflet, model, second_model)`. A leaflet may be a path.
        x_new: The rows. Without them, each model is its logged `Predictions` or predictions table.
        labels: As for `Leaflet.estimate`. Row numbers and columns are those of the rows or the first log.
        audit: An audit of any of the models or a paired one of two, or its path. Its labels serve all.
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
    run = replace(Run.among(locals()), label_column=column_named(labels))
    x_new = spooled(x_new)
    candidates = candidates_of(models, x_new, run, ids, groups)
    first, metric = candidates[0], contents_of(candidates[0].leaflet).task.headline
    metric.check_requirement(require)
    data = next(iter(models.values()))[1] if x_new is None else x_new
    known = labels_of(candidates, GivenLabels.of(labels, audit, data, contents_of(first.leaflet)), level)
    groups, shares = _groups(groups, first, x_new, run), shares_of(class_shares, first.leaflet.classes)
    leads = Leads(candidates, known, shares, groups, level)
    return _comparison(leads, strictest_of(metric, require, known.require))


def _comparison(leads: Leads, require: float | None) -> Comparison:
    candidates, known, alone = leads.candidates, leads.labels, leads.own_estimates()
    values = _recentred(leads.gaps, [found.accuracy for found in alone])
    ranked = (_ranked(*model, known, require) for model in zip(candidates, alone, values, strict=True))
    ranking = tuple(sorted(ranked, key=lambda model: (-model.accuracy, model.name)))
    best, decisions = ranking[0].name, {one.name: one.decisions for one in candidates}
    differences = tuple(_difference(*pair, leads, decisions) for pair in combinations(ranking, 2))
    tied = tuple(pair.second for pair in differences if pair.first == best and not pair.told_apart)
    rows, labelled = len(decisions[best]), len(known.rows)
    ranking = tuple(_with_conflicts(model, ranking, differences, rows) for model in ranking)
    return Comparison(ranking, best, tied, differences, rows, leads.level, require, labelled, known.notices)


def _groups(groups: Any, first: Candidate, x_new: Any, run: Run) -> Ints | None:
    """A number for each compared row."""
    columns = first.columns
    if x_new is not None and not columns and isinstance(groups, str):
        columns = open_new(setup_of(contents_of(first.leaflet)), x_new, [groups], run).extras
    found = first.given.selection.groups(named_or_given(groups, columns))
    return None if found is None else found[1]


def _recentred(gaps: Floats, alone: Sequence[float]) -> list[float]:
    """Models share many mistakes, so together they show their gaps better than their level."""
    return [float(value) for value in gaps + np.clip(np.mean(alone), -gaps.min(), 1 - gaps.max())]


def _ranked(
    one: Candidate, alone: Estimate, value: float, known: Labels, require: float | None
) -> RankedModel:
    rows, right, contents = len(one.rows), int(known.right(one).sum()), contents_of(one.leaflet)
    span = Span(alone.accuracy, alone.low, alone.high).at(value)
    if sure := known.guarantees.get((one.name,)):
        span = span.within(sure.low, sure.high)
    span = span.within(right / rows, (right + rows - len(known.rows)) / rows)
    verdict = decide(contents.task.headline, [Claim(span.low, span.high)], require).verdict
    # The comparison itself warns of the labels, as they were given.
    warnings = [note for note in alone.warnings if note.code != "unknown_label" or note in contents.warnings]
    warnings += [note for note in one.given.selection.notices if note.code == "rows_skipped"]
    source, mark = alone.source_accuracy, mark_of(contents)
    return RankedModel(one.name, *span, alone.accuracy, source, verdict, tuple(warnings), mark)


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
    first: RankedModel, second: RankedModel, leads: Leads, decisions: Mapping[str, Ints]
) -> Difference:
    disagreeing, lead = (
        int((decisions[first.name] != decisions[second.name]).sum()),
        leads.of(first.name, second.name),
    )
    value = min(max(first.accuracy - second.accuracy, lead.low), lead.high)
    return Difference(first.name, second.name, value, lead.low, lead.high, disagreeing, lead.low > 0)
