"""How answers relate to the truth, for the tasks that name their near misses."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from confcal.core.arrays import Ints
from confcal.core.calls import clustered
from confcal.core.columns import Table
from confcal.core.estimates import Estimate, metrics_table, share
from confcal.core.grouping import By
from confcal.core.labels import CI, COUNT, Column

RELATION_COLUMNS = {
    "relation": Column("Relation"),
    "n": COUNT,
    "share": Column("Share", "percent", CI),
}


def relation_codes(calls: pd.DataFrame, names: Sequence[str]) -> Ints:
    """Each row's place in `names`, and -1 where it has no true answer."""
    cells = calls["relation"].array
    cells = cells if isinstance(cells, pd.Categorical) else pd.Categorical(cells)
    return (
        cells if cells.categories.tolist() == [*names] else cells.set_categories([*names])
    ).codes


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
