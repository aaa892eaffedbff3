"""Setting a model up on some rows: settling what it is when fitting, and recognising it afterwards."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from shiftgauge.core.arrays import Batch, Modality
from shiftgauge.core.classes import class_numbers
from shiftgauge.core.errors import InputError, listed
from shiftgauge.core.notices import Notice
from shiftgauge.core.progress import steps
from shiftgauge.inference.blocks import Sample
from shiftgauge.inference.executors import Executor
from shiftgauge.inference.fingerprint import Fingerprint
from shiftgauge.inference.predictor import Predictor
from shiftgauge.inference.runner import ModelRunner, Observed, joined_observations
from shiftgauge.inference.setup import Fitted, Setup
from shiftgauge.models.base import Hardware, Outputs
from shiftgauge.models.boosters import is_booster
from shiftgauge.models.loading import adapt, resolved
from shiftgauge.models.onnx import OnnxModel
from shiftgauge.models.preprocessing import Preprocessing
from shiftgauge.models.sklearn import predicts_numbers
from shiftgauge.models.unnamed import UnnamedModel, only_numbers
from shiftgauge.shifts.registry import shifts_of

_BATCH_SIZES: dict[Modality, int] = {"image": 32, "text": 32, "signal": 256, "table": 4096}
_GPU_BATCH_SIZE = 128
# Tasks of equal size keep the workers equally busy. It depends on the data alone, so that results do.
_FEWEST_TASKS, _ROWS_PER_TASK = 4, (64, 256)


def predictor_for(
    model: Any,
    modality: Modality,
    preprocessing: Preprocessing,
    hardware: Hardware,
    batch_size: int | None,
    output: str | None = None,
) -> Predictor:
    if batch_size is not None and batch_size < 1:
        raise InputError(f"Expected a batch size of at least 1, got {batch_size}.")
    model = resolved(model)
    adapted = adapt(model, modality, preprocessing, hardware, output)
    usual = _BATCH_SIZES[
        "table" if hasattr(model, "classes_") or is_booster(model) or predicts_numbers(model) else modality
    ]
    if hardware.device not in (None, "cpu"):
        usual = max(usual, _GPU_BATCH_SIZE)
    return Predictor(adapted, batch_size or usual)


def observe_all(runner: ModelRunner, sample: Sample, executor: Executor, progress: bool | None) -> Observed:
    """This thread decodes the next blocks while the executor runs the model on the earlier ones."""
    first = sample.take(np.arange(1))
    # Other shifts take statistics from their block, which therefore stays large.
    alone = isinstance(first, list) or len(first.shape) == 4
    most = int(np.clip(np.ceil(len(sample) / _FEWEST_TASKS), *_ROWS_PER_TASK)) if alone else None
    blocks = list(sample.blocks(np.arange(len(sample)), most))
    parts = executor.map(ModelRunner.observe, (runner,), ((sample.take(rows), rows) for rows in blocks))
    shown = steps(parts, len(blocks), "Running the model", progress if len(blocks) > 1 else False)
    return joined_observations(list(shown))


def recognised(
    fitted: Fitted,
    model: Any,
    second_model: Any,
    like: Batch,
    hardware: Hardware,
    batch_size: int | None,
    check: bool,
) -> tuple[ModelRunner, list[Notice]]:
    """The leaflet's runner, refusing models that are not the ones it was fitted on."""
    setup = setup_of(fitted)
    modality, probes = setup.probes.modality, setup.probes.batch(like)
    notices = []

    def ready(given: Any, fingerprint: Fingerprint, what: str) -> Predictor:
        predictor = predictor_for(
            given, modality, setup.preprocessing, hardware, batch_size, fingerprint.output
        )
        predictor.read_as(fitted.task.head, "as the leaflet is", what)
        predictor = replace(
            predictor, kind=fingerprint.kind, classes=fitted.classes, thresholds=fingerprint.thresholds
        )
        answerable = check and fingerprint.answers is not None
        ask = partial(_answers, probes=probes, what=what) if answerable else lambda each: each.outputs(like)
        predictor = _with_names(predictor, fingerprint, ask)
        if not check or not fingerprint.tells_models_apart(predictor.head):
            notices.append(_unchecked(what, check))
        settle = _checked if check else _trusted
        return settle(predictor, fingerprint, probes, what)

    first, second = ready(model, setup.model, "model"), None
    if second_model is not None and setup.second_model is None:
        notices.append(
            Notice("second_model_unused", "The leaflet has no second model. Fit again to use one.")
        )
    elif second_model is not None and setup.second_model is not None:
        second = ready(second_model, setup.second_model, "second model")
    return ModelRunner(first, second, [shifts_of(modality)[name] for name in setup.mild_shifts]), notices


def _with_names(
    predictor: Predictor, fingerprint: Fingerprint, ask: Callable[[Predictor], Outputs]
) -> Predictor:
    """Read the model's class numbers and labels as fitting did, or as suits another export of it."""
    # Some ONNX files name their classes only in their answers.
    outputs = ask(predictor) if predictor.has_unplaced_labels else None
    if outputs is not None and predictor.has_unplaced_labels:
        predictor.label_names = ()
        if predictor.head.count(outputs.scores.shape[1]) == len(predictor.classes or ()):
            predictor.label_names = predictor.label_names_in(outputs, fingerprint.label_names)
    own, expected = predictor.model.classes or (), predictor.classes or ()
    if only_numbers(predictor.model) and len(own) == len(expected) and not same_classes(own, expected):
        return replace(predictor, model=UnnamedModel(predictor.model))
    return predictor


def _unchecked(what: str, asked: bool) -> Notice:
    cause = ", which gave no telling answers to its synthetic test inputs" if asked else ""
    return Notice(
        "model_unchecked",
        f"The {what} was not checked against the leaflet's{cause}. If it is another, the estimate is wrong.",
    )


def _checked(predictor: Predictor, fingerprint: Fingerprint, probes: Batch, what: str) -> Predictor:
    order = _column_order(predictor, what)
    if fingerprint.answers is None:
        return predictor
    outputs = _answers(predictor, probes, what)
    kind = fingerprint.recognise(predictor.head, outputs, what, order)
    return replace(predictor, kind=kind, use_features=fingerprint.has_features_of(outputs))


def _answers(predictor: Predictor, probes: Batch, what: str) -> Outputs:
    try:
        return predictor.outputs(probes)
    except InputError as error:
        raise InputError(
            f"This {what} cannot take the synthetic test inputs that the leaflet's answered, so it is "
            f"probably another model, or reads another form of data. {error}"
        ) from error


def _trusted(predictor: Predictor, fingerprint: Fingerprint, probes: Batch, what: str) -> Predictor:
    """Take any model with as many classes, but read its scores, names and features for what they are."""
    with suppress(InputError):
        return _checked(predictor, fingerprint, probes, what)
    with suppress(InputError):
        outputs = predictor.outputs(probes)
        kind = fingerprint.likely_kind(predictor.head, outputs)
        predictor = replace(predictor, kind=kind, use_features=fingerprint.has_features_of(outputs))
    own, expected = predictor.model.classes, predictor.classes or ()
    if own and len(own) == len(expected) and not same_classes(own, expected):
        predictor = replace(predictor, model=UnnamedModel(predictor.model))
    _column_order(predictor, what)
    return predictor


def setup_of(fitted: Fitted) -> Setup:
    if fitted.setup is None:
        raise InputError(
            "This leaflet was fitted on logged predictions, so it cannot run or recognise a model. "
            "Give the new data's scores to estimate_predictions (--predictions)."
        )
    return fitted.setup


def same_classes(own: tuple[str, ...], expected: tuple[str, ...]) -> bool:
    return sorted(class_numbers(own, expected)) == list(range(len(expected)))


def _column_order(predictor: Predictor, what: str) -> list[int] | None:
    own, expected = predictor.model.classes, predictor.classes or ()
    if own is None:
        return None
    if not same_classes(own, expected):
        by_place = ", or read its columns by their places with check_model=False (--no-check-model)"
        raise InputError(
            f"The leaflet's classes are {listed(expected)}, but this {what}'s are {listed(own)}. "
            f"Use the model that the leaflet was fitted on{by_place if len(own) == len(expected) else ''}."
        )
    return class_numbers(own, expected)


def conversion_notices(
    predictor: Predictor, preprocessing: Preprocessing, modality: Modality, images: Batch
) -> list[Notice]:
    """Say so when images are brought to a shape that only the network's file asked for."""
    if modality != "image" or not isinstance(predictor.model, OnnxModel):
        return []
    size, channels = predictor.model.image_shape
    changes = []
    if size and not preprocessing.resize and any(image.shape[:2] != size for image in images):
        changes.append(f"resized to {size[0]}×{size[1]}")
    if channels and images[0].shape[2] != channels:
        changes.append("turned grey" if channels == 1 else "given three channels")
    message = (
        f"Images were {' and '.join(changes)}, as the model declares. Check that deployment does the same."
    )
    return [Notice("images_converted", message)] if changes else []
