"""Classification, as the rest of the package sees it."""

import re
from collections import ChainMap
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.core.classes import UNKNOWN, LabelReader, class_numbers
from shiftgauge.core.errors import InputError, listed
from shiftgauge.core.notices import Notice
from shiftgauge.core.predictions import Predictions
from shiftgauge.tasks.base import Metric, Task
from shiftgauge.tasks.classification import from_scores, labels, summaries
from shiftgauge.tasks.classification.costs import costs_of
from shiftgauge.tasks.classification.curves import RankedRows, log_odds_of
from shiftgauge.tasks.classification.deciding import Rule
from shiftgauge.tasks.classification.estimator.assessment import ClassAssessment
from shiftgauge.tasks.classification.flagging import flagging_of
from shiftgauge.tasks.classification.metrics import BY_CLASS, OVER_THRESHOLDS, OVERALL
from shiftgauge.tasks.classification.scorecard import Scorecard
from shiftgauge.tasks.classification.shares import shares_of
from shiftgauge.tasks.classification.signals import SIGNALS, Reading, Reference, describe_source

# With more classes, a metric over thresholds is worked out only for the class that is asked about.
_MOST_CURVES = 20
_CLASSES_FOLLOWED, _CLASSES_SCORED = 12, 4
# Among a few labels, this many may be of classes that the model lacks.
_STRANGERS = 9


class Classification(Task):
    name, headline, kinds = "classification", OVERALL["accuracy"], ChainMap(OVERALL, BY_CLASS)
    reference, assessment, trainable = Reference, ClassAssessment, True
    watcher = "cells"

    read_source = staticmethod(labels.encoded)
    summarise = staticmethod(summaries.summarise)
    summarise_shift = staticmethod(summaries.summarise_shift)
    mirroring_order = staticmethod(summaries.mirroring_order)
    for_all_rows = staticmethod(summaries.for_all_rows)
    variance = staticmethod(summaries.variance)
    logged_tests = staticmethod(from_scores.logged_tests)
    shares = staticmethod(shares_of)
    costs = staticmethod(costs_of)
    flagging = staticmethod(flagging_of)

    def metrics(self, classes: Sequence[str]) -> list[Metric]:
        found = list(OVERALL.values())
        for kind, general in BY_CLASS.items():
            if general.setting is not None or (kind in OVER_THRESHOLDS and len(classes) > _MOST_CURVES):
                continue
            found += [self.metric(kind, classes)] if len(classes) == 2 else []
            found += [_for_class(kind, place, classes) for place in range(len(classes))]
        return found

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

    def read(self, cells: Any, predictions: Predictions, few: bool = False) -> tuple[Ints, list[Notice]]:
        leniency = (_STRANGERS, "Leave a row blank if it has no label, or rename them.") if few else ()
        return labels.read(cells, predictions.classes, predictions.decisions, *leniency)

    def same(self, first: str, second: str, classes: Sequence[str]) -> bool:
        return LabelReader(classes).same(first, second)

    def named(self, predictions: Predictions, cells: Any) -> Predictions:
        names = None if predictions.named else labels.names_from_labels(cells, len(predictions.classes))
        return predictions.aligned(names) if names else predictions

    def losses(self, predictions: Predictions, truths: Ints) -> Floats:
        return np.asarray(predictions.decisions != truths, dtype=float)

    def measured(self, predictions: Predictions, truths: Ints) -> float:
        return float(np.mean(predictions.decisions == truths))

    def describe(
        self, predictions: Predictions, truths: Ints, columns: Mapping[str, Any], seed: int
    ) -> Reference:
        own = {"rule": Rule.of(predictions), "scorecard": Scorecard.of(predictions, truths)}
        reference = describe_source(predictions, truths).model_copy(update=own)
        return reference.model_copy(update={"ranking_gaps": _ranking_gaps(reference, predictions, truths)})

    def check_method(self, method: str, distance: str | None, predictions: Predictions) -> None:
        needs = SIGNALS[distance].needs if distance else None
        if needs is not None and getattr(predictions, needs) is None:
            lacking = {"second": "a second model", "features": "the model's features"}[needs]
            raise InputError(f"The distance {distance!r} needs {lacking}. Give that, or use 'atc'.")

    def followed(self, predictions: Predictions) -> tuple[int, ...]:
        order = np.argsort(-predictions.probabilities.mean(axis=0).round(9), kind="stable")
        return tuple(order[:_CLASSES_FOLLOWED].tolist())

    def scores(self, predictions: Predictions, followed: tuple[int, ...]) -> Floats:
        logs = predictions.log_probabilities
        if logs.shape[1] == 2:
            return np.exp(logs[:, followed[1:]])
        return np.exp(np.column_stack([logs[:, followed[:_CLASSES_SCORED]], logs.max(axis=1)]))

    def members(self, truths: Ints, followed: tuple[int, ...]) -> Floats:
        found = truths[:, None] == np.array(followed)
        return np.column_stack([found, ~found.any(axis=1)]).astype(float)


TASK = Classification()


def _ranking_gaps(reference: Reference, source: Predictions, truths: Ints) -> tuple[float, ...]:
    if len(source.classes) > _MOST_CURVES:
        return ()
    reading, ones, gaps = Reading(reference, source), np.ones(len(source)), []
    for place, chances in enumerate(reading.unlifted(reading.calibrated).T):
        true, expected = (
            OVER_THRESHOLDS["average_precision"](
                RankedRows(log_odds_of(source, place), ones, each, truths).expected
            )
            for each in (ones * (truths == place), chances)
        )
        gaps.append(float(np.nan_to_num(true - expected)[0]))
    return tuple(gaps)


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
