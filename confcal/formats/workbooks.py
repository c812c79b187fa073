"""Excel and OpenDocument workbooks."""

from collections.abc import Collection
from io import BytesIO
from typing import Any

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum

from confcal.core.columns import folded
from confcal.core.errors import InputError, listed, quoted
from confcal.formats.cells import TOP_ROWS, column_of, find_header, grid_frame, matches
from confcal.formats.conversion import with_types
from confcal.formats.folders import stacked
from confcal.formats.source import Input, Request, Source, contents, naming

Sheet = list[list[Any]]


def read(source: Source, request: Request) -> Input:
    parts = {}
    for file in source.files:
        with naming(file):
            parts[file] = _frame(contents(file), request.wanted, request.sheet)
    return with_types(stacked(source, request, parts), request)


def _frame(data: bytes, wanted: Collection[str], sheet: str | None) -> pd.DataFrame:
    """The named sheet, or else the only one that could hold the run."""
    try:
        book = CalamineWorkbook.from_filelike(BytesIO(data))
        names = [each.name for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        chosen = [name for name in names if sheet is None or folded(name) == folded(sheet)]
        merges = b"opendocument" not in data[:200]  # calamine cannot list those of an .ods file.
        sheets = {name: _rows(book, name, merges) for name in chosen}
    except CalamineError as error:
        raise InputError(f"cannot be read as a workbook ({error}); save it again") from None
    if sheet is not None and not chosen:
        raise InputError(f"has no sheet {quoted(sheet)}; give --sheet one of {listed(names)}")
    rows = _choose({name: rows for name, rows in sheets.items() if rows}, wanted)
    place = find_header(rows[:TOP_ROWS], wanted)
    body = rows[place + 1 :]
    header = [name if name == "" else _value(name) for name in rows[place]]
    cells = [column_of([_value(row[i]) for row in body]) for i in range(len(header))]
    return grid_frame(header, cells, place + 2)


def _rows(book: Any, name: str, merges: bool) -> Sheet:
    """A sheet's cells. One that is merged down several rows is the value of each."""
    sheet = book.get_sheet_by_name(name, load_merged_cells=merges)
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if merges else ():
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _choose(sheets: dict[str, Sheet], wanted: Collection[str]) -> Sheet:
    if not sheets:
        raise InputError("is empty; it needs a header and a row for each item")
    likely = [
        rows
        for rows in sheets.values()
        if len(sheets) == 1 or any(matches(row, wanted) > 1 for row in rows[:TOP_ROWS])
    ]
    if len(likely) != 1:
        raise InputError(f"has several sheets; give --sheet one of {listed(sheets)}")
    return likely[0]


def _value(cell: Any) -> Any:
    """A workbook holds every number as a float, the id 7 too. An error is its text, as in CSV."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) <= 2**53:
        return int(cell)
    if isinstance(cell, CellError):
        return cell.value
    return None if cell == "" else cell
