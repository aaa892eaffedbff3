"""The files of UJI Pen Characters: version 1, which is like UNIPEN, and version 2."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from shiftgauge.applications.handwriting.strokes import Character
from shiftgauge.applications.text_files import TextLine, text_lines
from shiftgauge.core import limits
from shiftgauge.core.arrays import Floats
from shiftgauge.core.errors import InputError
from shiftgauge.data.paths import existing
from shiftgauge.storage.files import PathLike

LARGEST_FILE = 500_000_000
_NUMBER = r"[-+]?\d{1,9}(?:\.\d{1,20})?"
_POINT = re.compile(rf"({_NUMBER})\s+({_NUMBER})")
_SEGMENT = re.compile(r'\.SEGMENT\s+\w+\s+(\d{1,9})(?:-(\d{1,9}))?\s+\S+\s+"(.+)"')
_WORD = re.compile(r"WORD\s+(\S+)\s+(\S+?)(?:-\d+)?")
_STROKE_COUNT = re.compile(r"NUMSTROKES\s+([1-9]\d{0,8})")
_POINTS = re.compile(r"POINTS\s+([1-9]\d{0,8})\s+#(.*)")
_COPY_AGAIN = "The file is truncated or damaged. Copy it again."


def read_uji(source: PathLike | Iterable[PathLike]) -> list[Character]:
    """The characters in UJI pen files, or in a folder's files whose names begin with `UJIpenchars`.

    A file of version 1 has one writer, who takes the file's name. In version 2 each character names its own.
    """
    sources = [source] if isinstance(source, str | os.PathLike) else list(source)
    paths = dict.fromkeys(path.resolve() for each in sources for path in _files(existing(each)))
    return [character for path in paths for character in _read(path)]


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    found = sorted(
        file
        for file in path.iterdir()
        if file.name.lower().startswith("ujipenchars") and file.suffix.lower() in ("", ".txt")
    )
    if not found:
        raise InputError(f"The folder {path} has no file named UJIpenchars…. Name the pen files themselves.")
    return found


def _read(path: Path) -> list[Character]:
    limits.refuse_above(path.stat().st_size, LARGEST_FILE, "bytes", path)
    lines = (line for line in text_lines(path) if not line.text.startswith("//"))
    characters = []
    if first := next(lines, None):
        if not first.text.startswith((".", "WORD")):
            raise first.unexpected(
                "a UJI pen file, which begins with a keyword such as .LEXICON or WORD", "Name a pen file."
            )
        parse = _version_1 if first.text.startswith(".") else _version_2
        characters = list(parse(chain([first], lines)))
    if not characters:
        raise InputError(f"{path} holds no character. It is truncated, or not a UJI pen file.")
    return characters


def _version_1(lines: Iterator[TextLine]) -> Iterator[Character]:
    for line in lines:
        if line.text.startswith(".SEGMENT"):
            yield _segment(line, lines)
        elif not _is_remark(line) or not (line.ended or line.text.startswith(".DT")):
            raise line.unexpected("a .SEGMENT line", _COPY_AGAIN)


def _is_remark(line: TextLine) -> bool:
    return bool(re.match(r"\.(?!PEN_|SEGMENT)[A-Z_]+(\s|$)", line.text))


def _segment(start: TextLine, lines: Iterator[TextLine]) -> Character:
    if not (found := _SEGMENT.fullmatch(start.text)) or int(found[2] or found[1]) < int(found[1]):
        raise start.unexpected('a line such as .SEGMENT CHARACTER 9-10 ? "j"', _COPY_AGAIN)
    # The line numbers the character's strokes, which shows when a whole one is missing.
    count = int(found[2] or found[1]) - int(found[1]) + 1
    return Character(found[3], start.path.stem, [_pen_stroke(start, lines) for _ in range(count)])


def _pen_stroke(start: TextLine, lines: Iterator[TextLine]) -> Floats:
    line = _following(start, (line for line in lines if not _is_remark(line)))
    if line.text != ".PEN_DOWN":
        raise line.unexpected(f".PEN_DOWN, for the character of line {start.number}", _COPY_AGAIN)
    points: list[tuple[str, ...]] = []
    while (line := _following(start, lines)).text != ".PEN_UP" or not points:
        if not (found := _POINT.fullmatch(line.text)):
            raise line.unexpected("a point, as two numbers", _COPY_AGAIN)
        points.append(found.groups())
    return np.array(points, dtype=float)


def _version_2(lines: Iterator[TextLine]) -> Iterator[Character]:
    for start in lines:
        if not (word := _WORD.fullmatch(start.text)):
            raise start.unexpected("a line such as WORD a trn_UJI_W01-01", _COPY_AGAIN)
        line = _following(start, lines)
        if not (count := _STROKE_COUNT.fullmatch(line.text)):
            raise line.unexpected("a line such as NUMSTROKES 1", _COPY_AGAIN)
        strokes = [_listed_stroke(_following(start, lines)) for _ in range(int(count[1]))]
        yield Character(word[1], word[2], strokes)


def _listed_stroke(line: TextLine) -> Floats:
    if not (found := _POINTS.fullmatch(line.text)):
        raise line.unexpected("a line such as POINTS 2 # 0 0 10 10", _COPY_AGAIN)
    numbers = found[2].split()
    if len(numbers) != 2 * int(found[1]) or not all(re.fullmatch(_NUMBER, number) for number in numbers):
        raise line.unexpected(f"{2 * int(found[1]):,} numbers after the #", _COPY_AGAIN)
    return np.array(numbers, dtype=float).reshape(-1, 2)


def _following(start: TextLine, lines: Iterator[TextLine]) -> TextLine:
    if (line := next(lines, None)) is None:
        raise start.fault(f"the file ends inside the character that begins here. {_COPY_AGAIN}")
    return line
