"""What a model said about some rows. Everything after this point knows nothing of data or frameworks."""

import copy
import inspect
from collections.abc import Iterable, Mapping, Sequence
from importlib import import_module
from typing import Any, ClassVar, Literal, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from shiftgauge.core.arrays import Bools, Floats, Ints, Modality
from shiftgauge.core.classes import (
    NO_ANSWER,
    UNKNOWN,
    class_names,
    class_numbers,
    distinct_names,
    encode,
    name_of,
    numbered,
    refuse_empty,
    renumbered,
)
from shiftgauge.core.errors import InputError, listed
from shiftgauge.core.scores import ScoreKind, as_matrix, floored, refuse_non_finite, to_log_probabilities

TaskName: TypeAlias = Literal["classification", "regression", "multilabel"]
Rows: TypeAlias = Bools | slice

_WITHOUT_SCORES = {"classification": ("answers", "Answers")}
_CLASS_OF = {
    "classification": ("predictions", "Predictions"),
    "regression": ("values", "Values"),
    "multilabel": ("tags", "Tags"),
}


class Inputs(NamedTuple):
    """Where the model's inputs are. They are read only to find a cause, and then only some rows."""

    table: Any
    """A data frame, an array, a table file, or anything else that can `take` rows."""
    rows: Ints
    """Each prediction's row in it."""
    besides: frozenset[str] | None = None
    """If it is a whole log: the columns that are known to be no inputs."""
    modality: Modality = "table"


class Predictions:
    """A model's outputs on some rows: a classifier's or a tagger's scores, or a regression's values.

    Args:
        probabilities: (rows, classes), or one column for the second of two classes.
        logits: The same, before the softmax. Give one of the two.
        values: A regression's prediction for each row, in place of scores.
        task: "multilabel" if each column is a tag, of which a row may have several or none.
        classes: The columns' names, in their order. By default they are numbered from 0.
        decisions: The class that was really chosen for each row, if not always the top one. For tags,
            rows of 0 and 1, lists, or cells such as "news, sport".
            Without scores, these are a model's answers: texts, lists of repeated votes, or a chat API's
            responses. An answer that names no class gets the decision -2, and counts as a mistake.
        confidence: How sure the model is of each answer, from 0 to 1.
        logprobs: Or each answer's top-k log-probabilities: a mapping from token or class, or a row with a
            number for each class. A class may be missing, NaN or at minus infinity.
        thresholds: The probability from which a tag is given: one number, or one for each tag, by name or in
            order. By default 0.5.
        features: (rows, any), such as the network's last hidden layer.
        second: A second model's predictions on the same rows.
        views: (rows, views), the model's decisions under a few mild shifts.
        inputs: The model's input columns for the same rows, as a data frame or 2-D array. With them at
            the fit and at the estimate, the result names the columns that moved.
        skip_bad: Drop rows with NaN or infinite numbers instead of refusing them.

    >>> Predictions(probabilities=[[0.9, 0.1], [0.3, 0.7]], classes=["cat", "dog"]).decisions.tolist()
    [0, 1]
    """

    task: ClassVar[TaskName] = "classification"
    _takes: ClassVar[tuple[str, ...]] = ("probabilities", "logits", "classes", "decisions", "views")
    _stored: ClassVar[Mapping[str, tuple[str, type]]] = {
        "scores": ("log_probabilities", float),
        "decisions": ("decisions", int),
        "features": ("features", float),
        "views": ("views", int),
    }
    """Each array that has a row for each row: its stored name, its attribute and its type."""

    log_probabilities: Floats
    classes: tuple[str, ...]
    named: bool
    """Whether the classes were given names, or only numbered."""
    decisions: Ints
    """Places in `classes`, as are `views`."""
    decided: bool
    """Whether the decisions were given. If not, they are the top classes, which a leaflet may replace."""
    features: Floats | None = None
    second: "Predictions | None"
    views: Ints | None = None
    kept: Bools | None
    """Which of the given rows remain, if `skip_bad` dropped any."""
    _inputs: Inputs | None = None
    _columns: tuple[str, ...] = ()
    """The names in a frame of scores. They count only if they turn out to be the classes."""

    def __new__(cls, **given: Any) -> Self:
        chosen = _class_for({name: part for name, part in given.items() if part is not None})
        return object.__new__(chosen if cls is Predictions else cls)  # type: ignore[return-value]

    def __init__(
        self,
        *,
        probabilities: Any = None,
        logits: Any = None,
        values: Any = None,
        task: TaskName | None = None,
        classes: Iterable[object] | None = None,
        decisions: Any = None,
        confidence: Any = None,
        logprobs: Any = None,
        thresholds: Any = None,
        features: Any = None,
        second: "Predictions | None" = None,
        views: Any = None,
        inputs: Any = None,
        skip_bad: bool = False,
    ) -> None:
        outputs = {"probabilities": probabilities, "logits": logits, "values": values, "classes": classes}
        outputs |= {"decisions": decisions, "thresholds": thresholds, "views": views}
        outputs |= {"confidence": confidence, "logprobs": logprobs}
        given = {name: part for name, part in outputs.items() if part is not None}
        if unused := [f"{name}=" for name in given if name not in self._takes]:
            raise InputError(
                f"Expected only {', '.join(f'{name}=' for name in self._takes)} for such predictions, "
                f"got {', '.join(unused)}. Leave that out, or give task=."
            )
        scores = self._scores(given, skip_bad)
        self._columns = tuple(map(name_of, getattr(given.get(score_kind(given)), "columns", ())))
        if "classes" in given:
            given["classes"] = class_names(given["classes"])
            if (places := self._by_name(given["classes"])) is not None:
                scores = scores[:, np.argsort(places)]
        features = None if features is None else as_matrix(features, "features")
        inputs = None if inputs is None else _as_table(inputs)
        _check_lengths(
            len(scores), second, decisions=decisions, features=features, views=views, inputs=inputs
        )
        keep = _usable_rows(scores, features, second) if skip_bad else np.ones(len(scores), dtype=bool)
        self.kept = None if keep.all() else keep
        rows = slice(None) if self.kept is None else keep
        self._inputs = None if inputs is None else Inputs(inputs, np.flatnonzero(keep))
        self._fill(scores[rows], given, rows)
        self.features = None if features is None else features[rows]
        if self.features is not None:
            refuse_non_finite(self.features, "features")
        self.second = None
        if second is not None:
            refuse_other_task(second, self.task, "first model")
            self.second = _rows_kept(second, keep).aligned(self.classes, "first model")

    # So that help() shows the arguments, and not the **given of __new__.
    __new__.__signature__ = inspect.signature(__init__)  # type: ignore[attr-defined]

    def _scores(self, given: dict[str, Any], skip_bad: bool) -> Floats:
        """A matrix with a row for each given row. One that is not finite is bad."""
        if ("probabilities" in given) == ("logits" in given):
            raise InputError(
                "Expected either probabilities= or logits=. Give exactly one of them, or else a regression's "
                "values=, or a model's answers as decisions=."
            )
        scores = as_matrix(given[score_kind(given)], score_kind(given))
        return floored(scores) if "logits" in given else scores

    def _fill(self, scores: Floats, given: dict[str, Any], rows: Rows) -> None:
        """Set the outputs. `scores` has only the `rows` that are kept."""
        self.log_probabilities = to_log_probabilities(scores, score_kind(given))
        self.named = "classes" in given
        self.classes = names_for(self.log_probabilities.shape[1], given.get("classes"))
        self.decided = "decisions" in given
        self.decisions = (
            self._known(np.asarray(given["decisions"])[rows], "decisions")
            if self.decided
            else self.log_probabilities.argmax(axis=1)
        )
        if "views" in given:
            chosen = np.asarray(given["views"])[rows]
            self.views = self._known(chosen.ravel(), "views").reshape(len(chosen), -1)

    def _by_name(self, classes: Sequence[str]) -> Ints | None:
        """Each column's place among `classes`, if a frame names just those."""
        named = self._columns != numbered(len(self._columns)) and sorted(self._columns) == sorted(classes)
        return np.array(class_numbers(self._columns, classes)) if named else None

    def _known(self, values: Any, what: str) -> Ints:
        names, rows = distinct_names(values, what)
        refuse_empty(names, rows, what)
        numbers, unknown = chosen_classes(names, rows, self, what)
        if unknown:
            raise InputError(
                f"The {what} hold {listed(unknown)}, but the classes are {listed(self.classes)}. "
                "Name the score columns with classes=. If a model may answer with no class, give its scores "
                "as logprobs=."
            )
        return numbers

    def __len__(self) -> int:
        return len(getattr(self, self._stored["scores"][0]))

    def __repr__(self) -> str:
        return f"Predictions({len(self):,} rows, classes {listed(self.classes)})"

    @property
    def probabilities(self) -> Floats:
        return np.exp(self.log_probabilities)

    @property
    def skipped(self) -> int:
        """How many rows `skip_bad` dropped."""
        return 0 if self.kept is None else int((~self.kept).sum())

    def _with(self, **changes: Any) -> Self:
        changed = copy.copy(self)
        vars(changed).update(changes)
        return changed

    def _at(self, thresholds: Any) -> Self:
        raise InputError("Expected thresholds= only for tags. Log the decisions in a `prediction` column.")

    def _unanswered(self) -> Bools:
        decisions = getattr(self, "decisions", np.zeros(0))
        return np.asarray(decisions == NO_ANSWER)

    def _by_row(self) -> dict[str, NDArray[Any]]:
        found = {field: getattr(self, field) for field, _ in self._stored.values()}
        return {field: array for field, array in found.items() if array is not None}

    def arrays(self) -> dict[str, NDArray[Any]]:
        """The outputs as arrays with a row for each row. They may be stored as floats, for `restored`."""
        own = self._by_row()
        found = {name: own[field] for name, (field, _) in self._stored.items() if field in own}
        second = {} if self.second is None else self.second._with(features=None, views=None).arrays()
        return found | {f"second_{name}": array for name, array in second.items()}

    def take(self, rows: Ints | Bools) -> Self:
        """The predictions for some of the rows."""
        return self._with(
            **{field: array[rows] for field, array in self._by_row().items()},
            second=None if self.second is None else self.second.take(rows),
            kept=None,
            _inputs=self._inputs and self._inputs._replace(rows=self._inputs.rows[rows]),
        )

    def aligned(self, classes: Sequence[str], owner: str = "leaflet") -> Self:
        """The same predictions with their columns in the order of `classes`, which belong to `owner`."""
        classes = tuple(classes)
        if self.classes == classes:
            return self
        if not classes or not self.classes:
            refuse_other_task(self, "classification" if classes else "regression", owner)
        if self.named or len(classes) != len(self.classes):
            places: Ints = np.array(class_numbers(self.classes, classes))
        else:
            places = np.arange(len(classes)) if (found := self._by_name(classes)) is None else found
        if len(places) != len(classes) or UNKNOWN in places or len(set(places)) != len(places):
            raise InputError(
                f"Expected the {owner}'s {len(classes)} classes ({listed(classes)}), got "
                f"{len(self.classes)} ({listed(self.classes)}).{_difference(self.classes, classes)} "
                "Use the same class list for both."
            )
        return self._with(
            **self._reordered(places),
            classes=classes,
            named=True,
            second=None
            if self.second is None
            else self.second._with(named=self.named).aligned(classes, owner),
        )

    def _reordered(self, places: Ints) -> dict[str, Any]:
        """The arrays that change when each class moves to its place."""
        return {
            "log_probabilities": self.log_probabilities[:, np.argsort(places)],
            "decisions": renumbered(self.decisions, places),
            "views": None if self.views is None else places[self.views],
        }


def class_of(task: str, unscored: bool = False) -> type[Predictions]:
    if task not in _CLASS_OF:
        raise InputError(
            f"Expected task= to be one of {listed(_CLASS_OF)}, got {task!r}. Choose one of them."
        )
    module, name = (_WITHOUT_SCORES if unscored else {}).get(task, _CLASS_OF[task])
    found: type[Predictions] = getattr(import_module(f"shiftgauge.core.{module}"), name)
    return found


def _class_for(given: Mapping[str, Any]) -> type[Predictions]:
    task = given.get("task", "regression" if "values" in given else "classification")
    scored = given.keys() & {"probabilities", "logits"}
    return class_of(task, not scored and bool(given.keys() & {"decisions", "logprobs"}))


def restored(
    task: TaskName, classes: Sequence[str], arrays: Mapping[str, NDArray[Any]], decided: bool = True
) -> Predictions:
    """The predictions whose `arrays()` these are. The arrays are trusted."""
    built = object.__new__(class_of(task))
    second = {name[7:]: array for name, array in arrays.items() if name.startswith("second_")}
    fields: dict[str, Any] = {
        field: np.asarray(arrays[name], dtype=kind)
        for name, (field, kind) in built._stored.items()
        if name in arrays
    }
    vars(built).update(fields, classes=tuple(classes), named=True, decided=decided, kept=None)
    built.second = restored(task, classes, second) if second else None
    return built


def refuse_other_task(predictions: Predictions, task: TaskName, owner: str = "leaflet") -> None:
    if predictions.task != task:
        raise InputError(
            f"Expected {task} predictions, to match the {owner}, got {predictions.task} ones. Use the "
            f'outputs of the same kind of model, read with task="{task}" (--task).'
        )


def score_kind(given: Mapping[str, Any]) -> ScoreKind:
    return "logits" if "logits" in given else "probabilities"


def inputs_of(predictions: Predictions) -> Inputs | None:
    return predictions._inputs


def with_inputs(predictions: Predictions, inputs: Inputs | None) -> Predictions:
    return predictions._with(_inputs=inputs)


def _as_table(inputs: Any) -> Any:
    table = inputs if hasattr(inputs, "shape") else np.asarray(inputs, dtype=object)
    is_table = isinstance(table, np.ndarray) or type(table).__name__.endswith("DataFrame")
    if not is_table or len(table.shape) != 2:
        raise InputError(
            f"Expected inputs= to be a data frame or a 2-D array, got {type(inputs).__name__} of shape "
            f"{table.shape}. Give a row for each prediction, and a column for each of the model's inputs."
        )
    return table


def chosen_classes(names: list[str], rows: Ints, model: Predictions, what: str) -> tuple[Ints, list[str]]:
    """As `encode`, for a model's own choices: places in `names`, one for each of its rows or several in turn.

    Unlike labels, these follow the scores, which can show that True or 1 is the second of two classes.
    """
    try:
        numbers, unknown = encode(names, model.classes, what)
    except InputError:
        numbers, unknown = np.array(class_numbers(names, numbered(2))), []
        if len(model.classes) != 2 or UNKNOWN in numbers:
            raise
        places, second = numbers[rows], model.probabilities[:, 1].repeat(len(rows) // len(model))
        if not np.array_equal(places, second > 0.5) and (places - places.mean()) @ second <= 0:
            raise
    return numbers[rows], unknown


def concatenate(parts: Sequence[Predictions]) -> Predictions:
    """Join predictions that have the same classes and the same optional parts."""

    def joined(field: str) -> Any:
        arrays: list[Any] = [getattr(part, field, None) for part in parts]
        return None if any(array is None for array in arrays) else np.concatenate(arrays)

    seconds = [part.second for part in parts if part.second is not None]
    return parts[0]._with(
        **{field: joined(field) for field in parts[0]._by_row()},
        second=concatenate(seconds) if seconds else None,
        kept=None,
        _inputs=None,
    )


def names_for(count: int, classes: Iterable[object] | None) -> tuple[str, ...]:
    names = numbered(count) if classes is None else class_names(classes)
    if len(names) != count:
        raise InputError(f"The scores are for {count} classes, but {len(names)} are named: {listed(names)}.")
    return names


def _check_lengths(rows: int, second: Any, **parts: Any) -> None:
    if second is not None and not isinstance(second, Predictions):
        raise InputError(f"Expected second= to be Predictions, got {type(second).__name__}. Wrap its scores.")
    lengths = {name: _length(part) for name, part in parts.items() if part is not None}
    if second is not None:
        lengths["second"] = len(second) + second.skipped
    for name, length in lengths.items():
        if length != rows:
            raise InputError(
                f"The scores have {rows:,} rows, but {name}= has {length:,}. Give the same rows."
            )


def _length(part: Any) -> int:
    """A sparse matrix has no len."""
    return int(part.shape[0]) if getattr(part, "shape", None) else len(part)


def _usable_rows(scores: Floats, features: Floats | None, second: Predictions | None) -> Bools:
    keep: Bools = np.asarray(np.isfinite(scores).all(axis=1))
    if features is not None:
        keep &= np.isfinite(features).all(axis=1)
    if second is not None and second.kept is not None:
        keep &= second.kept
    return keep


def _rows_kept(second: Predictions, keep: Bools) -> Predictions:
    if second.kept is None:
        return second if keep.all() else second.take(keep)
    if (keep & ~second.kept).any():
        raise InputError("The second model's predictions skipped rows. Pass skip_bad=True for both models.")
    return second.take(keep[second.kept])


def _difference(given: Sequence[str], expected: Sequence[str]) -> str:
    missing, extra = sorted(set(expected) - set(given)), sorted(set(given) - set(expected))
    return (f" Missing: {listed(missing)}." if missing else "") + (f" New: {listed(extra)}." if extra else "")
