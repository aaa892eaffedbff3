"""A classifier's audit: a label is a class, and a row is right or wrong."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.core.classes import distinct_names
from shiftgauge.core.errors import listed
from shiftgauge.core.notices import Notice
from shiftgauge.core.predictions import Predictions
from shiftgauge.data.sheets import ClassCells
from shiftgauge.tasks.auditing import Answers, Asking, Auditing, Candidates, check_count, named_rows
from shiftgauge.tasks.base import Metric

_LEAFLET_SHARE = 0.5


class Classes(ClassCells, Answers):
    def asking(self) -> Asking:
        return Asking("class", self.classes)

    def given(self, rows: Sequence[int], labels: Any) -> list[str]:
        names, places = distinct_names([labels] if np.isscalar(labels) else labels)
        check_count(rows, len(places))
        return [names[place] for place in places.tolist()]

    def value(self, label: str) -> str:
        return self.name(label)

    def notices(self, answers: Mapping[int, str]) -> Iterator[Notice]:
        def where(labels: Collection[str]) -> str:
            return named_rows([row for row, label in answers.items() if label in labels])

        used = set(answers.values())
        if unknown := set(self.unknown(used)):
            yield Notice(
                "unknown_labels",
                f"The model has no class {listed(sorted(unknown))}, so it counts as wrong on "
                f"{where(unknown)}. If that is a typing slip, record or settle it again.",
            )
        rest = [label for label in used if self.rest_names([label])]
        doubted = {"labels_as_places": self.unsettled(used), "labels_merged": rest}
        for notice in self.doubts(used):
            yield Notice(notice.code, f"{notice.message} This is about {where(doubted[notice.code])}.")

    def counts_from_one(self, answers: Mapping[int, str], counts: Counter[str], decisions: Ints) -> bool:
        """Labels that are numbers say nothing until it is known where they count from."""
        unsettled = bool(self.unsettled(counts))
        return unsettled and self.fits_from_one(list(answers.values()), decisions[:, list(answers)])


class ClassAuditing(Auditing):
    """Precision is the accuracy on the rows given to one class."""

    kinds, by_class = ("accuracy", "precision", "recall"), True

    def __init__(self, metric: Metric, classes: Sequence[str], cap: float | None = None) -> None:
        super().__init__(metric, classes, cap)
        self.form = "recall" if metric.kind == "recall" else "share"

    def expected(self, classes: Sequence[str]) -> str:
        return (
            f"Expected 'accuracy', 'precision:<class>' or 'recall:<class>', such as 'recall:{classes[-1]}'."
        )

    @staticmethod
    def reader(classes: Sequence[str]) -> Answers:
        return Classes(classes)

    @staticmethod
    def answers(predictions: Predictions) -> Ints:
        return predictions.decisions[None]

    def candidates(
        self, predictions: Predictions, reference: Any, posterior: Callable[[], Floats] | None
    ) -> list[Candidates]:
        place = self.metric.place
        chosen = predictions.decisions if place is None else np.full(len(predictions), place)
        models = [predictions] if predictions.second is None else [predictions, predictions.second]
        log_odds = np.mean([_odds_of(model.log_probabilities, chosen) for model in models], axis=0)
        if posterior is not None:
            corrected = _odds_of(np.log(np.nan_to_num(posterior()).clip(1e-9, 1)), chosen)
            log_odds = _LEAFLET_SHARE * corrected + (1 - _LEAFLET_SHARE) * log_odds
        return self._by_decision(predictions.decisions == chosen, log_odds)

    def grade(self, answer: Ints, truth: Any) -> Any:
        """It takes many rows at once too."""
        return 1 * (truth == (answer[0] if self.metric.place is None else self.metric.place))


AUDITING = ClassAuditing


def _odds_of(log_probabilities: Floats, chosen: Ints) -> Floats:
    """The log-odds that each row belongs to its `chosen` class. A row with no answer is surely wrong."""
    rows, places = np.arange(len(chosen)), chosen.clip(0)
    others = np.exp(log_probabilities)
    others[rows, places] = 0
    own = np.where(chosen < 0, -100, np.maximum(log_probabilities[rows, places], -100))
    return np.asarray(own - np.log(others.sum(axis=1) + 1e-40))
