"""Reading new predictions against a leaflet."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.core.classes import UNKNOWN, class_numbers, name_of
from shiftgauge.core.errors import InputError, listed
from shiftgauge.core.predictions import Predictions
from shiftgauge.estimation import learned, linear, sites, thesis
from shiftgauge.estimation.evidence import Evidence, Interval
from shiftgauge.estimation.explanations import Explanations, explanations_of, judges
from shiftgauge.inference import grouping
from shiftgauge.leaflet.contents import LeafletContents
from shiftgauge.tasks.classification.signals import Reading, measure

FEWEST_NEW_ROWS = 10


@dataclass(frozen=True)
class Assessment:
    contents: LeafletContents
    predictions: Predictions
    """With their columns in the leaflet's order."""
    class_shares: Floats | None = None
    groups: Ints | None = None

    def __post_init__(self) -> None:
        if len(self.predictions) < FEWEST_NEW_ROWS:
            raise InputError(
                f"An estimate needs at least {FEWEST_NEW_ROWS} new rows, got {len(self.predictions)}. "
                "200 or more give a useful interval. With so few, label them all."
            )

    @cached_property
    def reading(self) -> Reading:
        return Reading(self.contents.reference, self.predictions, self.class_shares)

    @cached_property
    def evidence(self) -> Evidence:
        source, shares = self.contents.source, self.class_shares
        return Evidence(
            source_accuracy=source.accuracy,
            source_signals=source.signals,
            tests=self.contents.tests,
            signals={name: value for name, value in measure(self.reading).items() if name in source.signals},
            classes=len(self.contents.classes),
            source_rows=self.contents.independent_rows,
            rows=self._independent_rows(),
            model_stressed=self.contents.setup is not None,
            shares_known=shares is not None,
            by_chance=0 if shares is None else float(shares[self.predictions.decisions].mean()),
        )

    @cached_property
    def accounts(self) -> Explanations:
        return explanations_of(self.evidence)

    def interval(self, level: float) -> Interval:
        """The accuracy, by the leaflet's method."""
        if self.contents.method == "linear":
            return linear.estimate(self.evidence, level)
        if self.contents.method == "thesis":
            return thesis.estimate(self.evidence, level, self._distance(), self.contents.seed)
        coefficients = learned.shipped()[learned.tier_of(self.evidence)]
        correction = sites.correction(sites.site_accounts(self.evidence), self.accounts, coefficients)
        return learned.estimate(self.accounts, coefficients, level, *correction)

    @cached_property
    def blended_posterior(self) -> Floats:
        """Each row's class probabilities under the two accounts, weighed by their chances."""
        drifted = np.mean([getattr(self.reading, name) for name in judges(self.evidence)], axis=0)
        chance = self.accounts.drift_chance
        return np.asarray(chance * drifted + (1 - chance) * self.reading.label_shifted)

    def posterior(self, accuracy: float) -> Floats:
        """The blended posterior, with every decision's odds scaled alike so that it implies `accuracy`."""
        posterior = self.blended_posterior + 1e-9
        chosen = np.arange(len(posterior)), self.predictions.decisions
        odds = logit(posterior[chosen].clip(1e-6, 1 - 1e-6))
        aim = float(np.clip(accuracy, 1e-6, 1 - 1e-6))
        right = expit(odds + brentq(lambda tilt: expit(odds + tilt).mean() - aim, -40, 40))
        posterior[chosen] = 0
        posterior *= ((1 - right) / posterior.sum(axis=1))[:, None]
        posterior[chosen] = right
        return posterior

    def _independent_rows(self) -> float:
        if self.groups is None:
            return len(self.predictions)
        # Without labels, how alike a group's confidences are stands in for how alike its mistakes are.
        alike = grouping.correlation(self.reading.chosen(self.reading.matched), self.groups)
        return grouping.independent_rows(self.groups, max(alike, self.contents.group_correlation))

    def _distance(self) -> thesis.Distance:
        distance = self.contents.distance or ("gde" if "gde" in self.evidence.signals else "atc")
        if distance not in self.evidence.signals:
            lacking = "the second model" if distance == "gde" else "the model's features"
            raise InputError(f"This leaflet estimates from the distance {distance!r}, which needs {lacking}.")
        return distance


def shares_of(given: Any, classes: tuple[str, ...]) -> Floats | None:
    """Class shares from a mapping by name, where a class left out has none, or from a list in class order."""
    if given is None:
        return None
    try:
        shares = (
            _by_name(dict(given.items()), classes)
            if hasattr(given, "items")
            else np.asarray(given, dtype=float)
        )
    except (TypeError, ValueError) as error:
        raise InputError(f"Cannot read the class shares: {error}") from None
    if (
        shares.shape != (len(classes),)
        or not np.isfinite(shares).all()
        or shares.min() < 0
        or shares.sum() == 0
    ):
        raise InputError(
            f"Expected a share of 0 or more for each of {listed(classes)}, got {listed(shares.ravel())}."
        )
    counts = np.array_equal(shares, shares.round())
    if not counts and min(abs(shares.sum() - 1), abs(shares.sum() / 100 - 1)) > 0.03:
        raise InputError(
            f"Expected class shares that sum to 1, or counts, but they sum to {shares.sum():.3g}."
        )
    return np.asarray(shares / shares.sum())


def _by_name(given: Mapping[Any, Any], classes: tuple[str, ...]) -> Floats:
    names = [name_of(name) for name in given]
    places = class_numbers(names, classes)
    if UNKNOWN in places:
        raise InputError(f"there is no class {names[places.index(UNKNOWN)]!r} among {listed(classes)}.")
    return np.bincount(places, np.array(list(given.values()), dtype=float), len(classes)).astype(float)
