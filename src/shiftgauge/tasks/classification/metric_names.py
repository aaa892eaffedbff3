"""The metrics that an estimate gives, and how users spell them."""

from collections.abc import Sequence

from shiftgauge.core.classes import UNKNOWN, class_numbers
from shiftgauge.core.errors import InputError, listed

CLASS_KINDS = ("precision", "recall", "f1", "specificity")
COST = "cost"
_OVERALL = ("accuracy", "balanced_accuracy", *(f"macro_{kind}" for kind in CLASS_KINDS), "roc_auc", COST)


def metric_key(metric: str, classes: Sequence[str]) -> str:
    """The key of `metric` in an estimate's metrics. A class may be spelled as a label may."""
    if metric in _OVERALL or (metric in CLASS_KINDS and len(classes) == 2):
        return metric
    kind, _, name = str(metric).partition(":")
    if kind not in CLASS_KINDS:
        raise InputError(
            f"Expected a metric among {listed(_OVERALL)}, or one of {listed(CLASS_KINDS)} with a class, "
            f"such as 'recall:{classes[-1]}'. Got {metric!r}."
        )
    if not name:
        raise InputError(
            f"With {len(classes)} classes, {metric!r} needs a class. Use '{kind}:{classes[-1]}', or "
            f"'macro_{kind}' for the mean."
        )
    [place] = class_numbers([name], classes)
    if place == UNKNOWN:
        raise InputError(f"The metric {metric!r} names no class of the model. Use one of {listed(classes)}.")
    return f"{kind}:{classes[place]}"


def kind_and_class(key: str, classes: Sequence[str]) -> tuple[str, int | None]:
    """What a metric measures, and the place of its class if it has one."""
    if key in CLASS_KINDS:
        return key, 1
    kind, colon, name = key.partition(":")
    return kind, classes.index(name) if colon else None


def shown(value: float, metric: str) -> str:
    return f"{value:.4g}" if metric == COST else f"{value:.1%}"
