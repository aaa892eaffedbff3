"""A table of logged predictions, from a file, a stream or a data frame."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from shiftgauge.core.arrays import Ints
from shiftgauge.core.checks import whole
from shiftgauge.core.classes import UNKNOWN, class_names, class_numbers, name_of
from shiftgauge.core.errors import GRADE_IT, InputError
from shiftgauge.core.notices import Notice
from shiftgauge.core.predictions import Inputs, Predictions, TaskName, with_inputs
from shiftgauge.core.scores import ScoreKind
from shiftgauge.core.tags import MARKS, cell_text
from shiftgauge.core.values import read_numbers
from shiftgauge.data.columns import Kind
from shiftgauge.data.frames import header_of, values_of
from shiftgauge.data.layouts import layouts_for
from shiftgauge.data.layouts.base import Layout, Outputs, holds_boxes
from shiftgauge.data.layouts.scores import with_names
from shiftgauge.data.layouts.tags import BLANK_TAGS
from shiftgauge.data.log_columns import Naming, ScoreColumns
from shiftgauge.data.log_rows import ROWS, Arrays, Needs, Scan
from shiftgauge.data.memory import is_frame
from shiftgauge.data.streams import is_stored
from shiftgauge.data.tables import TableFile

_BOXES = Notice(
    "boxes",
    "The log seems to hold a detector's boxes. An object that it missed has no row, so this is only about "
    f"the listed boxes. {GRADE_IT}",
)


@dataclass(frozen=True)
class Log:
    predictions: Predictions
    labels: NDArray[Any] | None
    """One class or cell of tags a row, and "" where it is missing; or a regression's floats, and NaN.

    None if no row has one.
    """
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

    def _refuse_unlabelled(self) -> None:
        """A fit needs every row's label. Only a cell of tags may be blank, and is then warned of."""
        if self.labels is None and _BOXES in self.warnings:
            raise InputError(
                f"Fitting needs labels, and the log has none. It seems to hold boxes. {GRADE_IT}"
            )
        if self.labels is None or self.labels.dtype != object or BLANK_TAGS in self.warnings:
            return
        if (blank := self.labels == "").any():
            raise InputError(
                f"Row {self.rows[blank.argmax()]} (counting from 0) is empty in the labels. Fill it in or "
                "remove the row."
            )

    def _renamed(self, classes: tuple[str, str]) -> Self:
        names = dict(zip(self.predictions.classes, classes, strict=True))
        labels = None if self.labels is None else pd.Series(self.labels).replace(names).to_numpy(dtype=object)
        return replace(self, predictions=with_names(self.predictions, classes, True), labels=labels)


def read_predictions(
    source: Any,
    *,
    task: TaskName | None = None,
    classes: Iterable[object] | None = None,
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
        task: "classification", "regression" or "multilabel". It is needed only where the table leaves doubt.
        classes: The classes that a log of answers may name; by default, those of its labels. Columns of
            scores are put in this order.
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
    named = None if classes is None else class_names(classes)
    naming = Naming(score_columns, score_kind, label_column, prediction_column, task, named)
    table, refusals = _opened(source := pinned(source)), []
    layouts = layouts_for(table, naming)
    for layout in layouts[:1] if task else layouts:
        try:
            reader = LogReader(source, extras, skip_bad, *naming, layout=layout)
            log = reader.whole(max_rows, seed)
        except InputError as error:
            refusals.append(error)
            continue
        if task or not (doubt := reader.layout.doubt(Outputs(log.predictions, log.labels))):
            log = replace(log, warnings=(*log.warnings, _BOXES)) if holds_boxes(table.header) else log
            return log if named is None else log.aligned(named)
        refusals.append(InputError(doubt))
    if holds_boxes(table.header):
        raise InputError(f"{refusals[0]} It seems to hold boxes. {GRADE_IT}")
    raise refusals[0]


class LogReader:
    """A table of predictions, whose `chunks` go through its `scan` and then become a `log`.

    It infers no task from the cells, since a chunk may not show it.
    """

    def __init__(
        self,
        source: Any,
        extras: Sequence[str],
        skip_bad: bool,
        score_columns: ScoreColumns | None = None,
        score_kind: ScoreKind | None = None,
        label_column: str | None = None,
        prediction_column: str | None = None,
        task: TaskName | None = None,
        classes: Sequence[str] | None = None,
        layout: type[Layout] | None = None,
    ) -> None:
        self.table = table = _opened(source)
        naming = Naming(score_columns, score_kind, label_column, prediction_column, task, classes)
        self.layout = (layout or layouts_for(table, naming)[0])(table.header, naming)
        self._extras = dict(zip(extras, table.header.require(extras), strict=True))
        self.scan = Scan(self.layout.needs, self.layout.checked, [*self._extras.values()], table.at, skip_bad)

    def chunks(self) -> Iterator[Any]:
        return self.table.chunks(self.scan.needs, self.scan.extras, self.scan.skip_bad)

    def log(self, kept: Arrays) -> Log:
        scan, outputs = self.scan, self.layout.outputs(kept, self.scan)
        besides = frozenset(scan.needs.names) - {*self.layout.features}
        return Log(
            with_inputs(outputs.predictions, Inputs(self.table.source, kept[ROWS], besides)),
            outputs.labels,
            {asked: kept["extra", name] for asked, name in self._extras.items()},
            scan.usable,
            scan.skipped,
            kept[ROWS],
            outputs.lone_column,
            outputs.warnings,
        )

    def whole(self, max_rows: int | None, seed: int) -> Log:
        scan, table = self.scan, self.table
        kept = scan.run(self.chunks(), max_rows, seed)
        if scan.usable == 0:
            raise InputError(
                f"{table.header.where} has no {'usable ' if scan.skipped else ''}rows. Pass at least one."
            )
        log = self.log(kept)
        return replace(log, extras={name: table.finished(values) for name, values in log.extras.items()})


class _FileLog:
    def __init__(self, table: TableFile) -> None:
        self._table = table
        self.header = self._table.header
        self.source = self._table

    def head(self, name: str) -> list[str]:
        return self._table.head(name)

    def at(self, row: int) -> str:
        return f"In {self._table.path}, {self._table.locate(row)}"

    def chunks(self, needs: Needs, extras: Sequence[str], skip_bad: bool) -> Iterator[Any]:
        kinds: dict[str, Kind] = dict.fromkeys([*needs.coded, *needs.cells, *extras], "text")
        kinds |= dict.fromkeys([*needs.numbers, *needs.amounts], "number")
        return self._table.select(kinds, like_pandas=False, marks=needs.marks).chunks(refuse=not skip_bad)

    def finished(self, extra: NDArray[Any]) -> NDArray[Any]:
        return np.array([name_of(value) for value in extra], dtype=object)


class _FrameLog:
    def __init__(self, frame: Any) -> None:
        self._frame = self.source = frame
        self.header = header_of(frame)

    def head(self, name: str) -> list[str]:
        return [name_of(cell) for cell in values_of(self._frame.head(2048), name)]

    def at(self, row: int) -> str:
        return f"In the data frame, row {row} (counting from 0)"

    def chunks(self, needs: Needs, extras: Sequence[str], skip_bad: bool) -> Iterator[Any]:
        names = [*extras, *needs.names]
        values = {name: pd.Series(values_of(self._frame, name)) for name in names}
        for name in needs.coded:
            if pd.api.types.infer_dtype(values[name]).startswith("mixed"):  # Some cells may be lists.
                values[name] = values[name].map(cell_text)
        for name in (*needs.numbers, *needs.amounts, *needs.marks):
            values[name] = self._numbers(values[name], name, name in needs.marks, skip_bad)
        yield pd.DataFrame(values, copy=False)

    def _numbers(self, given: Any, name: str, marks: bool, skip_bad: bool) -> Any:
        if given.dtype.kind in "biuf":
            return given
        if marks:
            given = given.map(lambda cell: MARKS.get(name_of(cell).strip().casefold(), cell))
        numbers = pd.Series(read_numbers(given.to_numpy(), f"data frame's column {name!r}", gaps=True))
        bad = [(row, cell) for row, cell in given[numbers.isna()].items() if name_of(cell).strip()]
        if bad and not skip_bad:
            raise InputError(
                f"{self.at(bad[0][0])}, column {name!r}: cannot read {bad[0][1]!r:.60} as a number. "
                "Convert the column to floats."
            )
        return numbers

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
