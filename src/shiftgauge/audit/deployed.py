"""The decisions that an audit with a leaflet is about."""

from typing import Any

from shiftgauge.audit.planning import whole_pool
from shiftgauge.core.notices import Notice
from shiftgauge.leaflet.leaflet import contents_of


def as_deployed(scores: Any, leaflet: Any) -> tuple[Any, list[Notice]]:
    """The pool at the leaflet's threshold, if it has no decisions of its own, and what to warn of."""
    from shiftgauge.leaflet.leaflet import Leaflet

    if not isinstance(leaflet, Leaflet):
        return scores, []
    predictions = whole_pool(scores, leaflet.classes)
    rule = contents_of(leaflet).deciding
    if rule.kind == "threshold" and not predictions.decided:
        own_order = predictions.classes if predictions.named else leaflet.classes
        predictions = leaflet._decided(predictions).aligned(own_order)
    return predictions, rule.notices(predictions)
