"""What the signals need to know about the labelled source data. It holds summaries, and no rows."""

import numpy as np
from scipy import optimize
from scipy.special import expit

from shiftgauge.core.answers import Scoring, refuse_other_scoring, scoring_of
from shiftgauge.core.arrays import Bools, Floats, Ints
from shiftgauge.core.classes import NO_ANSWER, UNKNOWN, at_decisions
from shiftgauge.core.errors import listed
from shiftgauge.core.predictions import Predictions
from shiftgauge.storage.arrays import Array
from shiftgauge.tasks.classification.deciding import Rule
from shiftgauge.tasks.classification.scorecard import Scorecard
from shiftgauge.tasks.classification.signals import posteriors
from shiftgauge.tasks.classification.signals.feature_space import FeatureSpace
from shiftgauge.tasks.classification.signals.profile import Profile
from shiftgauge.tasks.classification.signals.thresholds import Threshold
from shiftgauge.tasks.classification.signals.transport import transported_confidence
from shiftgauge.tasks.summary import BaseReference, Tally

# About the rounding error of two decimals. It is less where that would swamp a rare class.
_FLOOR, _FLOOR_PER_SHARE = 0.003, 0.1


class Reference(BaseReference):
    rows: int
    accuracy: float
    confidence: float
    class_counts: tuple[int, ...]
    class_hits: tuple[int, ...]
    """How many rows of each class the model gets right. Rows of an unknown class are in neither count."""
    temperature: float
    """Fitted by log-loss, as the published signals define it."""
    floor: float = 0.0
    """Added to each probability before the soft temperature and the bias. Format 1 has none."""
    soft_temperature: float
    """Fitted as if half a label were wrong, so that it stays finite when the source has no mistakes."""
    second_temperature: float | None
    bias: Array
    """With the soft temperature, this calibrates each class's mean probability."""
    entropy_threshold: Threshold
    transport_threshold: Threshold
    confidence_knots: tuple[float, ...]
    correctness_knots: tuple[float, ...]
    profile: Profile
    features: FeatureSpace | None
    fine_profile: Profile | None = None
    """With bands that only unrounded scores keep apart. In format 1, `profile` has those."""
    scoring: Scoring = "scores"
    rule: Rule | None = None
    """Format 1 has none."""
    scorecard: Scorecard | None = None
    ranking_gaps: tuple[float, ...] = ()
    """Each class's average precision, less what the calibration expects of it. Empty for many classes."""

    @property
    def deciding(self) -> Rule:
        return self.rule or Rule.guessed(self)

    @property
    def tallies(self) -> list[Tally]:
        return list(map(Tally, self.class_counts, self.class_hits))

    def facts(self, classes: tuple[str, ...]) -> dict[str, str]:
        threshold = f"{classes[1]!r} from {expit(self.deciding.log_odds):.4g}"
        return {"Classes": listed(classes), "Threshold": threshold * (self.deciding.kind == "threshold")}

    def check_predictions(self, predictions: Predictions) -> None:
        refuse_other_scoring(predictions, self.scoring)

    def check_classes(self, count: int) -> None:
        if len(self.class_counts) != count or count < 2:
            raise ValueError("the class counts do not match the classes")
        if len(self.ranking_gaps) not in (0, count):
            raise ValueError("the ranking gaps do not match the classes")
        mistakes = self.scorecard.mistakes if self.scorecard else ()
        if any(not 0 <= place < count for cell in mistakes for place in cell[:2]):
            raise ValueError("the confusion matrix does not match the classes")

    @property
    def keenest_profile(self) -> Profile:
        """For tests that must notice a fall from very sure to fairly sure."""
        return self.fine_profile or self.profile

    @property
    def shares(self) -> Floats:
        return smoothed(np.array(self.class_counts, dtype=float))

    @property
    def untested(self) -> Bools:
        """The classes that no source row has."""
        return np.asarray(np.array(self.class_counts) == 0)

    @property
    def recalls(self) -> Floats:
        """A class with no source rows is given the mean."""
        sizes = np.array(self.class_counts)
        return np.where(sizes > 0, np.array(self.class_hits) / np.maximum(sizes, 1), self.accuracy)

    @property
    def known_share(self) -> float:
        """The share of source rows whose class the model knows."""
        return sum(self.class_counts) / self.rows


def smoothed(counts: Floats) -> Floats:
    """Shares with no exact zero, so that each has a logarithm."""
    shares = counts / counts.sum() + 1e-4 / len(counts)
    return np.asarray(shares / shares.sum())


def negative_entropy(log_probabilities: Floats) -> Floats:
    return np.asarray((np.exp(log_probabilities) * log_probabilities).sum(axis=1))


def describe_source(source: Predictions, labels: Ints) -> Reference:
    right = source.decisions == labels
    scored = (labels != UNKNOWN) & (source.decisions != NO_ANSWER)
    known, known_labels = source.take(scored), labels[scored]
    classes, doubt = len(source.classes), 0.5 / len(known)
    counts = np.bincount(labels[labels != UNKNOWN], minlength=classes)
    shares = smoothed(counts.astype(float))

    temperature = posteriors.fit_temperature(known.log_probabilities, known_labels)
    floor = min(_FLOOR, _FLOOR_PER_SHARE * float(np.sort(shares)[-2]))
    soft_temperature, bias = posteriors.fit_calibration(
        posteriors.lifted(known.log_probabilities, floor), known_labels, doubt
    )
    scaled = posteriors.tempered(source.log_probabilities, temperature)
    confidence = at_decisions(np.exp(scaled), source.decisions)
    knots = _isotonic_knots(confidence, right)
    second, features = known.second, known.features
    return Reference(
        scoring=scoring_of(known),
        rows=len(source),
        accuracy=right.mean(),
        confidence=confidence.mean(),
        class_counts=tuple(counts.tolist()),
        class_hits=tuple(np.bincount(labels[right], minlength=classes).tolist()),
        temperature=temperature,
        floor=floor,
        soft_temperature=soft_temperature,
        second_temperature=(
            None
            if second is None
            else posteriors.fit_temperature(
                posteriors.lifted(second.log_probabilities, floor), known_labels, doubt
            )
        ),
        bias=bias,
        entropy_threshold=Threshold.leaving_above(negative_entropy(scaled), right.mean()),
        transport_threshold=Threshold.leaving_above(
            transported_confidence(np.exp(scaled), shares), right.mean()
        ),
        confidence_knots=knots[0],
        correctness_knots=knots[1],
        profile=Profile.of(known.log_probabilities, known_labels, floor),
        fine_profile=Profile.of(known.log_probabilities, known_labels, 0),
        features=None if features is None else FeatureSpace.of(features, known_labels, classes),
    )


def _isotonic_knots(confidence: Floats, right: Bools) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """The corners of the rising map from confidence to correctness."""
    values, places, sizes = np.unique(confidence.round(12), return_inverse=True, return_counts=True)
    fitted = optimize.isotonic_regression(np.bincount(places, right) / sizes, weights=sizes)
    corners = np.unique(np.concatenate([fitted.blocks[:-1], fitted.blocks[1:] - 1]))
    return tuple(values[corners].tolist()), tuple(fitted.x[corners].tolist())
