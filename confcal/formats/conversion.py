"""Turn a table's text into numbers and booleans, where no score or label can change."""

import re
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from confcal.core import columns
from confcal.core.errors import InputError
from confcal.formats.cells import Cells, series_of
from confcal.formats.source import Input, Request

_CONFIDENCE = (
    r"(?<![a-z])(conf(idence)?|(log)?prob(a|ability)?|(?P<weak>score|strength))s?(?![a-z])"
)


def with_types(table: Input, request: Request) -> Input:
    """The table, typed in place if that was asked for. Ids stay text."""
    ids = set(map(columns.folded, request.id))
    for place, (name, column) in enumerate(list(table.frame.items()) if request.typed else ()):
        text = column.dtype == "str" and columns.folded(name) not in ids
        if text and (values := _typed(column)) is not None:
            table.frame.isetitem(place, values)
    return table


def _typed(column: pd.Series) -> Any:
    """A text column as numbers or booleans where no score or label can change, else None.

    That holds where every cell is spelled as Python would print its value, and in a column
    named as a confidence, where `0.90` is only ever a number.
    """
    cells = pa.array(column.array)
    if cells.null_count == len(cells):
        return None
    first = cells[0].as_py() or cells.drop_null()[0].as_py()
    name = columns.folded(column.name)
    with suppress(pa.ArrowInvalid, InputError):
        spelled = pa.array(["True", "False", None])
        if name in ("correct", "has_truth") or (
            first in ("True", "False") and _every(pc.is_in(cells, spelled))
        ):
            flags = columns.flags(column)
            gaps = np.isnan(flags)
            return pd.arrays.BooleanArray(flags == 1, gaps) if gaps.any() else flags == 1
        with suppress(pa.ArrowInvalid):
            whole = cells.cast(pa.int64()) if re.fullmatch(r"-?\d+", first) else None
            if whole is not None and _every(pc.equal(whole.cast(cells.type), cells)):
                return series_of(whole)
        if named := re.search(_CONFIDENCE, name):
            values = columns.floats(column)
            # A "score" beyond 1 may be a label, or text that was read off a scoreboard.
            if not named["weak"] or not (np.abs(values) > 1).any():
                return values.copy()
        if re.fullmatch(r"-?\d[\d.e+-]*", first) and _prints_the_same(cells):
            return columns.numbers(column).copy()
    return None


def _every(flags: Cells) -> bool:
    return bool(pc.all(flags, min_count=0).as_py())


def _prints_the_same(cells: Cells) -> bool:
    """Whether each cell is its value's `repr`. Arrow settles most, in 0.25 s less a million."""
    values = cells.cast(pa.float64())
    # Arrow and Python print the same digits, but differ on whole numbers and on exponents.
    plain = pc.and_(pc.match_substring(cells, "."), pc.greater_equal(pc.abs(values), 1e-4))
    plain = pc.and_(plain, pc.less(pc.abs(values), 1e9))
    doubtful = cells.filter(pc.invert(pc.and_(plain, pc.equal(values.cast(cells.type), cells))))
    return all(
        text != "nan" and repr(float(text)) == text for text in doubtful.unique().to_pylist()
    )
