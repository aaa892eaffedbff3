"""From predictions to a pool."""

import copy
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from shiftgauge.audit.bounds.questions import audited_metric
from shiftgauge.audit.checks import row_numbers
from shiftgauge.audit.leakage import notes as ledger
from shiftgauge.audit.leakage.trained_rows import Marked, trained_on
from shiftgauge.audit.pool import Candidates, Pool, pool_of
from shiftgauge.core.arrays import Bools, Floats, Ints
from shiftgauge.core.classes import class_numbers
from shiftgauge.core.errors import InputError
from shiftgauge.core.notices import Notice
from shiftgauge.core.predictions import Predictions
from shiftgauge.data.memory import is_frame
from shiftgauge.data.streams import is_stored, spooled

_LEAFLET_SHARE = 0.5
# A leaflet cannot read a handful of rows, and an audit labels them all anyway.
FEWEST_FOR_LEAFLET = 20


class Guide(Protocol):
    """The part of a leaflet that an audit uses."""

    @property
    def classes(self) -> tuple[str, ...]: ...

    def posterior(self, predictions: Predictions) -> Floats: ...


class Exclusions(NamedTuple):
    """The options of an audit that leave rows out."""

    exclude: Any
    models: Sequence[Any]
    data: Any
    notes: Any


def single_pool(
    predictions: Predictions, name: str, leaflet: Guide | None, exclusions: Exclusions
) -> tuple[Pool, list[Notice]]:
    included, trained, notices = _chosen_rows([predictions], exclusions)
    if leaflet is not None and not predictions.named:
        predictions = predictions.aligned(leaflet.classes)
    metric = audited_metric(name, predictions.classes)
    places, length = places_of(predictions)
    chosen = predictions.decisions if metric.place is None else np.full(len(predictions), metric.place)
    log_odds = _log_odds(predictions, chosen, leaflet)[included]
    decisions = predictions.decisions[included]
    given = decisions == chosen[included]
    if metric.kind == "precision" and not given.any():
        raise InputError(
            f"The model gave no row to {metric.about!r}, so that class has no precision. "
            "Audit its recall instead."
        )
    sides = [given, ~given] if metric.kind == "recall" else [given]
    parts = [Candidates(members, log_odds) for members in sides]
    classes, named = predictions.classes, predictions.named
    return pool_of(classes, named, decisions[None], places[included], length, parts, trained), notices


def paired_pool(first: Predictions, second: Predictions, exclusions: Exclusions) -> tuple[Pool, list[Notice]]:
    (places, length), (other_places, other_length) = places_of(first), places_of(second)
    if length != other_length or not np.array_equal(places, other_places):
        raise InputError(
            f"Expected both models' predictions for the same rows, got {len(first):,} rows and "
            f"{len(second):,}, or different rows skipped. Run both on the same data."
        )
    included, trained, notices = _chosen_rows([first, second], exclusions)
    if second.named and not first.named:
        first = first.aligned(second.classes, "second model")
    second = second.aligned(first.classes, "first model")
    rows, both = np.arange(len(first)), first.probabilities + second.probabilities + 1e-9
    log_odds = np.log(both[rows, first.decisions] / both[rows, second.decisions])[included]
    decisions = np.stack([first.decisions, second.decisions])[:, included]
    disputed = Candidates(decisions[0] != decisions[1], log_odds)
    pool = pool_of(first.classes, first.named, decisions, places[included], length, [disputed], trained)
    return pool, notices


def whole_pool(scores: Any, classes: Sequence[str] | None = None) -> Predictions:
    """`Predictions` as they are, or a log's, with each row under its number in the table."""
    if isinstance(scores, Predictions):
        return scores
    from shiftgauge.data.logged import Log, read_predictions

    if is_stored(scores) or is_frame(scores):
        scores = read_predictions(scores)
    if not isinstance(scores, Log):
        raise InputError(
            f"Expected Predictions, got {type(scores).__name__}. Wrap the scores, as in "
            "Predictions(probabilities=p), or read a table of them with read_predictions(path)."
        )
    if len(scores.rows) < scores.total_rows:
        raise InputError("An audit speaks of every row, but this log is a sample. Read it without max_rows.")
    predictions = copy.copy((scores.aligned(classes) if classes else scores).predictions)
    if scores.skipped:
        predictions.kept = np.isin(np.arange(scores.total_rows + scores.skipped), scores.rows)
    return predictions


def places_of(predictions: Predictions) -> tuple[Ints, int]:
    """The rows' numbers before `skip_bad` dropped any, and how many rows there were."""
    if predictions.kept is None:
        return np.arange(len(predictions)), len(predictions)
    return np.flatnonzero(predictions.kept), len(predictions.kept)


def _chosen_rows(scores: Sequence[Predictions], exclusions: Exclusions) -> tuple[Bools, int, list[Notice]]:
    """Which rows are audited, how many a model is known to have learned from, and doubts about that."""
    exclude, models, data, notes = exclusions
    if bool(models) == (data is None):
        raise InputError(
            "Expected the model and data= together, or neither. The model knows its rows in the data."
        )
    (places, length), data = places_of(scores[0]), spooled(data)
    scored = ledger.Scored(scores, places, length)
    noted = ledger.named_rows(notes, scored)
    found = [places[:0], *noted.values(), *(trained_on(model, data, length) for model in models)]
    found += [places[each.trained_on] for each in scores if isinstance(each, Marked)]
    trained = np.intersect1d(np.concatenate(found), places)
    included = included_rows(places, length, exclude, trained)
    return included, len(trained), [*ledger.unmatched(noted), *ledger.unnamed(scored, places[included])]


def included_rows(places: Ints, length: int, exclude: Any, trained: Ints) -> Bools:
    excluded = row_numbers(() if exclude is None else exclude, "exclude")
    beyond = excluded[(excluded < 0) | (excluded >= length)]
    if len(beyond):
        raise InputError(f"Cannot exclude row {beyond[0]}: the rows are numbered from 0 to {length - 1}.")
    if len(trained) and len(trained) == len(places):
        raise InputError(
            "The model learned from every one of these rows, so none can test it. Audit other rows."
        )
    included = ~np.isin(places, excluded) & ~np.isin(places, trained)
    if not included.any():
        raise InputError("There are no rows to audit. Pass at least one that is not excluded.")
    return included


def _log_odds(predictions: Predictions, chosen: Ints, leaflet: Guide | None) -> Floats:
    """The label-free log-odds that each row belongs to its `chosen` class."""
    models = [predictions] if predictions.second is None else [predictions, predictions.second]
    own = np.mean([_odds_of(model.log_probabilities, chosen) for model in models], axis=0)
    if leaflet is None or len(predictions) < FEWEST_FOR_LEAFLET:
        return np.asarray(own)
    posterior = leaflet.posterior(predictions.aligned(leaflet.classes))
    places = np.array(class_numbers(predictions.classes, leaflet.classes))
    corrected = _odds_of(np.log(np.nan_to_num(posterior).clip(1e-9, 1)), places[chosen])
    return np.asarray(_LEAFLET_SHARE * corrected + (1 - _LEAFLET_SHARE) * own)


def _odds_of(log_probabilities: Floats, chosen: Ints) -> Floats:
    rows = np.arange(len(chosen))
    others = np.exp(log_probabilities)
    others[rows, chosen] = 0
    return np.asarray(np.maximum(log_probabilities[rows, chosen], -100) - np.log(others.sum(axis=1) + 1e-40))
