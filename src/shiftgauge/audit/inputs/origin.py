"""Where an audit's rows live, so that a drawn one can be shown."""

from shiftgauge.core.arrays import Modality
from shiftgauge.storage.records import Record


class Origin(Record):
    path: str
    """Absolute. The model's input or, when `modality` is None, a table of predictions."""
    fingerprint: str
    """Of a file's bytes, or of the names of a folder's files."""
    is_folder: bool = False
    modality: Modality | None = None
    columns: tuple[str, ...] = ()
    """A table's columns that a labeller may see."""
    answer_columns: tuple[str, ...] | None = None
    """Those that the user declared as scores or decisions. Format 1 did not record them."""
    listing: str | None = None
    """The packed names of a folder's files, which format 1 did not record."""
