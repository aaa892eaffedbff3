"""A table of logged predictions, from a file, a stream or a data frame."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.core.checks import whole
from shiftgauge.core.classes import UNKNOWN, class_numbers, name_of
from shiftgauge.core.errors import InputError, listed
from shiftgauge.core.notices import Notice
from shiftgauge.core.predictions import Inputs, Predictions, chosen_classes, with_inputs
from shiftgauge.core.scores import ScoreKind
from shiftgauge.data.columns import Header, Kind
from shiftgauge.data.frames import header_of, values_of
from shiftgauge.data.log_classes import lone_reader, two_classes
from shiftgauge.data.log_columns import LogColumns, ModelColumns, ScoreColumns, find_columns
from shiftgauge.data.log_rows import NUMBERS, ROWS, Arrays, Scan
from shiftgauge.data.memory import is_frame
from shiftgauge.data.paths import within
from shiftgauge.data.streams import is_stored
from shiftgauge.data.tables import TableFile


@dataclass(frozen=True)
class Log:
    predictions: Predictions
    labels: NDArray[Any] | None
    """One name a row, and "" where it is missing. None if no row has one."""
    extras: Mapping[str, NDArray[Any]]
    total_rows: int
    """How many usable rows the table has. The returned rows are these, or a uniform sample of them."""
    skipped: int
    rows: Ints
    """Each returned row's number in the table, from 0 below the header and without empty rows."""
    lone_column: bool = False
    """Whether one column gave the scores, so that the first class's name is only inferred."""
    warnings: tuple[Notice, ...] = ()
    """How labels were read that could mean something else."""

    def aligned(self, classes: Sequence[str]) -> Self:
        """This log with the class list of a leaflet or of another log.

        A lone `p_yes` reads as ("no", "yes") beside labels and as ("not yes", "yes") without them.
        This takes the two for the same, which `Predictions.aligned` does not.
        """
        log = self
        if self.lone_column and len(classes) == 2:
            negative, positive = self.predictions.classes
            [place] = class_numbers([positive], classes) if self.predictions.named else [1]
            unsure = not self.predictions.named or f"not {positive}" in (negative, *classes)
            if not unsure and class_numbers([negative], classes) != [UNKNOWN]:
                log = replace(log, warnings=())  # The class list confirms the other name.
            if place != UNKNOWN and unsure:
                log = self._renamed((classes[1 - place], classes[place]))
        return replace(log, predictions=log.predictions.aligned(classes))

    def _renamed(self, classes: tuple[str, str]) -> Self:
        names = dict(zip(self.predictions.classes, classes, strict=True))
        labels = None if self.labels is None else pd.Series(self.labels).replace(names).to_numpy(dtype=object)
        return replace(self, predictions=_with_names(self.predictions, classes, True), labels=labels)


def read_predictions(
    source: Any,
    *,
    score_columns: ScoreColumns | None = None,
    score_kind: ScoreKind | None = None,
    label_column: str | None = None,
    prediction_column: str | None = None,
    extras: Sequence[str] = (),
    skip_bad: bool = False,
    max_rows: int | None = None,
    seed: int = 0,
) -> Log:
    """Read a predictions table. docs/inputs.md describes its columns.

    Args:
        source: The path of a table file or of a folder of Parquet parts, "-" for standard input, a data
            frame, or anything with an Arrow stream.
        score_columns: The columns of scores, as a list or as a mapping from class to column.
        score_kind: "probabilities" or "logits", where the columns' names do not say.
        label_column: `label` by default. Its absence gives `labels=None` and no error.
        prediction_column: The decisions that were really made; `prediction` by default.
        extras: Other columns to return, such as groups or times. A file's come as text.
        skip_bad: Skip and count rows with a missing or unreadable score, feature or decision.
        max_rows: Check every row, but keep a uniform sample of at most this many, in the table's order.
        seed: Fixes that sample.

    >>> log = read_predictions(pd.DataFrame({"p_yes": [0.9, 0.2], "label": ["yes", "no"]}))
    >>> log.predictions.classes, log.predictions.decisions.tolist()
    (('no', 'yes'), [1, 0])
    """
    whole(seed, "seed", 0)
    if max_rows is not None and max_rows < 1:
        raise InputError(f"Expected max_rows to be at least 1, got {max_rows}.")
    reader = LogReader(source, extras, skip_bad, score_columns, score_kind, label_column, prediction_column)
    scan, table = reader.scan, reader.table
    kept = scan.run(reader.chunks(), max_rows, seed)
    if scan.usable == 0:
        raise InputError(
            f"{table.header.where} has no {'usable ' if scan.skipped else ''}rows. Pass at least one."
        )
    log = reader.log(kept)
    return replace(log, extras={name: table.finished(values) for name, values in log.extras.items()})


class LogReader:
    """A table of predictions, whose `chunks` go through its `scan` and then become a `log`."""

    def __init__(
        self,
        source: Any,
        extras: Sequence[str],
        skip_bad: bool,
        score_columns: ScoreColumns | None = None,
        score_kind: ScoreKind | None = None,
        label_column: str | None = None,
        prediction_column: str | None = None,
    ) -> None:
        self.table = table = _opened(source)
        columns = find_columns(table.header, score_columns, score_kind, label_column, prediction_column)
        self._extras = dict(zip(extras, table.header.require(extras), strict=True))
        self.scan = Scan(columns, list(self._extras.values()), table.at, skip_bad)

    def chunks(self) -> Iterator[Any]:
        columns = self.scan.columns
        texts = [*columns.choices, *filter(None, [columns.label]), *self.scan.extras]
        return self.table.chunks(columns.numbers, texts, self.scan.skip_bad)

    def log(self, kept: Arrays) -> Log:
        scan = self.scan
        builder = _Builder(scan.columns, scan, kept, self.table.header)
        extras = {asked: kept["extra", name] for asked, name in self._extras.items()}
        lone = len(scan.columns.first.scores) == 1
        columns = scan.columns
        scores = [name for model in columns.models for name in model.scores]
        besides = frozenset(filter(None, [*scores, *columns.choices, columns.label]))
        return Log(
            with_inputs(builder.predictions(), Inputs(self.table.source, kept[ROWS], besides)),
            builder.labels(),
            extras,
            scan.usable,
            scan.skipped,
            kept[ROWS],
            lone,
            builder.warnings,
        )


class _FileLog:
    def __init__(self, table: TableFile) -> None:
        self._table = table
        self.header = self._table.header
        self.source = self._table

    def at(self, row: int) -> str:
        return f"In {self._table.path}, {self._table.locate(row)}"

    def chunks(self, numbers: list[str], texts: list[str], skip_bad: bool) -> Iterator[Any]:
        kinds: dict[str, Kind] = {**dict.fromkeys(texts, "text"), **dict.fromkeys(numbers, "number")}
        return self._table.select(kinds, like_pandas=False).chunks(refuse=not skip_bad)

    def finished(self, extra: NDArray[Any]) -> NDArray[Any]:
        return np.array([name_of(value) for value in extra], dtype=object)


class _FrameLog:
    def __init__(self, frame: Any) -> None:
        self._frame = self.source = frame
        self.header = header_of(frame)

    def at(self, row: int) -> str:
        return f"In the data frame, row {row} (counting from 0)"

    def chunks(self, numbers: list[str], texts: list[str], skip_bad: bool) -> Iterator[Any]:
        values = {name: pd.Series(values_of(self._frame, name)) for name in (*texts, *numbers)}
        for name in numbers:
            given, values[name] = values[name], pd.to_numeric(values[name], errors="coerce")
            bad = given[values[name].isna() & given.notna()]
            if len(bad) and not skip_bad:
                raise InputError(
                    f"{self.at(bad.index[0])}, column {name!r}: cannot read {bad.iloc[0]!r:.60} as a number. "
                    "Convert the column to floats."
                )
        yield pd.DataFrame(values)

    def finished(self, extra: NDArray[Any]) -> NDArray[Any]:
        return extra


def pinned(source: Any) -> Any:
    """A log that gives the same rows to each `LogReader`: a stream is copied, and a folder's parts listed."""
    return TableFile(source) if is_stored(source) else source


def _opened(source: Any) -> _FileLog | _FrameLog:
    if isinstance(source := pinned(source), TableFile):
        return _FileLog(source)
    if is_frame(source):
        return _FrameLog(source)
    raise InputError(
        "Expected a table file, a data frame or an Arrow stream of predictions, "
        f"got {type(source).__name__}. Wrap an array of scores in Predictions(probabilities=...)."
    )


class _Builder:
    """Turns the kept rows into predictions, once the whole log has shown which classes it names."""

    def __init__(self, columns: LogColumns, scan: Scan, kept: Arrays, header: Header) -> None:
        self._columns, self._scan, self._kept, self._where = columns, scan, kept, header.where
        self._classes = columns.first.classes
        self._lone = len(columns.first.scores) == 1
        self._named = True
        self.warnings: tuple[Notice, ...] = ()
        if self._lone:
            positive = next(iter(self._classes), None)
            seen = {name for names in scan.names.values() for name in names.codes} - {""}
            self._reader = lone_reader(positive, seen, columns.first.scores[0], self._where)
            self._classes = two_classes(self._reader, seen)
            labels = set(scan.names[columns.label].codes) - {""} if columns.label else set()
            self.warnings = tuple(self._reader.doubts(labels))
            self._named = positive is not None or self._classes != ("0", "1")

    def labels(self) -> NDArray[Any] | None:
        column = self._columns.label
        if column is None or not any(self._scan.names[column].codes):
            return None
        return np.asarray(np.array(self._names_in(column), dtype=object)[self._kept["codes", column]])

    def predictions(self) -> Predictions:
        columns = self._columns
        ends = np.cumsum([len(model.scores) for model in columns.models])
        *scores, features = np.split(self._kept[NUMBERS], ends, axis=1)
        first = self._model(columns.first, scores[0], self._classes)
        views = [self._choices(name, first) for name in columns.views]
        if self._lone and columns.first.decisions and not columns.first.classes:
            self._refuse_confidences(first)
        first.features = features.copy() if columns.features else None
        first.views = np.stack(views, axis=1) if views else None
        if columns.second:
            second = self._model(columns.second, scores[1], self._second_classes(columns.second))
            with within(f"The second model's columns in {self._where}"):
                first.second = second.aligned(self._classes, "first model")
        return first

    def _second_classes(self, second: ModelColumns) -> tuple[str, ...]:
        if len(second.scores) > 1:
            return second.classes
        others = [name for name in self._classes if class_numbers([name], second.classes) != [0]]
        return others[0], second.classes[0]

    def _model(self, model: ModelColumns, scores: Floats, classes: tuple[str, ...]) -> Predictions:
        given: dict[str, Any] = {model.kind: scores}
        with within(self._where):
            predictions = _with_names(Predictions(**given), classes, self._named)
        if model.decisions:
            predictions.decisions, predictions.decided = self._choices(model.decisions, predictions), True
        return predictions

    def _names_in(self, column: str) -> list[str]:
        names = list(self._scan.names[column].codes)
        if not self._lone:
            return names
        numbers = map(self._reader.number, names)
        return [name if at == UNKNOWN else self._classes[at] for name, at in zip(names, numbers, strict=True)]

    def _choices(self, column: str, model: Predictions) -> Ints:
        names = [name or " " for name in self._names_in(column)]
        codes = self._kept["codes", column]
        with within(f"In {self._where}, column {column!r}"):
            numbers, unknown = chosen_classes(names, codes, model, "decisions")
        if unknown:
            row = list(self._scan.names[column].first_rows.values())[names.index(unknown[0])]
            raise InputError(
                f"{self._scan.at(row)}, column {column!r} holds {unknown[0]!r}, but the classes are "
                f"{listed(model.classes)}. Correct it, or name each column of scores after its class."
            )
        return numbers

    def _refuse_confidences(self, predictions: Predictions) -> None:
        """A column called "score" is as often the chosen class's probability as the positive class's."""
        scores, chosen = np.exp(predictions.log_probabilities[:, 1]), predictions.decisions == 1
        if scores.min() < 0.5 - 1e-9 or chosen.all():
            return
        if not chosen.any() or scores[~chosen].max() > scores[chosen].min():
            raise InputError(
                f"In {self._where}, {self._columns.first.scores[0]!r} is never below 0.5, even where the "
                "decision is the negative class, so it looks like the confidence in each decision. Give "
                "the positive class's probability, in a column named p_<class>."
            )


def _with_names(predictions: Predictions, classes: tuple[str, ...], named: bool) -> Predictions:
    renamed = copy.copy(predictions)
    renamed.classes, renamed.named = classes, named
    if predictions.second is not None:
        renamed.second = _with_names(predictions.second, classes, named)
    return renamed
