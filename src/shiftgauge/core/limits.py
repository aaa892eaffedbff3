"""The largest inputs that shiftgauge takes. docs/inputs.md lists them for users."""

from shiftgauge.core.errors import InputError

CLASSES = 25_000
ROWS = 1_000_000_000
COLUMNS = 50_000
PIXELS = 100_000_000
STREAMED_BYTES = 1_000_000_000_000
"""A CSV, Parquet, JSON Lines or .npy file, which is never held whole."""
NPZ_BYTES = 32_000_000_000
"""An .npz file once unpacked."""
SHEET_BYTES = 2_000_000_000
"""A workbook once unpacked."""
TEXT_BYTES = 64_000_000
"""One .txt file."""
ROW_BYTES = 4_000_000
"""One row of a CSV file."""


def refuse_above(count: int, limit: int, what: str, where: object) -> None:
    if count > limit:
        raise InputError(f"{where} has {count:,} {what}, and the limit is {limit:,}. Pass a smaller input.")
