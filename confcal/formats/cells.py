"""From cells to a frame: find the header, and drop what is blank."""

import json
import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from confcal.core import columns
from confcal.core.errors import InputError

# An hour of speech is about 60,000 bytes.
LONGEST_CELL = 10_000_000
# The header is looked for in this many rows.
TOP_ROWS = 100
# What pandas calls an index that has no name.
UNNAMED_INDEX = "__index_level_0__"
Cells: TypeAlias = pa.Array | pa.ChunkedArray
NUMERIC = r"[-+.,\d\s%]+"
# The line under a Markdown table's header.
_RULE = r" *:?---+:? *"


def matches(row: Sequence[object], wanted: Collection[str]) -> int:
    """How many of the names that we are looking for does this row hold?"""
    return len(set(map(columns.folded, row)).intersection(wanted))


def find_header(rows: Sequence[Sequence[object]], wanted: Collection[str]) -> int:
    """The place of the header among a file's first rows; 0 where all are blank."""
    filled = [[i for i, cell in enumerate(row) if str(cell).strip()] for row in rows]
    spans = {place: used[-1] + 1 for place, used in enumerate(filled) if used}
    if not spans:
        return 0
    best = max(spans, key=lambda place: matches(rows[place], wanted))
    found = matches(rows[best], wanted)
    # One name is weak evidence, since "correct" is also a value: the rows above must be narrower.
    narrower = all(span < spans[best] for place, span in spans.items() if place < best)
    if found > 1 or (found and narrower and (len(filled[best]) > 1 or max(spans.values()) == 1)):
        return best
    usual = max(Counter(spans.values()).items(), key=lambda pair: pair[::-1])[0]
    for place, span in spans.items():
        if span >= usual or len(filled[place]) > max(2, usual // 2):
            if not any(re.fullmatch(NUMERIC, str(cell)) for cell in rows[place]):
                return place
            break
    return min(spans)


def column_of(values: Sequence[Any]) -> pa.Array:
    """Python values as one column: of their own type where they share one, otherwise text."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds in ({str}, {bool}, {int}, {float}, {int, float}, {list}):
        # Arrow refuses an integer that it would have to round.
        with suppress(pa.ArrowException, OverflowError):
            return pa.array(values)
    spelled = [
        json.dumps(each) if isinstance(each, list | dict) else each if each is None else str(each)
        for each in values
    ]
    return pa.array(spelled, pa.large_string())


def flattened(table: pa.Table) -> pa.Table:
    """With a column `outer.inner` for each field of a record."""
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return table


def is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def is_plain(column: pd.Series) -> bool:
    """Whether its cells can be compared as labels, as lists and images cannot."""
    if column.dtype == object and pd.api.types.infer_dtype(column) == "bytes":
        return False
    return not columns.holds_lists(column)


def series_of(cells: Cells) -> Any:
    """A pandas array that loses nothing: integers with gaps would otherwise become floats."""
    kind = cells.type
    if is_text(kind) or pa.types.is_null(kind):
        return pd.array(cells.cast(pa.large_string()), dtype="str")
    if pa.types.is_nested(kind) or pa.types.is_decimal(kind):
        return pd.arrays.ArrowExtensionArray(cells)
    if cells.null_count and (pa.types.is_integer(kind) or pa.types.is_boolean(kind)):
        filled = pd.array(np.array(cells.fill_null(pa.scalar(0).cast(kind))))
        filled[np.asarray(cells.is_null())] = pd.NA
        return filled
    # A view of Arrow's memory would be read-only.
    return cells.to_pandas().array.copy()


def frame_of(names: Sequence[str], cells: Sequence[Cells], rows: Any) -> pd.DataFrame:
    """A frame indexed by `rows`, the place of each row in its file. Names may repeat."""
    for name, column in zip(names, cells, strict=True):
        large = is_text(column.type) and any(x.nbytes > LONGEST_CELL for x in _chunks(column))
        if large and (pc.max(sizes := pc.binary_length(column)).as_py() or 0) > LONGEST_CELL:
            problem = f"is over the limit of {LONGEST_CELL:,} bytes in a cell; split it"
            raise InputError(problem, row=rows[pc.index(sizes, pc.max(sizes)).as_py()], column=name)
    frame = pd.DataFrame(dict(enumerate(map(series_of, cells))), index=pd.Index(rows), copy=False)
    frame.columns = pd.Index(series_of(pa.array(names, pa.large_string())), copy=False)
    return frame


def text_frame(names: Sequence[str], rows: Sequence[Sequence[Any]]) -> pd.DataFrame:
    """A frame from rows of Python values, each led by its place in the file."""
    places, *values = ([row[i] for row in rows] for i in range(1 + len(names)))
    return frame_of(names, list(map(column_of, values)), places)


def grid_frame(
    header: Sequence[object], cells: Sequence[Cells], first_row: int, *, top: bool = True
) -> pd.DataFrame:
    """The table under a header, without blank rows, empty unnamed columns or repeated headers.

    `top` says that these cells come straight after the header.
    """
    titled = [(str(name), each) for name, each in zip(header, cells, strict=True) if name != ""]
    named = [
        (str(name).strip() or f"column_{place}", column)
        for place, (name, column) in enumerate(zip(header, cells, strict=True), 1)
        if str(name).strip() or not _blank(column).all()
    ]
    if not named:
        raise InputError("is empty; it needs a header and a row for each item")
    names, cells = zip(*named, strict=True)
    frame = frame_of(names, cells, range(first_row, first_row + len(cells[0])))
    if len(names) == 1:
        # In a single column a gap is a missing value, and dropping it would shift the rest.
        return frame.iloc[: np.flatnonzero(~_blank(cells[0])).max(initial=-1) + 1]
    blank = _rows_where([(_blank, column) for column in cells])
    # Files joined with `cat` repeat their header. Its first cell is the likeliest to be odd.
    again = [(partial(_holds, name=name), column) for name, column in reversed(titled)]
    skipped = np.append(blank, _rows_where(again))
    if top and len(frame) and all(re.fullmatch(_RULE, str(column[0].as_py())) for column in cells):
        skipped = np.append(skipped, 0)
    return frame.drop(index=skipped + first_row) if len(skipped) else frame


def _rows_where(tests: Sequence[tuple[Callable[[Cells], Any], Cells]]) -> Any:
    """The places of the rows that pass every test. Few pass the first, so the rest cost little."""
    places = np.arange(0)
    for number, (test, column) in enumerate(tests):
        places = places[test(column.take(places))] if number else np.flatnonzero(test(column))
        if not len(places):
            break
    return places


def _holds(column: Cells, name: str) -> Any:
    """Which cells repeat a column's name, in any case, perhaps after a byte-order mark or `#`."""
    around = ' \t"#\ufeff'
    name = name.strip(around).lower()
    if not is_text(column.type) or not may_say(column, [name]):
        return np.zeros(len(column), dtype=bool)
    cells = pc.utf8_lower(pc.utf8_trim(column, around))
    return np.asarray(pc.equal(cells, name).fill_null(False))


def may_say(cells: Cells, words: Collection[str]) -> bool:
    """False only if no cell holds any of these lower-case words, in any case.

    A column of ids or numbers lacks some letter of each, which a look at its bytes soon shows.
    """
    spelled = [word.encode() for word in words]
    for chunk in _chunks(cells):
        text = bytes(chunk.buffers()[2] or b"")
        if not text.isascii():
            return True
        has = cache(partial(_has_letter, text))
        if possible := [word for word in spelled if all(map(has, word))]:
            text = text.lower()
            if any(word in text for word in possible):
                return True
    return False


def _has_letter(text: bytes, letter: int) -> bool:
    return letter in text or bytes([letter]).upper() in text


def _chunks(cells: Cells) -> list[pa.Array]:
    return cells.chunks if isinstance(cells, pa.ChunkedArray) else [cells]


def _blank(column: Cells) -> Any:
    blank = pc.utf8_is_space(column).fill_null(True) if is_text(column.type) else column.is_null()
    return np.asarray(blank)
