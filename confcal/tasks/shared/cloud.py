"""Answers against truths as a cloud of points whose size does not grow with the run."""

from typing import Any

import numpy as np
import pandas as pd

from confcal.core.arrays import Bools, Floats
from confcal.core.calls import weights

MOST_POINTS = 600


def items(calls: pd.DataFrame, rows: Bools, *names: str) -> list[Any]:
    """These columns on those of `rows` that stand for an item, then how many each stands for."""
    sizes = weights(calls)
    sizes = np.ones(len(calls), dtype=np.int64) if sizes is None else sizes
    rows = rows & (sizes > 0)
    return [*(calls[name].to_numpy(dtype=float)[rows] for name in names), sizes[rows]]


def cloud(true: Floats, given: Floats, sizes: Any, kinds: Any, log: bool) -> pd.DataFrame:
    """`truth`, `prediction`, `n` and `kind`: the mean of each kind's items in each grid cell.

    The grid is the finest that keeps within MOST_POINTS, so a small run shows every item.
    """
    both = np.log(np.array([true, given])) if log else np.array([true, given])
    low, high = both.min(initial=np.inf), both.max(initial=-np.inf)
    side = 1024
    x, y = np.minimum((both - low) / (high - low if high > low else 1) * side, side - 1).astype(int)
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


def spans_magnitudes(true: Any, given: Any) -> bool:
    """Whether the values are positive and so far apart that only log axes would show them."""
    both = np.append(true, given)
    return bool(len(both) and 0 < 300 * both.min() < both.max())
