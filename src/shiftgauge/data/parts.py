"""A folder of Parquet parts, as Spark, Hive, Polars and warehouses write them: which files, in what order."""

import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

from shiftgauge.core.errors import InputError, listed
from shiftgauge.data.paths import PARQUET_MARK, blamed_on

PARQUET_ENDINGS = (".parquet", ".pq", ".parq")
_OTHER_TABLES = (".csv", ".tsv", ".jsonl", ".ndjson", ".xlsx", ".orc", ".avro", ".arrow", ".feather")
_CATALOGUES = {"_delta_log": "Delta Lake", "metadata/*.metadata.json": "Iceberg", ".hoodie": "Hudi"}
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def parts_among(folder: Path, files: Sequence[Path]) -> list[Path]:
    """In the order of their paths, with numbers by value: part-2 comes before part-10."""
    parts = [file for file in files if _is_part(file) and not _is_private(folder, file)]
    return sorted(parts, key=lambda part: [_natural(name) for name in part.relative_to(folder).parts])


def whole_table(folder: Path, files: Sequence[Path]) -> list[Path]:
    """The parts, unless they would be only some of the table's rows, or more than its rows."""
    for sign, kind in _CATALOGUES.items():
        if any(folder.glob(sign)):
            raise InputError(
                f"{folder} is a table of {kind}, whose files also hold rows that were deleted or replaced. "
                "Open it with that format's reader and pass the result, or export it as Parquet."
            )
    parts = parts_among(folder, files)
    others = [file for file in files if file.suffix.lower() in _OTHER_TABLES]
    names = [str(file.relative_to(folder)) for file in others if not _is_private(folder, file)]
    if not parts:
        raise InputError(
            f"Expected a table file or a folder of Parquet parts, but {folder} holds "
            f"{listed(names or [file.name for file in files], most=3) or 'no files'}. Name the table's file."
        )
    if names:
        raise InputError(
            f"{folder} holds {listed(names, most=3)} beside its Parquet parts, and their rows would be left "
            "out. Convert them, move them, or begin their names with _."
        )
    return parts


def partition_of(folder: Path, part: Path) -> dict[str, str | None]:
    """The values that subfolders such as day=2024-01-31 give a part's rows."""
    pairs = (name.split("=", 1) for name in part.relative_to(folder).parent.parts if "=" in name[1:])
    return {unquote(key): None if value == _NO_VALUE else unquote(value) for key, value in pairs}


def _is_part(file: Path) -> bool:
    """Hive and Athena give their parts no ending."""
    if file.suffix:
        return file.suffix.lower() in PARQUET_ENDINGS
    with blamed_on(file, OSError, advice="Check its permissions."), file.open("rb") as stream:
        return stream.read(4) == PARQUET_MARK


def _is_private(folder: Path, file: Path) -> bool:
    """Writers keep their notes and unfinished work under such names as _SUCCESS and _temporary."""
    return any(name.startswith("_") and "=" not in name for name in file.relative_to(folder).parts)


def _natural(name: str) -> tuple[list[str | int], str]:
    pieces = re.split(r"([0-9]+)", name)
    return [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)], name
