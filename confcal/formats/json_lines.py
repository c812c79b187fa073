"""JSON with a record to a line: quickly where it is regular, and a block at a time for a scan.

`records` says what JSON means. It reads some examples, and Arrow reads the rest only where every
line has their keys and types, so that Arrow guesses nothing.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import json

from confcal.core.errors import InputError
from confcal.formats import records
from confcal.formats.cells import UNNAMED_INDEX, Cells, flattened, frame_of
from confcal.formats.folders import each_file, file_column, rows_in
from confcal.formats.records import Records
from confcal.formats.source import Input, Request, Source, is_part, naming, newlines, utf8_blocks

# The first lines, within this many bytes, serve as examples.
_START = 1 << 16
# Past this, a float no longer holds every whole number.
_EXACT = 2**53


def start_of(data: bytes) -> bytes | None:
    """The first few records of a text that has one to a line; None for any other text."""
    two = re.match(rb"\s*\{.*\}\s*\n\{.*", data)
    if not two or not two[0].rstrip().endswith(b"}"):
        return None
    return data[: max(two.end(), data.rfind(b"\n{", 0, _START))]


def applies(source: Source, encoding: str | None) -> bool:
    """Whether these are files of a record to a line, which can be read more than once."""
    lined = source.single or source.format.name == "jsonl" or all(map(is_part, source.files))
    if not (lined and source.on_disk):
        return False
    first = next((file for file in source.files if file.stat().st_size), source.files[0])
    with naming(first):
        return start_of(next(utf8_blocks(first, encoding))) is not None


def read(source: Source, request: Request) -> Input:
    if not applies(source, request.encoding):
        return records.read(source, request)
    texts = each_file(source, request, lambda data: data)
    examples, parts = _examples(next(iter(texts.values()))), {}
    for file, data in texts.items():
        with naming(file):
            frame = _regular(data, 1, examples, request.wanted)
        if frame is None:
            return records.read(source, request)
        parts[file] = frame if source.single else frame.set_axis(rows_in(file, frame.index))
    frame = pd.concat(parts.values())
    index = [UNNAMED_INDEX] if UNNAMED_INDEX in frame else []
    return Input(source, frame, file_column(source, parts), index=index)


class Blocks:
    """A long run's files. Each block is read beside an example of every key and type in the run,
    which gives it the columns of the whole."""

    def __init__(self, source: Source, request: Request) -> None:
        self.source, self.request = source, request

    def frames(self, file: Path) -> Iterator[pd.DataFrame]:
        examples, wanted = self._examples, self.request.wanted
        for data, line in self._texts(file):
            frame = _regular(data, line, examples, wanted)
            if frame is None:
                items, rows, *_ = self._parsed(data, line)
                both = Records([*examples, *items], [*rows[:1]] * len(examples) + [*rows])
                frame = records.table_of(both, wanted).iloc[len(examples) :]
            yield frame

    @cached_property
    def _examples(self) -> list[Any]:
        """It takes a pass of its own, since the last line may bring a new key."""
        parts = {}
        for file in self.source.files:
            found: list[Any] = []
            with naming(file):
                for data, line in self._texts(file):
                    found = _unlike([*found, *_examples(data)])
                    if _regular(data, line, found, self.request.wanted) is None:
                        found = _unlike([*found, *self._parsed(data, line).items])
            parts[file] = Records(found, range(len(found)))
        return _unlike(records.gathered(self.source, parts, self.request.id[0]).items)

    def _texts(self, file: Path) -> Iterator[tuple[bytes, int]]:
        """Whole records at a time, and the line on which they start."""
        held, line = b"", 1
        for block in utf8_blocks(file, self.request.encoding):
            # A record may be spread over lines, but only a new one starts in the margin.
            cut = 0 if block.startswith(b"{") else block.find(b"\n{") + 1 or None
            if cut is not None and held.strip():
                yield (data := held + block[:cut]), line
                held, line, block = b"", line + len(newlines(data)), block[cut:]
            held += block
        if held.strip():
            yield held, line

    def _parsed(self, data: bytes, line: int) -> Records:
        try:
            found = records.records_in(data.decode(), self.request, by_line=True)
        except InputError as error:
            error.line = error.line and error.line + line - 1
            error.row = error.row and int(str(error.row)) + line - 1
            raise
        return found._replace(rows=[row + line - 1 for row in found.rows])


def _examples(data: bytes) -> list[Any]:
    """A text's first records. Its faults are left for `records` to report."""
    with suppress(InputError):
        found = records.parse((start_of(data) or b"").decode())[0]
        return found if all(isinstance(each, dict) for each in found) else []
    return []


def _unlike(items: Iterable[Any]) -> list[Any]:
    """The records that are the first to have some type of value under some key."""
    seen: set[tuple[Any, ...]] = set()
    found = []
    for record in items:
        if not seen.issuperset(shapes := list(_shapes(record, ()))):
            seen.update(shapes)
            found.append(record)
    return found


def _shapes(value: Any, path: tuple[str | None, ...]) -> Iterator[tuple[Any, ...]]:
    long = type(value) is int and (abs(value) > _EXACT, abs(value) >= 2**63)
    yield path, type(value), long
    if isinstance(value, dict | list) and len(path) <= records.DEEPEST:
        inner = value.items() if isinstance(value, dict) else ((None, each) for each in value)
        yield from chain.from_iterable(_shapes(each, (*path, key)) for key, each in inner)


def _regular(
    data: bytes, line: int, examples: list[Any], wanted: Collection[str]
) -> pd.DataFrame | None:
    """The frame that `records` would make, if each line is one record like the examples."""
    text = np.frombuffer(data, np.uint8)
    ends = newlines(data)
    ends = ends[ends < len(data) - 1]
    apart = (text[ends - 1] == ord("}")).all() and (text[ends + 1] == ord("{")).all()
    if not (examples and data.startswith(b"{") and apart):
        return None
    try:
        model = records.table_of(Records(examples, range(len(examples))), wanted)
        names = list(model.columns)
        schema = pa.schema(pa.array(examples).type)
        strict = json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error")
        # A line must fit in a block.
        block = max(1 << 20, 2 * int(np.diff(ends, prepend=0, append=len(data)).max()))
        table = json.read_json(pa.BufferReader(data), json.ReadOptions(block_size=block), strict)
        # An escape can spell half a character.
        table.validate(full=b"\\" in data)
        cells = flattened(table).select(names).columns
    except (pa.ArrowException, InputError, KeyError, OverflowError, UnicodeError):
        return None
    if len(table) != len(ends) + 1 or not all(map(_exact, cells)):
        return None
    frame = frame_of(names, cells, range(line, line + len(table)))
    # Examples of mixed types make a column text, though these lines may hold one type alone.
    return frame if (frame.dtypes == "str").equals(model.dtypes == "str") else None


def _exact(cells: Cells, inner: bool = False) -> bool:
    """Whether no float could be a rounded whole number, or a NaN in a list, where null is meant."""
    if pa.types.is_list(cells.type):
        return _exact(pc.list_flatten(cells), inner=True)
    if pa.types.is_struct(cells.type):
        return all(_exact(each, inner=True) for each in cells.flatten())
    if not pa.types.is_floating(cells.type):
        return True
    values = np.abs(np.asarray(cells.drop_null()))
    return not (values >= _EXACT).any() and not (inner and np.isnan(values).any())
