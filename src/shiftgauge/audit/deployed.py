"""What an audit takes from a leaflet: its model, its threshold and its estimate."""

from collections.abc import Sequence
from typing import Any

from shiftgauge.audit.empirical import MOST_CLASSES, Expectation
from shiftgauge.audit.identity import AuditedModel, Traits
from shiftgauge.audit.planning import FEWEST_FOR_LEAFLET, is_by_class, places_of, whole_pool
from shiftgauge.audit.pool import OUTSIDE, Pool
from shiftgauge.core.answers import answer_notices, guess_notices, held_to
from shiftgauge.core.errors import InputError
from shiftgauge.core.notices import Notice
from shiftgauge.core.predictions import Predictions, refuse_other_task
from shiftgauge.leaflet.leaflet import Leaflet, contents_of


def model_of(leaflet: Any, name: str | None = None) -> AuditedModel:
    if leaflet is not None and not hasattr(leaflet, "posterior"):
        raise InputError(f"Expected a Leaflet, got {type(leaflet).__name__}. Open one with sg.load(path).")
    return AuditedModel(
        name=name, traits=Traits.of(contents_of(leaflet)) if isinstance(leaflet, Leaflet) else None
    )


def as_deployed(
    scores: Any, leaflet: Any, classes: Sequence[str] | None = None
) -> tuple[Predictions, list[Notice]]:
    """The pool at the leaflet's threshold, if it has no decisions of its own, and what to warn of.

    Without a leaflet, a log is read as having `classes`.
    """
    if not isinstance(leaflet, Leaflet):
        predictions = whole_pool(scores, classes if leaflet is None else leaflet.classes)
        return predictions, [*guess_notices(predictions), *answer_notices(predictions)]
    contents = contents_of(leaflet)
    predictions, rule = whole_pool(scores, leaflet.classes, contents.task_name), contents.deciding
    refuse_other_task(predictions, contents.task_name)
    predictions = held_to(predictions, leaflet.classes)
    if not predictions.decided:
        own_order = predictions.classes if predictions.named else leaflet.classes
        predictions = rule.applied(predictions.aligned(leaflet.classes)).aligned(own_order)
    return predictions, [*rule.notices(predictions), *answer_notices(predictions)]


def with_expectation(pool: Pool, predictions: Predictions, leaflet: Any, level: float) -> Pool:
    """`predictions` are what `as_deployed` gave."""
    included = pool.decisions[0] != OUTSIDE
    if (
        not isinstance(leaflet, Leaflet)
        or not is_by_class(predictions)
        or included.sum() < FEWEST_FOR_LEAFLET
        or len(pool.classes) > MOST_CLASSES
    ):
        return pool
    audited = predictions.take(included[places_of(predictions)[0]])
    expectation = Expectation.of(contents_of(leaflet), audited, included, level)
    return pool.model_copy(update={"expectation": expectation})
