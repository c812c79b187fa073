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
    if not _scannable(source):
        return {}
    first, *others = (
        dict.fromkeys(each.constants, pa.string()) | {x.name: x.type for x in each.fields}
        for each in parquet.layouts(source)
    )
    return {
        name: kind
        for name, kind in first.items()
        if all(name in x and parquet.kind_of(x[name]) == parquet.kind_of(kind) for x in others)
    }


def parquet_header(path: Location) -> list[str]:
    """Every column that `batches` could give."""
    return next(parquet.layouts(locate(path, "parquet"))).names


def batches(
    path: Location, *, columns: Iterable[str], rows: int = 500_000
) -> Iterator[pd.DataFrame]:
    """A Parquet run of any length, at most `rows` rows at a time, indexed from 1.

    Only those of `columns` that exist are read, repeated text as categories. Small parts are
    gathered, and a run of no rows gives one empty frame.
    """
    source = locate(path, "parquet")
    held: list[pa.Table] = []
    first_row, size = 1, 0
    with naming(source.path):
        for _, table in parquet.pieces(source, set(map(folded, columns)), rows):
            if size + len(table) > rows:
                yield parquet.stacked_frame(held, first_row, coded=True)
                held, first_row, size = [], first_row + size, 0
            held.append(table)
            size += len(table)
        yield parquet.stacked_frame(held, first_row, coded=True)
