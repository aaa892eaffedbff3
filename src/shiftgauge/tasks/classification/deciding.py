"""How a model's decisions follow from its scores, so that a log without them is read as the source was."""

from typing import TYPE_CHECKING, Literal, Self

import numpy as np
from scipy.special import expit, logit

from shiftgauge.core.answers import answered
from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.core.notices import Notice
from shiftgauge.core.predictions import Predictions
from shiftgauge.storage.records import Record

if TYPE_CHECKING:
    from shiftgauge.tasks.classification.signals import Reference

# The decisions that may break a rule, as a share of those outside the commonest class.
_EXCEPTIONS = 0.01
# Wider than the error of a score in single precision.
HAIR = 1e-6
_STEPS = np.outer(10.0 ** -np.arange(1, 7), [1, 0.5]).ravel()
_CAUSES = {
    "other": "The leaflet was fitted on decisions that follow neither the top class nor one threshold",
    "lost": "The leaflet was fitted on decisions that are not always the top class, and is too old to hold "
    "their threshold (fit it again)",
}


class Rule(Record):
    kind: Literal["top", "threshold", "other", "lost"]
    """The last is for a leaflet of format 1 whose decisions were not the top class."""
    log_odds: float = 0.0
    """The threshold, above which the second of two classes is chosen."""
    second: "Rule | None" = None

    @classmethod
    def of(cls, source: Predictions) -> Self:
        second = None if source.second is None else cls.of(source.second)
        source = source.take(answered(source))
        logs, decisions = source.log_probabilities, source.decisions
        allowed = _EXCEPTIONS * (len(source) - np.bincount(decisions).max())
        beaten = (logs[np.arange(len(logs)), decisions] < logs.max(axis=1) - HAIR).sum()
        if beaten and len(source.classes) == 2:
            threshold, exceptions = _threshold(_log_odds(source), decisions)
            if exceptions <= allowed and exceptions < beaten:
                return cls(kind="threshold", log_odds=threshold, second=second)
        return cls(kind="top" if beaten <= allowed else "other", second=second)

    @classmethod
    def guessed(cls, reference: "Reference") -> Self:
        """From the traces that other decisions than the top class leave in an older leaflet."""
        classes, profile = len(reference.class_counts), reference.profile
        groups = len(set(profile.groups))
        on_top = profile.counts.reshape(classes, groups, -1).sum(axis=2)[np.arange(classes), profile.groups]
        hits = np.array(reference.class_hits)
        # With two classes the first test is exact, and the counts could differ by ties alone.
        differs = reference.confidence_knots[0] < 1 / classes - HAIR or (
            classes > 2 and (hits != on_top if groups == classes else hits > on_top).any()
        )
        return cls(kind="lost" if differs else "top")

    def applied(self, predictions: Predictions) -> Predictions:
        """With the threshold's decisions where none were given. The classes are in the leaflet's order."""
        if self.second is not None and predictions.second is not None:
            predictions = predictions._with(second=self.second.applied(predictions.second))
        if predictions.decided or self.kind != "threshold":
            return predictions
        decisions = (_log_odds(predictions) > self.log_odds).astype(np.intp)
        return predictions._with(decisions=decisions, decided=True)

    def notices(self, predictions: Predictions) -> list[Notice]:
        if predictions.decided or self.kind not in _CAUSES:
            return []
        message = (
            f"{_CAUSES[self.kind]}. These rows have no decisions, so their top class is scored, which may "
            "not be what is deployed. Add a `prediction` column, or decisions=."
        )
        return [Notice("decisions_missing", message)]


def _log_odds(predictions: Predictions) -> Floats:
    return np.asarray(predictions.log_probabilities[:, 1] - predictions.log_probabilities[:, 0])


def _threshold(log_odds: Floats, decisions: Ints) -> tuple[float, float]:
    """The threshold that explains most decisions, and how many it leaves unexplained."""
    values, places = np.unique(log_odds.round(9), return_inverse=True)
    if len(values) < 2 or decisions.min() == decisions.max():
        return 0.0, np.inf
    yes, no = np.bincount(places, decisions), np.bincount(places, 1 - decisions)
    gap = int((yes.cumsum() - no.cumsum())[:-1].argmin())
    low, high = values[gap : gap + 2]
    exceptions = float(yes[: gap + 1].sum() + no[gap + 1 :].sum())
    # Rounding a log puts rows from both sides of the threshold on one score, which is then the threshold.
    ties, tied = max((yes[gap] if no[gap] else 0, low), (no[gap + 1] if yes[gap + 1] else 0, high))
    inset = min(HAIR, (high - low) / 2)
    return float(np.clip(tied if ties else roundest(low, high), low + inset, high - inset)), exceptions - ties


def roundest(low: float, high: float) -> float:
    """The log-odds between two that is the roundest probability, since people choose 0.2 and not 0.1997."""
    middle = (expit(low) + expit(high)) / 2
    candidates = logit(np.round(middle / _STEPS) * _STEPS)
    return float(next((at for at in candidates if low - HAIR <= at <= high + HAIR), (low + high) / 2))
