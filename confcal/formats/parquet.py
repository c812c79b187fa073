"""Parquet files, folders and patterns, whole or in batches."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from confcal.core.columns import folded
from confcal.core.errors import InputError, listed
from confcal.formats.cells import UNNAMED_INDEX, flattened, frame_of, is_text
from confcal.formats.folders import file_column
from confcal.formats.source import STDIN, Input, Request, Source, contents


@contextmanager
def _opened(file: Path) -> Iterator[pa.NativeFile]:
    """Arrow gets an open file, never a name that it could take for a URL."""
    try:
        with pa.BufferReader(contents(file)) if file == STDIN else pa.OSFile(bytes(file)) as handle:
            yield handle
    except (pa.ArrowException, OSError, UnicodeError) as error:
        problem = f"cannot be read as Parquet ({str(error)[:150]}); check that it is complete"
        raise InputError(problem, file=file) from None


class Layout(NamedTuple):
    """The columns of one file: those it stores, and those that stand for something else."""

    rows: int
    fields: list[pa.Field]
    # The values of its folders and, in a scan, its own name.
    constants: dict[str, str | None]
    # The columns that were pandas' index, and those of them that it saved only as a range.
    index_names: list[str]
    ranges: dict[str, range]

    @property
    def names(self) -> list[str]:
        return [*(field.name for field in self.fields), *self.ranges, *self.constants]


def _layout(part: pq.ParquetFile, file: Path, source: Source, scanning: bool) -> Layout:
    fields = list(_leaves(part.schema_arrow))
    own = {field.name for field in fields}
    constants = {k: v for k, v in _partitions(file, source).items() if k not in own}
    if scanning and not source.single and "file" not in map(folded, [*own, *constants]):
        constants["file"] = source.inside(file)
    index, ranges = _index(part)
    if scanning or not source.single:
        # The parts of one table number their rows as they please.
        index = []
        ranges.pop(UNNAMED_INDEX, None)
    return Layout(part.metadata.num_rows, fields, constants, index, ranges)


def layouts(source: Source) -> Iterator[Layout]:
    """Each file's columns as a scan would give them, from its metadata alone."""
    for file in source.files:
        with _opened(file) as handle:
            yield _layout(pq.ParquetFile(handle), file, source, scanning=True)


def _partitions(file: Path, source: Source) -> dict[str, str | None]:
    """The values that Hive-style folders such as `day=3/` stand for."""
    folders = () if source.single else file.relative_to(source.root).parts[:-1]
    pairs = (map(unquote, folder.split("=", 1)) for folder in folders if "=" in folder)
    return {name: None if value == "__HIVE_DEFAULT_PARTITION__" else value for name, value in pairs}


def _index(part: pq.ParquetFile) -> tuple[list[str], dict[str, range]]:
    names, ranges = [], {}
    # Other programs keep this metadata as they cut or rebuild the table.
    with suppress(KeyError, TypeError, ValueError):
        for level in part.schema_arrow.pandas_metadata["index_columns"]:
            if isinstance(level, dict):
                span = range(level["start"], level["stop"], level["step"])
                level = UNNAMED_INDEX if level["name"] is None else str(level["name"])
                if len(span) == part.metadata.num_rows and level not in part.schema_arrow.names:
                    ranges[level] = span
            if level in ranges or level in part.schema_arrow.names:
                names.append(level)
    return names, ranges


def _leaves(fields: Collection[pa.Field]) -> Iterator[pa.Field]:
    for field in fields:
        yield from _leaves(field.flatten()) if pa.types.is_struct(field.type) else [field]


def kind_of(kind: pa.DataType) -> str:
    """Types that can be stacked without changing a value share a kind."""
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    if pa.types.is_integer(kind) or kind == pa.float64():
        return "numbers"
    return "text" if is_text(kind) else {"float": "float32"}.get(str(kind), str(kind))


def pieces(
    source: Source, wanted: Collection[str] | None, rows: int | None
) -> Iterator[tuple[Layout, pa.Table]]:
    """Each part's rows, `rows` at a time, once its columns agree with the earlier parts'."""
    kinds: dict[str, str] = {}
    expected = None
    for file in source.files:
        with _opened(file) as handle:
            part = pq.ParquetFile(handle)
            layout = _layout(part, file, source, scanning=rows is not None)
            _, fields, constants, index, ranges = layout
            chosen = {
                x for x in layout.names if wanted is None or folded(x) in wanted or x in index
            }
            expected = chosen if expected is None else expected
            if odd := chosen ^ expected:
                problem = f"differs from {source.files[0].name} in having or lacking"
                remedy = "give every part the same columns"
                raise InputError(f"{problem} {listed(sorted(odd))}; {remedy}", file=file)
            fields = [field for field in fields if field.name in chosen]
            for field in fields:
                kind = kind_of(field.type)
                if kind != "null" and kinds.setdefault(field.name, kind) != kind:
                    problem = f"holds {kind} but an earlier part holds {kinds[field.name]}"
                    raise InputError(f"{problem}; use one type", file=file, column=field.name)
            done = 0
            for table in _scan(handle, part, fields, rows):
                for name in (name for name in ranges if name in chosen):
                    span = ranges[name][done : done + len(table)]
                    table = table.append_column(name, [np.arange(span.start, span.stop, span.step)])
                done += len(table)
                for name in (name for name in constants if name in chosen):
                    value = pa.array([constants[name] or ""], pa.string())
                    codes = np.zeros(len(table), dtype=np.int32)
                    codes = pa.array(codes, mask=None if constants[name] else codes == 0)
                    table = table.append_column(name, pa.DictionaryArray.from_arrays(codes, value))
                yield layout, table


def _varied(metadata: pq.FileMetaData) -> set[str]:
    """Columns that take much room a row, as ids do. As categories, a million cost 0.8 s more."""
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    chunks = (group.column(i) for group in groups for i in range(group.num_columns))
    return {
        x.path_in_schema for x in chunks if x.total_uncompressed_size > 2**17 + 4 * x.num_values
    }


def _scan(
    handle: pa.NativeFile, part: pq.ParquetFile, fields: list[pa.Field], rows: int | None
) -> Iterator[pa.Table]:
    names = list(dict.fromkeys(field.name for field in fields))
    if rows is None or not part.metadata.num_rows:
        tables: Iterator[pa.Table] = iter([part.read(names)])
    else:
        varied = _varied(part.metadata)
        # Pre-buffering would keep every row group that was read in memory.
        part = pq.ParquetFile(
            handle,
            metadata=part.metadata,
            read_dictionary=[x.name for x in fields if is_text(x.type) and x.name not in varied],
            pre_buffer=False,
            buffer_size=1 << 20,
        )
        tables = map(pa.table, part.iter_batches(rows, columns=names))
    return map(flattened, tables)


def stacked_frame(tables: Sequence[pa.Table], first_row: int, coded: bool) -> pd.DataFrame:
    rows = range(first_row, first_row + sum(map(len, tables)))
    first = tables[0].column_names
    alike = [table.column_names == first for table in tables]
    cells = []
    for place, name in enumerate(first):
        chunks = [x[place if same else name] for x, same in zip(tables, alike, strict=True)]
        keep = coded and any(pa.types.is_dictionary(chunk.type) for chunk in chunks)
        plain = len({chunk.type for chunk in chunks}) > 1
        try:
            parts = [pa.table({name: _normal(chunk, keep, plain)}) for chunk in chunks]
            cells.append(pa.concat_tables(parts, promote_options="permissive")[0])
        except pa.ArrowException as error:
            raise InputError(f"cannot be read ({error}); use one type", column=name) from None
    return frame_of(first, cells, rows)


def _normal(cells: pa.ChunkedArray, coded: bool, mixed: bool) -> pa.ChunkedArray:
    if mixed and pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    # Older writers store text without saying that it is text.
    if cells.type in (pa.binary(), pa.large_binary()):
        try:
            cells = cells.cast(pa.large_string())
        except pa.ArrowInvalid:
            return cells
    if is_text(cells.type):
        cells = cells.cast(pa.large_string())
        return cells.dictionary_encode() if coded else cells
    return cells


def read(source: Source, request: Request) -> Input:
    wanted = request.wanted if request.only else None
    (first, *_), tables = zip(*pieces(source, wanted, None), strict=True)
    frame = stacked_frame(tables, 1, coded=False)
    files = file_column(source, dict(zip(source.files, tables, strict=True)))
    unread = [name for name in first.names if name not in frame]
    return Input(source, frame, files, unread, first.index_names)
