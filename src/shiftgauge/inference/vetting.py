"""Making sure, when fitting, that what is read from a model is what the model itself says."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from scipy.stats import rankdata

from shiftgauge.core.arrays import Batch
from shiftgauge.core.classes import UNKNOWN, class_numbers, distinct_names
from shiftgauge.core.errors import InputError, listed
from shiftgauge.core.notices import Notice
from shiftgauge.core.predictions import Predictions
from shiftgauge.data.memory import take
from shiftgauge.inference.fingerprint import same_scores
from shiftgauge.inference.runner import ModelRunner
from shiftgauge.models.base import Choice, Outputs
from shiftgauge.models.classifier import Classifier
from shiftgauge.models.onnx import OnnxModel
from shiftgauge.models.outputs import checked, joined
from shiftgauge.models.unnamed import UnnamedModel, only_numbers

_ROWS_ALONE = 4
_SURE = 3  # Standard errors.


def introduce(
    runner: ModelRunner, rows: Batch, labels: Any, stated: tuple[str, ...] | None, output: str | None
) -> list[Notice]:
    """A first look at each model: are these its scores, and are its 0, 1, 2 names or only places?"""
    notices = _introduce(runner.first, rows, labels, stated, output)
    if runner.second is not None:  # It may be of another kind, so it need not have that output.
        _introduce(runner.second, rows, labels, stated, None)
    return notices


def _introduce(
    classifier: Classifier, rows: Batch, labels: Any, stated: tuple[str, ...] | None, output: str | None
) -> list[Notice]:
    choice = classifier.outputs(rows).choice
    own, names = classifier.model.classes, stated or [name for name in distinct_names(labels)[0] if name]
    if output is not None and (choice is None or choice.name != output):
        offered = (
            listed(choice.widths)
            if choice and choice.widths
            else "just one, so leave out output= (--output-name)"
        )
        raise InputError(
            f"The model has no output {output!r} that could hold scores. Its outputs: {offered}."
        )
    notices = _guess_notices(choice, len(own or names)) if choice and choice.guessed else []
    if own and only_numbers(classifier.model):
        unknown = [place == UNKNOWN for place in class_numbers(names, own)]
        if any(unknown) if stated else all(unknown):
            classifier.model = UnnamedModel(classifier.model)
    return notices


def _guess_notices(choice: Choice, classes: int) -> list[Notice]:
    """The first output is taken only where no other suits the number of classes better."""
    width, classes = choice.widths[choice.name], max(classes, 2)
    rivals = {name: other for name, other in choice.widths.items() if name != choice.name and other}
    advice = "Name the one that holds the class scores with output= (--output-name)."
    misfit = width and max(width, 2) != classes
    if misfit and any(classes <= max(other, 2) < max(width, classes + 1) for other in rivals.values()):
        sizes = ", ".join(f"{name!r} ({other} wide)" for name, other in choice.widths.items() if other)
        raise InputError(f"Expected scores for {classes} classes, and the model gives {sizes}. {advice}")
    alike = [name for name, other in rivals.items() if other == width]
    message = f"The output {choice.name!r} was taken for the scores, but {listed(alike)} would fit too."
    return [Notice("output_assumed", f"{message} {advice}")] if alike else []


def vetted(classifier: Classifier, rows: Batch, predictions: Predictions) -> list[Notice]:
    """Hold a settled model against its library's own call, against itself row by row, and its decisions."""
    model = classifier.model.named if isinstance(classifier.model, UnnamedModel) else classifier.model
    against = contradiction_notices(predictions)
    if against and isinstance(model, OnnxModel):
        raise InputError(
            f"{against[0].message} skl2onnx writes a two-class SVC that way: pass the estimator itself, or "
            "export one that has predict_proba. Otherwise give the columns' true order with classes= "
            "(--classes), or name another output with output= (--output-name)."
        )
    if hasattr(model, "own_answer"):
        _check_own_answer(model, model.own_answer, rows)
    return against + _batch_notices(classifier, rows)


def _check_own_answer(model: Any, own_answer: Callable[[Batch], Outputs | None], rows: Batch) -> None:
    try:
        own = own_answer(rows)
    except Exception:  # The user's model may raise anything, and then there is nothing to compare.
        return
    if own is None or _agree(own, model(rows), len(rows)):
        return
    if _agree(own, own_answer(rows), len(rows)):  # One that answers at random cannot be compared either.
        raise InputError(
            f"On {len(rows)} labelled rows, the model's own call does not give the scores and decisions that "
            "its parts give. Pass a function that calls it and returns its class scores."
        )


def _agree(own: Outputs, found: Any, rows: int) -> bool:
    decided = own.decisions is None or np.array_equal(own.decisions, found.decisions)
    return decided and same_scores(checked(own, rows), checked(found, rows))


def _batch_notices(classifier: Classifier, rows: Batch) -> list[Notice]:
    if len(rows) < _ROWS_ALONE:
        return []
    with suppress(InputError):  # Some models cannot take a single row.
        together = classifier.outputs(rows)._replace(kind=classifier.kind)
        alone = joined([classifier.outputs(take(rows, np.array([row]))) for row in range(_ROWS_ALONE)])
        first = together._replace(scores=together.scores[:_ROWS_ALONE])
        if not same_scores(first, alone._replace(kind=classifier.kind)):
            message = (
                "A row's scores change with the other rows in its batch, or at random, so the results do "
                "too. Turn off what causes that, or use the batch_size= (--batch-size) of deployment."
            )
            return [Notice("batch_dependent", message)]
    return []


def contradiction_notices(predictions: Predictions) -> list[Notice]:
    """At any threshold, the rows given a class score higher for it than the rest: a rank-sum test."""
    rows, top = len(predictions), predictions.log_probabilities.argmax(axis=1)
    agreeing = predictions.decisions == top
    opposed = rows >= _ROWS_ALONE and not agreeing.any()  # Too few rows for the test may still show this.
    for place in np.unique(predictions.decisions[~agreeing]):
        chosen = predictions.decisions == place
        count, ranks = int(chosen.sum()), rankdata(predictions.log_probabilities[:, place])
        error = np.sqrt(count * (rows - count) * (rows + 1) / 12)
        if count * (rows + 1) / 2 - ranks[chosen].sum() > _SURE * error or (opposed and count < rows):
            message = (
                f"The model's scores run against its own decisions: the rows that it calls "
                f"{predictions.classes[place]!r} score lower for that class than the other rows do."
            )
            return [Notice("scores_against_decisions", message)]
    return []
