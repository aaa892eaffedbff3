"""Using an audit elsewhere: its labels, and whether it is about a leaflet's model."""

from os import PathLike
from typing import Any

import numpy as np

from shiftgauge.audit.base import (
    BaseAudit,
    book_in,
    counts_from_one,
    guarantee_in,
    metric_in,
    models_in,
    pool_in,
    reader_in,
)
from shiftgauge.audit.identity import Traits
from shiftgauge.audit.pool import OUTSIDE, Pool
from shiftgauge.core.arrays import Ints
from shiftgauge.core.classes import class_numbers
from shiftgauge.core.errors import InputError, listed
from shiftgauge.core.predictions import Predictions, refuse_other_task
from shiftgauge.estimation.verdicts import Claim
from shiftgauge.leaflet.contents import LeafletContents
from shiftgauge.tasks import task_named
from shiftgauge.tasks.base import Metric

# A rerun may flip a few near ties. This is a share of the decisions outside the commonest class.
_FLIPPED = 0.01


def opened(audit: Any, *, grades: bool = False) -> BaseAudit:
    """An audit of grades is taken only with `grades`."""
    found = BaseAudit.load(audit) if isinstance(audit, str | PathLike) else audit
    if not isinstance(found, BaseAudit):
        raise InputError(f"Expected an audit or the path of its file, got {type(audit).__name__}.")
    if pool_in(found).scale and not grades:
        raise InputError(
            "Expected an audit of true answers, got one of grades. Give an Audit of this model, or "
            "read this one with `audit status` or a report."
        )
    return found


def place_of(audit: Any, contents: LeafletContents) -> int | None:
    """Which of the audit's models is this leaflet's: None if that cannot be told, and refused if neither."""
    traits = Traits.of(contents)
    found = [model.traits and model.traits.same_model(traits) for model in models_in(opened(audit))]
    if all(same is False for same in found):
        raise InputError(
            "The audit is of another model: the leaflet that it was started with shows other answers than "
            "this one. Give this model's audit, or the audit's own leaflet."
        )
    return found.index(True) if found.count(True) == 1 else None


def labels_for(audit: Any, predictions: Predictions, rows: Ints, *, paired: bool = False) -> dict[int, str]:
    """Every label by row number, if the audit is of these decisions. Draws favour doubtful rows.

    Args:
        rows: The number of each of the predictions' rows.
        paired: Take a paired audit too. Its rows were chosen by another model's answers, so they are
            wrong more often than this model's scores can show.
    """
    audit = opened(audit)
    pool, reader = pool_in(audit), reader_in(audit)
    if len(pool.decisions) == 2 and not paired:
        raise InputError(
            "A paired audit labels only rows on which two models disagree, so its labels would make either "
            "look worse than it is. Give an audit of this model alone."
        )
    if counts_from_one(audit):
        raise InputError("The audit's labels seem to count from 1. Record them again as class names.")
    others = min(differing(audit, predictions, rows))
    given = pool.answers[:, rows[pool.decisions[0, rows] != OUTSIDE]]
    if not given.size or (others and others > _FLIPPED * _unusual(given)):
        raise InputError(
            f"The audit is of another model or other rows: of the {given.shape[1]:,} rows that both have, "
            f"{others:,} have another decision. Give the model and rows that were audited, in their order."
        )
    names = dict(zip(pool.classes, _own_names(pool, predictions), strict=True))
    texts = {row: reader.name(book_in(audit).standing(row) or "") for row in audit.labels}
    return {row: names.get(text, text) for row, text in texts.items()}


def differing(audit: BaseAudit, predictions: Predictions, rows: Ints) -> list[int]:
    """For each of the audit's models, on how many of the rows that both have it gave another answer."""
    pool = pool_in(audit)
    refuse_other_task(predictions, pool.task, "audit")
    order = _own_names(pool, predictions)
    if rows.max(initial=0) >= pool.decisions.shape[1]:
        raise InputError(
            f"The audit is of {pool.decisions.shape[1]:,} rows, but the data has at least "
            f"{rows.max() + 1:,}. Give the rows that were audited."
        )
    audited, auditing = pool.decisions[0, rows] != OUTSIDE, task_named(pool.task).auditing
    given = auditing.answers(predictions.take(audited).aligned(order))
    models = np.split(pool.answers[:, rows[audited]], len(pool.decisions))
    return [int(np.sum(~auditing.alike(answers, given))) if audited.any() else 0 for answers in models]


def _own_names(pool: Pool, predictions: Predictions) -> list[str]:
    """The predictions' name for each of the audit's classes."""
    by_place = not (pool.named and predictions.named)
    places = list(range(len(pool.classes))) if by_place else class_numbers(pool.classes, predictions.classes)
    if sorted(places) != list(range(len(predictions.classes))):
        raise InputError(
            f"The audit's classes are {listed(pool.classes)}, but the model's are "
            f"{listed(predictions.classes)}. Give this model's audit."
        )
    return [predictions.classes[place] for place in places]


def _unusual(answers: Ints) -> int:
    """How many rows have another answer than the commonest."""
    return int(answers.shape[1] - np.unique(answers, axis=1, return_counts=True)[1].max())


def claims_for(audit: BaseAudit, metric: Metric, rows: int, level: float) -> list[Claim]:
    """The audit's guarantee, if it is about this metric on all of these rows, and at least as sure."""
    found = guarantee_in(audit)
    if metric_in(audit).full_name != metric.full_name or found["level"] < level:
        return []
    whole = np.sum(pool_in(audit).decisions[0] != OUTSIDE) == rows
    return [Claim(audit.low, audit.high, "guaranteed", found["require"])] if whole else []
