"""Classification, as the rest of the package sees it."""

import re
from collections.abc import Sequence
from dataclasses import replace

from shiftgauge.core.classes import UNKNOWN, class_numbers
from shiftgauge.core.errors import InputError, listed
from shiftgauge.tasks.base import Metric
from shiftgauge.tasks.classification.metrics import BY_CLASS, OVER_THRESHOLDS, OVERALL

# With more classes, a metric over thresholds is worked out only for the class that is asked about.
_MOST_CURVES = 20


class Classification:
    @property
    def headline(self) -> Metric:
        return OVERALL["accuracy"]

    def metrics(self, classes: Sequence[str]) -> list[Metric]:
        found = list(OVERALL.values())
        for kind, general in BY_CLASS.items():
            if general.setting is not None or (kind in OVER_THRESHOLDS and len(classes) > _MOST_CURVES):
                continue
            found += [self.metric(kind, classes)] if len(classes) == 2 else []
            found += [_for_class(kind, place, classes) for place in range(len(classes))]
        return found

    def general(self, name: str) -> Metric:
        """A result's metric, apart from any class that it is about."""
        return (OVERALL | BY_CLASS)[name.partition(":")[0]]

    def metric(self, name: str, classes: Sequence[str]) -> Metric:
        if str(name) in OVERALL:
            return OVERALL[name]
        kind, colon, about = str(name).partition(":")
        if kind not in BY_CLASS:
            raise InputError(
                f"Expected a metric among {listed(OVERALL, 20)}, or one of {listed(BY_CLASS)} with a class, "
                f"such as 'recall:{classes[-1]}'. Got {name!r}."
            )
        setting = None
        if (example := BY_CLASS[kind].setting) is not None:
            about, setting = _with_setting(about, name, f"{kind}:{classes[-1]}:{example:g}")
        if not colon and len(classes) == 2:
            return replace(_for_class(kind, 1, classes), implied=True)
        if not about:
            mean = f", or 'macro_{kind}' for the mean" if f"macro_{kind}" in OVERALL else ""
            raise InputError(f"Here {name!r} needs a class. Use '{kind}:{classes[-1]}'{mean}.")
        [place] = class_numbers([about], classes)
        if place == UNKNOWN:
            raise InputError(
                f"The metric {name!r} names no class of the model. Use one of {listed(classes)}."
            )
        return _for_class(kind, place, classes, setting)


def _with_setting(text: str, name: str, example: str) -> tuple[str, float]:
    about, _, number = text.rpartition(":")
    if not about or not re.fullmatch(r"0?\.\d*[1-9]\d*|1(\.0*)?", number):
        raise InputError(f"Expected a class and a share above 0, up to 1, as in {example!r}, got {name!r}.")
    return about, float(number)


def _for_class(kind: str, place: int, classes: Sequence[str], setting: float | None = None) -> Metric:
    general, about = BY_CLASS[kind], classes[place]
    undefined = general.undefined.format(repr(about))
    found = replace(general, about=about, place=place, setting=setting, undefined=undefined)
    if kind not in OVER_THRESHOLDS:
        return found
    formula, settings = OVER_THRESHOLDS[kind], () if setting is None else (setting,)
    return replace(
        found, compute=lambda counts: counts.over_thresholds(place, lambda curve: formula(curve, *settings))
    )
