"""Joining judges to a pool, with the figure that each would give if its answers were taken as the truth."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from shiftgauge.audit import cautions
from shiftgauge.audit.bounds.questions import question_for
from shiftgauge.audit.judges.columns import Reading, columns_of, reading_of
from shiftgauge.audit.judges.traits import refined
from shiftgauge.audit.planning import places_of
from shiftgauge.audit.pool import OUTSIDE, Pool, Scale, Witness
from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.core.classes import UNKNOWN, LabelReader, distinct_names
from shiftgauge.core.errors import InputError, listed
from shiftgauge.core.notices import Notice
from shiftgauge.core.predictions import Predictions
from shiftgauge.tasks import Metric

_MOSTLY = 0.8
_Judged = Mapping[str, tuple[Reading, float | None]]
"""Each judge's reading and its own figure."""


def for_grades(pool: Pool, scale: Scale, *systems: Mapping[str, Any]) -> tuple[Pool, list[Notice]]:
    """`systems` has the judges' columns for one system, or the same judges' columns for each of two."""
    if any(isinstance(column, Predictions) for columns in systems for column in columns.values()):
        raise InputError("Expected a judge's numbers or texts, got Predictions. Pass one of their columns.")
    judged = {}
    for name, *columns in zip(systems[0], *(columns.values() for columns in systems), strict=True):
        alike = len({column.dtype.kind in "biuf" for column in columns}) == 1
        whole = reading_of(np.concatenate(columns, dtype=None if alike else object))
        # Real judges now and then refuse, or give a 0 where the scale starts at 1.
        grades = np.where(scale.holds(whole.numbers), whole.numbers, np.nan)
        counts = len(_known(grades)), len(_known(whole.numbers)), whole.answered.sum()
        on_scale = counts[0] >= _MOSTLY * counts[1] and 2 * counts[1] > counts[2]
        own = _known(_by_row(Reading(grades, whole.answered, []), len(columns)).numbers[pool.included])
        judged[name] = _by_row(whole, len(columns)), float(own.mean()) if on_scale and len(own) else None
    return _joined(pool, judged, dict(zip(*systems, strict=True)) if systems[1:] else {})


def _by_row(whole: Reading, systems: int) -> Reading:
    """Two systems' rows come one after the other, and each row gets the first's less the second's."""
    length = len(whole.numbers) // systems
    return whole if systems == 1 else whole.take(slice(length)).less(whole.take(slice(length, None)))


def for_classes(
    pool: Pool, metric: Metric, predictions: Predictions, judges: Any
) -> tuple[Pool, list[Notice]]:
    """A judge that names classes tells whether it agrees. Any other is read as it is for a grade."""
    if judges is None or (isinstance(judges, Mapping) and not judges):
        return pool, []
    if pool.outputs is not None:
        raise InputError(f"Judges serve audits of classes and of grades, not of {pool.task}. Leave them out.")
    judged: dict[str, tuple[Reading, float | None]] = {}
    targets = pool.decisions if metric.place is None else np.full_like(pool.decisions, metric.place)
    for name, column in columns_of(judges).items():
        rows = _rows_of(name, column, predictions)
        answers, shares = np.full(targets.shape[1], UNKNOWN), np.full(targets.shape, np.nan)
        if isinstance(column, Predictions):
            column = column.aligned(pool.classes, "audit")
            answers[rows] = column.decisions
            shares[:, rows] = column.probabilities[np.arange(len(rows)), targets[:, rows]]
        else:
            names, places = distinct_names(column, f"answers of {name!r}")
            answers[rows] = np.array(list(map(LabelReader(pool.classes).number, names)))[places]
            shares = np.where(answers == UNKNOWN, np.nan, answers == targets)
            if (
                2 * np.sum(answers != UNKNOWN)
                <= np.array([bool(each.strip()) for each in names])[places].sum()
            ):
                spread = np.full(len(answers), None if column.dtype.kind not in "biuf" else np.nan)
                spread[rows] = column
                judged[name] = reading_of(spread), None
                continue
        agreement = reading_of(shares[0] - shares[1] if len(shares) == 2 else shares[0])
        judged[name] = agreement, _own_figure(pool, metric, answers)
    return _joined(pool, judged, {})


def _rows_of(name: str, column: Any, predictions: Predictions) -> Ints:
    """The row that each of a judge's answers is about, where `skip_bad` may have dropped some."""
    places, length = places_of(predictions)
    own, own_length = places_of(column) if isinstance(column, Predictions) else (None, len(column))
    if own_length not in (length, len(places)):
        raise InputError(
            f"Expected an answer from {name!r} for each of the {length:,} rows, got {own_length:,}. Give the "
            "same rows in the same order, with None where it gave no answer."
        )
    rows = np.arange(length) if own_length == length else places
    return rows if own is None else rows[own]


def _own_figure(pool: Pool, metric: Metric, answers: Ints) -> float | None:
    question, totals = question_for(metric.full_name, pool), []
    for part in pool.parts:
        members = part.cells != OUTSIDE
        rows = members & (answers != UNKNOWN)
        if members.any() and not rows.any():
            return None
        values = question.value(pool.decisions[:, rows], answers[rows])
        totals.append(float(np.sum(values) * members.sum() / max(rows.sum(), 1)))
    return question.metric(totals)


def _joined(pool: Pool, judged: _Judged, second_names: Mapping[str, str]) -> tuple[Pool, list[Notice]]:
    if not judged:
        return pool, []
    readings, rows = [reading for reading, _ in judged.values()], pool.included
    witnesses = tuple(
        Witness(
            name=name,
            second_name=second_names.get(name),
            answered=int(reading.answered[rows].sum()),
            value=value,
        )
        for name, (reading, value) in judged.items()
    )
    parts = tuple(refined(part, readings) for part in pool.parts)
    idle = [name for name, (reading, _) in judged.items() if not _tells_apart(reading, rows)]
    notices = [cautions.idle_judges(idle)] if idle else []
    return pool.model_copy(update={"parts": parts, "judges": witnesses}), notices


def _tells_apart(reading: Reading, rows: Ints) -> bool:
    features = _known(reading.numbers[rows]), *(flag[rows] for flag in reading.flags)
    return any(len(feature) and feature.min() < feature.max() for feature in features)


def _known(numbers: Floats) -> Floats:
    return numbers[~np.isnan(numbers)]


def same_judges(first: Mapping[str, Any], second: Mapping[str, Any]) -> dict[str, Any]:
    """The second system's columns in the order of the first's: by name if they share them, or by place."""
    if len(first) != len(second) or set(first) & set(second) not in (set(), set(first)):
        raise InputError(
            f"Expected the same judges for both systems, got {listed(first) or 'none'} and "
            f"{listed(second) or 'none'}. Give each judge's answers on both."
        )
    return {name: second[name] for name in first} if set(first) == set(second) else dict(second)
