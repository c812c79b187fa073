"""What a long run holds, and its rows a batch at a time."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from confcal.core.columns import folded
from confcal.core.errors import InputError
from confcal.core.ids import Id, id_names
from confcal.formats import delimited, json_lines, parquet
from confcal.formats.folders import refuse_unlike, rows_in
from confcal.formats.overlaps import refuse_overlaps
from confcal.formats.paths import locate
from confcal.formats.reading import looked_for
from confcal.formats.registry import recognise
from confcal.formats.source import Location, Request, Source, naming, newlines, opened, utf8_blocks
from confcal.formats.totals import Totals

# The most rows in a batch, and the bytes at which one of text is full anyway.
BATCH, _HEAVIEST = 500_000, 1 << 26
# A text's rows are estimated from this many bytes, of at most this many files.
_MEASURED, _FILES = 1 << 18, 5
# Files are compared by this many first rows, and by one in this many of the rest.
_FIRST, _STRIDE = 200, 1000


def scannable(
    path: Location,
    *,
    format: str | None = None,
    encoding: str | None = None,
    id: Id = None,
    columns: Iterable[str] = (),
    truth: str | None = None,
) -> "Scan | None":
    """The run, if it can be read in batches. `columns` names those that it may use."""
    keys = id_names(id)
    request = Request(looked_for(columns, keys), keys, truth or "truth", encoding=encoding)
    if not (source := locate(path, format)).on_disk:
        return None
    source = source if format else recognise(source, request, one_item=True)
    name = source.format.name
    if name == "parquet":
        return _Parquet(source, request)
    lined = name in ("json", "jsonl") and json_lines.applies(source, encoding)
    return _Text(source, request) if lined or name in delimited.USUAL else None


class Scan(ABC):
    """A run of any length, with the cells and row numbers that reading it whole would give."""

    # Whether `rows` is a count, and not an estimate.
    exact: bool

    def __init__(self, source: Source, request: Request) -> None:
        self.source, self.request, self._checked = source, request, False

    @property
    @abstractmethod
    def rows(self) -> int: ...

    @property
    @abstractmethod
    def types(self) -> dict[str, pa.DataType]:
        """The columns that all its parts hold alike."""

    @property
    @abstractmethod
    def _names(self) -> list[str]: ...

    @abstractmethod
    def _frames(self, wanted: Collection[str], rows: int) -> Iterator[pd.DataFrame]:
        """At least one frame, with at least these columns where they exist."""

    @property
    def header(self) -> list[str]:
        """Every column that `batches` could give."""
        return [*self._names, "row"] if self._numbered else self._names

    def head(self, columns: Iterable[str], rows: int) -> pd.DataFrame:
        """The first rows."""
        wanted = set(map(folded, columns))
        with naming(self.source.path):
            return _only(next(self._frames(wanted, rows)), wanted)

    def batches(self, columns: Iterable[str], rows: int = BATCH) -> Iterator[pd.DataFrame]:
        """Those of `columns` that exist, at most `rows` rows at a time; one frame if it has none.

        The first pass that reads more than the ids ends by refusing sums and repeated files.
        """
        wanted, request, done = set(map(folded, columns)), self.request, 0
        checking = not self._checked and not wanted <= set(map(folded, request.id))
        totals = Totals(request.wanted, request.id)
        with naming(self.source.path):
            for frame in self._frames(wanted | request.wanted if checking else wanted, rows):
                if checking:
                    totals.include(frame if self.source.single else self._own(frame))
                frame = _only(frame, wanted)
                if "row" in wanted and self._numbered:
                    frame["row"] = range(done + 1, done + len(frame) + 1)
                done += len(frame)
                yield frame
            totals.refuse()
        self._checked |= checking

    def _own(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Without the files' names, which label no sum and are no part of a row's figures."""
        added = "file" in frame and frame["file"].dtype == "category"
        return frame.drop(columns="file") if added else frame

    @cached_property
    def _numbered(self) -> bool:
        return list(self.request.id) == ["row"] and "row" not in map(folded, self._names)


def _only(frame: pd.DataFrame, wanted: Collection[str]) -> pd.DataFrame:
    return frame.loc[:, [folded(name) in wanted for name in frame.columns]]


class _Parquet(Scan):
    """Its rows count from 1 through all the parts, and repeated text comes as categories."""

    exact = True

    @cached_property
    def rows(self) -> int:
        return sum(each.rows for each in parquet.layouts(self.source))

    @cached_property
    def types(self) -> dict[str, pa.DataType]:
        first, *others = (
            dict.fromkeys(each.constants, pa.string()) | {x.name: x.type for x in each.fields}
            for each in parquet.layouts(self.source)
        )
        return {
            name: kind
            for name, kind in first.items()
            if all(name in x and parquet.kind_of(x[name]) == parquet.kind_of(kind) for x in others)
        }

    @cached_property
    def _names(self) -> list[str]:
        return next(parquet.layouts(self.source)).names

    def _frames(self, wanted: Collection[str], rows: int) -> Iterator[pd.DataFrame]:
        held: list[pa.Table] = []
        first_row, size = 1, 0
        for _, table in parquet.pieces(self.source, wanted, rows):
            if size + len(table) > rows:
                yield parquet.stacked_frame(held, first_row, coded=True)
                held, first_row, size = [], first_row + size, 0
            held.append(table)
            size += len(table)
        yield parquet.stacked_frame(held, first_row, coded=True)


class _Text(Scan):
    """CSV, TSV or JSON Lines."""

    exact = False

    def __init__(self, source: Source, request: Request) -> None:
        super().__init__(source, request)
        self._records = json_lines.Blocks(source, request)

    @cached_property
    def rows(self) -> int:
        sizes = {file: file.stat().st_size for file in self.source.files}
        lines = stored = 0
        for file in sorted(sizes, key=sizes.__getitem__)[-_FILES:]:
            with naming(file), opened(file) as handle:
                lines += len(newlines(handle.read(_MEASURED)))
                stored += getattr(handle, "fileobj", handle).tell()
        return sum(sizes.values()) * lines // max(stored, 1)

    @cached_property
    def types(self) -> dict[str, pa.DataType]:
        return {str(name): pa.array(cells.array).type for name, cells in self._top.items()}

    @property
    def _names(self) -> list[str]:
        return list(self._top.columns)

    @cached_property
    def _top(self) -> pd.DataFrame:
        with naming(self.source.path):
            return next(self._blocks()).head(1).copy()

    def _frames(self, wanted: Collection[str], rows: int) -> Iterator[pd.DataFrame]:
        held: list[pd.DataFrame] = []
        size = weight = 0
        for block in self._blocks():
            for start in range(0, len(block) or 1, rows):
                part = block.iloc[start : start + rows]
                if size + len(part) > rows or (len(part) and weight > _HEAVIEST):
                    yield pd.concat(held)
                    held, size, weight = [], 0, 0
                held.append(part)
                size, weight = size + len(part), weight + part.memory_usage().sum()
        yield pd.concat(held)

    def _blocks(self) -> Iterator[pd.DataFrame]:
        """Every file's blocks, with the first one's columns."""
        source, request = self.source, self.request
        files = pd.CategoricalDtype([source.inside(file) for file in source.files])
        first, names, samples, places = None, [], [], []
        for place, file in enumerate(source.files):
            done = 0
            with naming(file):
                for number, block in enumerate(self._of_file(file)):
                    if first is None:
                        first, names = file, list(block.columns)
                    if source.single:
                        yield _with_columns(block, names)
                        continue
                    if not number:
                        refuse_unlike(first, names, file, list(block.columns), request.wanted)
                    block = _with_columns(block, names).set_axis(rows_in(file, block.index))
                    at = np.arange(done, done := done + len(block))
                    samples.append(block.iloc[np.flatnonzero((at < _FIRST) | (at % _STRIDE == 0))])
                    places += [place] * len(samples[-1])
                    if "file" not in map(folded, names):
                        codes = np.full(len(block), place)
                        block = block.assign(file=pd.Categorical.from_codes(codes, dtype=files))
                    yield block
        if first is None:
            raise InputError("holds only empty files; check the path")
        if places and not self._numbered:
            own = ("prediction", "confidence")
            sampled = pd.Series(pd.Categorical.from_codes(places, dtype=files))
            refuse_overlaps(pd.concat(samples), sampled, request.id, request.value, own)

    def _of_file(self, file: Path) -> Iterator[pd.DataFrame]:
        if (usual := delimited.USUAL.get(self.source.format.name)) is None:
            return self._records.frames(file)
        text = partial(utf8_blocks, file, self.request.encoding)
        # Spark leaves an empty part where a worker had no rows.
        if not self.source.single and all(not data or data.isspace() for data in text()):
            return iter(())
        return delimited.frames(text, self.request.wanted, usual)


def _with_columns(block: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """A column with no name is absent from the blocks in which it is blank."""
    if list(block.columns) == names:
        return block
    block = block.loc[:, ~block.columns.duplicated()]
    blank = pd.Series(index=block.index, dtype="str")
    return pd.concat([block.get(name, blank.rename(name)) for name in names], axis=1)
