"""Summing up labelled predictions as stress tests, so that the rows can be let go."""

from typing import Any

import numpy as np

from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.core.classes import UNKNOWN
from shiftgauge.core.predictions import Predictions
from shiftgauge.core.sampling import with_shares
from shiftgauge.tasks.classification.signals import Reading, Reference, measure
from shiftgauge.tasks.classification.signals.reference import negative_entropy
from shiftgauge.tasks.summary import StressTest

ENTROPY_BINS = 20
_SHARE_CONCENTRATION = 4.0


def entropy_counts(predictions: Predictions) -> tuple[int, ...]:
    entropy = -negative_entropy(predictions.log_probabilities) / np.log(len(predictions.classes))
    return tuple(np.histogram(entropy.clip(0, 1), ENTROPY_BINS, (0, 1))[0].tolist())


def summarise(reference: Reference, predictions: Predictions, labels: Ints, /, **fields: Any) -> StressTest:
    """`fields` give at least the test's name and kind."""
    accuracy = float((predictions.decisions == labels).mean())
    if fields["kind"] in ("site", "group"):
        counts = np.bincount(labels[labels != UNKNOWN], minlength=len(predictions.classes))
        return summarise_site(reference, predictions, counts.astype(float), value=accuracy, **fields)
    return _summary(reference, predictions, {"value": accuracy} | fields)


def summarise_site(
    reference: Reference, predictions: Predictions, counts: Floats, **fields: Any
) -> StressTest:
    """`counts` has the rows of each true class, and `fields` also give the accuracy."""
    in_shares = _signals(Reading(reference, predictions, counts + 1e-9))
    return _summary(reference, predictions, {"signals_in_shares": in_shares} | fields)


def _summary(reference: Reference, predictions: Predictions, fields: dict[str, Any]) -> StressTest:
    signals, entropies = _signals(Reading(reference, predictions)), entropy_counts(predictions)
    return StressTest.model_validate(
        {"rows": len(predictions), "signals": signals, "entropy_counts": entropies} | fields
    )


def _signals(reading: Reading) -> dict[str, float]:
    # More digits would only record which processor did the sums.
    return {name: round(value, 6) for name, value in measure(reading).items()}


def summarise_shift(
    reference: Reference, predictions: Predictions, labels: Ints, rng: np.random.Generator, /, **fields: Any
) -> list[StressTest]:
    """A shift's test, and the same rows resampled to other class shares, which costs no call of the model."""
    plain = summarise(reference, predictions, labels, **fields)
    rows = in_other_shares(labels, rng, _SHARE_CONCENTRATION)
    other = {"name": f"{plain.name}, other class shares", "steps": plain.steps, "entropy_counts": ()}
    return [plain, summarise(reference, predictions.take(rows), labels[rows], kind="crossed", **other)]


def in_other_shares(labels: Ints, rng: np.random.Generator, concentration: float) -> Ints:
    """As many rows again, with each class's share multiplied by a gamma variable."""
    known = np.flatnonzero(labels != UNKNOWN)
    if len(known) == 0:
        return np.arange(len(labels))
    places = by_first_appearance(labels[known])
    counts = np.bincount(places)
    return known[with_shares(places, counts * rng.gamma(concentration, size=len(counts)), len(labels), rng)]


def by_first_appearance(labels: Ints) -> Ints:
    """Number the classes as they first appear, so that no random choice depends on their names or order."""
    _, first, places = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[places]


def mirroring_order(source: Predictions, labels: Ints) -> Ints:
    confidence = source.log_probabilities.max(axis=1).round(9)
    return np.lexsort((confidence, source.decisions == labels, by_first_appearance(labels)))


def for_all_rows(shifted: Predictions, clean: Predictions, labels: Ints, accuracy: float) -> float:
    """Weigh the rows that were right and wrong by their true shares."""
    right, was_right = shifted.decisions == labels, clean.decisions == labels
    kept = right[was_right].mean() if was_right.any() else 1.0
    gained = right[~was_right].mean() if not was_right.all() else 0.0
    return float(accuracy * kept + (1 - accuracy) * gained)


def variance(losses: Floats) -> float:
    """An accuracy near 0 or 1 is measured by fewer rows than one near a half."""
    accuracy = (len(losses) - losses.sum() + 2) / (len(losses) + 4)
    return float(accuracy * (1 - accuracy))
