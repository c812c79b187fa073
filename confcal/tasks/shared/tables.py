"""What several tasks' tables share. None of them grows with the run, or with its names."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from confcal.core.arrays import Bools, Floats, Ints
from confcal.core.calls import clustered, weights
from confcal.core.columns import Table
from confcal.core.estimates import Estimate, metrics_table, share
from confcal.core.grouping import By
from confcal.core.labels import CI, COUNT, Column
from confcal.core.text import short_names

MOST_POINTS = 600
RELATION_COLUMNS = {
    "relation": Column("Relation"),
    "n": COUNT,
    "share": Column("Share", "percent", CI),
}


def relation_codes(calls: pd.DataFrame, names: Sequence[str]) -> Ints:
    """Each row's place in `names`, and -1 where it has no true answer."""
    return calls["relation"].astype("category").array.set_categories([*names]).codes


def relation_shares(
    calls: Table, names: Sequence[str], by: By, cluster: str | None
) -> pd.DataFrame:
    """Each relation's `n`, and its `share` of the items with a true answer, with an interval."""

    def shares(part: pd.DataFrame) -> dict[str, Estimate]:
        codes = relation_codes(part, names)
        return {name: share(part, codes == code, codes >= 0) for code, name in enumerate(names)}

    table = metrics_table(calls, shares, by=by, cluster=cluster)
    table.insert(table.columns.tolist().index("value"), "n", table.pop("n"))
    table["n"] = np.rint(table["value"].fillna(0) * table["n"]).astype(np.int64)
    return table.rename(columns={"metric": "relation", "value": "share"})


def shown_shares(calls: pd.DataFrame, names: Sequence[str], cluster: str | None) -> pd.DataFrame:
    """The shares for a report, which has none to show where no item has a true answer."""
    calls, cluster = clustered(calls, cluster)
    return relation_shares(calls, names, None, cluster).dropna(subset="share")


def items(calls: pd.DataFrame, rows: Bools, *names: str) -> list[Any]:
    """These columns on those of `rows` that stand for an item, then how many each stands for."""
    sizes = weights(calls)
    sizes = np.ones(len(calls), dtype=np.int64) if sizes is None else sizes
    rows = rows & (sizes > 0)
    return [*(calls[name].to_numpy(dtype=float)[rows] for name in names), sizes[rows]]


def cloud(
    true: Floats, given: Floats, sizes: Any, kinds: Any, place: Callable[[Any], Floats]
) -> pd.DataFrame:
    """`truth`, `prediction`, `n` and `kind`: the mean of each kind's items in each grid cell.

    The grid is the finest that keeps within MOST_POINTS, so a small run shows every item.
    `place` gives where values stand along its sides.
    """
    both, side = [place(true), place(given)], 1024
    low, high = min(x.min(initial=np.inf) for x in both), max(x.max(initial=-np.inf) for x in both)
    width = high - low if high > low else 1
    x, y = (np.minimum((each - low) / width * side, side - 1).astype(np.int16) for each in both)
    del both
    n, sums = sizes.astype(float), [true * sizes, given * sizes]
    kinds = np.broadcast_to(kinds, len(x)).astype(int)
    while True:
        places, keys = pd.factorize((kinds * side + x) * side + y, sort=True)
        n, *sums = (np.bincount(places, each, len(keys)).astype(float) for each in (n, *sums))
        kinds, x, y = keys // side**2, keys // side % side, keys % side
        if len(keys) <= MOST_POINTS:
            break
        side, x, y = side // 2, x // 2, y // 2
    # Rounding hides the last bits of the sums, which depend on the order of the rows.
    true, given = (np.array([float(f"{mean:.9g}") for mean in each / n]) for each in sums)
    return pd.DataFrame({"truth": true, "prediction": given, "n": n.astype(int), "kind": kinds})


def quantiles(values: Floats, sizes: Ints, shares: Any) -> Floats:
    """The values below which these shares of the items lie, or the mean of the two either side."""
    if not len(values):
        return values
    ranks = np.round(np.asarray(shares) * sizes.sum(), 6)
    if (sizes == 1).all():
        # Sorting the values is several times as quick as sorting their places.
        ordered = np.sort(values)
        below, above = np.ceil(ranks).astype(int).clip(1) - 1, ranks.astype(int)
    else:
        order = np.argsort(values)
        ordered, so_far = values[order], np.cumsum(sizes[order])
        below, above = so_far.searchsorted(ranks), so_far.searchsorted(ranks, "right")
    return (ordered[below] + ordered.take(above, mode="clip")) / 2


def shortened(
    tables: Mapping[str, pd.DataFrame], columns: Iterable[str], width: int
) -> dict[str, pd.DataFrame]:
    """The tables with long texts in these columns cut, the same way in each."""
    texts = (table[name] for name in columns for table in tables.values() if name in table)
    names = (x for each in texts for x in each.tolist() if isinstance(x, str))
    short = {name: cut for name, cut in short_names(names, width).items() if cut != name}
    changes = dict.fromkeys(columns, short)
    return {name: table.replace(changes) if short else table for name, table in tables.items()}
