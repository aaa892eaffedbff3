"""Summing up labelled predictions as stress tests, so that the rows can be let go."""

from typing import Any, Literal

import numpy as np
from pydantic import Field

from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.core.classes import UNKNOWN
from shiftgauge.core.predictions import Predictions
from shiftgauge.core.sampling import with_shares
from shiftgauge.storage.records import Record
from shiftgauge.tasks.classification.signals import Reading, Reference, measure
from shiftgauge.tasks.classification.signals.reference import negative_entropy

ENTROPY_BINS = 20
_SHARE_CONCENTRATION = 4.0


class StressTest(Record):
    """Labelled rows that differ from the source in a known way, summed up."""

    name: str
    kind: Literal["shift", "crossed", "site", "group"]
    """A synthetic shift; the same in other class shares; the user's other site; a group of the source."""
    steps: tuple[tuple[str, int], ...] = ()
    """The shifts that made it, each with its severity."""
    rows: int
    accuracy: float
    signals: dict[str, float]
    entropy_counts: tuple[int, ...] = ()
    """A histogram of the rows' entropies, in equal bins from 0 to log K."""
    signals_in_shares: dict[str, float] = Field(default_factory=dict)
    """For a site or group: its signals when its true class shares are known. Format 1 has none."""
    doubt: float = 0.0
    """The deviation of `accuracy`, if only some of a site's rows were labelled."""
    looks: tuple[float, ...] = ()
    """The mean change in `looks_of` the rows, unless they are a table's. Format 1 has none."""


def entropy_counts(predictions: Predictions) -> tuple[int, ...]:
    entropy = -negative_entropy(predictions.log_probabilities) / np.log(len(predictions.classes))
    return tuple(np.histogram(entropy.clip(0, 1), ENTROPY_BINS, (0, 1))[0].tolist())


def summarise(reference: Reference, predictions: Predictions, labels: Ints, **fields: Any) -> StressTest:
    """`fields` give at least the test's name and kind."""
    accuracy = float((predictions.decisions == labels).mean())
    if fields["kind"] in ("site", "group"):
        counts = np.bincount(labels[labels != UNKNOWN], minlength=len(predictions.classes))
        return summarise_site(reference, predictions, counts.astype(float), accuracy=accuracy, **fields)
    return _summary(reference, predictions, {"accuracy": accuracy} | fields)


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
    reference: Reference,
    predictions: Predictions,
    labels: Ints,
    steps: tuple[tuple[str, int], ...],
    rng: np.random.Generator,
    **fields: Any,
) -> list[StressTest]:
    """A shift's test, and the same rows resampled to other class shares, which costs no call of the model."""
    name = " + ".join(f"{shift} {severity}" for shift, severity in steps)
    plain = summarise(reference, predictions, labels, name=name, kind="shift", steps=steps, **fields)
    rows = in_other_shares(labels, rng, _SHARE_CONCENTRATION)
    other = {"name": f"{name}, other class shares", "kind": "crossed", "steps": steps, "entropy_counts": ()}
    return [plain, summarise(reference, predictions.take(rows), labels[rows], **other)]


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
