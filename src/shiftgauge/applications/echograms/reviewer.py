"""A trained model that says which pings to review, and its file."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

import shiftgauge as sg
from shiftgauge.applications.echograms.blocks import blocks_of
from shiftgauge.applications.echograms.classifiers import Classifier
from shiftgauge.applications.echograms.echogram import Echogram
from shiftgauge.applications.echograms.pings import Pings, Preparation, prepared
from shiftgauge.applications.echograms.review import Review
from shiftgauge.applications.echograms.scoring import CATCH, Scores, cut_off
from shiftgauge.applications.echograms.stretches import stretches_of
from shiftgauge.core.arrays import Floats
from shiftgauge.core.checks import between
from shiftgauge.storage import records
from shiftgauge.storage.arrays import Array
from shiftgauge.storage.files import PathLike

CLASSES = ("good", "bad")
_KIND = "seabed reviewer"
_FEWEST_FOR_AN_ESTIMATE = 20
_NOTABLE_SHARE = 0.1


class ReviewerRecord(records.Record):
    preparation: Preparation
    classifier: Classifier
    calibration: tuple[float, float]
    """The slope and intercept that turn a score into log odds."""
    held_out_chances: Array
    held_out_bad: Array
    """Of each labelled ping, in order of time. The leaflet is fitted from these."""
    depths: tuple[float, float]
    """The shallowest and the deepest seabed among them."""
    offset: float
    """The median of the automatic depth less the corrected one."""
    trials: int
    seed: int


def calibrated(scores: Floats, calibration: tuple[float, float]) -> Floats:
    # In the stored precision, so that a new ping ties with an equal held-out one at the cut-off.
    return np.asarray(expit(calibration[0] * scores + calibration[1]), dtype=np.float32).astype(np.float64)


@dataclass(frozen=True, eq=False, repr=False)
class Reviewer:
    """Made by `train` or `load`."""

    _contents: ReviewerRecord

    @property
    def settings(self) -> dict[str, float]:
        return dict(self._contents.classifier.settings)

    @property
    def held_out(self) -> Scores:
        """On the labelled pings, each scored by a model that did not see its block of time."""
        return Scores.of(self._contents.held_out_chances, self._contents.held_out_bad > 0)

    @property
    def warnings(self) -> tuple[str, ...]:
        stored, found = self._contents, []
        if abs(stored.offset) >= stored.preparation.tolerance:
            found.append(
                f"In training, the automatic line was a median of {abs(stored.offset):.1f} m "
                f"{'below' if stored.offset > 0 else 'above'} the corrected one. Check that both are "
                "depths from the surface (--depth-offset), in one time zone."
            )
        if (self.held_out.to_review or 1) > CATCH - 0.05:
            found.append("On held-out blocks this model did little or no better than review at random.")
        if stored.trials:
            found.append("Tuning saw a quarter of the held-out blocks, so their figures are a little high.")
        return tuple(found)

    def save(self, path: PathLike) -> None:
        records.save(self._contents, path, _KIND)

    def chances(self, pings: Pings) -> Floats:
        """The probability that each ping's line needs correction."""
        stored = self._contents
        if pings.preparation != stored.preparation:
            raise sg.InputError(
                f"The model learned from pings prepared with {stored.preparation}, but these have "
                f"{pings.preparation}. Prepare them alike."
            )
        if not len(pings):
            return np.zeros(0)
        return calibrated(stored.classifier.score(pings.windows), stored.calibration)

    def predictions(self, pings: Pings, catch: float | None = CATCH) -> "sg.Predictions":
        """For `leaflet`, `sg.Audit` and the like. The classes are "good" and "bad".

        A ping is called bad from the probability that caught the share `catch` of the bad pings on
        held-out blocks or, with None, from a half.
        """
        return self._decided(self.chances(pings), catch)

    def leaflet(self, catch: float | None = CATCH) -> "sg.Leaflet":
        """The leaflet of those decisions, fitted on the held-out blocks."""
        stored = self._contents
        return sg.fit_predictions(
            self._decided(stored.held_out_chances, catch),
            np.take(CLASSES, stored.held_out_bad.astype(int)),
            groups=blocks_of(len(stored.held_out_bad)),
            seed=stored.seed,
            progress=False,
        )

    def review(self, echogram: Echogram, *, line: Any = None, catch: float | None = CATCH) -> Review:
        """The stretches of a new survey to look at, and the leaflet's estimate of how well they are chosen.

        Args:
            line: The automatic line, if the model was trained on such lines and not on its own detector's.
            catch: The share of the bad pings to aim for, as in `predictions`.
        """
        self._check_line(line)
        least = self._cut_off(catch)
        pings, automatic = prepared(echogram, self._contents.preparation, line)
        chances = np.full(len(echogram), np.nan)
        chances[pings.place] = self.chances(pings)
        estimate = None
        if len(pings) >= _FEWEST_FOR_AN_ESTIMATE:
            decided = self._decided(chances[pings.place], catch)
            estimate = self.leaflet(catch).estimate_predictions(decided, groups=blocks_of(len(pings)))
        flagged = chances >= least
        stretches = stretches_of(echogram, automatic, chances, flagged)
        warnings = (*self.warnings, *self._cautions(pings))
        return Review(echogram, automatic, chances, flagged, stretches, estimate, warnings)

    def _cut_off(self, catch: float | None) -> float:
        if catch is None:
            return 0.5
        between(catch, "catch, a share such as 0.9,", 0.01, 1)
        return cut_off(self._contents.held_out_chances, self._contents.held_out_bad > 0, catch)

    def _decided(self, chances: Floats, catch: float | None) -> "sg.Predictions":
        decisions = np.take(CLASSES, (chances >= self._cut_off(catch)).astype(int))
        probabilities = np.column_stack([1 - chances, chances])
        return sg.Predictions(probabilities=probabilities, classes=CLASSES, decisions=decisions)

    def _check_line(self, line: Any) -> None:
        if self._contents.preparation.given_line and line is None:
            raise sg.InputError(
                "The model learned the faults of an automatic line that you gave it. "
                "Give this survey's line from the same source (line=, --line)."
            )
        if line is not None and not self._contents.preparation.given_line:
            raise sg.InputError(
                "The model learned the faults of its own detector, not of this line. "
                "Leave the line out, or train with lines from the same source (line=, --line)."
            )

    def _cautions(self, pings: Pings) -> list[str]:
        found = []
        if len(pings) < _FEWEST_FOR_AN_ESTIMATE:
            found.append(
                f"Only {len(pings)} pings have a seabed above -32 dB, and an estimate needs "
                f"{_FEWEST_FOR_AN_ESTIMATE}."
            )
        shallowest, deepest = self._contents.depths
        outside = (pings.line < shallowest) | (pings.line > deepest)
        if outside.sum() > _NOTABLE_SHARE * len(pings):
            found.append(
                f"The seabed of {outside.mean():.0%} of the scored pings is outside the {shallowest:.0f} to "
                f"{deepest:.0f} m seen in training, so the order and the estimate may both be wrong. "
                "Correct a part of this survey, and train again with it."
            )
        return found


def load(path: PathLike) -> Reviewer:
    """Read what `Reviewer.save` wrote. The file is JSON, and nothing in it is unpickled."""
    return Reviewer(records.load(ReviewerRecord, path, _KIND))
