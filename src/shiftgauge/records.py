"""The old place of `storage.records`. A format number given here is ignored: `storage.formats` has them."""

from typing import TypeVar

from shiftgauge.storage import records
from shiftgauge.storage.arrays import Array
from shiftgauge.storage.files import PathLike
from shiftgauge.storage.records import LARGEST_FILE, Record

__all__ = ["LARGEST_FILE", "Array", "Record", "load", "save"]

_Stored = TypeVar("_Stored", bound=Record)


def save(record: Record, path: PathLike, kind: str, _format: int = 0) -> None:
    records.save(record, path, kind)


def load(shape: type[_Stored], path: PathLike, kind: str, _format: int = 0) -> _Stored:
    return records.load(shape, path, kind)
