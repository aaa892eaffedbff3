"""Text files that are read line by line, so that an error can name its line."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from shiftgauge.core import limits
from shiftgauge.core.errors import InputError
from shiftgauge.data.paths import blamed_on


@dataclass(frozen=True)
class TextLine:
    path: Path
    number: int
    text: str
    """Without the space around it."""
    ended: bool
    """False for a last line that has no line break."""

    def fault(self, cause: str) -> InputError:
        return InputError(f"In {self.path}, line {self.number}: {cause}")

    def unexpected(self, expected: str, advice: str) -> InputError:
        return self.fault(f"expected {expected}, got {self.text[:60]!r}. {advice}")


def text_lines(path: Path) -> Iterator[TextLine]:
    """The lines that are not blank. A byte that is not UTF-8 becomes U+FFFD, for the parser to refuse."""
    with blamed_on(path, OSError), path.open(encoding="utf-8-sig", errors="replace") as file:
        for number, text in enumerate(iter(partial(file.readline, limits.ROW_BYTES), ""), 1):
            line = TextLine(path, number, text.strip(), text.endswith("\n"))
            if "\0" in text:
                raise line.fault(
                    "this is a binary or UTF-16 file. Expected text; if it is, save it as UTF-8."
                )
            if len(text) == limits.ROW_BYTES:
                raise line.fault(f"it reaches the limit of {limits.ROW_BYTES:,} characters for a line.")
            if line.text:
                yield line
