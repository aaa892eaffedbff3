"""One set of predictions, read against the source. Work that several signals share is done once."""

from functools import cached_property

import numpy as np

from shiftgauge.core.answers import answered
from shiftgauge.core.arrays import Floats
from shiftgauge.core.classes import at_decisions, decision_counts
from shiftgauge.core.predictions import Predictions
from shiftgauge.tasks.classification.signals import posteriors
from shiftgauge.tasks.classification.signals.profile import MixtureFit
from shiftgauge.tasks.classification.signals.reference import Reference, smoothed
from shiftgauge.tasks.classification.signals.transport import transported_confidence

# The more rows a class has, the less its share can differ by chance, and the firmer the match.
_FIRMNESS_PER_ROW = 4.0
_FLOOR_KEPT = 0.05


class Reading:
    def __init__(self, reference: Reference, predictions: Predictions, class_shares: Floats | None = None):
        self.reference, self.predictions = reference, predictions
        self._given_shares, self.shares_known = class_shares, class_shares is not None

    @cached_property
    def source_shares(self) -> Floats:
        """The source says nothing of a class that it lacks, so the new rows' own scores give its share."""
        untested, own = self.reference.untested, self.calibrated.mean(axis=0)
        counts = np.array(self.reference.class_counts)
        return smoothed(np.where(untested, own, counts / counts.sum() * own[~untested].sum()))

    @cached_property
    def shares(self) -> Floats:
        """The assumed class shares."""
        return self.source_shares if self._given_shares is None else smoothed(self._given_shares)

    @property
    def inputs(self) -> frozenset[str]:
        """The optional inputs that both the source and these predictions have."""
        features, space = self.predictions.features, self.reference.features
        present = {
            "features": features is not None and space is not None and features.shape[1] == space.width,
            "second": self.predictions.second is not None and self.reference.second_temperature is not None,
            "views": self.predictions.views is not None,
        }
        return frozenset(name for name, found in present.items() if found)

    def chosen(self, posterior: Floats) -> Floats:
        """Each row's probability for the class that the model chose."""
        return at_decisions(posterior, self.predictions.decisions)

    @cached_property
    def decided(self) -> Floats:
        """Each class's share of the decisions."""
        counts = decision_counts(self.predictions.decisions, len(self.predictions.classes))
        return np.asarray(counts / len(self.predictions))

    @cached_property
    def scored(self) -> Floats:
        """The model's own log-probabilities, without the rows that have no answer."""
        return np.asarray(self.predictions.log_probabilities[answered(self.predictions)])

    @cached_property
    def log_probabilities(self) -> Floats:
        return posteriors.tempered(self.predictions.log_probabilities, self.reference.temperature)

    @cached_property
    def probabilities(self) -> Floats:
        return np.exp(self.log_probabilities)

    @cached_property
    def transported(self) -> Floats:
        return transported_confidence(self.probabilities, self.shares)

    @cached_property
    def points(self) -> Floats:
        """The projected features."""
        assert self.reference.features is not None and self.predictions.features is not None
        return self.reference.features.project(self.predictions.features)

    @cached_property
    def logits(self) -> Floats:
        """Calibrated logits that sum to zero in each row."""
        reference, untested = self.reference, self.reference.untested
        bias = np.where(untested, reference.bias[~untested].mean(), reference.bias)
        return _centred(self._lifted(self.predictions) / reference.soft_temperature + bias)

    @cached_property
    def calibrated(self) -> Floats:
        """The posterior under covariate shift: the population has changed, and the scores still hold."""
        return posteriors.softmax(self.logits)

    @cached_property
    def second_logits(self) -> Floats:
        assert self.predictions.second is not None and self.reference.second_temperature is not None
        return _centred(self._lifted(self.predictions.second) / self.reference.second_temperature)

    @cached_property
    def mixture(self) -> MixtureFit:
        start = posteriors.label_shift_shares(self.calibrated, self.source_shares)
        return self.reference.profile.fit(self.scored, smoothed(start), free=True)

    @cached_property
    def explanation(self) -> MixtureFit:
        """The account of the scores by class shares alone: the given shares, or else those that fit best."""
        if not self.shares_known:
            return self.mixture
        return self.reference.profile.fit(self.scored, self.shares, free=False)

    @cached_property
    def label_shifted(self) -> Floats:
        """The posterior if only the class shares have changed."""
        return posteriors.softmax(self.logits + np.log(self.explanation.shares / self.source_shares))

    @cached_property
    def matched(self) -> Floats:
        """The posterior if the class shares are as assumed, and the scores have drifted."""
        return self._matching(self.logits)

    @cached_property
    def matched_pair(self) -> Floats:
        return self._matching((self.logits + self.second_logits) / 2)

    @cached_property
    def anchored(self) -> Floats:
        return posteriors.clustered(self.logits, self.matched, self.shares, anchored=True)

    @cached_property
    def clustered(self) -> Floats:
        return posteriors.clustered(self.logits, self.matched, self.shares, anchored=False)

    @cached_property
    def clustered_features(self) -> Floats:
        return posteriors.clustered(self.points, self.matched, self.shares, anchored=True)

    @cached_property
    def clustered_pair(self) -> Floats:
        both = np.hstack([self.logits, self.second_logits])
        return posteriors.clustered(both, self.matched_pair, self.shares, anchored=False)

    def unlifted(self, posterior: Floats) -> Floats:
        """The floor steadies the chance of a mistake, but must not spread it evenly over many classes."""
        rows = np.flatnonzero(self.predictions.decisions >= 0)
        floor, chosen = self.reference.floor, (rows, self.predictions.decisions[rows])
        given = self.predictions.probabilities + 1e-12
        # `given` is reused as scratch: with many classes, this is where memory peaks.
        others = given + _FLOOR_KEPT * floor
        others /= np.add(given, floor, out=given)
        others *= np.add(posterior, 1e-12, out=given)
        others[chosen] = 0
        others *= ((1 - self.chosen(posterior)) / others.sum(axis=1))[:, None]
        others[chosen] = posterior[chosen]
        return np.asarray(others)

    def _lifted(self, predictions: Predictions) -> Floats:
        return posteriors.lifted(predictions.log_probabilities, self.reference.floor)

    def _matching(self, logits: Floats) -> Floats:
        rows = 1 / (1 / len(logits) + 1 / self.reference.rows)
        if self.shares_known:
            rows = 10 * len(logits)
        firmness = _FIRMNESS_PER_ROW * rows / len(self.shares)
        return posteriors.softmax(logits + posteriors.matching_bias(logits, self.shares, firmness))


def _centred(logits: Floats) -> Floats:
    return np.asarray(logits - logits.mean(axis=1, keepdims=True))
