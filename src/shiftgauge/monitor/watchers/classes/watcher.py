"""A classifier, as a monitor sees it."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from shiftgauge.core.answers import answered
from shiftgauge.core.arrays import Bools, Floats, Ints
from shiftgauge.core.classes import UNKNOWN, LabelReader, distinct_names, is_given
from shiftgauge.core.errors import InputError, listed
from shiftgauge.core.notices import Notice
from shiftgauge.core.predictions import Predictions
from shiftgauge.inference.weights import read_weights
from shiftgauge.monitor.alarms import Measured, Reason, least_fall
from shiftgauge.monitor.batches import Piece
from shiftgauge.monitor.ledger import Page, Places
from shiftgauge.monitor.pending import Counts, Pending
from shiftgauge.monitor.settings import TOLERANCE
from shiftgauge.monitor.state import Estimates, Finding, State, Tally
from shiftgauge.monitor.watchers.base import Streak, Watcher
from shiftgauge.monitor.watchers.classes import rare, revising, shown
from shiftgauge.monitor.watchers.classes.cells import Scored, bands_of, codes_of, decided_in, label_codes
from shiftgauge.monitor.watchers.classes.moves import moves_in
from shiftgauge.monitor.watchers.classes.significance import MOST_CLASSES_APART, Baseline, cell_counts
from shiftgauge.monitor.watchers.classes.table import Table, is_ranking
from shiftgauge.tasks.assessment import Assessment, Weighing
from shiftgauge.tasks.base import Metric
from shiftgauge.tasks.belief import Interval
from shiftgauge.tasks.classification.estimator.assessment import ClassAssessment

_MOST_OTHER_SPELLINGS = 100


class CellWatcher(Watcher):
    @cached_property
    def rare(self) -> list[int]:
        return rare.rare_among(np.array(self.contents.reference.class_counts))

    @cached_property
    def flagged(self) -> int | None:
        """The class whose rows people review: the metric's, or else the rarest."""
        shares, place = self.contents.reference.shares, self.metric.place
        if place is not None and not (len(shares) == 2 and self.rare):
            return place
        return (
            int(shares.argmin()) if len(shares) == 2 and 3 * shares.min() < 1 else next(iter(self.rare), None)
        )

    def of_flagged(self, kind: str) -> Metric:
        assert self.flagged is not None
        return self.contents.task.metric(
            f"{kind}:{self.contents.classes[self.flagged]}", self.contents.classes
        )

    def companions(self) -> list[Metric]:
        kinds = () if self.flagged is None else ("precision", "recall", "flagged")
        priced = [] if self.costs is None else [self.contents.task.metric("cost", self.contents.classes)]
        return [*map(self.of_flagged, kinds), *priced]

    @cached_property
    def ranked(self) -> list[int]:
        """The classes whose scores the watched metric reads."""
        count, place = len(self.contents.classes), self.metric.place
        return [] if not is_ranking(self.metric, count) else [*range(count)] if place is None else [place]

    @property
    def reads_rows(self) -> bool:
        return bool(self.ranked) or self.is_weighted

    @property
    def is_weighted(self) -> bool:
        return self.settings.mean_weight is not None

    @cached_property
    def prices(self) -> Floats | None:
        """The costs of a row that has the mean weight."""
        if self.costs is None:
            return None
        return np.asarray(
            self.costs * (self.settings.mean_weight or 1) + np.array(self.settings.fixed_costs or 0)
        )

    @cached_property
    def source(self) -> Table:
        card = self.contents.reference.scorecard
        if self.ranked and (card is None or card.steps is None):
            raise InputError(
                f"Watching {self.metric.name} needs its value on the labelled rows, and this leaflet is too "
                "old to hold that. Fit it again, or watch a metric of the decisions, such as a precision."
            )
        steps = {place: card.steps_for(place)[None] for place in self.ranked}
        return replace(Table.of_source(self.contents.reference), costs=self.prices, steps=steps)

    @cached_property
    def on_source(self) -> dict[str, Measured]:
        rows, found = self.contents.independent_rows, dict[str, Measured]()
        if self.metric.kind == "accuracy":
            found["accuracy"] = Measured(self.contents.source.value, rows, rows)
        elif measured := self.source.measured(self.metric, self.worth):
            found[self.metric.full_name] = measured
        if self.flagged is not None and (flags := float(self.source.decided[0, self.flagged])):
            precision = self.of_flagged("precision")
            found[precision.full_name] = Measured(self.source.value(precision), *[flags * self.worth] * 2)
        return found

    @property
    def identity(self) -> tuple[Any, ...]:
        contents, reference = self.contents, self.contents.reference
        return (
            (contents.classes, contents.method, contents.distance, reference.temperature),
            (reference.profile.edges, reference.profile.counts.tolist()),
        )

    def notices(self) -> list[Notice]:
        if self.settings.metric is not None or not self.rare:
            return []
        name, share = self.contents.classes[self.rare[0]], self.contents.reference.shares[self.rare[0]]
        message = (
            f"Only {share:.1%} of the labelled rows have the class {name!r}, so the accuracy will hide a "
            f"failure to find it. Start a monitor with metric='precision:{name}' or 'recall:{name}' "
            "(--metric), or with metric='accuracy' if that is what matters."
        )
        return [Notice("accuracy_hides_failure", message)]

    def fingerprints(self, predictions: Predictions) -> Ints:
        return np.column_stack(
            [np.rint(predictions.probabilities * 1e6).astype(np.int64), predictions.decisions]
        )

    def strata(self, predictions: Predictions) -> tuple[Ints, Ints]:
        return predictions.decisions, bands_of(self.contents, predictions)

    def counts(self, predictions: Predictions, extras: Mapping[str, Any]) -> Ints:
        return cell_counts(self.contents, predictions.log_probabilities[answered(predictions)])

    def census(self, decisions: Ints, bands: Ints) -> Counts:
        return Counts.none().plus(codes_of(decisions, bands))

    def outputs(self, predictions: Predictions) -> dict[str, Any]:
        return {"scores": predictions.log_probabilities.astype(np.float32)} if self.reads_rows else {}

    def extras(self, piece: Piece) -> dict[str, Any]:
        return {"weights": read_weights(piece.beside.weights, piece.rows)} if self.is_weighted else {}

    def options(self, arrays: Mapping[str, Any]) -> dict[str, Any]:
        fixed = None if self.settings.fixed_costs is None else np.array(self.settings.fixed_costs)
        return {"weighing": Weighing(arrays["weights"], fixed)} if self.is_weighted else {}

    def predictions_in(self, page: Page) -> Predictions:
        return self.restored(page.outputs | {"decisions": page.decisions})

    def whole_page(self, state: State, key: int) -> Page | None:
        page = state.ledger.page(key) if self.reads_rows else None
        return page if page is not None and len(page) == state.window(key).rows else None

    def decided_in(self, state: State, key: int) -> Floats | None:
        """A window's rows that are given each class. None if it took rows in format 1."""
        window, classes = state.window(key), len(self.contents.classes)
        if isinstance(window, Pending):
            return decided_in(window.census.codes, window.census.counts, classes) if window.census else None
        if window.finding and (scored := window.finding.scored):
            return decided_in(scored.codes, scored.kept.cells.sizes, classes)
        return None

    def assessed(self, predictions: Predictions, rows: int, **options: Any) -> Assessment:
        shares = self.contents.reference.shares if self.settings.steady_shares else None
        return super().assessed(predictions, rows, class_shares=shares, **options)

    def estimates(self, assessment: Any) -> Estimates:
        if len(self.metrics) > 1:
            return super().estimates(assessment)
        return {"accuracy": assessment.belief(self.settings.level).interval(self.settings.level)}

    def seems_fallen(self, assessment: Any, estimates: Estimates) -> bool:
        # The plain change in confidence counts too, so that one stray estimate cannot silence an alarm.
        fall = self.contents.source.value - assessment.evidence.signals["doc"]
        plainly = self.metric.kind == "accuracy" and fall > self.settings.tolerance
        return bool(plainly) or super().seems_fallen(assessment, estimates)

    @cached_property
    def _baseline(self) -> Baseline:
        if self.metric.kind == "accuracy":
            return Baseline.of(self.contents)
        count = len(self.contents.classes)
        slopes = self.source.slopes(self.metric) if count <= MOST_CLASSES_APART else np.zeros((2, count))
        return Baseline.of(self.contents, slopes)

    @cached_property
    def _must_flag(self) -> list[int]:
        """The rare classes whose flags cannot stop without harm."""
        of_both = len(self.contents.classes) == 2 and self.metric.kind != "accuracy"
        return [at for at in self.rare if self.settings.steady_shares or of_both or at == self.metric.place]

    def reasons(self, streak: Streak, risk: float) -> tuple[Reason, ...]:
        settings = self.settings
        return self._baseline.reasons(streak, settings.tolerance, self._own(risk), settings.steady_shares)

    def _own(self, risk: float) -> float:
        """The three tests of the scores share their risk with those of the flags and of missing answers."""
        return risk * 3 / (3 + bool(self._must_flag) + bool(self.contents.reference.scoring != "scores"))

    def _answers_fell(self, decided: Floats, rows: int, risk: float) -> bool:
        """A row whose answer names no class is a sure mistake."""
        if decided.sum() == rows:
            return False
        source, window = (
            Measured(float(named / count), count * self.worth, count * self.worth)
            for named, count in ((self.source.decided.sum(), self.source.rows), (decided.sum(), rows))
        )
        tolerance = self.settings.tolerance if self.metric.is_share else TOLERANCE
        return least_fall(self.contents.task.headline, source, window, self._own(risk)) > tolerance

    def completed(
        self, state: State, finding: Finding, assessment: ClassAssessment, pending: Pending
    ) -> tuple[State, Finding]:
        finding = finding.but(
            moved=(*moves_in(assessment.reading, self.contents.independent_rows), *finding.moved)
        )
        if not (census := pending.census):
            return state, finding
        finding = finding.but(scored=Scored.of(assessment, census, self.settings.level))
        decided = decided_in(census.codes, census.counts, len(self.contents.classes))
        if self.flagged is not None:  # The estimate is from a sample, but this is known.
            share = float(decided[self.flagged] / pending.rows)
            known = {self.of_flagged("flagged").full_name: Interval(share, share, share)}
            finding = finding.but(metrics=finding.metrics | known)
        if self._answers_fell(decided, pending.rows, finding.risk):
            finding = finding.but(reasons=(*finding.reasons, "answers"))
        if not self.rare:
            return state, finding
        usual = {place: float(self.source.decided[0, place] / self.source.rows) for place in self.rare}
        state = state.but(droughts=rare.droughts_after(state.droughts, decided, usual))
        stopped = dict(self._stopped(state, decided, self._own(finding.risk) / len(self.rare)))
        if harmful := tuple(words for place, words in stopped.items() if place in self._must_flag):
            finding = finding.but(reasons=(*finding.reasons, "flags"), unflagged=harmful)
        if doubtful := [words for place, words in stopped.items() if place not in self._must_flag]:
            message = (
                f"The model gives {'; '.join(doubtful[:3])}. The class may be rarer, or the model may have "
                "stopped finding it. Label some unflagged rows (draw). For an alarm, watch a metric of "
                "that class, or say that the shares are steady."
            )
            finding = finding.but(warnings=(*finding.warnings, Notice("flags_stopped", message)))
        return state, finding

    def _stopped(self, state: State, decided: Floats, risk: float) -> Iterator[tuple[int, str]]:
        for place, (flags, rows) in state.droughts.items():
            before = self.source.decided[0, place], self.source.rows
            if rare.chance_of_drought(*np.multiply([flags, rows, *before], self.worth)) < risk:
                shares = (
                    f"{decided[place] / decided.sum():.2%} of the rows, against {before[0] / before[1]:.2%}"
                )
                yield place, f"the class {self.contents.classes[place]!r} to {shares} of the labelled ones"

    def cells(self, labels: Any) -> tuple[Any, Bools]:
        names, places = distinct_names(labels)
        given = np.array([is_given(name, self.contents.classes) for name in names], bool)
        return np.array(names, dtype=object)[places], given[places]

    def read(self, state: State, cells: Any, places: Places) -> tuple[State, Ints, list[Notice]]:
        reader, distinct = LabelReader(state.source.classes), list(dict.fromkeys(cells))
        decisions = state.ledger.gathered(places, lambda page: page.decisions)
        numbers, seen = reader.read(cells, decisions=decisions, earlier=state.labels_seen)
        notices = reader.doubts(seen) if set(distinct) - set(reader.classes) else []
        if unknown := reader.unknown(distinct):
            message = f"The model has no class {listed(unknown)}, so those labels count as mistakes."
            notices.insert(0, Notice("unknown_label", message))
        kept = sorted(seen, key=lambda name: (reader.number(name) == UNKNOWN, name))
        seen = {name: seen[name] for name in kept[: 2 * len(reader.classes) + _MOST_OTHER_SPELLINGS]}
        return state.but(labels_seen=seen), numbers.astype(np.int16), notices

    def relabelled(self, tally: Tally, before: Page, after: Page) -> Tally:
        right, labels = tally.right, tally.labels
        for page, sign in ((after, 1), (before.take(before.labelled), -1)):
            if page.truths is not None:
                right += sign * int((page.truths == page.decisions).sum())
                labels = labels.plus(label_codes(codes_of(page.decisions, page.bands), page.truths), sign)
        return tally.but(right=right, labels=labels)

    def weighed(self, state: State, key: int) -> Tally:
        return shown.weighed(state, self, key)

    def revised(self, state: State) -> State:
        return revising.revised(state, self)

    def settled(self, state: State) -> State:
        return revising.settled(state, self)

    def order_to_label(self, page: Page) -> Ints:
        if self.flagged is None:
            raise InputError(
                "A draw is of the rows that were not given some class, and no class of this model is rare. "
                f"Name one in the monitor's metric, such as 'recall:{self.contents.classes[-1]}'."
            )
        return rare.Draw(page, self.flagged, len(self.contents.classes)).lines
