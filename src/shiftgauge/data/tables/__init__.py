"""Table files: CSV, Parquet, JSON Lines and workbooks. Importing this loads DuckDB and pandas."""

from shiftgauge.data.tables.file import FileColumns, TableFile

__all__ = ["FileColumns", "TableFile"]
