"""Which columns may be causes. A log's ids, times, labels and scores move without being any."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.core.errors import InputError, listed
from shiftgauge.core.predictions import Inputs
from shiftgauge.data import Kind
from shiftgauge.data.inputs import header_in, names_in, numbers_in, spellings

# Each is matched against a name in small letters, with its words joined by "_".
_NO_INPUT = re.compile(
    r"(.*_)?(id|ids|uuid|guid|key|idx)|id_.*|index|row(_\w+)?|unnamed_\d+|level_\d+"
    r"|(.*_)?(time|timestamp|ts|date|datetime|dt|at|epoch)|(event_|log_)?(day|week|month|quarter|year)"
    r"|period|window|batch|split|fold|partition"
    r"|(.*_)?(label|labels|target|truth)|label_.*|true_.*|y|y_.*|class|actual|outcome|correct|is_correct"
    r"|(model_|raw_|calibrated_)?(score|confidence)|(.*_)?(pred|prediction|decision|proba?|probability|logit)"
    r"|(p|pred|predicted|proba?|logit|second)_.*|(feature|view)_\d+"
)
_DATE = re.compile(r"\s*(\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4}|\d\d?:\d\d)")
_MOSTLY, _ALIKE = 0.9, 0.9999
_CLOCK = 1e9  # Seconds since 1970.


def candidates(inputs: Inputs, named: Iterable[str] | None, groups: Any) -> list[str]:
    """The columns that are worth reading, in the table's own spelling."""
    header = header_in(inputs)
    if named is not None:
        names = list(dict.fromkeys(header.require(named)))
        if taken := [name for name in names if name in (inputs.besides or ())]:
            raise InputError(
                f"Expected the model's inputs in inputs= (--inputs), but {listed(taken)} holds its outputs "
                "or the labels. Leave it out."
            )
        return names
    if inputs.besides is None:
        return list(spellings(header, header.names))
    besides = {*inputs.besides, *(header.matches(groups) if isinstance(groups, str) else ())}
    return [
        name for name in spellings(header, header.names, besides) if not _NO_INPUT.fullmatch(_words(name))
    ]


def _words(name: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name))).lower()


def is_ever_new(values: Any, kind: Kind) -> bool:
    """Whether new rows are bound to have other values, as with dates, serial numbers and free text."""
    if kind == "number":
        numbers = numbers_in(values)
        steps = np.diff(numbers)
        return bool((steps == 1).mean() > _MOSTLY)
    names, _ = names_in(values)
    dated = sum(bool(_DATE.match(name)) for name in names)
    return kind == "date" or dated > _MOSTLY * len(names) or len(names) > _MOSTLY * len(values)


def is_no_input(values: Any, kind: Kind, scores: Floats, labels: Any) -> bool:
    """For a column that nobody vouches for: whether it counts time or rows, or copies a label or a score."""
    if kind == "number":
        numbers = numbers_in(values)
        steps, distinct = np.diff(numbers), len(np.unique(numbers))
        # Ids are whole numbers that never repeat, though chance would have made a few do so.
        serial = distinct == len(numbers) and distinct**2 > 10 * np.ptp(numbers) and not (numbers % 1).any()
        if serial or np.median(numbers) > _CLOCK:
            return True
        if distinct > 2 and ((steps >= 0).all() or (steps <= 0).all()):
            return True
        # The confidence in one of two classes is a score's distance from a half.
        if distinct > 2 and _is_among(numbers, np.column_stack([scores, np.abs(scores - 0.5), labels])):
            return True
    places = names_in(values)[1]
    return any(_same_split(places, column) for column in labels.reshape(len(labels), -1).T)


def _same_split(places: Ints, truths: Any) -> bool:
    truths = np.unique(truths, return_inverse=True)[1]
    pairs = len(np.unique(places * (truths.max() + 1) + truths))
    return bool(pairs == len(np.unique(places)) == truths.max() + 1 > 1)


def _is_among(numbers: Floats, columns: Floats) -> bool:
    columns, numbers = columns - columns.mean(axis=0), numbers - numbers.mean()
    return bool(((numbers @ columns) ** 2 > _ALIKE * (numbers @ numbers) * (columns**2).sum(axis=0)).any())
