"""CSV and TSV, with every cell kept as text.

Arrow splits the rows. It forgives a stray quote by swallowing the lines after it, so the
quoting is checked first. The text stays in UTF-8 bytes, which Arrow reads without a copy.
"""

import re
from collections.abc import Collection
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
from confcal.formats.source import Input, Request, Source

MOST_COLUMNS = 100_000
_BLOCK = 1 << 20
_QUOTED = '"[^"]*+(?:""[^"]*+)*+"'
# Spark and R write a quote inside a cell as \".
_ESCAPED = r'"(?:[^"\\]|\\.)*"'
# Only R's quoted names and NumPy's commented ones show that spaces separate cells.
_SPACED = re.compile(rb'(#( [^\s,;|]+){2,}|"[^"\n]*"( "[^"\n]*")+)\n')
_MARKS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
Top = list[tuple[list[str], int]]


def read(usual: str, source: Source, request: Request) -> Input:
    parts = each_file(source, request, lambda data: _frame(data, request.wanted, usual))
    return with_types(stacked(source, request, parts), request)


def has_header(data: bytes, wanted: Collection[str]) -> bool:
    _, top, place = _layout(data, wanted, "\t")
    return matches(top[place][0], wanted) > 1


def _top(data: bytes, mark: str) -> Top:
    """The first rows, read leniently, each with the offset at which it ends."""
    rows: Top = []
    row: list[str] = []
    apart = re.escape(mark)
    pad = "" if mark == " " else " *+"
    cell = f"(?:{pad}({_QUOTED}){pad}|([^{apart}\n]*+))(?:({apart})|\n|\\Z)"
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


def _frame(data: bytes, wanted: Collection[str], usual: str) -> pd.DataFrame:
    """The table in a text whose separator is probably `usual`."""
    if re.match(rb'(\[\s*)?\{\s*"', data):
        raise InputError("looks like JSON; give --format json")
    data = data.replace(b"\r", b"\n") if b"\r" in data else data
    mark, top, place = _layout(data, wanted, usual)
    start = top[place][1]
    escaped = b"\\" in data and _is_escaped(pa.py_buffer(data)[start:], mark)
    if escaped:
        data = data[:start] + re.sub(_ESCAPED.encode(), _doubled, data[start:], flags=re.DOTALL)
        top = top[: place + 1] + _top(data, mark)[place + 1 :]
    header, first_row = top[place][0], place + 2
    header_quoted = b'"' in data[top[place - 1][1] if place else 0 : start]
    body = pa.py_buffer(data)[start:]
    quoting = data.find(b'"', start) >= 0
    if quoting and mark == "\t":
        quoting = _tabs_are_quoted(body, len(header), header_quoted or escaped)
    elif quoting and not _is(body, _well_quoted(mark)):
        body = pa.py_buffer(_unpadded(data[start:], mark, first_row))
    # Some programs end the header with a separator but not the rows, or the other way round.
    width = len(header)
    named = max((i for i, name in enumerate(header, 1) if name.strip()), default=0)
    below = [row for row, _ in top[place + 1 :] if "".join(row).strip()]
    if len(widths := set(map(len, below))) == 1 and min(widths) >= named:
        width = min(widths)
    cells = _split(body, mark, width, quoting, first_row)
    # R gives its row names no heading. Unquoted between commas, they could be a decimal comma.
    could_be_r = mark != "," or (header_quoted and data.startswith(b'"', start))
    if could_be_r and width == len(header) + 1 and _has_row_names(cells):
        header = ["", *header]
    for extra in cells[len(header) :]:
        if (row := pc.index(pc.utf8_is_space(extra), False).as_py()) >= 0:
            raise _ragged(width, len(header), mark, first_row + row)
    frame = grid_frame((header + [""] * width)[:width], cells, first_row)
    if mark == ";":
        commas = any(re.fullmatch(r"-?\d+,\d+ ?%?", cell) for row in below for cell in row)
        for name, column in frame.items():
            if folded(name) in wanted and folded(name) != "id":
                _refuse_thousands(column, commas)
    return frame


def _has_row_names(cells: list[Cells]) -> bool:
    """Whether the first column names each row, and the last is more than a closing separator."""
    names, last = cells[0].drop_null(), cells[-1].drop_null()
    filled = len(last) - (pc.sum(pc.utf8_is_space(last)).as_py() or 0)
    return len(names.unique()) == len(names) and 2 * filled > len(names)


def _is_escaped(body: pa.Buffer, mark: str) -> bool:
    return not _is(body, _well_quoted(mark)) and _is(body, _well_quoted(mark, f"(?s:{_ESCAPED})"))


def _doubled(cell: re.Match[bytes]) -> bytes:
    return re.sub(rb'\\(["\\])', lambda found: found[1].replace(b'"', b'""'), cell[0])


def _refuse_thousands(column: pd.Series, decimal_commas: bool) -> None:
    """Spreadsheets that separate with semicolons write a thousand as 1.000."""
    whole = r" *-?(0|[1-9]\d{0,2}(\.\d{3})*) *"
    # The first rows rule out most columns cheaply.
    if all(cells.dropna().str.fullmatch(whole).all() for cells in (column.head(), column)):
        dotted = column.str.contains(".", regex=False).to_numpy(bool)
        if dotted.any() and (decimal_commas or dotted.sum() < column.count()):
            problem = "has a point that could mark thousands; write 1234, or 1.2340 for a decimal"
            reject(column, dotted, problem)


def _is(body: pa.Buffer, pattern: str) -> bool:
    ends = pa.array([0, len(body)]).buffers()[1]
    whole = pa.LargeStringArray.from_buffers(1, ends, body)
    return pc.match_substring_regex(whole, pattern)[0].as_py()


def _well_quoted(mark: str, enclosed: str = '"(?:[^"]|"")*"') -> str:
    apart = re.escape(mark) if mark not in "\t " else mark
    # In a comma file 5" is an inch mark. A program that quotes a TSV would have quoted that too.
    rest = f'[^{apart}\n"]*' if mark == "\t" else f"[^{apart}\n]*"
    cell = f'(?:{enclosed}| *(?:[^{apart}\n" ]{rest})?)'
    return f"^(?:{cell}[{apart}\n])*{cell}$"


def _tabs_are_quoted(body: pa.Buffer, width: int, header_quoted: bool) -> bool:
    """Did a program put these quotes round cells, or are they part of the sentences?"""
    if not _is(body, _well_quoted("\t")):
        return False
    if header_quoted:
        return True
    rows_whole = all(line.count(b"\t") == width - 1 for line in bytes(body).split(b"\n") if line)
    if rows_whole and re.search(rb'(?:^|[\t\n])"(?:[^"\t\n]|"")*+(?:[\t\n]|\Z)', body):
        return False
    needless = _is(body, '(?:^|[\t\n])"[^"\t\n,;]* [^"\t\n,;]*"(?:[\t\n]|$)')
    bare = _is(body, '(?:^|[\t\n])[^"\t\n ]+ [^"\t\n]+(?:[\t\n]|$)')
    return not (rows_whole and needless and bare)


def _unpadded(body: bytes, mark: str, first_row: int) -> bytes:
    """Remove the spaces round quoted cells, and stop at a quote that does not enclose one."""
    ends = f"[^{re.escape(mark)}\n]"
    opened = re.compile(f'(?<!{ends}) *+(?:({_QUOTED}) *+(?!{ends})|")'.encode())

    def enclosed(found: re.Match[bytes]) -> bytes:
        if not found[1]:
            raise InputError(
                "has a quote that opens a cell but does not close it; "
                'put the whole cell in quotes and double those inside it ("")',
                row=first_row + opened.sub(b"", body[: found.start()]).count(b"\n"),
            )
        return found[1]

    return opened.sub(enclosed, body)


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
        block = 8 * LONGEST_CELL if careful else _BLOCK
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
