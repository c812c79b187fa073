"""CSV and TSV, with every cell kept as text.

Arrow splits the rows. The text stays in UTF-8 bytes, which Arrow reads without a copy.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from confcal.core.columns import folded, reject
from confcal.core.errors import InputError
from confcal.formats.cells import LONGEST_CELL, TOP_ROWS, Cells, find_header, grid_frame, matches
from confcal.formats.conversion import with_types
from confcal.formats.folders import each_file, stacked
from confcal.formats.quoting import LONGEST_ROW, QUOTED, Body
from confcal.formats.source import Input, Request, Source

MOST_COLUMNS = 100_000
# The separator that each format probably has.
USUAL = {"csv": ",", "tsv": "\t"}
_BLOCK = 1 << 20
# Only R's quoted names and NumPy's commented ones show that spaces separate cells.
_SPACED = re.compile(rb'(#( [^\s,;|]+){2,}|"[^"\n]*"( "[^"\n]*")+)\n')
_GROUPED = r" *-?(0|[1-9]\d{0,2}(\.\d{3})*) *"
_MARKS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
Top = list[tuple[list[str], int]]


def read(source: Source, request: Request) -> Input:
    def frame(data: bytes) -> pd.DataFrame:
        [whole] = frames(lambda: [data], request.wanted, USUAL[source.format.name])
        return whole

    return with_types(stacked(source, request, each_file(source, request, frame)), request)


def has_header(data: bytes, wanted: Collection[str]) -> bool:
    _, top, place = _layout(data, wanted, "\t")
    return matches(top[place][0], wanted) > 1


def _top(data: bytes | pa.Buffer, mark: str) -> Top:
    """The first rows, read leniently, each with the offset at which it ends."""
    rows: Top = []
    row: list[str] = []
    apart = re.escape(mark)
    pad = "" if mark == " " else " *+"
    cell = f"(?:{pad}({QUOTED}){pad}|([^{apart}\n]*+))(?:({apart})|\n|\\Z)"
    for found in re.finditer(cell.encode(), data):
        enclosed, bare, more = found.groups()
        row.append((enclosed[1:-1].replace(b'""', b'"') if enclosed else bare).decode())
        if len(row) > MOST_COLUMNS:
            raise InputError(f"has over the limit of {MOST_COLUMNS:,} columns; check its line ends")
        if not more:
            rows.append((row, found.end()))
            # A few rows of a wide table are enough.
            if len(rows) >= min(TOP_ROWS, 10 + 1000 // len(row)) or found.end() == len(data):
                break
            row = []
    return rows


def _layout(data: bytes, wanted: Collection[str], usual: str) -> tuple[str, Top, int]:
    """The separator, the first rows and the header's place among them."""
    stated = re.match(rb'"?sep=([^"\n\x80-\xff])"?[,;\t]*\n', data, re.IGNORECASE)
    marks = [each for each in _MARKS if each == usual or each.encode() in data[:100_000]]
    if spaced := _SPACED.match(data):
        marks += [" "] if matches(spaced[0].decode().replace('"', "").split(), wanted) > 1 else []
    choices = []
    for mark in [stated[1].decode()] if stated else marks:
        top = [(_uncommented(row, mark, wanted), end) for row, end in _top(data, mark)]
        if stated:
            top[0] = ([""], top[0][1])
        rows = [row for row, _ in top]
        place = find_header(rows, wanted)
        widths = [len(row) for row in rows[place:] if "".join(row).strip()]
        split = len(rows[place]) > 1
        even = split and widths.count(len(rows[place])) > 0.9 * len(widths)
        early = -place if even else split and not place
        merit = (matches(rows[place], wanted), even, early, mark == usual)
        choices.append((merit, (mark, top, place)))
    return max(choices, key=lambda choice: choice[0])[1]


def _uncommented(row: list[str], mark: str, wanted: Collection[str]) -> list[str]:
    """NumPy starts its header with "# ", where a person may write "# of items"."""
    if mark == " " and row[0] == "#":
        return row[1:] or [""]
    commented = re.match("# (?!of )", row[0]) and folded(row[0]) not in wanted
    return [row[0][2:], *row[1:]] if commented else row


def frames(
    text: Callable[[], Iterable[bytes]], wanted: Collection[str], usual: str
) -> Iterator[pd.DataFrame]:
    """The table in a text whose separator is probably `usual`, a block of the text at a time."""

    def lines() -> Iterator[bytes]:
        return (data.replace(b"\r", b"\n") if b"\r" in data else data for data in text())

    data = next(lines())
    if re.match(rb'(\[\s*)?\{\s*"', data):
        raise InputError("looks like JSON; give --format json")
    mark, top, place = _layout(data, wanted, usual)
    header, start = top[place]
    header_quoted = b'"' in data[top[place - 1][1] if place else 0 : start]
    # R gives its row names no heading. Unquoted between commas, they could be a decimal comma.
    could_be_r = mark != "," or (header_quoted and data.startswith(b'"', start))
    body = Body(lines, start, mark, len(header), header_quoted)
    first_row = unsent = place + 2
    telling: dict[object, pd.Series] = {}
    for number, block in enumerate(body.blocks()):
        rows, quoting = body.standard(block, first_row)
        if not number:
            below = [row for row, _ in _top(rows, mark) if "".join(row).strip()]
            width = _width(header, below)
        cells = _split(rows, mark, width, quoting, first_row)
        if not number and could_be_r and width == len(header) + 1 and _has_row_names(cells):
            header = ["", *header]
        for extra in cells[len(header) :]:
            if (row := pc.index(pc.utf8_is_space(extra), False).as_py()) >= 0:
                raise _ragged(width, len(header), mark, first_row + row)
        frame = grid_frame((header + [""] * width)[:width], cells, first_row, top=not number)
        if frame.shape[1] == 1 and len(frame):
            # The blanks that ended the last block were gaps after all.
            frame = frame.reindex(range(unsent, frame.index[-1] + 1))
        first_row += len(cells[0])
        unsent = frame.index[-1] + 1 if len(frame) else unsent
        for name, column in frame.items() if mark == ";" else ():
            if folded(name) in wanted and folded(name) != "id":
                telling[name] = pd.concat([telling.get(name), _on_thousands(column)])
        yield frame
    for column in telling.values():
        _refuse_thousands(column, below)


def _width(header: list[str], below: list[list[str]]) -> int:
    """Some programs end the header with a separator but not the rows, or the other way round."""
    named = max((i for i, name in enumerate(header, 1) if name.strip()), default=0)
    widths = set(map(len, below))
    return min(widths) if len(widths) == 1 and min(widths) >= named else len(header)


def _has_row_names(cells: list[Cells]) -> bool:
    """Whether the first column names each row, and the last is more than a closing separator."""
    names, last = cells[0].drop_null(), cells[-1].drop_null()
    filled = len(last) - (pc.sum(pc.utf8_is_space(last)).as_py() or 0)
    return len(names.unique()) == len(names) and 2 * filled > len(names)


def _on_thousands(column: pd.Series) -> pd.Series:
    """The few cells that show whether a column's points could mark thousands."""
    # The first rows rule out most columns cheaply.
    for cells in (column.head(), column):
        cells = cells.dropna()
        if len(other := cells[~cells.str.fullmatch(_GROUPED)]):
            return other.head(1)
    return cells[~cells.str.contains(".", regex=False).duplicated()]


def _refuse_thousands(cells: pd.Series, top: list[list[str]]) -> None:
    """Spreadsheets that separate with semicolons write a thousand as 1.000."""
    dotted = cells.str.contains(".", regex=False).to_numpy(bool)
    if dotted.any() and cells.str.fullmatch(_GROUPED).all():
        commas = any(re.fullmatch(r"-?\d+,\d+ ?%?", cell) for row in top for cell in row)
        if commas or not dotted.all():
            problem = "has a point that could mark thousands; write 1234, or 1.2340 for a decimal"
            reject(cells, dotted, problem)


def _ragged(found: int, expected: int, mark: str, row: int) -> InputError:
    remedy = "give every row all its cells, and remove any notes under the table"
    if found > expected:
        remedy = f"put cells that hold {_MARKS.get(mark, 'the separator')} in quotes"
        remedy += ", decimal commas too" if mark == "," else ""
    cells = "1 cell" if found == 1 else f"{found} cells"
    return InputError(f"has {cells} but the header has {expected}; {remedy}", row=row)


def _split(body: pa.Buffer, mark: str, width: int, quoting: bool, first_row: int) -> list[Cells]:
    names = [str(place) for place in range(width)]
    if not len(body):
        return [pa.array([], pa.large_string()) for _ in names]
    ragged: list[csv.InvalidRow] = []
    blank: list[int] = []

    def judge(row: csv.InvalidRow) -> str:
        if row.text.strip(" \t" + mark):
            ragged.append(row)
            return "error"
        blank.append(row.number - 1 - len(blank))
        return "skip"

    def parse(careful: bool) -> pa.Table:
        # Only a single thread knows row numbers, and a row must fit in a block.
        block = LONGEST_ROW if careful else _BLOCK
        threads = not careful and len(body) > _BLOCK
        return csv.read_csv(
            pa.BufferReader(body),
            csv.ReadOptions(column_names=names, use_threads=threads, block_size=block),
            csv.ParseOptions(
                delimiter=mark,
                quote_char=quoting and '"',
                newlines_in_values=quoting,
                ignore_empty_lines=False,
                invalid_row_handler=judge if careful else None,
            ),
            csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.large_string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )

    # Threads share a parse that takes one of them 0.06 s for each million rows.
    with suppress(pa.ArrowInvalid):
        return parse(careful=False).columns
    try:
        table = parse(careful=True)
    except pa.ArrowInvalid:
        if not ragged:
            raise InputError(f"has a cell over the limit of {LONGEST_CELL:,} bytes") from None
        row = first_row + ragged[0].number - 1
        raise _ragged(ragged[0].actual_columns, width, mark, row) from None
    # Skipped rows go back in as blank ones, so that the rest keep their numbers.
    places = np.insert(np.arange(len(table)), blank, -1)
    return table.take(pa.array(places, mask=places < 0)).columns
