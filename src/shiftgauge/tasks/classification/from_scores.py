"""Stress tests made from logged scores, for when there is no model to run.

The labels stay and the scores are disturbed, in the ways that real shifts disturb them.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from shiftgauge.core.answers import answered
from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.core.classes import NO_ANSWER
from shiftgauge.core.predictions import Predictions
from shiftgauge.core.sampling import evenly
from shiftgauge.tasks.classification.signals import Reference
from shiftgauge.tasks.classification.summaries import (
    in_other_shares,
    mirroring_order,
    summarise,
    summarise_shift,
)
from shiftgauge.tasks.summary import StressTest, of_shift

_SEVERITIES = (3, 1, 5, 2, 4)


@dataclass(frozen=True)
class _Disturbance:
    """What one test does to any matrix of the rows: both models' logits, and the features."""

    partners: Ints
    """For each row, another one to borrow from."""
    pull: Floats
    """Weights on the rows that sum to 1, whose mean is a direction that the whole site leans in."""
    blend: float = 0.0
    lean: float = 0.0
    fade: float = 0.0

    def __call__(self, values: Floats) -> Floats:
        centre = values.mean(axis=0)
        centred = values - centre
        blended = (1 - self.blend) * centred + self.blend * centred[self.partners]
        return np.asarray(centre + (1 - self.fade) * blended + self.lean * (self.pull @ centred))


# Each maps a strength in (0, 1] to the fields of a disturbance.
_KINDS: dict[str, Callable[[float], dict[str, float]]] = {
    "confused_scores": lambda strength: {"blend": 0.55 * strength},
    "leaning_scores": lambda strength: {"lean": 1.5 * strength},
    "fading_scores": lambda strength: {
        "blend": 0.35 * strength,
        "fade": 0.4 * strength,
        "lean": 0.3 * strength,
    },
    "confused_leaning_scores": lambda strength: {"blend": 0.5 * strength, "lean": 0.7 * strength},
}


def logged_tests(
    reference: Reference, source: Predictions, labels: Ints, count: int, rows_per_test: int, seed: int
) -> Iterator[list[StressTest]]:
    """`count` rounds of tests: disturbed scores, other class shares and subpopulations."""
    order, names = mirroring_order(source, labels), [*_KINDS, "subpopulation", "class_shares"]
    for number in range(count):
        rng = np.random.default_rng([seed, number])
        name, severity = names[number % len(names)], _SEVERITIES[number // len(names) % len(_SEVERITIES)]
        rows = rng.permutation(evenly(order, rows_per_test, rng.random()))
        steps = ((name, severity),)
        if name == "class_shares":
            rows = rows[in_other_shares(labels[rows], rng, concentration=8 / severity)]
            fields = {"name": f"{name} {severity}", "kind": "crossed", "steps": steps}
            yield [summarise(reference, source.take(rows), labels[rows], **fields)]
        elif name == "subpopulation":
            rows = rows[_subpopulation(source.take(rows), severity, rng)]
            yield summarise_shift(reference, source.take(rows), labels[rows], rng, **of_shift(steps))
        else:
            disturb = _Disturbance(
                rng.permutation(len(rows)), _pull(len(rows), rng), **_KINDS[name](severity / 5)
            )
            yield summarise_shift(
                reference, _disturbed(source.take(rows), disturb), labels[rows], rng, **of_shift(steps)
            )


def _pull(count: int, rng: np.random.Generator) -> Floats:
    return np.bincount(rng.integers(count, size=2), minlength=count) / 2


def _subpopulation(predictions: Predictions, severity: int, rng: np.random.Generator) -> Ints:
    """Rows drawn towards the easy or the hard end."""
    ranks = np.argsort(np.argsort(predictions.log_probabilities.max(axis=1).round(9), kind="stable"))
    weights = np.exp(rng.choice([-1, 1]) * 0.6 * severity * ranks / len(ranks))
    return rng.choice(len(ranks), len(ranks), p=weights / weights.sum())


def _disturbed(predictions: Predictions, disturb: _Disturbance) -> Predictions:
    logits = disturb(predictions.log_probabilities)
    changed = Predictions(
        logits=logits,
        features=None if predictions.features is None else disturb(predictions.features),
        second=None if predictions.second is None else _disturbed(predictions.second, disturb),
    )
    # Decisions at a threshold of their own are taken to follow it still.
    changed.decisions = (logits + _decision_bias(predictions)).argmax(axis=1)
    changed.decisions[predictions.decisions == NO_ANSWER] = NO_ANSWER
    if predictions.views is not None:
        steady = predictions.views == predictions.decisions[:, None]
        changed.views = np.where(steady, changed.decisions[:, None], predictions.views)
    return changed


def _decision_bias(predictions: Predictions) -> Floats:
    """For two classes, the bias on the logits under which the top class is the logged decision."""
    rows = answered(predictions)
    logs, decisions = predictions.log_probabilities[rows], predictions.decisions[rows]
    if logs.shape[1] > 2 or (logs.argmax(axis=1) == decisions).all():
        return np.zeros(logs.shape[1])
    return np.array([np.quantile(logs[:, 1] - logs[:, 0], (decisions == 0).mean()), 0.0])
