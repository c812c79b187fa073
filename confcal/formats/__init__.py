"""Files to DataFrames: tables, NIST's formats, plain text, JAMS, Whisper and Tesseract."""

from confcal.formats.reading import batches, files, parquet_columns, parquet_rows, read, read_run

__all__ = ["batches", "files", "parquet_columns", "parquet_rows", "read", "read_run"]
