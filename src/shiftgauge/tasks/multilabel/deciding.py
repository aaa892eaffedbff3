"""Each tag's threshold, so that a log without decisions is read as the source was."""

from typing import Self

import numpy as np

from shiftgauge.core.errors import listed
from shiftgauge.core.notices import Notice
from shiftgauge.core.tags import Tags
from shiftgauge.storage.records import Record
from shiftgauge.tasks.classification.deciding import Rule

# Wider than the error of a score in single precision, so that a score on the threshold gets the tag.
_HAIR = 1e-6


class Thresholds(Record):
    log_odds: tuple[float, ...]
    unruly: tuple[int, ...] = ()
    """The tags whose decisions follow no threshold."""
    second: "Thresholds | None" = None

    @classmethod
    def of(cls, source: Tags) -> Self:
        second = cls.of(source.second) if isinstance(source.second, Tags) else None
        if source.cuts is not None:
            return cls(log_odds=tuple((source.cuts - _HAIR).tolist()), second=second)
        rules = [Rule.of(source.tag(place)._with(second=None)) for place in range(len(source.classes))]
        cuts = np.array([rule.log_odds if rule.kind == "threshold" else -_HAIR for rule in rules])
        given = source.decisions.sum(axis=0)
        # The scores of a tag that is seldom given leave its threshold open. It is most likely the usual one.
        usual = cuts[given.argmax()]
        cuts[((source.log_odds > usual) == source.decisions).all(axis=0)] = usual
        cuts = np.where(given == 0, np.maximum(cuts, source.log_odds.max(axis=0)), cuts)
        cuts = np.where(given == len(source), np.minimum(cuts, source.log_odds.min(axis=0) - _HAIR), cuts)
        unruly = [at for at, rule in enumerate(rules) if rule.kind == "other" and 0 < given[at] < len(source)]
        return cls(log_odds=tuple(cuts.tolist()), unruly=tuple(unruly), second=second)

    def applied(self, predictions: Tags) -> Tags:
        if self.second is not None and isinstance(predictions.second, Tags):
            predictions = predictions._with(second=self.second.applied(predictions.second))
        if predictions.decided:
            return predictions
        decisions = predictions.log_odds > np.array(self.log_odds)
        return predictions._with(decisions=decisions, decided=not self.unruly, cuts=None)

    def notices(self, predictions: Tags) -> list[Notice]:
        if predictions.decided or not self.unruly:
            return []
        names = listed(predictions.classes[at] for at in self.unruly)
        message = (
            f"The leaflet was fitted on decisions for {names} "
            "that follow no threshold. These rows have no decisions, so what is scored may not be what is "
            "deployed. Add a `prediction` column, or decisions=."
        )
        return [Notice("decisions_missing", message)]
