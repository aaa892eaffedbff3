"""NumPy's .npz and .npy files. Nothing in them is ever unpickled."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shiftgauge.core import limits
from shiftgauge.core.arrays import Batch, Modality
from shiftgauge.core.classes import class_names
from shiftgauge.core.errors import InputError, listed
from shiftgauge.data.columns import Wanted
from shiftgauge.data.dataset import ChangedRows, Dataset
from shiftgauge.data.memory import HeldRows, as_batch
from shiftgauge.data.paths import blamed_on, refuse_large_zip, within

_ADVICE = "Save it again with NumPy, from arrays of numbers or strings and not of Python objects."


def open_npy(path: Path, modality: Modality | None) -> Dataset:
    # A damaged header reaches NumPy's parser, which raises errors of many kinds.
    with blamed_on(path, Exception, advice=_ADVICE):
        array = np.atleast_1d(np.lib.format.open_memmap(path, mode="r"))
    with within(path):
        modality, _ = as_batch(array[:16], modality)
        if modality == "signal" and array.dtype.kind == "f":
            as_batch(array, modality)
    return Dataset(modality, ChangedRows(HeldRows(array), partial(_converted, modality)))


def _converted(modality: Modality, rows: NDArray[Any]) -> Batch:
    return as_batch(rows, modality)[1]


def open_npz(path: Path, wanted: Wanted) -> Dataset:
    refuse_large_zip(path, limits.NPZ_BYTES)
    with blamed_on(path, Exception, advice=_ADVICE), np.load(path, allow_pickle=False) as archive:
        x = archive[_rows_key(archive.files, path)]
        labels = _labels(archive, wanted.label_column or "y")
        classes = archive.get("classes")
        with within(path):
            modality, batch = as_batch(x, wanted.modality)
            return Dataset(
                modality,
                HeldRows(batch),
                labels=labels if labels is not None and labels.shape[:1] == (len(batch),) else None,
                classes=None if classes is None else _classes(classes),
                extras={name: _extra(archive, name, len(batch)) for name in wanted.extras},
            )


def _rows_key(keys: list[str], path: Path) -> str:
    found = [key for key in ("x", "X") if key in keys] or keys
    if len(found) != 1:
        raise InputError(
            f"Expected an array named 'x' in {path}, got {listed(keys) or 'none'}. "
            "Save it with numpy.savez(path, x=..., y=...)."
        )
    return found[0]


def _labels(archive: Any, key: str) -> NDArray[Any] | None:
    """Labels that cannot be read count as absent, because new data does not need any."""
    try:
        return np.asarray(archive[key if key in archive else key.upper()])
    except (KeyError, ValueError):
        return None


def _classes(names: NDArray[Any]) -> tuple[str, ...]:
    if names.ndim != 1:
        raise InputError(f"Expected 'classes' to be a list of names, got shape {names.shape}.")
    limits.refuse_above(len(names), limits.CLASSES, "classes", "The array 'classes'")
    return class_names(names)


def _extra(archive: Any, name: str, rows: int) -> NDArray[Any]:
    if name not in archive:
        raise InputError(f"There is no array {name!r}, only {listed(archive.files)}.")
    values = np.asarray(archive[name])
    if values.shape != (rows,):
        raise InputError(f"Expected one value in {name!r} for each of {rows:,} rows, got {values.shape}.")
    return values
