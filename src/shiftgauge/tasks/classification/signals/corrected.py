"""Signals that read the accuracy off a corrected posterior, and that say which correction applies."""

import numpy as np

from shiftgauge.tasks.classification.signals.reading import Reading
from shiftgauge.tasks.classification.signals.registry import signal


@signal()
def expected(reading: Reading) -> float:
    """Mean calibrated probability of the chosen class: the accuracy if only the population has changed."""
    return float(reading.chosen(reading.calibrated).mean())


@signal()
def reweighted(reading: Reading) -> float:
    """The same, with the probabilities reweighted to the class shares that explain the scores best."""
    return float(reading.chosen(reading.label_shifted).mean())


@signal()
def label_shift(reading: Reading) -> float:
    """The accuracy if only the class shares have changed: the source's recalls in the new shares."""
    return float(reading.explanation.shares @ reading.reference.recalls) * reading.reference.known_share


@signal()
def label_shift_noise(reading: Reading) -> float:
    """The deviation that the new shares add to `label_shift`, by leaning on classes with few source rows."""
    reference = reading.reference
    sizes = np.array(reference.class_counts)
    recalls = (np.array(reference.class_hits) + 0.5) / (sizes + 1)
    change = reading.explanation.shares - reference.shares
    return float(np.sqrt(change**2 @ (recalls * (1 - recalls) / (sizes + 1))))


@signal()
def misfit(reading: Reading) -> float:
    """How far the scores are from every mix of the source's classes, from 0 to 1."""
    return reading.explanation.misfit


@signal()
def misfit_noise(reading: Reading) -> float:
    """The misfit that sampling alone gives, as one standard deviation."""
    return reading.explanation.noise


@signal()
def share_change(reading: Reading) -> float:
    """The total variation between the shares that the scores suggest and the assumed ones."""
    return float(np.abs(reading.mixture.shares - reading.shares).sum() / 2)


@signal()
def top_share(reading: Reading) -> float:
    """The share of rows that get the most common decision."""
    return float(reading.decided.max())


@signal()
def top_excess(reading: Reading) -> float:
    """How far that is above the assumed share of its class."""
    return top_share(reading) - float(reading.shares[reading.decided.argmax()])


@signal()
def matched(reading: Reading) -> float:
    """Mean probability of the chosen class, once each class's logit is moved to restore the shares."""
    return float(reading.chosen(reading.matched).mean())


@signal()
def anchored(reading: Reading) -> float:
    """The same, after clustering the logits while staying close to the matched posterior."""
    return float(reading.chosen(reading.anchored).mean())


@signal()
def clustered(reading: Reading) -> float:
    """The same, after clustering the logits freely."""
    return float(reading.chosen(reading.clustered).mean())


@signal(needs="features")
def clustered_features(reading: Reading) -> float:
    """The same, after clustering the features while staying close to the matched posterior."""
    return float(reading.chosen(reading.clustered_features).mean())


@signal(needs="second")
def matched_pair(reading: Reading) -> float:
    """As `matched`, with the mean of both models' logits as the judge."""
    return float(reading.chosen(reading.matched_pair).mean())


@signal(needs="second")
def clustered_pair(reading: Reading) -> float:
    """As `clustered`, on both models' logits side by side."""
    return float(reading.chosen(reading.clustered_pair).mean())
