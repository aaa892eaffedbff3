"""An estimate for each value of a column, such as site or device."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from shiftgauge.core.arrays import Ints
from shiftgauge.core.errors import InputError, listed
from shiftgauge.core.notices import Notice
from shiftgauge.data.spellings import gist, joined_names, share
from shiftgauge.estimation.assessment import FEWEST_NEW_ROWS, Assessment
from shiftgauge.estimation.evidence import Interval
from shiftgauge.estimation.further_metrics import FurtherMetrics
from shiftgauge.estimation.question import Question
from shiftgauge.estimation.result import MetricEstimate, Segment
from shiftgauge.inference.selection import Selection
from shiftgauge.tasks.classification.metric_names import COST

MISSING = "(missing)"
_MOST_SEGMENTS = 1000


@dataclass(frozen=True)
class Split:
    names: list[str]
    sizes: Ints
    """How many of all the new rows each segment has."""
    numbers: Ints
    """The segment of each row that was read."""
    notices: tuple[Notice, ...]

    @classmethod
    def of(cls, values: Any, selection: Selection) -> Self:
        names, numbers = joined_names(values, "segments")
        if len(numbers) != selection.given:
            raise InputError(
                f"Expected a segment for each of the {selection.given:,} rows, got {len(numbers):,}."
            )
        if len(names) > _MOST_SEGMENTS:
            raise InputError(
                f"Expected at most {_MOST_SEGMENTS:,} segments, got {len(names):,} different values. "
                "Put them into bands, or use a coarser column."
            )
        read = numbers[selection.rows]
        counts = np.bincount(numbers if len(read) < selection.total else read, minlength=len(names))
        sizes = np.rint(counts * selection.total / counts.sum()).astype(np.intp)
        notices = _respelt_notices(names, sizes, getattr(values, "name", None))
        return cls([name or MISSING for name in names], sizes, read, tuple(notices))


def _respelt_notices(names: list[str], sizes: Ints, column: object) -> Iterator[Notice]:
    alike: dict[str, list[int]] = {}
    for place, name in enumerate(names):
        alike.setdefault(gist(name), []).append(place)
    if doubtful := [place for places in alike.values() if len(places) > 1 for place in places]:
        where = f" of column {column!r}" if column else ""
        yield Notice(
            "segments_respelt",
            f"The segments {listed(names[place] for place in doubtful)}{where}, with "
            f"{share(sizes[doubtful].sum(), sizes.sum())} of the rows, may be spellings of the same. "
            "They are kept apart. To join them, spell them alike.",
        )


def estimate_segments(
    whole: Assessment, question: Question, split: Split, notices_of: Callable[[Assessment], Iterable[Notice]]
) -> tuple[Segment, ...]:
    overall = whole.interval(question.level)
    right = whole.reading.chosen(whole.posterior(overall.value))
    segments = []
    for number, (name, size) in enumerate(zip(split.names, split.sizes.tolist(), strict=True)):
        rows = np.flatnonzero(split.numbers == number)
        if len(rows) < FEWEST_NEW_ROWS:
            segments.append(_too_small(name, size, len(rows), question))
            continue
        # Class shares given for the whole say nothing of a part's.
        groups = None if whole.groups is None else whole.groups[rows]
        part = Assessment(whole.contents, whole.predictions.take(rows), None, groups)
        accuracy = _with_the_whole(part.interval(question.level), overall, float(right[rows].mean()))
        metrics = _metrics(part, accuracy, question)
        verdict = question.verdict(metrics[question.metric])
        segments.append(Segment(name, size, *accuracy, verdict, metrics, tuple(notices_of(part))))
    return tuple(sorted(segments, key=lambda segment: _worst_first(segment, question.metric)))


def _with_the_whole(alone: Interval, overall: Interval, as_part: float) -> Interval:
    """Read alone, a segment's lopsided decisions look like mistakes. In the whole, others may offset them."""
    within = Interval.around(as_part, overall.value - overall.low, overall.high - overall.value)
    return Interval(alone.value, min(alone.low, within.low), max(alone.high, within.high))


def _metrics(part: Assessment, accuracy: Interval, question: Question) -> dict[str, MetricEstimate]:
    metrics = {"accuracy": MetricEstimate(*accuracy)}
    if question.metric != "accuracy":
        further = FurtherMetrics(part, accuracy, question.level).estimates(question.costs)
        metrics[question.metric] = further[question.metric]
    return metrics


def _too_small(name: str, size: int, read: int, question: Question) -> Segment:
    remedy = "Label them all." if size < FEWEST_NEW_ROWS else f"The sample has {read}, so raise max_rows."
    message = f"Too small: an estimate needs {FEWEST_NEW_ROWS} rows. {remedy}"
    lacking = MetricEstimate.lacking(message)
    metrics = dict.fromkeys(["accuracy", question.metric], lacking)
    notices = (Notice("segment_too_small", message),)
    return Segment(name, size, None, None, None, question.verdict(lacking), metrics, notices)


def _worst_first(segment: Segment, metric: str) -> tuple[float, str]:
    value = segment.metrics[metric].value
    return np.inf if value is None else -value if metric == COST else value, segment.name
