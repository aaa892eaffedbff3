"""What every layout of a log does."""

import re
from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple, Protocol

from numpy.typing import NDArray

from shiftgauge.core.notices import Notice
from shiftgauge.core.predictions import Predictions, TaskName
from shiftgauge.data.columns import Header, loose
from shiftgauge.data.log_columns import Naming, numbered_columns
from shiftgauge.data.log_rows import Arrays, Locate, Needs, Scan

_BOX = re.compile(r"(.*_)?(b?box|b?boxes|detections|segmentation|[xy]_?(min|max|center))")


class Table(Protocol):
    header: Header

    def head(self, name: str) -> list[str]:
        """The first cells of a column, as text."""


def holds_boxes(header: Header) -> bool:
    found = [name for name in map(loose, header.names) if _BOX.fullmatch(name)]
    corners = all(map(header.matches, ("x1", "y1", "x2", "y2")))
    return corners or len(found) > 1 or any(name[0] not in "xy" for name in found)


class Outputs(NamedTuple):
    predictions: Predictions
    labels: NDArray[Any] | None
    warnings: tuple[Notice, ...] = ()
    lone_column: bool = False


class Layout(ABC):
    """Making one finds its columns in the header, and refuses a table that lacks them."""

    task: ClassVar[TaskName]
    needs: Needs

    def __init__(self, header: Header, naming: Naming) -> None:
        self.where = header.where
        self.features, self.views = numbered_columns(header, "feature"), numbered_columns(header, "view")

    @staticmethod
    @abstractmethod
    def fits(table: Table, naming: Naming) -> bool:
        """Whether the table has the columns that mark this layout."""

    @abstractmethod
    def checked(self, chunk: Any, numbers: NDArray[Any], at: Locate) -> Arrays:
        """Refuse a chunk's bad rows. Gives what to keep of it besides its numbers and its texts' codes."""

    @abstractmethod
    def outputs(self, kept: Arrays, scan: Scan) -> Outputs: ...

    def doubt(self, outputs: Outputs) -> str | None:
        """Why the log may be for another task, if the user has named none."""
        return None
