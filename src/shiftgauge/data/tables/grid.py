"""Finding the header in a grid of cells, where a title may stand above it."""

import re
from collections.abc import Sequence
from pathlib import Path

from shiftgauge.core import limits
from shiftgauge.core.errors import InputError, listed
from shiftgauge.data.columns import loose

HEAD_ROWS = 200
_NUMBER = re.compile(r"[+-]?\d*[.,]?\d+([eE][+-]?\d+)?")


def filled(row: Sequence[str]) -> list[str]:
    return [cell.strip() for cell in row if cell.strip()]


def header_row(head: Sequence[Sequence[str]], path: Path) -> int:
    """The place of the header among the first rows. Only a row that is mostly empty is passed over."""
    width = max((len(filled(row)) for row in head), default=0)
    if width == 0:
        raise InputError(f"{path} has no header and no rows. Save or copy it again.")
    place = next(place for place, row in enumerate(head) if _spans(row, width))
    limits.refuse_above(len(head[place]), limits.COLUMNS, "columns", path)
    names = filled(head[place])
    if _are_values(names, below_title=any(map(filled, head[:place]))):
        raise InputError(
            f"Expected column names in row {place + 1} of {path}, got the values {listed(names, most=4)}. "
            "Add a header with one name for each column, and quote numbers that hold the delimiter."
        )
    return place


def _spans(row: Sequence[str], width: int) -> bool:
    names = filled(row)
    beside_index = len(names) == width - 1 and bool(names) and not row[0].strip()
    return 2 * len(names) > width or beside_index or "label" in map(loose, names)


def _are_values(names: Sequence[str], below_title: bool) -> bool:
    numbers = [name for name in names if _NUMBER.fullmatch(name)]
    counting = len(numbers) > 1 and numbers == [str(number) for number in range(len(numbers))]
    if not numbers or counting or "label" in map(loose, names):
        return False
    return below_title or 2 * len(numbers) >= len(names)
