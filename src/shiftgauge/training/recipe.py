"""From the user's data and options to a trained network."""

from collections.abc import Sequence
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from shiftgauge.audit.leakage.trained_rows import TrainedRows, stages_of
from shiftgauge.core.arrays import Modality
from shiftgauge.core.checks import positive, whole
from shiftgauge.core.classes import class_names
from shiftgauge.core.errors import InputError, listed
from shiftgauge.core.notices import Notice
from shiftgauge.data import Dataset, open_data
from shiftgauge.models.preprocessing import Preprocessing, preprocessing_of
from shiftgauge.models.pytorch import device_named
from shiftgauge.storage.files import PathLike
from shiftgauge.training.bayes.flipout import Flipout
from shiftgauge.training.building import Blueprint, Network
from shiftgauge.training.examples import (
    Examples,
    Form,
    classes_among,
    examples_of,
    label_column_of,
    labels_of,
    read_examples,
)
from shiftgauge.training.job import Job
from shiftgauge.training.loop import Schedule, objective_among
from shiftgauge.training.method import Method
from shiftgauge.training.methods.dropout import MCDropout
from shiftgauge.training.seeding import generator
from shiftgauge.training.target import read_target
from shiftgauge.training.trained import Trained, TrainingRecord

_HELD_OUT = 0.1


def train(
    x: Any,
    y: Any = None,
    *,
    network: Network = None,
    method: Method | Sequence[Method] = (),
    members: int = 1,
    steps: int = 2000,
    batch_size: int = 64,
    learning_rate: float = 0.003,
    weight_decay: float = 0.01,
    validation: Any = None,
    patience: int | None = None,
    check_every: int = 100,
    checkpoint: PathLike | None = None,
    target: Any = None,
    audit: Any = None,
    target_share: float = 0.1,
    classes: Sequence[Any] | None = None,
    modality: Modality | None = None,
    label_column: str | None = None,
    resize: int | Sequence[int] | None = None,
    mean: float | Sequence[float] | None = None,
    std: float | Sequence[float] | None = None,
    skip_bad: bool = False,
    precision: str = "float32",
    device: str = "cpu",
    seed: int = 0,
    progress: bool | None = None,
) -> Trained:
    """Train a classifier of images, signals or tables of numbers, with AdamW and a cosine schedule.

    The model remembers the rows that it learned from, for audits to leave out; see docs/training.md.

    Args:
        x: Rows or a path, as for `fit`.
        y: The labels, unless `x` holds them.
        network: A module, which is copied, or a function that builds one. By default, `small_network`.
        method: One method, or several that combine. By default, ERM.
        members: Train this many networks from different seeds, and average their probabilities.
        validation: Source rows to score at each check: a share of `x` to hold out, `(x, y)`, or a path.
        patience: Stop after this many checks without a lower validation loss, and keep the best weights.
            Without `validation`, a tenth of `x` is held out.
        check_every: The steps from one check and checkpoint to the next.
        checkpoint: A file that is written at each check. If it exists, the run resumes from it.
        target: Labelled rows of the new domain, as `(x, y)` or a path. With `audit`, that audit's pool.
        audit: An audit, its file, or a list of those, whose labelled rows to train on.
        target_share: The least share of each batch that comes from the target.
        classes: The names of the network's outputs. By default, the data's list or its sorted labels.
        resize: Height and width. Images are resized once, before any augmentation.
        mean: With `std`, normalises images in a layer before the network, so `fit` needs neither.
        skip_bad: Leave out a folder's unreadable images.
        precision: "float32", or "bfloat16" for the network's products.
        seed: Fixes every random choice, and leaves the global generators as they were.

    >>> train([[0.0], [1.0]] * 8, ["low", "high"] * 8, steps=20).accuracy([[0.1], [0.9]], ["low", "high"])
    1.0
    """
    whole(seed, "seed", 0)
    whole(members, "members")
    schedule = Schedule(
        steps, batch_size, learning_rate, weight_decay, precision, check_every, patience, target_share
    )
    methods, place, preprocessing = (
        methods_of(method),
        device_named(device),
        preprocessing_of(resize, mean, std),
    )
    data = open_data(x, modality=modality, label_column=label_column_of(x, label_column), skip_bad=skip_bad)
    form, labels = form_of(data, preprocessing), labels_of(data, y, "training data")
    names = classes_of(classes, data, labels)
    examples = examples_of(data, labels, form, names, "training data")
    validation = _HELD_OUT if validation is None and patience is not None else validation
    if isinstance(validation, Real):
        examples, validation = _split(examples, float(validation), seed)
    elif validation is not None:
        validation = read_examples(validation, form, names, "validation data", label_column)
    new = read_target(target, audit, form, names, label_column)

    plan = _blueprint(methods, preprocessing, members)
    job = Job(
        examples, validation, new.examples, form, names, network, plan, methods, schedule, place, progress
    )
    module, blueprint, histories = job.ensemble(seed, None if checkpoint is None else Path(checkpoint))
    seen = [form.digests(each.rows) for each in (examples, validation, new.examples) if each is not None]
    learned = (*stages_of(module), TrainedRows(form=form, digests=np.unique(np.concatenate(seen))))
    warnings = (*_skipped(data), *new.notices)
    contents = TrainingRecord(
        classes=names,
        form=form,
        blueprint=blueprint,
        histories=tuple(histories),
        trained_rows=learned,
        warnings=warnings,
    )
    return Trained(module, contents)._noted(new.note)


def methods_of(method: Any) -> list[Method]:
    methods = list(method) if isinstance(method, list | tuple) else [method]
    for each in methods:
        if not isinstance(each, Method):
            raise InputError(
                f"Expected a method such as training.AugMix(), or a list of them, got {each!r:.60}. "
                "For a transform or advice, pass training.Augment(transform)."
            )
    objective_among(methods)
    return methods


def form_of(data: Dataset, preprocessing: Preprocessing) -> Form:
    preprocessing.check_modality(data.modality)
    form = Form.of(data, preprocessing.resize)
    preprocessing.check_channels(form.shape[0])
    return form


def classes_of(classes: Sequence[Any] | None, data: Dataset, labels: Any) -> tuple[str, ...]:
    names = class_names(classes) if classes is not None else data.classes or classes_among(labels)
    if len(names) < 2:
        raise InputError(
            f"Training needs two classes or more, got {listed(names) or 'none'}. Add another's rows."
        )
    return names


def _split(examples: Examples, share: float, seed: int) -> tuple[Examples, Examples]:
    positive(share, "validation, as a share of the rows,", 0.5)
    if len(examples) < 2:
        raise InputError("One row is too few to hold any out. Pass more, or give validation=(x, y).")
    order, held = generator(seed, "split").permutation(len(examples)), max(1, round(share * len(examples)))
    return examples.take(order[held:]), examples.take(order[:held])


def _blueprint(methods: Sequence[Method], preprocessing: Preprocessing, members: int) -> Blueprint:
    return Blueprint(
        preprocessing=preprocessing,
        flipout=any(isinstance(method, Flipout) for method in methods),
        masks=any(isinstance(method, MCDropout) for method in methods),
        samples=max((each.samples for each in methods if isinstance(each, Flipout | MCDropout)), default=0),
        members=members,
    )


def _skipped(data: Dataset) -> list[Notice]:
    message = f"Left out {len(data.skipped):,} unreadable files: {listed(data.skipped, 3)}."
    return [Notice("files_skipped", message)] if data.skipped else []
