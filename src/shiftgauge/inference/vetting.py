"""Making sure, when fitting, that what is read from a model is what the model itself says."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from shiftgauge.core.arrays import Batch
from shiftgauge.core.classes import UNKNOWN, class_numbers
from shiftgauge.core.errors import InputError, listed
from shiftgauge.core.notices import Notice
from shiftgauge.core.predictions import Predictions
from shiftgauge.data.memory import take
from shiftgauge.inference.fingerprint import same_scores
from shiftgauge.inference.predictor import Predictor
from shiftgauge.inference.runner import ModelRunner
from shiftgauge.models.base import Choice, Outputs
from shiftgauge.models.onnx import OnnxModel
from shiftgauge.models.outputs import joined
from shiftgauge.models.unnamed import UnnamedModel, only_numbers
from shiftgauge.tasks.head import Head

_ROWS_ALONE = 4


def introduce(
    runner: ModelRunner, rows: Batch, labels: Any, stated: tuple[str, ...] | None, output: str | None
) -> list[Notice]:
    """A first look at each model: are these its scores, and are its 0, 1, 2 names or only places?"""
    notices = _introduce(runner.first, rows, labels, stated, output)
    if runner.second is not None:  # It may be of another kind, so it need not have that output.
        _introduce(runner.second, rows, labels, stated, None)
    return notices


def _introduce(
    predictor: Predictor, rows: Batch, labels: Any, stated: tuple[str, ...] | None, output: str | None
) -> list[Notice]:
    choice = predictor.outputs(rows).choice
    own, names = predictor.model.classes, stated or predictor.head.label_names(labels)
    if output is not None and (choice is None or choice.name != output):
        offered = (
            listed(choice.widths)
            if choice and choice.widths
            else "just one, so leave out output= (--output-name)"
        )
        raise InputError(
            f"The model has no output {output!r} that could hold scores. Its outputs: {offered}."
        )
    notices = _guess_notices(predictor.head, choice, len(own or names)) if choice and choice.guessed else []
    if own and only_numbers(predictor.model):
        unknown = [place == UNKNOWN for place in class_numbers(names, own)]
        if any(unknown) if stated else all(unknown):
            predictor.model = UnnamedModel(predictor.model)
    return notices


def _guess_notices(head: Head, choice: Choice, classes: int) -> list[Notice]:
    """The first output is taken only where no other suits the number of classes better."""
    width, classes = choice.widths[choice.name], head.count(max(classes, 1))
    rivals = {name: other for name, other in choice.widths.items() if name != choice.name and other}
    advice = "Name the one that holds the scores with output= (--output-name)."
    misfit = width and head.count(width) != classes
    if misfit and any(classes <= head.count(other) < max(width, classes + 1) for other in rivals.values()):
        sizes = ", ".join(f"{name!r} ({other} wide)" for name, other in choice.widths.items() if other)
        wanted = f"scores for {classes} classes" if classes > 1 else "one number a row"
        raise InputError(f"Expected {wanted}, and the model gives {sizes}. {advice}")
    alike = [name for name, other in rivals.items() if other == width]
    message = f"The output {choice.name!r} was taken for the scores, but {listed(alike)} would fit too."
    return [Notice("output_assumed", f"{message} {advice}")] if alike else []


def vetted(predictor: Predictor, rows: Batch, predictions: Predictions) -> list[Notice]:
    """Hold a settled model against its library's own call, against itself row by row, and its decisions."""
    model = predictor.model.named if isinstance(predictor.model, UnnamedModel) else predictor.model
    against = predictor.head.contradictions(predictions)
    if against and isinstance(model, OnnxModel):
        raise InputError(
            f"{against[0].message} skl2onnx writes a two-class SVC that way: pass the estimator itself, or "
            "export one that has predict_proba. Otherwise give the columns' true order with classes= "
            "(--classes), or name another output with output= (--output-name)."
        )
    if hasattr(model, "own_answer"):
        _check_own_answer(predictor, model, model.own_answer, rows)
    return against + _batch_notices(predictor, rows)


def _check_own_answer(
    predictor: Predictor, model: Any, own_answer: Callable[[Batch], Outputs | None], rows: Batch
) -> None:
    try:
        own = own_answer(rows)
    except Exception:  # The user's model may raise anything, and then there is nothing to compare.
        return
    if own is None or _agree(predictor, own, model(rows), len(rows)):
        return
    if _agree(
        predictor, own, own_answer(rows), len(rows)
    ):  # One that answers at random cannot be compared either.
        raise InputError(
            f"On {len(rows)} labelled rows, the model's own call does not give the scores and decisions that "
            "its parts give. Pass a function that calls it and returns its scores or numbers."
        )


def _agree(predictor: Predictor, own: Outputs, found: Any, rows: int) -> bool:
    decided = own.decisions is None or np.array_equal(own.decisions, found.decisions)
    return decided and same_scores(predictor.head, predictor.read(own, rows), predictor.read(found, rows))


def _batch_notices(predictor: Predictor, rows: Batch) -> list[Notice]:
    if len(rows) < _ROWS_ALONE:
        return []
    with suppress(InputError):  # Some models cannot take a single row.
        together = predictor.outputs(rows)._replace(kind=predictor.kind)
        alone = joined([predictor.outputs(take(rows, np.array([row]))) for row in range(_ROWS_ALONE)])
        first = together._replace(scores=together.scores[:_ROWS_ALONE])
        if not same_scores(predictor.head, first, alone._replace(kind=predictor.kind)):
            message = (
                "A row's scores change with the other rows in its batch, or at random, so the results do "
                "too. Turn off what causes that, or use the batch_size= (--batch-size) of deployment."
            )
            return [Notice("batch_dependent", message)]
    return []
