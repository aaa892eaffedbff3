"""Whether a shift leaves the label there to be learned."""

from typing import NamedTuple

import numpy as np

from shiftgauge.advice.gap import distances
from shiftgauge.advice.views import Seen
from shiftgauge.core.arrays import Floats, Ints

_RIDGE = 0.3
_LEAST_SKILL = 0.15


class Skills(NamedTuple):
    """How well the model, and a learner that starts afresh, classify some rows."""

    model: float
    learner: float


def skills_on(seen: Seen, labels: Ints) -> Skills:
    return Skills(_skill(seen.decisions, labels), _skill(_relearned(seen, labels), labels))


def label_kept(clean: Skills, shifted: Skills) -> float:
    """The share of the skill on clean rows that remains on shifted ones, by the kinder of two judges.

    The model alone would not do: it fails on inverted digits, which are as legible as ever. So a second
    judge learns from the shifted rows themselves. A judge with no skill on clean rows has no vote.
    """
    ratios = [after / before for before, after in zip(clean, shifted, strict=True) if before > _LEAST_SKILL]
    return float(np.clip(max(ratios, default=1.0), 0, 1))


def _skill(decisions: Ints, labels: Ints) -> float:
    """Cohen's kappa, which is 0 for any fixed answer however common its class."""
    chance = float(np.mean(decisions[:, None] == labels))
    return (float(np.mean(decisions == labels)) - chance) / max(1 - chance, 1e-9)


def _relearned(seen: Seen, labels: Ints) -> Ints:
    """Each row's class by kernel ridge regression on all the other rows, in closed form."""
    # A shift may shrink a view and lose nothing, so each column gets its size back.
    views = [(view - view.mean(axis=0)) / _sizes(view) for view in seen.views]
    apart = distances(views, views).astype(float)
    inverse = np.linalg.inv(np.exp(-apart / (apart.mean() + 1e-9)) + _RIDGE * np.eye(len(labels)))
    classes = np.unique(labels)
    wanted = labels[:, None] == classes
    wanted = (wanted - wanted.mean(axis=0)) / np.sqrt(wanted.mean(axis=0))
    return np.asarray(classes[(wanted - inverse @ wanted / np.diag(inverse)[:, None]).argmax(axis=1)])


def _sizes(view: Floats) -> Floats:
    variances = view.var(axis=0)
    return np.asarray(np.sqrt((variances + 0.1 * variances.mean()) * view.shape[1]) + 1e-6)
