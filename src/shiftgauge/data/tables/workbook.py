"""The first visible sheet of a workbook that has more than one row. A workbook is held whole."""

from collections.abc import Sequence
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from shiftgauge.core import limits
from shiftgauge.core.classes import name_of
from shiftgauge.data.paths import blamed_on, refuse_large_zip
from shiftgauge.data.tables.grid import HEAD_ROWS, filled, header_row
from shiftgauge.data.tables.query import TableQuery, positions


def open_workbook(path: Path) -> TableQuery:
    refuse_large_zip(path, limits.SHEET_BYTES)
    with blamed_on(path, CalamineError, OSError):
        name, values = _first_sheet(path)
    texts = [[name_of(value) for value in row] for row in values]
    header = header_row(texts[:HEAD_ROWS], path)
    rows = [row for row in range(header + 1, len(texts)) if filled(texts[row])]
    cells = positions(len(texts[header]))
    return TableQuery(
        path,
        texts[header],
        f"SELECT {', '.join(f'{cell}::VARCHAR AS {cell}' for cell in cells)} FROM sheet",
        sheet=pd.DataFrame([texts[row] for row in rows], columns=cells, dtype=object),
        kinds={place: "date" for place in range(len(cells)) if _holds_dates(values, rows, place)},
        part=f" (sheet {name!r})",
        locate=partial(_row_in_sheet, rows),
    )


def _first_sheet(path: Path) -> tuple[str, list[list[Any]]]:
    with CalamineWorkbook.from_path(path) as workbook:
        visible = [sheet for sheet in workbook.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        sheets = (workbook.get_sheet_by_name(sheet.name) for sheet in visible)
        sheet = next((sheet for sheet in sheets if sheet.height > 1), None) or workbook.get_sheet_by_index(0)
        return sheet.name, sheet.to_python(skip_empty_area=False)


def _holds_dates(values: list[list[Any]], rows: Sequence[int], place: int) -> bool:
    given = [values[row][place] for row in rows if values[row][place] != ""]
    return bool(given) and all(isinstance(value, date) for value in given)


def _row_in_sheet(rows: Sequence[int], row: int) -> str:
    return f"row {rows[row] + 1:,}"
