"""What names each item: one column, or a key of several. Ids are compared as labels."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import TypeAlias, cast

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from confcal.core import columns
from confcal.core.arrays import Bools
from confcal.core.errors import InputError

Id: TypeAlias = str | Sequence[str] | None
REPEATED_ID = (
    "is the id of an earlier row too; remove the repeat, "
    "or name the column that identifies items with --id (repeat it for several)"
)
_BETWEEN = " · "
_FLAGS = {"TRUE": "True", "true": "True", "FALSE": "False", "false": "False"}


def id_names(id: Id) -> list[str]:
    """The columns that `id` stands for."""
    if id is None:
        return ["id"]
    several = isinstance(id, Iterable) and not isinstance(id, str)
    return (list(dict.fromkeys(id)) or ["id"]) if several else [cast(str, id)]


def key_of(frame: pd.DataFrame, id: Id) -> pd.Series:
    """The ids in the named columns, repeats and all.

    >>> key_of(pd.DataFrame({"shop": ["a", "a"], "day": [1.0, 2.0]}), ["shop", "day"]).tolist()
    ['a · 1', 'a · 2']
    """
    parts = [columns.find(frame, name) for name in id_names(id)]
    return parts[0] if len(parts) == 1 else _joined(parts)


def item_ids(frame: pd.DataFrame, id: Id = None, *, distinct: bool = True) -> pd.Series | None:
    """The ids in the named columns, else in `id`, else None. With `distinct`, a repeat stops."""
    unnamed = id is None or (isinstance(id, list | tuple) and not id)
    if unnamed and not columns.places(frame, "id"):
        return None
    ids = key_of(frame, id)
    if distinct and (again := repeated(ids)).any():
        columns.reject(ids, again, REPEATED_ID)
    return ids


def repeated(ids: pd.Series) -> Bools:
    """The rows whose id an earlier row has too, as `3.0` after `3`. Blanks repeat nothing."""
    if ids.dtype.kind in "iuf":
        return (ids.duplicated() & ids.notna()).to_numpy()
    labels = id_labels(ids)
    if len(labels.unique()) == len(labels):
        return np.zeros(len(labels), dtype=bool)
    return pd.Series(labels, dtype="str").duplicated().to_numpy() & np.asarray(labels.is_valid())


def id_labels(ids: pd.Series) -> pa.Array:
    """Each id as the text that is compared; null where it is blank."""
    if ids.dtype == "str" and _plain(cells := columns.texts(ids)):
        return cells
    codes, names = columns.label_codes(ids)
    return names.take(pa.array(codes, mask=codes < 0))


def _plain(cells: pa.Array) -> bool:
    """Whether each text is its own label, as most ids are. That saves 0.3 s a million ids."""
    trimmed = pc.utf8_trim_whitespace(cells)
    tests = (pc.string_is_ascii(cells), pc.equal(trimmed, cells), pc.not_equal(cells, ""))
    return not columns.may_respell(cells) and all(pc.all(x, min_count=0).as_py() for x in tests)


def differing(left: pd.Series, right: pd.Series) -> Bools:
    """Which rows of two equally long columns differ, however each file spells a value."""
    cells = [each.astype("str").fillna("").reset_index(drop=True) for each in (left, right)]
    odd = (cells[0] != cells[1]).to_numpy(dtype=bool, copy=True)
    if not odd.any():
        return odd
    with suppress(InputError):
        one, other = (columns.floats(each[odd]) for each in (left, right))
        # Floats cannot tell long ids apart.
        if not (np.abs(one) > 2**53).any():
            odd[odd] = (one != other) & ~(np.isnan(one) & np.isnan(other))
            return odd
    cells = [each[odd].replace(_FLAGS) for each in cells]
    odd[odd] = np.asarray(pc.not_equal(*(id_labels(each).fill_null("") for each in cells)))
    return odd


def _joined(parts: list[pd.Series]) -> pd.Series:
    """One text for each row of a key; blank only where all its cells are."""
    # The mark is doubled inside a cell, or two different keys could read the same.
    cells = [pc.replace_substring(id_labels(part), "·", "··") for part in parts]
    between = pa.scalar(_BETWEEN, pa.large_string())
    texts = pc.binary_join_element_wise(*cells, between, null_handling="replace")
    texts = pc.if_else(pc.coalesce(*cells).is_null(), None, texts)
    name = _BETWEEN.join(str(part.name) for part in parts)
    return pd.Series(pd.array(texts, dtype="str"), index=parts[0].index, name=name)
