"""Using an audit elsewhere: its labels, and whether it is about a leaflet's model."""

from os import PathLike
from typing import Any

import numpy as np

from shiftgauge.audit.base import BaseAudit, counts_from_one, guarantee_in, metric_in, models_in, pool_in
from shiftgauge.audit.identity import Traits
from shiftgauge.audit.pool import OUTSIDE
from shiftgauge.core.arrays import Ints
from shiftgauge.core.classes import class_numbers
from shiftgauge.core.errors import InputError, listed
from shiftgauge.core.predictions import Predictions
from shiftgauge.estimation.verdicts import Claim
from shiftgauge.leaflet.contents import LeafletContents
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
            "Expected an audit whose labels are classes, got one of grades. Give an Audit of this model, or "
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
    pool = pool_in(audit)
    decisions, classes = pool.decisions, pool.classes
    if len(decisions) == 2 and not paired:
        raise InputError(
            "A paired audit labels only rows on which two models disagree, so its labels would make either "
            "look worse than it is. Give an audit of this model alone."
        )
    if counts_from_one(audit):
        raise InputError("The audit's labels seem to count from 1. Record them again as class names.")
    by_place = not (pool.named and predictions.named)
    places = list(range(len(classes))) if by_place else class_numbers(classes, predictions.classes)
    if sorted(places) != list(range(len(predictions.classes))):
        raise InputError(
            f"The audit's classes are {listed(classes)}, but the model's are {listed(predictions.classes)}. "
            "Give this model's audit."
        )
    if rows.max(initial=0) >= decisions.shape[1]:
        raise InputError(
            f"The audit is of {decisions.shape[1]:,} rows, but the data has at least {rows.max() + 1:,}. "
            "Give the rows that were audited."
        )
    audited = decisions[0, rows] != OUTSIDE
    given = predictions.decisions[audited]
    differing = (np.array(places)[decisions[:, rows[audited]]] != given).sum(axis=1).min()
    if not len(given) or differing > _FLIPPED * (len(given) - np.bincount(given).max()):
        raise InputError(
            f"The audit is of another model or other rows: of the {len(given):,} rows that both have, "
            f"{differing:,} have another decision. Give the model and rows that were audited, in their order."
        )
    names = {name: predictions.classes[place] for name, place in zip(classes, places, strict=True)}
    return {row: names.get(label, label) for row, label in audit.labels.items()}


def claims_for(audit: BaseAudit, metric: Metric, rows: int, level: float) -> list[Claim]:
    """The audit's guarantee, if it is about this metric on all of these rows, and at least as sure."""
    found = guarantee_in(audit)
    if metric_in(audit).full_name != metric.full_name or found["level"] < level:
        return []
    whole = np.sum(pool_in(audit).decisions[0] != OUTSIDE) == rows
    return [Claim(audit.low, audit.high, "guaranteed", found["require"])] if whole else []
