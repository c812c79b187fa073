"""Files to DataFrames. `registry` lists the formats, and `reading` is the way through."""

from confcal.formats.joining import Rows
from confcal.formats.paths import files
from confcal.formats.reading import read, read_run
from confcal.formats.scanning import batches, parquet_columns, parquet_header, parquet_rows

__all__ = [
    "Rows",
    "batches",
    "files",
    "parquet_columns",
    "parquet_header",
    "parquet_rows",
    "read",
    "read_run",
]
