"""The old place of `storage.files`."""

from shiftgauge.storage.files import PathLike, write_atomically

__all__ = ["PathLike", "write_atomically"]
