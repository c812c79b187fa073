"""What a mean error hides: the typical error, the largest ones, and the worst series."""

import numpy as np
import pandas as pd

from confcal.core import columns
from confcal.core.arrays import Floats, divide
from confcal.core.calls import weights
from confcal.core.columns import Table
from confcal.core.estimates import total
from confcal.tasks.shared.tables import items, quantiles

_SHARES = (0.5, 0.9, 0.99)


def error_sizes(calls: Table) -> pd.DataFrame:
    """How large is a typical error? The `absolute_error` that a `share` of predictions stay within.

    The first row is the median. Where a share falls between two errors, it gives their mean.

    >>> from confcal.tasks.regression import score
    >>> error_sizes(score(pd.DataFrame({"truth": 0, "prediction": [1, -2, 4, 1000]})))
       share  absolute_error
    0   0.50             3.0
    1   0.90          1000.0
    2   0.99          1000.0
    """
    calls = columns.as_frame(calls)
    errors, sizes = items(calls, calls["error"].notna().to_numpy(), "absolute_error")
    found = quantiles(errors, sizes, _SHARES)
    return pd.DataFrame({"share": _SHARES[: len(found)], "absolute_error": found})


def largest_errors(calls: Table, *, n: int = 10) -> pd.DataFrame:
    """Which `n` predictions are furthest off?

    `id` (or `row`, the table's index), any `series`, `truth`, `prediction`, `error`, and the
    item's `share` of all the absolute error.

    >>> from confcal.tasks.regression import score
    >>> largest_errors(score(pd.DataFrame({"truth": 0, "prediction": [1, -3, 0]})))
       row  truth  prediction  error  share
    0    1    0.0        -3.0   -3.0   0.75
    1    0    0.0         1.0    1.0   0.25
    """
    calls = columns.as_frame(calls)
    return largest_among(calls, calls, n)


def furthest(calls: pd.DataFrame, n: int = 10) -> pd.DataFrame:
    """The `n` rows with the largest errors, largest first."""
    size, sizes = calls["absolute_error"].to_numpy(), weights(calls)
    rows = np.flatnonzero((size if sizes is None else size * sizes) > 0)
    if len(rows) > n > 0:
        rows = rows[size[rows] >= np.partition(size[rows], -n)[-n]]
    # Ties are settled by what the rows hold, so that their order in the file cannot matter.
    keys = _shown(calls.take(rows)).reset_index(drop=True)
    order = keys.assign(size=-size[rows]).sort_values(["size", *keys.columns], kind="stable")
    return calls.take(rows[order.index[:n]])


def _shown(calls: pd.DataFrame) -> pd.DataFrame:
    names = [name for name in ("id", "series", "truth", "prediction", "error") if name in calls]
    return calls[names].astype({"series": "str"} if "series" in names else {})


def largest_among(some: pd.DataFrame, calls: pd.DataFrame, n: int = 10) -> pd.DataFrame:
    """`largest_errors` of the calls, from `some` of their rows that hold the furthest."""
    worst = furthest(some, n)
    if (sizes := weights(worst)) is not None:
        worst = worst.take(np.arange(len(worst)).repeat(np.minimum(sizes, n))[:n])
    overall = total(calls, calls["absolute_error"].fillna(0))
    table = _shown(worst).assign(share=worst["absolute_error"].to_numpy() / overall)
    return table.rename_axis("row").reset_index(drop="id" in table)


def worst_series(calls: Table) -> pd.DataFrame:
    """Which series are predicted worst for their size? Each of the column `series`, worst first.

    `n`, `mae`, `relative_error` (MAE over the mean absolute truth) and, with a history, `mase`,
    by which they are then ranked. A series with no such figure comes last.

    >>> from confcal.tasks.regression import score
    >>> run = pd.DataFrame({"series": ["a", "b"], "truth": [900, 4], "prediction": [909, 2]})
    >>> worst_series(score(run, series="series"))
      series  n  mae  relative_error
    0      b  1  2.0            0.50
    1      a  1  9.0            0.01
    """
    calls = columns.as_frame(calls)
    names = columns.labels(columns.find(calls, "series"))
    rows = calls["error"].notna().to_numpy() & (names.codes >= 0)
    counts = weights(calls)
    codes = names.codes[rows]
    sizes = np.ones(len(codes)) if counts is None else counts[rows]
    n = np.bincount(codes, sizes, len(names.categories))

    def mean(name: str) -> Floats:
        return divide(np.bincount(codes, np.abs(calls[name].to_numpy()[rows]) * sizes, len(n)), n)

    table = pd.DataFrame({"series": names.categories, "n": n.astype(int), "mae": mean("error")})
    table["relative_error"] = table["mae"] / mean("truth")
    if "naive_error" in calls:
        table["mase"] = table["mae"] / mean("naive_error")
    table = table.replace(np.inf, np.nan)
    keys = [name for name in ("mase", "relative_error", "mae") if name in table]
    by_name = table[n > 0].sort_values("series")
    return by_name.sort_values(keys, ascending=False, kind="stable", ignore_index=True)
