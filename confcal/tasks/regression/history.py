"""MASE's yardstick: how far off a naive forecast is on each series' own past."""

from typing import Any

import numpy as np
import pandas as pd

from confcal.core import columns
from confcal.core.arrays import Floats, divide, run_starts
from confcal.core.errors import InputError, in_file, listed
from confcal.tasks.regression.dates import in_order

# Squares of errors, and their sums, stay finite below this.
LARGEST = 1e100


def values(column: pd.Series) -> Floats:
    """A column's numbers, NaN for blanks."""
    found = columns.numbers(column)
    within = found.min(initial=0) >= -LARGEST and found.max(initial=0) <= LARGEST
    if not within and (huge := np.abs(found) > LARGEST).any():
        columns.reject(column, huge, f"is beyond the limit of ±{LARGEST:g}; use a larger unit")
    return found


def series_of(column: pd.Series) -> pd.Categorical:
    """Each row's series."""
    names = columns.labels(column)
    if (blank := names.codes < 0).any():
        columns.reject(column, blank, "names no series; give every row its series")
    return names


def scales(
    history: Any, truth: str, series: str | None, wanted: pd.Categorical | None, season: int
) -> Any:
    """For each of the `wanted` series, or the only one, mean |y[t] − y[t − season]|.

    NaN where that is 0 or has no terms. A blank keeps its place in time, and its terms drop out.
    """
    history = columns.as_frame(history)
    with in_file("history"):
        past = values(truths := columns.find(history, truth))
        if series is None or wanted is None:
            if (own := columns.optional(history, None, "series")) is not None and own.nunique() > 1:
                raise InputError(
                    "holds several series; give the run this column too", column=own.name
                )
            codes, places = np.zeros(len(past), dtype=np.int8), np.zeros(1, dtype=np.intp)
        else:
            names = series_of(columns.find(history, series))
            codes, places = names.codes, names.categories.get_indexer(wanted.categories)
            if len(places) and places.max() < 0:
                raise InputError(
                    f"has none of the run's series ({listed(wanted.categories, 3)}); "
                    "name them the same way in both",
                    column=series,
                )
        order = in_order(history, codes, [truths.name, series])
    codes, past = codes[order], past[order]
    steps = np.abs(past[season:] - past[:-season])
    inside = (codes[season:] == codes[:-season]) & ~np.isnan(steps)
    steps[~inside] = 0
    firsts = run_starts(codes[season:])
    scale = np.zeros(int(codes.max(initial=0)) + 1)
    scale[codes[season:][firsts]] = divide(*(np.add.reduceat(x, firsts) for x in (steps, inside)))
    found = np.append(np.where(scale > 0, scale, np.nan), np.nan)[places]
    return found[0] if wanted is None else found.take(wanted.codes)
