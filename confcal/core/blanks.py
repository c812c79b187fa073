"""Cells that stand for a blank: those that the user names, and those that tools write for one."""

import re
import shlex
from collections.abc import Iterable, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from confcal.core import columns
from confcal.core.arrays import Bools

Missing: TypeAlias = str | float | Iterable[str | float] | None
# Spelled as R, pandas, databases and spreadsheets write them, so that sodium's `Na` is a label.
MARKERS = frozenset(
    (
        *("NA", "<NA>", "N/A", "n/a", "NaN", "nan", "NULL", "null", "\\N", "#N/A", "#REF!"),
        *("#DIV/0!", "#VALUE!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!", "#ERROR!"),
    )
)
# In bytes, with room for padding. Passing over longer texts saves 0.14 s a million.
_LONGEST_MARKER = 32


def settled(
    table: columns.Table,
    missing: Missing,
    na_is_label: bool,
    *,
    labels: Sequence[str] = (),
    others: Sequence[str] = (),
    flags: Sequence[str] = (),
    ignore_case: bool = False,
    strip_punctuation: bool = False,
) -> pd.DataFrame:
    """The table as pandas, with the `missing` cells of the named columns made blank.

    `labels` hold labels or text, where a marker that is left stops the run unless `na_is_label`.
    `others` hold numbers or keys, and `flags` true or false; there a marker can be nothing else.
    Names that the table lacks are passed over.

    >>> run = pd.DataFrame({"truth": ["cat", "NA"], "confidence": [-1.0, 0.5]})
    >>> settled(run, ["NA", "-1"], False, labels=["truth"], others=["confidence"])
      truth  confidence
    0   cat         NaN
    1   NaN         0.5
    """
    frame = columns.as_frame(table)
    if words := _words(missing):
        frame = frame.copy(deep=False)
        # A confidence of 0 may be missing, but a verdict of 0 is a wrong answer.
        no_flags = [word for word in words if word.lower() not in columns.FLAGS]
        for names, blank in ((labels, words), (others, words), (flags, no_flags)):
            for place in _places(frame, names):
                column = frame.iloc[:, place]
                found = _among(column, blank, ignore_case, by_value=names is not labels)
                if strip_punctuation and names is labels and column.dtype == "str":
                    # A language model often ends its refusal with a full stop.
                    found |= _among(column.str.rstrip(".! \n"), blank, ignore_case, by_value=False)
                # Floats would round long whole numbers.
                column = column.convert_dtypes() if column.dtype.kind in "iub" else column
                frame.isetitem(place, column.mask(found).array)
    for place in () if na_is_label else _places(frame, labels):
        refuse_markers(frame.iloc[:, place])
    return frame


def _words(missing: Missing) -> list[str]:
    """The user's words, spelled as the cells' labels will be."""
    if missing is None:
        return []
    if isinstance(missing, str) or not isinstance(missing, Iterable):
        missing = [missing]
    words = [*map(str, missing)]
    return columns.label_codes(pd.Series(words))[1].to_pylist() if words else []


def _places(frame: pd.DataFrame, names: Sequence[str]) -> list[int]:
    return [place for name in names for place in columns.places(frame, name)]


def _among(column: pd.Series, words: list[str], ignore_case: bool, by_value: bool) -> Bools:
    """Which cells hold one of the words or, `by_value`, another spelling of the same number."""
    values = [float(word) for word in words if re.fullmatch(columns.NUMBER, word)]
    if column.dtype.kind in "iuf":
        return np.isin(columns.floats(column), values)
    if by_value and columns.holds_lists(column):
        return np.zeros(len(column), dtype=bool)
    codes, names = columns.label_codes(column)
    wanted = pa.array(words, names.type)
    if ignore_case:
        names, wanted = pc.utf8_lower(names), pc.utf8_lower(wanted)
    found = pc.is_in(names, wanted)
    if by_value and values:
        # Three digits after a comma could be thousands.
        pointed = pc.replace_substring_regex(names, r",(\d\d?|\d{4,})$", r".\1")
        numeric = pc.if_else(pc.match_substring_regex(pointed, columns.NUMBER), pointed, None)
        found = pc.or_(found, pc.is_in(numeric.cast(pa.float64()), pa.array(values)))
    return np.append(found, False).astype(bool)[codes]


def has_marker(names: pa.Array) -> bool:
    """Whether one of these trimmed texts is a marker."""
    return bool(pc.any(pc.is_in(names, pa.array(sorted(MARKERS), names.type))).as_py())


def refuse_markers(column: pd.Series) -> None:
    """Stop at a cell such as `NA`, which would be scored as right against another."""
    if column.dtype.kind in "iufb":
        return
    cells = columns.texts(column)
    short = cells.filter(pc.less_equal(pc.binary_length(cells), _LONGEST_MARKER))
    markers = pa.array(sorted(MARKERS), cells.type)
    if found := markers.filter(pc.is_in(markers, pc.utf8_trim_whitespace(short))).to_pylist():
        remedy = " ".join(f"--missing {shlex.quote(each)}" for each in found)
        columns.reject(
            column,
            np.asarray(pc.is_in(pc.utf8_trim_whitespace(cells), markers)),
            f"could be a missing value or a real one; say which with {remedy} or --na-is-label",
        )
