"""Checking the source's labels against the model's classes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from shiftgauge.core.answers import answer_notices, answered
from shiftgauge.core.arrays import Ints
from shiftgauge.core.classes import NO_ANSWER, UNKNOWN, LabelReader, class_numbers, distinct_names, numbered
from shiftgauge.core.errors import InputError, listed
from shiftgauge.core.notices import Notice
from shiftgauge.core.predictions import Predictions
from shiftgauge.core.tags import read_tags
from shiftgauge.tasks.labelled import FEWEST_ROWS

_FEW_ROWS = 200
_SHUFFLE_GAIN = 0.2
_MOST_CLASSES_MATCHED = 2000


def names_from_labels(labels: Any, count: int) -> tuple[str, ...] | None:
    """Names for a model's unnamed columns: None if the labels number them,
    else the labels in sorted order.
    """
    names = [name for name in distinct_names(labels)[0] if name]
    places = class_numbers(names, numbered(count))
    if UNKNOWN not in places:
        return None
    if set(class_numbers(names, numbered(count + 1))) <= set(range(1, count + 1)):
        raise InputError(
            f"The labels run up to {count} and have no 0, but the {count} score columns are unnamed, so they "
            f"count from 0. The labels probably count from 1: subtract 1, or name the columns with classes=."
        )
    if len(names) == count:
        return tuple(
            sorted(names, key=int) if all(name.lstrip("-").isdigit() for name in names) else sorted(names)
        )
    if places.count(UNKNOWN) < len(places) / 2:
        return None
    raise InputError(
        f"The model gives {count} unnamed scores, but the labels hold {len(names)} names: {listed(names)}. "
        "List the model's classes in its column order with classes= (--classes)."
    )


def read(
    labels: Any,
    classes: Sequence[str],
    decisions: Ints,
    tolerated: int = 0,
    advice: str = "Rename one or the other.",
) -> tuple[Ints, list[Notice]]:
    """Labels as class numbers, with how they were read. Most must be classes, beyond `tolerated` others."""
    reader = LabelReader(classes)
    numbers, counts = reader.read(labels, decisions=decisions)
    strangers, unknown = int((numbers == UNKNOWN).sum()), reader.unknown(counts)
    notices, hint = reader.doubts(counts), ""
    if unknown:
        message = f"The model has no class {listed(unknown)}, so those {strangers:,} labelled rows"
        if (read_tags(unknown[:100], classes)[0].sum(axis=1) > 1).any():
            advice = hint = 'If a row may have several tags, pass task="multilabel" (--task).'
        notices.append(Notice("unknown_label", f"{message} count as mistakes. {hint}".strip()))
    if strangers > max(len(numbers) / 2, tolerated):
        raise InputError(
            f"{strangers:,} of {len(numbers):,} labels are none of the model's classes: they hold "
            f"{listed(unknown)}, and the classes are {listed(classes)}. {advice}"
        )
    return numbers, notices


def encoded(labels: Any, source: Predictions, order_assumed: bool) -> tuple[Ints, list[Notice]]:
    """The source's labels as class numbers, with what the user should know about them."""
    numbers, notices = read(labels, source.classes, source.decisions)
    if (known := int((numbers != UNKNOWN).sum())) < FEWEST_ROWS:
        raise InputError(
            f"Only {known} labels are among the model's classes {listed(source.classes)}, and fitting needs "
            f"at least {FEWEST_ROWS}. Give more labelled rows."
        )
    if (named := int((source.decisions[numbers != UNKNOWN] != NO_ANSWER).sum())) < FEWEST_ROWS:
        raise InputError(
            f"Only {named} answers are among the classes {listed(source.classes)}, and fitting needs at "
            f"least {FEWEST_ROWS}. {answer_notices(source)[-1]} Ask the model for a class's name alone."
        )
    if order_assumed:
        _refuse_shuffled(numbers, source)
    return numbers, notices + _notices(numbers, source)


def _refuse_shuffled(labels: Ints, source: Predictions) -> None:
    """A model that would be far better under another class order was almost surely given the wrong one."""
    count, known = len(source.classes), labels != UNKNOWN
    if count > _MOST_CLASSES_MATCHED:
        return
    confusion = np.zeros((count, count))
    np.add.at(confusion, (source.decisions[known], labels[known]), 1 / len(labels))
    columns, order = linear_sum_assignment(confusion, maximize=True)
    given, best = np.trace(confusion), confusion[columns, order].sum()
    if best - given > _SHUFFLE_GAIN + np.sqrt(count / len(labels)):
        raise InputError(
            f"With its columns read as {listed(source.classes)} the model is right on {given:.0%} of the "
            "rows, "
            f"but as {listed(source.classes[place] for place in order)} on {best:.0%}. The class order is "
            "probably wrong. State it with classes= (--classes)."
        )


def _notices(labels: Ints, source: Predictions) -> list[Notice]:
    notices = answer_notices(source)
    counts = np.bincount(labels[labels != UNKNOWN], minlength=len(source.classes))
    if not counts.all():
        absent = listed(source.classes[number] for number in np.flatnonzero(counts == 0))
        notices.append(
            Notice(
                "class_absent",
                f"No labelled row has the class {absent}, so misses of it are unknown.",
            )
        )
    if len(labels) < _FEW_ROWS:
        message = (
            f"Only {len(labels)} labelled rows were given, so intervals are wide. 500 or more is better."
        )
        notices.append(Notice("few_labelled_rows", message))
    if np.ptp(source.log_probabilities[answered(source)].max(axis=1)) < 1e-9:
        message = (
            "Every labelled row has the same confidence, so nothing shows which are mistakes. If the log "
            "has scores, name their columns with score_columns= (--score-columns)."
        )
        notices.append(Notice("uninformative_scores", message))
    return notices
