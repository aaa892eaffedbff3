"""An audit's predictions and origin, from the files that the command names."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from shiftgauge.audit.inputs import folder_rows, showing
from shiftgauge.audit.inputs.origin import Origin
from shiftgauge.audit.planning import places_of, whole_pool
from shiftgauge.core.arrays import Bools
from shiftgauge.core.predictions import Predictions
from shiftgauge.data import Dataset, is_table, open_data
from shiftgauge.data.logged import read_predictions
from shiftgauge.data.paths import existing
from shiftgauge.inference.new_data import Run, open_new, run_model
from shiftgauge.inference.probes import TableProbes
from shiftgauge.leaflet.leaflet import Leaflet, contents_of
from shiftgauge.tasks import task_named


def logged_predictions(path: Path, order: Sequence[str] | None, **reading: Any) -> Predictions:
    """Every usable row of a predictions table, under its number in that table."""
    return whole_pool(read_predictions(path, **reading), order)


def model_predictions(leaflet: Leaflet, path: Path, model: str, **running: Any) -> Predictions:
    return run_model(contents_of(leaflet), model, path, None, Run(**running))[0].predictions


def file_names(*paths: Any) -> list[str] | None:
    """The shortest form of the paths that tells them apart."""
    forms = [path.stem for path in paths], [path.name for path in paths], [str(path) for path in paths]
    return next((names for names in forms if len(set(names)) == len(paths)), None)


class Inputs:
    """The rows that a labeller is shown. A file that cannot be read is a row too, which they can skip."""

    def __init__(self, path: Path, leaflet: Leaflet | None, text_column: str | None) -> None:
        self._path = existing(path).resolve()
        self._setup = setup = None if leaflet is None else contents_of(leaflet).setup
        self._text_column = text_column or (None if setup is None else setup.text_column)
        if setup is None:
            data = open_data(self._path, text_column=text_column, skip_bad=True)
        else:
            data = open_new(setup, self._path, [], Run(text_column=text_column, skip_bad=True))
        self._data: Dataset = folder_rows.with_bad_files(data)

    @property
    def readable(self) -> Bools:
        return folder_rows.readable(self._data)

    def matched(self, predictions: Predictions, skip_bad: bool) -> Predictions:
        """The predictions under these rows' numbers. `skip_bad` leaves out the unreadable files."""
        data, (places, length) = self._data, places_of(predictions)
        if not (skip_bad and data.skipped):
            showing.check_length(self._path, data, length)
            return predictions
        good = self.readable
        if length != good.sum():
            showing.check_length(self._path, data, length)
            predictions = predictions.take(good[places])
            predictions.kept = np.isin(np.flatnonzero(good), places)
        return folder_rows.renumbered(predictions, data)

    def origin(self, show: Sequence[str], predictions: Predictions | None, declared: Sequence[str]) -> Origin:
        """`show` names the columns that a labeller sees. By default they are the model's inputs."""
        reader = (
            None if predictions is None else task_named(predictions.task).auditing.reader(predictions.classes)
        )
        columns = show or self._known_columns() or showing.input_columns(self._path, reader, declared)
        return showing.origin_of_data(self._path, self._data, columns, declared)

    def _known_columns(self) -> list[str]:
        if not is_table(self._path):
            return []
        if self._text_column:
            return [self._text_column]
        if self._setup is None or not isinstance(self._setup.probes, TableProbes):
            return []
        # For a model that names no columns, all of the table's are read, answers among them.
        columns = list(self._data.rows.take(np.arange(1)).columns)
        return columns if len(columns) == len(self._setup.probes.columns) else []
