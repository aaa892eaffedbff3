"""What a leaflet keeps in order to run its model again, and to know it."""

from typing import Protocol, Self

from pydantic import Field

from shiftgauge.core.arrays import Batch, Modality
from shiftgauge.inference.column_profiles import ColumnProfile, profiles_of
from shiftgauge.inference.fingerprint import Fingerprint
from shiftgauge.inference.probes import Probes, probes_for
from shiftgauge.inference.runner import ModelRunner
from shiftgauge.models.preprocessing import Preprocessing
from shiftgauge.storage.records import Record
from shiftgauge.tasks import Task


class Setup(Record):
    """How the model was run. A leaflet fitted on logged predictions has none."""

    probes: Probes
    preprocessing: Preprocessing
    model: Fingerprint
    second_model: Fingerprint | None
    mild_shifts: tuple[str, ...]
    text_column: str | None = None
    columns: dict[str, ColumnProfile] = Field(default_factory=dict)

    @classmethod
    def of(
        cls,
        runner: ModelRunner,
        modality: Modality,
        rows: Batch,
        preprocessing: Preprocessing,
        text_column: str | None,
        output: str | None,
    ) -> Self:
        probes = probes_for(modality, rows)
        second = None if runner.second is None else Fingerprint.of(runner.second, probes.batch(rows), output)
        return cls(
            probes=probes,
            preprocessing=preprocessing,
            model=Fingerprint.of(runner.first, probes.batch(rows), output),
            second_model=second,
            mild_shifts=tuple(shift.name for shift in runner.mild_shifts),
            text_column=text_column,
            columns=profiles_of(rows) if modality == "table" else {},
        )


class Fitted(Protocol):
    """All that this layer knows of a leaflet's contents."""

    @property
    def task(self) -> Task: ...
    @property
    def classes(self) -> tuple[str, ...]: ...
    @property
    def named(self) -> bool: ...
    @property
    def seed(self) -> int: ...
    @property
    def setup(self) -> Setup | None: ...
