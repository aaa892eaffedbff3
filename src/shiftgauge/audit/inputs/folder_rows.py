"""A folder's files as an audit's rows. One that is damaged or removed keeps its number, as do the rest."""

import base64
import copy
import hashlib
import os
import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from shiftgauge.core.arrays import Bools
from shiftgauge.core.predictions import Predictions
from shiftgauge.data import Dataset
from shiftgauge.data.folders import ImageFiles, TextFiles


def files_of(data: Dataset) -> Sequence[Path]:
    return data.rows.files if isinstance(data.rows, ImageFiles | TextFiles) else ()


def with_files(data: Dataset, files: Sequence[Path]) -> Dataset:
    """The folder with these files as its rows. `skipped` names those of them that cannot be read."""
    assert isinstance(data.rows, ImageFiles | TextFiles)
    good = set(map(str, data.rows.files)).difference(data.skipped)
    bad = tuple(name for name in map(str, files) if name not in good)
    return Dataset(data.modality, replace(data.rows, files=files), skipped=bad)


def with_bad_files(data: Dataset) -> Dataset:
    """Put the files that `skip_bad` left out back in their places."""
    if not data.skipped:
        return data
    return with_files(data, sorted({*files_of(data), *map(Path, data.skipped)}, key=lambda file: file.parts))


def readable(data: Dataset) -> Bools:
    """For each row of what `with_bad_files` gave."""
    if not data.skipped:
        return np.ones(len(data.rows), dtype=bool)
    bad = set(data.skipped)
    return np.array([str(file) not in bad for file in files_of(data)])


def renumbered(predictions: Predictions, data: Dataset) -> Predictions:
    """Predictions for the readable files alone, each under its file's number among them all."""
    kept = readable(data)
    if predictions.kept is not None:
        kept[kept.copy()] = predictions.kept
    moved = copy.copy(predictions)
    moved.kept = kept
    return moved


def names_in(folder: Path, data: Dataset) -> list[str]:
    return [file.relative_to(folder).as_posix() for file in files_of(data)]


def fingerprint(names: Sequence[str]) -> str:
    return hashlib.sha256("\n".join(names).encode(errors="surrogateescape")).hexdigest()


def packed(names: Sequence[str]) -> str:
    return base64.b64encode(zlib.compress(os.fsencode("\0".join(names)))).decode()


def unpacked(listing: str) -> list[str]:
    return os.fsdecode(zlib.decompress(base64.b64decode(listing))).split("\0")
