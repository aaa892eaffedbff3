"""From predictions to a pool."""

import copy
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from shiftgauge.audit.bounds.questions import auditing_of
from shiftgauge.audit.checks import row_numbers
from shiftgauge.audit.leakage import notes as ledger
from shiftgauge.audit.leakage.trained_rows import Marked, trained_on
from shiftgauge.audit.pool import Pool, pool_of, spread
from shiftgauge.core.arrays import Bools, Floats, Ints
from shiftgauge.core.classes import class_numbers
from shiftgauge.core.errors import InputError
from shiftgauge.core.notices import Notice
from shiftgauge.core.predictions import Predictions, TaskName
from shiftgauge.data.memory import is_frame
from shiftgauge.data.streams import is_stored, spooled
from shiftgauge.leaflet.leaflet import Leaflet, contents_of
from shiftgauge.tasks import task_named
from shiftgauge.tasks.auditing import Candidates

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
    predictions: Predictions, name: str, cap: float | None, leaflet: Guide | None, exclusions: Exclusions
) -> tuple[Pool, list[Notice]]:
    included, trained, notices = _chosen_rows([predictions], exclusions)
    if leaflet is not None and not predictions.named:
        predictions = predictions.aligned(leaflet.classes)
    auditing = auditing_of(name, predictions.task, predictions.classes, cap)
    reference = contents_of(leaflet).reference if isinstance(leaflet, Leaflet) else None
    guided = leaflet is not None and len(predictions) >= FEWEST_FOR_LEAFLET
    audited = predictions.take(included)
    parts = auditing.candidates(
        audited, reference, (lambda: _posterior(predictions, leaflet)[included]) if guided else None
    )
    answers, (places, length) = auditing.answers(audited), places_of(predictions)
    decisions = answers if auditing.by_class else np.zeros((1, len(audited)), dtype=np.intp)
    pool = pool_of(
        predictions.classes, predictions.named, decisions, places[included], length, parts, trained
    )
    if auditing.by_class:
        return pool, notices
    outputs, cap = spread(answers, places[included], length), cap and float(cap)
    return pool.model_copy(update={"task": predictions.task, "outputs": outputs, "cap": cap}), notices


def _posterior(predictions: Predictions, leaflet: Any) -> Floats:
    """With its columns in the predictions' order."""
    posterior: Floats = leaflet.posterior(predictions.aligned(leaflet.classes))
    return posterior[:, class_numbers(predictions.classes, leaflet.classes)]


def is_by_class(predictions: Predictions) -> bool:
    return task_named(predictions.task).auditing.by_class


def paired_pool(first: Predictions, second: Predictions, exclusions: Exclusions) -> tuple[Pool, list[Notice]]:
    if not (is_by_class(first) and is_by_class(second)):
        raise InputError(
            f"A paired audit is of two classifiers, got {first.task} and {second.task} predictions. Audit "
            "one model and give its labels to `compare`, or grade both models' rows in a PairedMeanAudit."
        )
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


def whole_pool(
    scores: Any, classes: Sequence[str] | None = None, task: TaskName | None = None
) -> Predictions:
    """`Predictions` as they are, or a log's, with each row under its number in the table."""
    if isinstance(scores, Predictions):
        return scores
    from shiftgauge.data.logged import Log, read_predictions

    if is_stored(scores) or is_frame(scores):
        scores = read_predictions(scores, task=task)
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
    if not all(map(is_by_class, scores)):
        if notes is not None:
            raise InputError("Notes are of classifiers that `train` made. Name learned rows with exclude=.")
        return included_rows(places, length, exclude, places[:0]), 0, []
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
