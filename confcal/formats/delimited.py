"""CSV and TSV, with every cell kept as text.

Arrow splits the rows. It forgives a stray quote by swallowing the lines after it, so the
quoting is checked first.
"""

import re
from collections.abc import Collection

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from confcal.core.errors import InputError
from confcal.formats.cells import TOP_ROWS, find_header, grid_frame, matches
from confcal.formats.sources import LONGEST_CELL

MOST_COLUMNS = 100_000
_QUOTED = '"[^"]*+(?:""[^"]*+)*+"'
_MARKS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
Top = list[tuple[list[str], int]]


def _cell(mark: str) -> re.Pattern[str]:
    """A quoted cell and what ends it, or else a bare cell and what ends it."""
    apart = re.escape(mark)
    return re.compile(f" *+({_QUOTED}) *+({apart}|\n|\\Z)|([^{apart}\n]*+)({apart}|\n|\\Z)")


def _top(text: str, mark: str) -> Top:
    """The first rows, read leniently, each with the offset at which it ends."""
    rows: Top = []
    row: list[str] = []
    for found in _cell(mark).finditer(text):
        row.append(found[1][1:-1].replace('""', '"') if found[1] else found[3])
        if len(row) > MOST_COLUMNS:
            raise InputError(f"has over the limit of {MOST_COLUMNS:,} columns; check its line ends")
        if (found[2] or found[4]) != mark:
            rows.append((row, found.end()))
            row = []
            # A few rows of a wide table are enough.
            if len(rows) >= min(TOP_ROWS, 10 + 1000 // len(rows[-1][0])) or found.end() == len(
                text
            ):
                break
    return rows


def layout(text: str, wanted: Collection[str], usual: str) -> tuple[str, Top, int]:
    """The separator, the first rows and the header's place among them."""
    stated = re.match(r'"?sep=(.)"?[,;\t]*\n', text, re.IGNORECASE)
    marks = [stated[1]] if stated and stated[1].isascii() and stated[1] != '"' else _MARKS
    opening = text[:100_000]
    choices = []
    for mark in (each for each in marks if each in opening or each == usual):
        top = _top(text, mark)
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


def read_delimited(text: str, wanted: Collection[str], usual: str) -> pd.DataFrame:
    """The table in a text whose separator is probably `usual`."""
    text = text.replace("\r", "\n")
    mark, top, place = layout(text, wanted, usual)
    header, start = top[place]
    first_row = place + 2
    body = text[start:]
    quoting = '"' in body
    if quoting and mark == "\t":
        header_line = text[top[place - 1][1] if place else 0 : start]
        quoting = _tabs_are_quoted(body, len(header), '"' in header_line)
    elif quoting and not _is(body, _well_quoted(mark)):
        body = _unpadded(body, mark, first_row)
    # Some programs end the header with a separator but not the rows, or the other way round.
    width = len(header)
    named = max((i for i, name in enumerate(header, 1) if name.strip()), default=0)
    below = [row for row, _ in top[place + 1 :] if "".join(row).strip()]
    if len(widths := set(map(len, below))) == 1 and min(widths) >= named:
        width = min(widths)
    cells = _split(body, mark, width, quoting, first_row)
    for extra in cells[len(header) :]:
        if (row := pc.index(pc.utf8_is_space(extra), False).as_py()) >= 0:
            raise _ragged(width, len(header), mark, first_row + row)
    return grid_frame((header + [""] * width)[:width], cells, first_row)


def _is(text: str, pattern: str) -> bool:
    return pc.match_substring_regex(pa.scalar(text, pa.large_string()), pattern).as_py()


def _well_quoted(mark: str) -> str:
    apart = re.escape(mark) if mark != "\t" else mark
    # In a comma file 5" is an inch mark. A program that quotes a TSV would have quoted that too.
    rest = f'[^{apart}\n"]*' if mark == "\t" else f"[^{apart}\n]*"
    cell = f'(?:"(?:[^"]|"")*"| *(?:[^{apart}\n" ]{rest})?)'
    return f"^(?:{cell}[{apart}\n])*{cell}$"


def _tabs_are_quoted(body: str, width: int, header_quoted: bool) -> bool:
    """Did a program put these quotes round cells, or are they part of the sentences?"""
    if not _is(body, _well_quoted("\t")):
        return False
    if header_quoted:
        return True
    rows_whole = all(line.count("\t") == width - 1 for line in body.split("\n") if line)
    if rows_whole and re.search(r'(?:^|[\t\n])"(?:[^"\t\n]|"")*+(?:[\t\n]|\Z)', body):
        return False
    needless = _is(body, '(?:^|[\t\n])"[^"\t\n,;]* [^"\t\n,;]*"(?:[\t\n]|$)')
    bare = _is(body, '(?:^|[\t\n])[^"\t\n ]+ [^"\t\n]+(?:[\t\n]|$)')
    return not (rows_whole and needless and bare)


def _unpadded(body: str, mark: str, first_row: int) -> str:
    """Remove the spaces round quoted cells, and stop at a quote that does not enclose one."""
    row = first_row

    def cell(found: re.Match[str]) -> str:
        nonlocal row
        if found[1] is None and found[3].lstrip(" ").startswith('"'):
            raise InputError(
                "has a quote that opens a cell but does not close it; "
                'put the whole cell in quotes and double those inside it ("")',
                row=row,
            )
        row += (found[2] or found[4]) == "\n"
        return found[1] + found[2] if found[1] else found[0]

    return _cell(mark).sub(cell, body)


def _ragged(found: int, expected: int, mark: str, row: int) -> InputError:
    remedy = "give every row all its cells, and remove any notes under the table"
    if found > expected:
        remedy = f"put cells that hold {_MARKS.get(mark, 'the separator')} in quotes"
        remedy += ", decimal commas too" if mark == "," else ""
    cells = "1 cell" if found == 1 else f"{found} cells"
    return InputError(f"has {cells} but the header has {expected}; {remedy}", row=row)


def _split(body: str, mark: str, width: int, quoting: bool, first_row: int) -> list[pa.Array]:
    names = [str(place) for place in range(width)]
    if not body:
        return [pa.array([], pa.large_string()) for _ in names]
    odd: list[csv.InvalidRow] = []

    def stop(row: csv.InvalidRow) -> str:
        odd.append(row)
        return "error"

    def parse(data: bytes, careful: bool) -> list[pa.Array]:
        # Only a single thread knows row numbers, and a row must fit in a block.
        block = 8 * LONGEST_CELL if careful else 1 << 20
        return csv.read_csv(
            pa.BufferReader(data),
            csv.ReadOptions(column_names=names, use_threads=not careful, block_size=block),
            csv.ParseOptions(
                delimiter=mark,
                quote_char=quoting and '"',
                newlines_in_values=quoting,
                ignore_empty_lines=False,
                invalid_row_handler=stop if careful else None,
            ),
            csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.large_string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        ).columns

    try:
        return parse(body.encode(), careful=False)
    except pa.ArrowInvalid:
        blank = f"[ \t{re.escape(mark)}]++$"
        body = re.sub(f"(?m)^{blank}" + (f"|({_QUOTED})" if quoting else "|()(?!)"), r"\1", body)
    try:
        return parse(body.encode(), careful=True)
    except pa.ArrowInvalid:
        if odd:
            raise _ragged(
                odd[0].actual_columns, width, mark, first_row + odd[0].number - 1
            ) from None
        raise InputError(f"has a cell over the limit of {LONGEST_CELL:,} bytes") from None
