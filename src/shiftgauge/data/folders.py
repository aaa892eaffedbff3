"""Folders of images or .txt files: one subfolder for each class, or flat with no labels."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from shiftgauge.core import limits
from shiftgauge.core.arrays import Batch, Ints, Modality
from shiftgauge.core.errors import InputError, listed
from shiftgauge.data.dataset import Dataset
from shiftgauge.data.parts import parts_among
from shiftgauge.data.paths import blamed_on, within
from shiftgauge.data.pictures import DEEP_GREYS, Pixels, as_shown, gathered, is_grey

Result = TypeVar("Result")

# Some of these need a PIL plugin. They are listed so that they are refused by name, not passed over.
_IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".avif"}
    | {".pbm", ".pgm", ".ppm", ".pnm", ".jp2", ".tga", ".heic", ".heif", ".jxl"}
)
_JUNK = frozenset({"__macosx", "@eadir", "$recycle.bin", "readme.txt", "license.txt", "licence.txt"})
_ADVICE = "Replace or remove it, or skip such files with skip_bad=True (--skip-bad)."
_FILES_A_TASK = 16


@dataclass(frozen=True)
class ImageFiles:
    files: Sequence[Path]
    channels: int

    def __len__(self) -> int:
        return len(self.files)

    def take(self, rows: Ints) -> Batch:
        return gathered(_in_threads(_decode, [self.files[row] for row in rows]), self.channels)


@dataclass(frozen=True)
class TextFiles:
    files: Sequence[Path]

    def __len__(self) -> int:
        return len(self.files)

    def take(self, rows: Ints) -> Batch:
        return [_read_text(self.files[row]) for row in rows]


def files_in(folder: Path) -> list[Path]:
    with blamed_on(folder, OSError, advice="Check its permissions."):
        return list(_walk(folder, frozenset()))


def holds_table(folder: Path, files: list[Path], modality: Modality | None = None) -> bool:
    """Images and texts often come with a Parquet file of notes, and Parquet parts with a note in text."""
    rows = sum(file.suffix.lower() in _IMAGE_SUFFIXES or file.suffix.lower() == ".txt" for file in files)
    return modality == "table" or len(parts_among(folder, files)) >= max(rows, 1)


def open_folder(folder: Path, files: list[Path], modality: Modality | None, skip_bad: bool) -> Dataset:
    """Check every file now, so that the labels match the rows, and decode each when it is taken."""
    modality, files = _data_files(folder, files, modality)
    outcomes = _in_threads(partial(_checked, modality, skip_bad), files)
    good = {file: count for file, count in zip(files, outcomes, strict=True) if count is not None}
    if not good:
        raise InputError(f"None of the {len(files):,} files in {folder} can be read. Copy them again.")
    return Dataset(
        modality,
        ImageFiles(list(good), max(good.values())) if modality == "image" else TextFiles(list(good)),
        labels=_labels(folder, list(good)),
        skipped=tuple(str(file) for file in files if file not in good),
    )


def _walk(folder: Path, ancestors: frozenset[Path]) -> Iterator[Path]:
    """Every file in sorted order. Links are followed, except one that leads back up."""
    real = folder.resolve()
    if real in ancestors:
        return
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.name.startswith(".") or entry.name.lower() in _JUNK:
            continue
        if entry.is_dir():
            yield from _walk(folder / entry.name, ancestors | {real})
        elif entry.is_file() or entry.is_symlink():
            yield folder / entry.name


def _data_files(folder: Path, files: list[Path], modality: Modality | None) -> tuple[Modality, list[Path]]:
    images = [file for file in files if file.suffix.lower() in _IMAGE_SUFFIXES]
    texts = [file for file in files if file.suffix.lower() == ".txt"]
    # Images often come with a .txt note each, and texts with a stray picture.
    chosen = modality or ("image" if 2 * len(images) >= len(texts) else "text")
    if chosen not in ("image", "text"):
        raise InputError(f"{folder} is a folder, which gives images or texts. Pass the {chosen} as a file.")
    found = images if chosen == "image" else texts
    if not found:
        wanted = {None: "images or .txt files, or Parquet parts,", "image": "images", "text": ".txt files"}[
            modality
        ]
        held = listed((file.name for file in files), most=3) or "no files"
        raise InputError(f"Expected {wanted} in {folder}, but it holds {held}. Check the path.")
    return chosen, found


def _labels(folder: Path, files: list[Path]) -> NDArray[Any] | None:
    depth = len(folder.parts)
    names = [file.parts[depth] if len(file.parts) > depth + 1 else "" for file in files]
    return np.array(names, dtype=object) if any(names) else None


def _in_threads(read: Callable[[Path], Result], files: list[Path]) -> list[Result]:
    tasks = [files[start : start + _FILES_A_TASK] for start in range(0, len(files), _FILES_A_TASK)]
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
        return [result for part in pool.map(lambda task: list(map(read, task)), tasks) for result in part]


def _checked(modality: Modality, skip_bad: bool, file: Path) -> int | None:
    """How many channels or letters the file has, or None if it is skipped."""
    with suppress(*[InputError] if skip_bad else []):
        return _count_channels(file) if modality == "image" else len(_read_text(file))
    return None


@contextmanager
def _opened(file: Path) -> Iterator[Any]:
    from PIL import Image

    # PIL's decoders report damage with errors of many kinds.
    with (
        blamed_on(f"the image {file}", Exception, advice=_ADVICE),
        # Given a path, PIL maps an uncompressed TIFF into memory, and scrambles it if it is rotated.
        file.open("rb") as stream,
        Image.open(stream) as picture,
    ):
        limits.refuse_above(picture.width * picture.height, limits.PIXELS, "pixels", file)
        yield picture


def _count_channels(file: Path) -> int:
    """Also reads the file to its end, in the cheapest way that would show it to be truncated."""
    with _opened(file) as picture:
        if picture.format == "PNG" and picture.mode != "P":
            picture.verify()
        elif picture.mode in DEEP_GREYS:
            with within(file):
                as_shown(picture)
        else:
            picture.draft(None, (1, 1))
            picture.load()
        return 1 if is_grey(picture) else 3


def _decode(file: Path) -> Pixels:
    with _opened(file) as picture:
        return as_shown(picture)


def _read_text(file: Path) -> str:
    with blamed_on(f"{file} as UTF-8 text", OSError, UnicodeError, advice=_ADVICE):
        limits.refuse_above(file.stat().st_size, limits.TEXT_BYTES, "bytes", file)
        return file.read_text(encoding="utf-8-sig")
