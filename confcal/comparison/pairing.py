"""Which rows of two runs are the same item."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from confcal.core import columns
from confcal.core.arrays import Bools, Ints


class Pairs(NamedTuple):
    """The positions of the shared items in each run, or else why there are none."""

    old: Ints
    new: Ints
    why_not: str | None = None
    # Both runs have ids, and share none.
    disjoint: bool = False


def unpaired(why: str) -> Pairs:
    """No pairs, for this reason."""
    return Pairs(np.arange(0), np.arange(0), why)


def pair(old: pd.DataFrame, new: pd.DataFrame) -> Pairs:
    """Pair by id, or by row where there is no id and the truths line up."""
    pairs = _by_id(old, new) if "id" in old and "id" in new else _by_row(old, new)
    sizes = [
        calls["count"].to_numpy()[rows] if "count" in calls else 1
        for calls, rows in ((old, pairs.old), (new, pairs.new))
    ]
    if np.any(sizes[0] != sizes[1]):
        return unpaired("their rows stand for different numbers of items")
    return pairs


def _by_id(old: pd.DataFrame, new: pd.DataFrame) -> Pairs:
    before, after = columns.labels(old["id"]), columns.labels(new["id"])
    if len(before.categories) < len(old) or len(after.categories) < len(new):
        # Forecasts repeat their series' id, and are still paired where the rows line up.
        if _same(old["id"], new["id"]):
            return _by_row(old, new)
        return unpaired("some ids are blank or repeated")
    places = after.categories.get_indexer(before.categories)
    shared = np.flatnonzero(places >= 0)
    if not len(shared):
        return unpaired("they share no id")._replace(disjoint=True)
    return Pairs(shared, places[shared])


def _by_row(old: pd.DataFrame, new: pd.DataFrame) -> Pairs:
    advice = "; name the column that identifies items with --id"
    if len(old) != len(new):
        return unpaired(f"there is no id and they have {len(old):,} and {len(new):,} rows{advice}")
    if "truth" in old and "truth" in new:
        lined_up = _same(old["truth"], new["truth"])
    else:
        # Ready-judged calls have no truth, but any column that varies and agrees vouches for them.
        # The name of the file that a row was stored in says nothing about its place there.
        names = [name for name in old if name != "file" or old[name].dtype != "category"]
        agreeing = [name for name in names if name in new and _same(old[name], new[name])]
        lined_up = agreeing == names or any(old[x].nunique() > 1 for x in agreeing)
    if not lined_up:
        return unpaired(f"there is no id and no truths that line up row by row{advice}")
    return Pairs(np.arange(len(old)), np.arange(len(new)))


def differing(left: pd.Series, right: pd.Series) -> Bools:
    """Which rows of two equally long columns differ; two blanks do not."""
    if left.dtype.kind in "iuf" and right.dtype.kind in "iuf":
        a, b = columns.floats(left), columns.floats(right)
        return (a != b) & ~(np.isnan(a) & np.isnan(b))
    texts = (columns.texts(each).fill_null("") for each in (left, right))
    return pc.not_equal(*texts).to_numpy(zero_copy_only=False)


def _same(left: pd.Series, right: pd.Series) -> bool:
    return len(left) == len(right) and not differing(left, right).any()
