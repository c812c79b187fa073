"""What a Parquet run holds, and its rows a batch at a time."""

from collections.abc import Iterable, Iterator

import pandas as pd
import pyarrow as pa

from confcal.core.columns import folded
from confcal.formats import parquet
from confcal.formats.paths import locate
from confcal.formats.source import STDIN, Location, Source, naming


def _scannable(source: Source) -> bool:
    return source.format.name == "parquet" and source.path != STDIN


def parquet_rows(path: Location, format: str | None = None) -> int | None:
    """How many rows a Parquet run has, from its metadata. None if it cannot be scanned."""
    source = locate(path, format)
    return sum(each.rows for each in parquet.layouts(source)) if _scannable(source) else None


def parquet_columns(path: Location, format: str | None = None) -> dict[str, pa.DataType]:
    """The columns that all parts of a Parquet run hold alike; none if it cannot be scanned."""
    source = locate(path, format)
    return parquet.common_columns(source) if _scannable(source) else {}


def parquet_header(path: Location) -> list[str]:
    """Every column that `batches` could give."""
    return next(parquet.layouts(locate(path, "parquet"))).names


def batches(
    path: Location, *, columns: Iterable[str], rows: int = 500_000
) -> Iterator[pd.DataFrame]:
    """A Parquet run of any length, at most `rows` rows at a time, indexed from 1.

    Only those of `columns` that exist are read, repeated text as categories.
    """
    source = locate(path, "parquet")
    with naming(source.path):
        yield from parquet.scan(source, set(map(folded, columns)), rows)
