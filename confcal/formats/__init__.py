"""Files to DataFrames. `registry` lists the formats, and `reading` is the way through."""

from confcal.formats.joining import Rows
from confcal.formats.paths import files
from confcal.formats.reading import read, read_run
from confcal.formats.scanning import (
    Scan,
    batches,
    parquet_columns,
    parquet_header,
    parquet_rows,
    scannable,
)

__all__ = [
    "Rows",
    "Scan",
    "batches",
    "files",
    "parquet_columns",
    "parquet_header",
    "parquet_rows",
    "read",
    "read_run",
    "scannable",
]
