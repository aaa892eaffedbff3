"""The monitors' files among the paths that a user gives, and a name for each."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from shiftgauge.core.errors import InputError, listed
from shiftgauge.storage.kinds import kind_of


def monitor_files(paths: Sequence[Path]) -> dict[Path, str]:
    """A path that is missing, or a folder that has lost its monitors, is kept, so that the page shows it."""
    found = {path: list(_inside(path)) if os.path.isdir(path) else [path] for path in paths}  # noqa: PTH112
    if not any(os.path.lexists(file) for files in found.values() for file in files):
        raise InputError(
            f"Expected monitors' files, or a folder of them, but found none in {listed(map(str, paths))}. "
            "`shiftgauge monitor --state` writes them."
        )
    distinct: dict[str, Path] = {}
    for path, files in found.items():
        for file in files or [path]:
            distinct.setdefault(os.path.realpath(file), file)
    stems = Counter(file.stem for file in distinct.values())
    return {
        file: file.stem if file.stem and stems[file.stem] == 1 else str(file) for file in distinct.values()
    }


def _inside(folder: Path) -> Iterator[Path]:
    closed: list[OSError] = []
    for place, folders, names in os.walk(folder, onerror=closed.append):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from filter(_is_monitor, (Path(place, name) for name in sorted(names) if name[0] != "."))
    yield from (Path(error.filename) for error in closed)


def _is_monitor(path: Path) -> bool:
    """By its name too, since a file that was emptied or overwritten no longer says what it is."""
    if path.suffix.lower() == ".monitor":
        return True
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return kind_of(file) == "monitor"
    except OSError:
        return True
