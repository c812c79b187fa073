"""Cells that hold lists, as such or as the text that JSON, pandas or NumPy writes for one."""

import ast
import json
import re
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from confcal.core import columns
from confcal.core.arrays import Bools, Floats, Ints, divide
from confcal.core.blanks import Missing, settled
from confcal.core.errors import InputError

_LISTS = (list, tuple, np.ndarray)
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ELEMENT = rf"{_QUOTED}|[-+.\d][-+.\deE]*+|None|null|nan|[Tt]rue|[Ff]alse"
_WRITTEN = re.compile(rf"\[\s*+(?:(?:{_ELEMENT}),?\s*+)*+\]")
# NumPy 2 and PyTorch print numbers with their type, and perhaps `dtype=` or `device=`.
_TYPED = r"(?:np\.\w+|tensor)\(([^()]*?)(?:,\s+\w+=[^()]*)?\)"
# Where a language model's response keeps its tokens, and a token its log-probability.
_TOKEN_KEYS = ("logprob", "token_logprobs", "content")


def text_lists(column: pd.Series) -> list[list[Any]] | None:
    """Each cell as a list, in which a lone value is the only element; None if no cell is one.

    >>> text_lists(pd.Series(["['NYC', 'New York']", "Rome", "[1, 2]"]))
    [['NYC', 'New York'], ['Rome'], ['[1, 2]']]
    """
    if _has_lists(column):
        return [list(cell) if isinstance(cell, _LISTS) else [cell] for cell in column.tolist()]
    cells = pc.utf8_trim_whitespace(columns.texts(column))
    if not pc.any(pc.starts_with(cells, "[")).as_py():
        return None
    texts = [text or "" for text in cells.to_pylist()]
    written = [_WRITTEN.fullmatch(re.sub(_TYPED, r"\1", text)) for text in texts]
    # Among other texts, numbers in brackets are an answer in themselves, such as an interval.
    every = all(found or not text for found, text in zip(written, texts, strict=True))
    return [
        [_unquoted(each) for each in re.findall(_ELEMENT, found[0])]
        if found and (every or text == "[]" or re.search(_QUOTED, text))
        else [text]
        for found, text in zip(written, texts, strict=True)
    ]


def _unquoted(element: str) -> Any:
    if element[0] in "'\"":
        return _literal(element) if "\\" in element else element[1:-1]
    return None if element in ("None", "null", "nan") else element


def _literal(text: str) -> Any:
    """The value that JSON or Python wrote as this text, or else the text."""
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError):
            return parse(text)
    return text


def _has_lists(column: pd.Series) -> bool:
    kinds = set(map(type, column.to_numpy())) if column.dtype == object else set()
    return bool(kinds.intersection(_LISTS)) or columns.holds_lists(column)


def number_lists(column: pd.Series, missing: Missing = ()) -> tuple[pd.Series, Ints, Bools] | None:
    """The elements of a column of lists, under their rows' labels and with `missing` ones blank.

    With them come each row's length and whether it is filled. None if a cell holds one number.
    """
    if column.dtype.kind in "iufb" or (lists := _as_lists(column)) is None:
        return None
    sizes = pc.list_value_length(lists).fill_null(0).to_numpy()
    flat = pc.list_flatten(lists).to_pandas().set_axis(column.index.repeat(sizes))
    return _blanked(flat, column.name, missing), sizes, np.asarray(lists.is_valid())


def _blanked(cells: pd.Series, name: Any, missing: Missing) -> pd.Series:
    return settled(cells.to_frame(name), missing, na_is_label=True, others=[name]).iloc[:, 0]


def _as_lists(column: pd.Series) -> pa.Array | None:
    if _has_lists(column):
        # Arrow takes plain lists of numbers as they are, which is twenty times as fast.
        with suppress(pa.ArrowException, TypeError, AttributeError):
            lists = pa.table({"lists": pa.array(column, from_pandas=True)})[0].combine_chunks()
            if pa.types.is_floating(lists.type.value_type):
                return lists
        return _from_values(column, column.tolist())
    texts = pc.utf8_trim_whitespace(columns.texts(column))
    if not pc.any(pc.match_substring_regex(texts, r"^[\[{]|^tensor|(\d|inf),?\s+[-+.\d]")).as_py():
        return None
    texts = pc.if_else(pc.is_in(pc.utf8_lower(texts), pa.array(columns.MISSING)), None, texts)
    texts = pc.replace_substring_regex(texts, _TYPED, r"\1")
    if pc.any(pc.match_substring(texts, "{")).as_py():
        return _from_values(column, [text and _literal(text) for text in texts.to_pylist()])
    # Without brackets or a space after it, a comma may be a decimal mark.
    bare = pc.replace_substring(pc.ascii_trim(texts, "[]"), ",", " ")
    texts = pc.if_else(pc.starts_with(texts, "["), bare, pc.replace_substring(texts, ", ", " "))
    texts = pc.utf8_trim_whitespace(texts)
    lists = pc.utf8_split_whitespace(texts)
    return pc.if_else(pc.equal(texts, ""), pa.scalar([], lists.type), lists)


def _from_values(column: pd.Series, cells: list[Any]) -> pa.Array:
    def numbers(cell: Any) -> list[str] | None:
        if isinstance(cell, dict):
            return numbers(cell[next((key for key in _TOKEN_KEYS if key in cell), "logprob")])
        if not isinstance(cell, _LISTS):
            return None if pd.isna(cell) else [str(cell)]
        if len(cell) == 1 and isinstance(cell[0], _LISTS):
            return numbers(cell[0])
        return [str(each["logprob"] if isinstance(each, dict) else each) for each in cell]

    try:
        return pa.array([*map(numbers, cells)], pa.list_(pa.large_string()))
    except KeyError:
        problem = "holds records with no key 'logprob'; give a number or a list of numbers a row"
        raise InputError(problem, column=column.name) from None


def mean_logprobs(column: pd.Series, missing: Missing = ()) -> Floats:
    """Each row's log-probability, or the mean of its tokens'. A row with none is NaN.

    >>> mean_logprobs(pd.Series(["[-0.5, -1.5]", "[]", "-2", "[None, -inf]"])).tolist()
    [-1.0, nan, -2.0, -inf]
    """
    if (lists := number_lists(column, missing)) is None:
        return columns.logprobs(_blanked(column, column.name, missing))
    values, rows = columns.logprobs(lists[0]), np.repeat(np.arange(len(column)), lists[1])
    given = ~np.isnan(values)
    sums, n = (np.bincount(rows[given], each, len(column)) for each in (values[given], None))
    return divide(sums, n)


def averaged(frame: pd.DataFrame, confidence: str | None, missing: Missing) -> pd.DataFrame:
    """The table with one log-probability a row in its column of confidences, if it has one."""
    if (column := columns.optional(frame, confidence, "confidence")) is None:
        return frame
    frame = frame.copy(deep=False)
    frame[column.name] = mean_logprobs(column, missing)
    return frame
