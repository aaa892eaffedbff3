"""Two taggers differ only in the tags that one gives and the other does not."""

from collections.abc import Iterable, Sequence
from math import hypot

import numpy as np
from scipy.special import expit

from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.core.tags import Tags
from shiftgauge.tasks.belief import Interval
from shiftgauge.tasks.comparing import Comparing, Rival

# No one model may rule a tag in or out.
_LEAST_PROBABILITY = 1e-3


class TagComparing(Comparing):
    loss = "hamming_loss"

    def apart(self, first: Tags, second: Tags) -> Floats:
        return np.asarray((first.decisions != second.decisions).mean(axis=1))

    def kinds(self, first: Tags, second: Tags) -> Ints:
        """By which gives more tags."""
        return np.asarray(1 + np.sign(first.decisions.sum(axis=1) - second.decisions.sum(axis=1)))

    def cells(self, truths: Ints, classes: Sequence[str]) -> list[set[str]]:
        return [
            {
                *(classes[at] for at in np.flatnonzero(row[:-1]).tolist()),
                *(f"(other tag {at})" for at in range(row[-1])),
            }
            for row in truths
        ]

    def expected_losses(self, predictions: Sequence[Tags], posteriors: Iterable[Floats]) -> list[Floats]:
        """By the mean log-odds of the posteriors."""
        total = sum(np.log((one + _LEAST_PROBABILITY) / (1 - one + _LEAST_PROBABILITY)) for one in posteriors)
        pooled = expit(total / len(predictions))
        return [np.abs(pooled - one.decisions).mean(axis=1) for one in predictions]

    def lead(self, gain: Interval, first: Rival, second: Rival) -> Interval:
        """Exactly, the lead in F1 is (the gain in right answers + (1 − F) × the further tags given) / S.

        F is the two models' mean F1, and S their mean count of tags given and true. Both are estimates.
        """
        given = [one.predictions.decisions.mean() for one in (first, second)]
        true = [np.mean(list(one.estimate.class_shares.values())) for one in (first, second)]
        f1, low, high = np.mean(
            [one.estimate.metrics["micro_f1"].interval for one in (first, second)], axis=0
        )
        further, size = given[0] - given[1], np.mean(given) + np.mean(true) + 1e-12
        value = gain.value + (1 - f1) * further
        down, up = sorted([(f1 - high) * further, (f1 - low) * further])
        ends = value - hypot(gain.value - gain.low, down), value + hypot(gain.high - gain.value, up)
        # Missed tags lower F by the factor by which they raise S. That changes a lead's size, never its sign.
        stray = min((high - low) / 2 / max(f1, 1e-3), 0.5)
        return Interval(
            value / size, (ends[0] - stray * abs(ends[0])) / size, (ends[1] + stray * abs(ends[1])) / size
        )

    def bound(self, first: Tags, second: Tags) -> float:
        """Jaccard's distance obeys the triangle inequality, and F1 is 2J / (1 + J) of his index J."""
        distance = (first.decisions != second.decisions).sum() / max(
            (first.decisions | second.decisions).sum(), 1
        )
        return float(2 * distance / (1 + distance))


COMPARING = TagComparing()
