"""The kinds of stored file, and how a file's kind is told from its bytes."""

import os
import re
from typing import BinaryIO

SHEET, ONNX, TENSORS = "sheet of labels", "model in ONNX", "safetensors file of another program"

_SAMPLE = 4096
_LARGEST_TENSOR_HEADER = 100_000_000
_KIND = re.compile(rb'"kind"\s*:\s*"shiftgauge ([a-z ]+)"')
# A protobuf message whose first field, the IR version, is a small number.
_ONNX = re.compile(rb"\x08[\x01-\x1f][\x12\x1a\x22\x28\x32\x3a]")
_BYTE_ORDER_MARKS = b"\xef\xbb\xbf\xff\xfe"


def kind_of(file: BinaryIO) -> str | None:
    """None for anything else, such as a report. It reads little, and knows a damaged file too."""
    size = file.seek(0, os.SEEK_END)
    head = _read(file, 0, _SAMPLE)
    header_size = int.from_bytes(head[:8], "little")
    if head[8:9] == b"{" and header_size <= _LARGEST_TENSOR_HEADER:
        return _named_in(_read(file, 8, header_size)) or TENSORS
    if _ONNX.match(head):
        return ONNX
    text = _plain(head).lstrip()
    if text.startswith(b"{"):
        # A tool that sorts the keys moves the kind to the end.
        return _named_in(text + _plain(_read(file, max(size - _SAMPLE, 0), _SAMPLE)))
    # A title may stand above a sheet's header.
    return SHEET if any(map(_heads_a_sheet, text.splitlines()[:10])) else None


def _read(file: BinaryIO, start: int, size: int) -> bytes:
    file.seek(start)
    return file.read(size)


def _plain(text: bytes) -> bytes:
    """ASCII then reads the same from UTF-8 and UTF-16."""
    return text.replace(b"\0", b"").lstrip(_BYTE_ORDER_MARKS)


def _named_in(text: bytes) -> str | None:
    found = _KIND.search(text)
    return found[1].decode() if found else None


def _heads_a_sheet(line: bytes) -> bool:
    cells = {cell.strip(b' "') for cell in re.split(rb"[,;\t]", line.lower())}
    return b"row" in cells and not cells.isdisjoint((b"label", b"label_a"))
