"""What a leaflet keeps of labelled rows: summaries, so that the rows can be let go."""

from collections.abc import Collection
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias

from pydantic import AliasChoices, Field, SerializeAsAny, ValidationInfo, field_validator

from shiftgauge.core.notices import Notice
from shiftgauge.core.predictions import Predictions, TaskName
from shiftgauge.storage.records import Record
from shiftgauge.tasks.base import Task, task_named

Method: TypeAlias = Literal["default", "linear", "thesis"]
Distance: TypeAlias = Literal["gde", "atc", "h_distance", "otdd"]


class StressTest(Record):
    """Labelled rows that differ from the source in a known way, summed up."""

    name: str
    kind: Literal["shift", "crossed", "site", "group"]
    """A synthetic shift; the same in other class shares; the user's other site; a group of the source."""
    steps: tuple[tuple[str, int], ...] = ()
    """The shifts that made it, each with its severity."""
    rows: int
    value: float = Field(validation_alias=AliasChoices("value", "accuracy"))
    """Of the task's headline metric. Format 1 calls it the accuracy."""
    signals: dict[str, float]
    entropy_counts: tuple[int, ...] = ()
    """A histogram of the rows' entropies, in equal bins from 0 to log K."""
    signals_in_shares: dict[str, float] = Field(default_factory=dict)
    """For a site or group: its signals when its true class shares are known. Format 1 has none."""
    doubt: float = 0.0
    """The deviation of `value`, if only some of a site's rows were labelled."""
    looks: tuple[float, ...] = ()
    """The mean change in `looks_of` the rows, unless they are a table's. Format 1 has none."""
    parts: tuple["StressTest", ...] = ()
    """The same rows as the simpler problems that their task is made of, such as one for each tag."""


def of_shift(steps: tuple[tuple[str, int], ...]) -> dict[str, Any]:
    """The fields that name a shift's test."""
    name = " + ".join(f"{shift} {severity}" for shift, severity in steps)
    return {"name": name, "kind": "shift", "steps": steps}


class Deciding(Protocol):
    """How decisions follow from scores, so that a log without them is read as the source was."""

    def applied(self, predictions: Any) -> Any: ...
    def notices(self, predictions: Any) -> list[Notice]: ...


class _AsGiven:
    def applied(self, predictions: Predictions) -> Predictions:
        return predictions

    def notices(self, predictions: Predictions) -> list[Notice]:
        return []


class Tally(NamedTuple):
    """The labelled rows that have a class or tag, that are rightly given it, and that are given it."""

    actual: int
    hits: int
    decided: int | None = None


class BaseReference(Record):
    """What a task needs to know of the source in order to read new predictions."""

    @property
    def deciding(self) -> Deciding:
        return _AsGiven()

    @property
    def tallies(self) -> list[Tally]:
        """For each of the model's named outputs."""
        return []

    def facts(self, classes: tuple[str, ...]) -> dict[str, str]:
        """Further lines for a printed leaflet, by their titles."""
        return {}

    def check_predictions(self, predictions: Predictions) -> None:
        """Refuses new predictions that it can say nothing of."""

    def check_beside_blanks(self, labels: Collection[Any], classes: tuple[str, ...]) -> None:
        """Refuses the labels of some rows if the other rows' blanks seem to be answers too."""

    def check_classes(self, count: int) -> None:
        """Raises ValueError if it is not for this many of the model's outputs."""


class Summary(Record):
    """The part of a leaflet that a task reads."""

    task_name: TaskName = "classification"
    classes: tuple[str, ...]
    """The names of the model's outputs: classes or tags. A number has none."""
    named: bool
    method: Method
    distance: Distance | None
    seed: int
    reference: SerializeAsAny[Any]
    """Of the task's own kind of `BaseReference`."""
    source: StressTest
    """The labelled rows with no shift."""
    independent_rows: float = Field(gt=0)
    group_correlation: float = Field(ge=0, le=1)
    """How alike the losses of two rows of one group are."""
    tests: tuple[StressTest, ...] = ()

    @field_validator("reference")
    @classmethod
    def _of_the_task(cls, reference: Any, info: ValidationInfo) -> BaseReference:
        found = task_named(info.data.get("task_name", "classification")).reference.model_validate(reference)
        found.check_classes(len(info.data.get("classes", ())))
        return found

    @property
    def task(self) -> Task:
        return task_named(self.task_name)

    @property
    def deciding(self) -> Deciding:
        deciding: Deciding = self.reference.deciding
        return deciding

    def decided(self, predictions: Predictions) -> Predictions:
        """In the leaflet's class order, and at its threshold if they have no decisions of their own."""
        self.reference.check_predictions(predictions)
        found: Predictions = self.deciding.applied(predictions.aligned(self.classes))
        return found

    @property
    def model_stressed(self) -> bool:
        """False if the leaflet was fitted on a log."""
        return False
