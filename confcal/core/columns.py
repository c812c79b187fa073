"""Find a user's columns and read their cells as numbers, flags, labels or text.

Errors cite a row by its index label, which the file readers set to its row in the file.
"""

import re
from collections.abc import Mapping, Sized
from typing import Any, NoReturn, Protocol, TypeAlias, cast
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import is_list_like, is_scalar

from confcal.core.arrays import Bools, Floats, Ints
from confcal.core.errors import InputError, listed, quoted, suggestion

MISSING = ("", "na", "n/a", "nan", "#n/a", "null", "none", "<na>", "\\n")
FLAGS = dict.fromkeys(("true", "t", "yes", "y", "1", "pass", "correct"), 1.0)
FLAGS |= dict.fromkeys(("false", "f", "no", "n", "0", "fail", "incorrect"), 0.0)
FLAGS |= dict.fromkeys(MISSING, np.nan)
NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
# Beyond this, sums of counts would no longer be exact in floats.
MOST_ITEMS = 2**53
# A few steps of a float32 near 1, which is what a sum of probabilities can be off by.
_ROUNDING = 1e-6
# A number as printf's %e writes it, NumPy's savetxt among others. `1e5` and `12E3` may be names.
_PRINTED = r"^-?\d\.\d{6,}e[+-]\d\d$"
_LISTED = r"^\s*[\[{]|\d,?\s+-\d"


class ArrowStream(Protocol):
    """A Polars or Arrow table, or any other that Arrow can read."""

    def __arrow_c_stream__(self) -> object: ...


class DaskFrame(Protocol):
    """A Dask DataFrame."""

    def to_delayed(self) -> Any: ...


# Whatever takes a table takes any of these. The mapping is of column names to arrays or lists.
Table: TypeAlias = pd.DataFrame | ArrowStream | DaskFrame | Mapping[str, Any]


def as_frame(table: Table) -> pd.DataFrame:
    """A pandas, Polars or Arrow table, or a dict of arrays, as pandas."""
    if isinstance(table, pd.DataFrame):
        return table
    if isinstance(table, Mapping):
        return _from_arrays(table)
    if hasattr(table, "__arrow_c_stream__"):
        arrow = pa.table(table)
        # Arrow cannot turn Polars' lists of texts into NumPy arrays, so those stay as they are.
        viewed = {
            x: pd.ArrowDtype(x)
            for x in arrow.schema.types
            if pa.types.is_nested(x) and "_view" in str(x)
        }
        return arrow.to_pandas(types_mapper=viewed.get)
    raise InputError(
        "expected a pandas, Polars or Arrow table or a dict of arrays, "
        f"not {type(table).__name__}; cc.read opens a file"
    )


def _from_arrays(arrays: Mapping[str, Any]) -> pd.DataFrame:
    indexes = [each.index for each in arrays.values() if isinstance(each, pd.Series)]
    if not all(index.equals(indexes[0]) for index in indexes):
        raise InputError(
            "these Series have different indexes, so rows could pair by label or by position; "
            "align them, or give arrays"
        )
    # pandas would take an Arrow array for a list of Arrow's scalars.
    own = {
        name: each.to_pandas().array if isinstance(each, pa.Array | pa.ChunkedArray) else each
        for name, each in arrays.items()
    }
    try:
        return pd.DataFrame(own)
    except (ValueError, TypeError):
        shapes = ", ".join(f"{quoted(name)} has {_extent(each)}" for name, each in own.items())
        raise InputError(f"each column needs one value a row, but {shapes}") from None


def _extent(values: Any) -> str:
    if len(shape := getattr(values, "shape", ())) > 1:
        return " × ".join(map(str, shape))
    return f"{len(values):,}" if isinstance(values, Sized) and not is_scalar(values) else "no rows"


def rows_of(table: pd.DataFrame) -> list[Any]:
    """A table's rows with its columns as attributes, whose types no checker could know."""
    return list(table.itertuples(index=False))


def folded(name: object) -> str:
    """A column name without its case and padding."""
    return str(name).strip().casefold()


def places(frame: pd.DataFrame, name: str) -> list[int]:
    """Where the columns of that name are or, failing those, the ones that are alike when folded."""
    # A search for each of a wide table's columns would take the square of their number.
    if frame.columns.dtype == "str" and name in frame.columns and frame.columns.is_unique:
        return [cast(int, frame.columns.get_loc(name))]
    names = frame.columns.tolist()
    return [i for i, each in enumerate(names) if each == name] or [
        i for i, each in enumerate(names) if folded(each) == folded(name)
    ]


def find(frame: pd.DataFrame, name: str) -> pd.Series:
    """The column of that name, whatever its case and padding."""
    if not (found := places(frame, name)):
        names = frame.columns.tolist()
        raise InputError(
            f"no column {quoted(name)}{suggestion(str(name), names)}; "
            f"the columns are {listed(names) or 'none'}"
        )
    first = frame.iloc[:, found[0]]
    if not all(first.equals(frame.iloc[:, other]) for other in found[1:]):
        raise InputError(f"{len(found)} different columns are named {quoted(name)}; rename one")
    return first


def optional(frame: pd.DataFrame, name: str | None, role: str) -> pd.Series | None:
    """The named column, else the one that has the role's own name, else None."""
    if name is None and not places(frame, role):
        return None
    return find(frame, role if name is None else name)


def reject(column: pd.Series, bad: Bools, problem: str) -> NoReturn:
    """Stop at the first bad cell: `problem` follows its quoted value."""
    first = int(np.argmax(bad))
    value = column.iloc[first]
    blank = is_scalar(value) and (pd.isna(value) or not str(value).strip())
    cell = "a blank cell" if blank else quoted(value)
    raise InputError(f"{cell} {problem}", row=column.index[first], column=column.name)


def holds_lists(column: pd.Series) -> bool:
    """Whether the first cell that is filled is a list, or a record."""
    if isinstance(column.dtype, pd.ArrowDtype):
        return pa.types.is_nested(column.dtype.pyarrow_dtype)
    if column.dtype != object:
        return False
    filled = (cell for cell in column.array if not (is_scalar(cell) and pd.isna(cell)))
    return is_list_like(next(filled, None))


def _elements(column: pd.Series) -> pd.Series:
    """A list of one, as lm-eval writes an answer, is its element, and an empty one is blank."""

    def element(cell: Any) -> Any:
        while isinstance(cell, list | tuple | np.ndarray) and len(cell) <= 1:
            cell = cell[0] if len(cell) else None
        return cell

    cells = pd.Series(map(element, column.tolist()), column.index, object, column.name)
    if (several := cells.map(is_list_like).to_numpy(dtype=bool)).any():
        row = column.index[int(np.argmax(several))]
        raise InputError("holds lists; give one value a row", row=row, column=column.name)
    return cells


def _plain(column: pd.Series) -> pd.Series:
    """Undo the wrappings through which pandas misprints a number (0.7 as 0.699…, 1 as 1.0)."""
    column = _elements(column) if holds_lists(column) else column
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype) and dtype.categories.dtype.kind in "iuf":
        cells = pd.array(dtype.categories.to_numpy()).take(column.array.codes, allow_fill=True)
    elif isinstance(dtype, pd.ArrowDtype) and dtype.pyarrow_dtype == pa.string_view():
        cells = pd.array(pa.chunked_array(pa.array(column)).cast(pa.large_string()), dtype="str")
    elif isinstance(dtype, pd.ArrowDtype) and dtype.pyarrow_dtype == pa.float32():
        cells = column.to_numpy(np.float32, na_value=np.nan)
    else:
        return column
    return pd.Series(cells, index=column.index, name=column.name, copy=False)


def texts(column: pd.Series) -> pa.Array:
    """Cells as they were written, in one Arrow `large_string` array; missing cells are null."""
    column = _plain(column)
    try:
        if not isinstance(column.dtype, pd.StringDtype):
            column = column.astype("str")
        cells = pa.array(column.array, pa.large_string())
    except (UnicodeError, pa.ArrowInvalid):
        raise InputError("holds broken Unicode; decode it as UTF-8", column=column.name) from None
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells


def numbers(column: pd.Series) -> Floats:
    """Finite numbers, correctly rounded, with NaN for missing ones. Do not write to the result."""
    values = floats(column)
    if np.isinf(values).any():
        reject(column, np.isinf(values), "is not finite; give a number or leave the cell blank")
    return values


def confidences(column: pd.Series) -> Floats:
    """As `floats`, with a probability that rounding left just past 0 or 1 put back there."""
    try:
        values = floats(column)
    except InputError as error:
        if holds_lists(column) or column.astype("str").str.contains(_LISTED).any():
            remedy = "give --logprob to average log-probabilities, or else one number a row"
            error.problem = f"holds lists; {remedy}"
        raise
    least, most = np.fmin.reduce(values, initial=0.5), np.fmax.reduce(values, initial=0.0)
    # Log-probabilities that all lie next to 0 are no probabilities, and must stay apart.
    if (least < 0 or most > 1) and least >= -_ROUNDING and 0.5 <= most <= 1 + _ROUNDING:
        return values.clip(0, 1)
    return values


def logprobs(column: pd.Series) -> Floats:
    """As `floats`, for logarithms of probabilities. One that rounding left just past 0 is 0."""
    values = floats(column)
    if (positive := values > _ROUNDING).any():
        reject(column, positive, "is above 0, as no log-probability is; leave out --logprob")
    return np.minimum(values, 0.0)


def floats(column: pd.Series) -> Floats:
    """As `numbers`, but infinity is one too."""
    column = _plain(column)
    if column.dtype.kind in "iub":
        return column.to_numpy(dtype=np.float64, na_value=np.nan)
    if column.dtype.kind != "f":
        return _parse(column)
    # A nullable column would hand out its own memory, and not mark it read-only.
    masked = not isinstance(column.dtype, np.dtype)
    values = column.to_numpy(na_value=np.nan, copy=True) if masked else column.to_numpy()
    return values if values.dtype == np.float64 else _widen(values)


def _widen(narrow: np.ndarray) -> Floats:
    """Restore the decimal that was meant, or float32's 0.7 would fall below a gate at 0.7."""
    wide = narrow.astype(np.float64)
    with np.errstate(all="ignore"):
        digits = np.finfo(narrow.dtype).precision - 1 - np.floor(np.log10(np.abs(narrow)))
        scale = np.take(10.0 ** np.arange(23), digits.astype(np.int8), mode="clip")
        short = np.rint(wide * scale) / scale
        np.copyto(wide, short, where=short.astype(narrow.dtype) == narrow)
    return wide


def _parse(column: pd.Series) -> Floats:
    cells = texts(column)
    try:
        # Arrow words an error for every bad cell, so a column of them is better failed early.
        cells[:100].cast(pa.float64())
        return cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        pass  # Some cell is padded, marked missing, written another way, or wrong.

    def matching(pattern: str) -> Bools:
        found = pc.match_substring_regex(cells, pattern).fill_null(False)
        return found.to_numpy(zero_copy_only=False)

    cells = pc.utf8_trim_whitespace(pc.replace_substring(cells, "−", "-"))
    cells = pc.if_else(pc.is_in(pc.utf8_lower(cells), pa.array(MISSING)), None, cells)
    percent = matching("%$")
    cells = pc.replace_substring_regex(cells, r"[\s\p{Zs}]*%$", "e-2") if percent.any() else cells
    if (comma := matching(",")).any():
        grouped = matching(r"^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?(e-2)?$")
        point = matching(r"\.")
        dotted = matching(r"^[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?(e-2)?$")
        # A point marks thousands only in a column that shows one before a decimal comma.
        if (dotted & comma if point.any() else comma & ~grouped).any() and (dotted == point).all():
            cells = pc.replace_substring(pc.replace_substring(cells, ".", ""), ",", ".")
        elif (grouped & matching(r",.*[,.]")).any() and not (comma & ~grouped).any():
            cells = pc.replace_substring(cells, ",", "")
        else:
            problem = "has a comma that could mark decimals or thousands; write it as 1234.5"
            reject(column, comma, problem)
    numeric = matching(f"{NUMBER}|^[+-]?(?i:inf|infinity)$")
    bad = ~numeric & cells.is_valid().to_numpy(zero_copy_only=False)
    if bad.any():
        reject(column, bad, "is not a number; correct it, or read it as blank with --missing")
    values = cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
    if percent.any() and (unmarked := ~percent & (np.abs(values) > 1)).any():
        reject(column, unmarked, "has no % sign but other cells do; use one form throughout")
    return values


def labels(column: pd.Series) -> pd.Categorical:
    """Trimmed text, in order of appearance. Only an empty cell is missing; `1.0` is `1`."""
    codes, names = label_codes(column)
    dtype = pd.CategoricalDtype(pd.Index(names, dtype="str"))
    return pd.Categorical.from_codes(codes, dtype=dtype, validate=False)


def label_codes(column: pd.Series) -> tuple[Ints, pa.Array]:
    """The codes (-1 where missing) and names of `labels`, without a Categorical's fixed cost."""
    column = _plain(column)
    try:
        codes, distinct = pd.factorize(column.array)
    except (TypeError, NotImplementedError):
        raise InputError("holds lists; give one value a row", column=column.name) from None
    if column.dtype.kind == "f":
        distinct = distinct + 0  # Rounding leaves -0.0, which is the class 0.
    names = pc.utf8_trim_whitespace(
        texts(pd.Series(distinct, dtype=distinct.dtype, name=column.name))
    )
    if pc.all(pc.string_is_ascii(names)).as_py() is False:
        # Names that look the same are one: macOS decomposes accents, and pasting leaves U+00A0.
        alike = [normalize("NFC", name).replace("\xa0", " ") for name in names.to_pylist()]
        names = pa.array(alike, names.type)
    if may_respell(names):
        if pc.any(printed := pc.match_substring_regex(names, _PRINTED)).as_py():
            short = [repr(float(name) + 0) for name in names.filter(printed).to_pylist()]
            names = pc.replace_with_mask(names, printed, pa.array(short, names.type))
        names = pc.replace_substring_regex(names, r"^(-?(?:0|[1-9][0-9]*))\.0+$", r"\1")
    merged = pc.if_else(pc.binary_length(names).cast(pa.bool_()), names, pa.NA).dictionary_encode()
    if len(merged.dictionary) < len(distinct):
        codes = np.append(merged.indices.fill_null(-1), -1)[codes]
    return codes, merged.dictionary


def may_respell(names: pa.Array) -> bool:
    """Whether one of these texts could be a number with a shorter spelling, as `1.0` has."""
    pointed = names.filter(pc.match_substring(names, "."))
    return bool(pc.any(pc.match_substring_regex(pointed, rf"\.0+$|{_PRINTED}")).as_py())


def flags(column: pd.Series) -> Floats:
    """1 for yes, 0 for no and NaN for missing, however they are spelled."""
    if column.dtype.kind == "b":
        return numbers(column)
    codes, words = label_codes(column)
    meanings = [FLAGS.get(re.sub(r",0+$", "", word.lower()), -1.0) for word in words.to_pylist()]
    values = np.array([*meanings, np.nan]).take(codes)
    if -1.0 in meanings:
        remedy = "use true/false, yes/no, 1/0, pass/fail or correct/incorrect"
        reject(column, values == -1, f"is neither true nor false; {remedy}")
    return values


def counts(column: pd.Series) -> Ints:
    """How many items each row stands for."""
    values = numbers(column)
    if isinstance(column.dtype, pd.StringDtype):
        dotted = column.str.fullmatch(r"\s*[1-9]\d{0,2}\.000\s*").to_numpy(bool, na_value=False)
        if dotted.any():
            reject(column, dotted, "has a point that could mark thousands; write 1 or 1000")
    bad = ~(values >= 0) | (values != np.floor(values))
    if bad.any():
        reject(column, bad, "is not a count; give a whole number from 0 up")
    if values.sum() >= MOST_ITEMS:
        raise InputError(f"adds up to over the limit of {MOST_ITEMS:,} items", column=column.name)
    return values.astype(np.int64)
