"""Published signals that read the scores, or the agreement between decisions."""

import numpy as np

from shiftgauge.tasks.classification.signals.reading import Reading
from shiftgauge.tasks.classification.signals.reference import negative_entropy
from shiftgauge.tasks.classification.signals.registry import signal


@signal()
def ac(reading: Reading) -> float:
    """Average confidence in the chosen class."""
    return float(reading.chosen(reading.probabilities).mean())


@signal()
def doc(reading: Reading) -> float:
    """Difference of confidences: the source accuracy plus the change in average confidence."""
    return reading.reference.accuracy + ac(reading) - reading.reference.confidence


@signal()
def atc(reading: Reading) -> float:
    """Average thresholded confidence (Garg et al. 2022): the share of rows with low enough entropy."""
    return reading.reference.entropy_threshold.share_above(negative_entropy(reading.log_probabilities))


@signal()
def cot(reading: Reading) -> float:
    """One less the mean cost, 1 − p, of moving the rows to labels in the assumed shares (Lu et al. 2023)."""
    return float(reading.transported.mean())


@signal()
def cott(reading: Reading) -> float:
    """The share of rows whose transport cost is below a threshold set on the source (Lu et al. 2023)."""
    return reading.reference.transport_threshold.share_above(reading.transported)


@signal()
def nuclear(reading: Reading) -> float:
    """The nuclear norm of the n × K probabilities over √(n · min(n, K)) (Deng et al. 2023)."""
    p = reading.probabilities
    squares = np.linalg.eigvalsh(p.T @ p if len(p) >= p.shape[1] else p @ p.T)
    return float(np.sqrt(squares.clip(0)).sum() / np.sqrt(len(p) * min(p.shape)))


@signal()
def calibrated(reading: Reading) -> float:
    """Mean confidence after an isotonic map to correctness, fitted on the source."""
    knots = reading.reference.confidence_knots, reading.reference.correctness_knots
    return float(np.interp(reading.chosen(reading.probabilities), *knots).mean())


@signal(needs="second")
def gde(reading: Reading) -> float:
    """The share of rows on which the two models disagree (Jiang et al. 2022)."""
    assert reading.predictions.second is not None
    return float((reading.predictions.second.decisions != reading.predictions.decisions).mean())


@signal(needs="views")
def invariance(reading: Reading) -> float:
    """The share of decisions that survive a mild shift."""
    return float(np.mean(reading.predictions.views == reading.predictions.decisions[:, None]))
