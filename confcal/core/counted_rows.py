"""Tables whose rows stand for many items each, which must not be scored as one item a row."""

from collections.abc import Collection, Hashable

import numpy as np
import pandas as pd

from confcal.core import columns
from confcal.core.errors import InputError

# What dplyr, R, pandas and people call a count. Ordinary runs have columns of these names too.
COUNT_NAMES = ("count", "counts", "n", "freq", "frequency", "size", "total", "weight")
_ROWS_LOOKED_AT = 10_000


def refuse_counts(frame: pd.DataFrame, used: Collection[Hashable], ids: pd.Series | None) -> None:
    """Stop at a column of counts that has no role; `used` names the columns that have one."""
    for name, column in frame.items():
        if columns.folded(name) not in COUNT_NAMES or name in used or not _holds_counts(column):
            continue
        if columns.folded(name) == "count" or _is_table_of_counts(frame, name, used, ids):
            raise InputError(
                "could say how many items each row stands for; "
                f'add --count {name} if so, or --count "" if not',
                column=name,
            )


def _holds_counts(column: pd.Series) -> bool:
    try:
        sizes = columns.numbers(column)
    except InputError:
        return False
    sizes = sizes[~np.isnan(sizes)]
    return bool((sizes != 1).any() and (sizes == np.abs(sizes // 1)).all())


def _is_table_of_counts(
    frame: pd.DataFrame, name: Hashable, used: Collection[Hashable], ids: pd.Series | None
) -> bool:
    """Whether the other columns never repeat a row, where those of single items would."""
    cells = frame.head(_ROWS_LOOKED_AT).drop(columns=[name]).astype("str").fillna("")
    n = len(cells)
    if ids is not None:
        # R and pandas write row numbers unasked. Any other id names an item.
        numbers = ids.head(n).astype("str").tolist()
        if all(numbers != [*map(str, range(first, first + n))] for first in (0, 1)):
            return False
        cells = cells.drop(columns=[ids.name], errors="ignore")
    if cells.shape[1] == 1:
        return not cells.duplicated().any()
    # A column with no role and no repeat, such as each count's share, says nothing either way.
    keys = cells.loc[:, [key in used or not each.is_unique for key, each in cells.items()]]
    if keys.empty or n < 2 or keys.duplicated().any():
        return False
    pairs = n * (n - 1) / 2
    sizes = [each.value_counts().to_numpy() for _, each in keys.items()]
    expected_repeats = pairs * np.prod([(size * (size - 1) / 2).sum() / pairs for size in sizes])
    # Chance misses five expected repeats once in 150 runs. A small table cannot expect so many.
    return bool(expected_repeats >= min(5, n / 15))
