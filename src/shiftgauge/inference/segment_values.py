"""Finding each row's segment, where `segments` is the values themselves or a column's name."""

from collections.abc import Mapping
from typing import Any

from shiftgauge.core.errors import InputError
from shiftgauge.core.predictions import Predictions
from shiftgauge.inference.new_data import Run, open_new
from shiftgauge.inference.running import setup_of
from shiftgauge.inference.selection import column_names
from shiftgauge.inference.setup import Fitted


def data_with_segments(fitted: Fitted, x: Any, segments: Any, groups: Any, run: Run) -> tuple[Any, Any]:
    """The data and its segments. Data that names them is opened here, with its groups, and not again."""
    if not isinstance(segments, str):
        return x, segments
    data = open_new(setup_of(fitted), x, column_names(segments, groups), run)
    return data, _column(segments, data.extras)


def column_in_data(fitted: Fitted, x: Any, name: str, run: Run, what: str) -> Any:
    return _column(name, open_new(setup_of(fitted), x, [name], run).extras, what)


def segments_in_log(
    logged: Any, segments: Any, groups: Any, label_column: str | None = None
) -> tuple[Any, Any]:
    """The log and its segments. A table is read whole, since a sample could lose a rare segment."""
    if segments is None:
        return logged, None
    extras: Mapping[str, Any] = {}
    if not isinstance(logged, Predictions):
        from shiftgauge.data.logged import Log, read_predictions

        if not isinstance(logged, Log):
            logged = read_predictions(
                logged, label_column=label_column, extras=column_names(segments, groups)
            )
        extras = logged.extras
    return logged, _column(segments, extras) if isinstance(segments, str) else segments


def _column(name: str, extras: Mapping[str, Any], what: str = "segments") -> Any:
    if name not in extras:
        raise InputError(f"There is no column {name!r} to take {what} from. Pass one value for each row.")
    import pandas as pd

    return pd.Series(extras[name], name=name)
