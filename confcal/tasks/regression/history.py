"""MASE's yardstick: how far off a naive forecast is on each series' own past."""

import numpy as np
import pandas as pd

from confcal.core import columns
from confcal.core.arrays import Bools, Floats, Ints, divide
from confcal.core.columns import Table
from confcal.core.errors import InputError, in_file, listed
from confcal.tasks.regression.dates import in_order, moments

# Squares of errors, and their sums, stay finite below this.
LARGEST = 1e100


def values(column: pd.Series) -> Floats:
    """A column's numbers, NaN for blanks."""
    found = columns.numbers(column)
    if (huge := np.abs(found) > LARGEST).any():
        columns.reject(column, huge, f"is beyond the limit of ±{LARGEST:g}; use a larger unit")
    return found


def series_of(column: pd.Series) -> pd.Categorical:
    """Each row's series."""
    names = columns.labels(column)
    if (blank := names.codes < 0).any():
        columns.reject(column, blank, "names no series; give every row its series")
    return names


def scales(
    history: Table,
    run: pd.DataFrame,
    true: Floats,
    truth: str,
    series: str | None,
    wanted: pd.Categorical | None,
    season: int,
) -> tuple[Floats, bool]:
    """For each row of the run, its series' mean |y[t] − y[t − season]|; and if any y was cut.

    NaN where that is 0 or has no terms. A blank keeps its place in time, and its terms drop out.
    A history that reaches into the run is cut where the run starts.
    """
    history = columns.as_frame(history)
    with in_file("history"):
        past = values(truths := columns.find(history, truth))
        codes, run_codes = _numbered(history, series, wanted, len(run))
        others = [x for x in _with_index(history) if x.name not in (truths.name, series or truth)]
        order, clocks = in_order(others, codes, past)
    earlier = pd.DataFrame({"series": codes[order], "value": past[order]})
    scored = pd.DataFrame({"series": run_codes, "value": true})
    dates = {columns.folded(column.name): column for column in _with_index(run)}
    if clock := [each for each in clocks if columns.folded(each.name) in dates]:
        earlier["time"] = moments(clock[0]).take(order)
        scored["time"] = moments(dates[columns.folded(clock[0].name)])
    late = _from_the_run(earlier, scored[run_codes >= 0])
    codes, past = codes[order][~late], past[order][~late]
    steps = np.abs(past[season:] - past[:-season])
    inside = (codes[season:] == codes[:-season]) & ~np.isnan(steps)
    size, owners = int(run_codes.max(initial=0)) + 1, codes[season:][inside]
    scale = divide(*(np.bincount(owners, x, size) for x in (steps[inside], None)))
    return np.append(np.where(scale > 0, scale, np.nan), np.nan)[run_codes], bool(late.any())


def _with_index(table: pd.DataFrame) -> list[pd.Series]:
    """A table's columns, and its index where that holds dates."""
    index = [table.index.to_series()] if table.index.dtype.kind == "M" else []
    return [*(column for _, column in table.items()), *index]


def _numbered(
    history: pd.DataFrame, series: str | None, wanted: pd.Categorical | None, rows: int
) -> tuple[Ints, Ints]:
    """The series of each row of the history, then of the run: -1 where it has no history."""
    if series is None or wanted is None:
        if (own := columns.optional(history, None, "series")) is not None and own.nunique() > 1:
            raise InputError("holds several series; give the run this column too", column=own.name)
        return np.zeros(len(history), dtype=np.int8), np.zeros(rows, dtype=np.int8)
    names = series_of(columns.find(history, series))
    places = names.categories.get_indexer(wanted.categories)
    if len(places) and places.max() < 0:
        raise InputError(
            f"has none of the run's series ({listed(wanted.categories, 3)}); "
            "name them the same way in both",
            column=series,
        )
    return names.codes, places[wanted.codes]


def _from_the_run(earlier: pd.DataFrame, scored: pd.DataFrame) -> Bools:
    """The rows of an ordered history from the first that the run scores, series by series."""
    none = np.zeros(len(earlier), dtype=bool)
    if "time" in earlier:
        scored = scored[scored["time"].isin(earlier["time"].unique())]
        if scored.empty:
            return none
        both = earlier.reset_index().merge(scored, on=["series", "time"], suffixes=("", "_run"))
        # A count of steps may start again in the run, so only like values show it to be the same.
        counted = both["time"].str.fullmatch(columns.NUMBER).all()
        if both.empty or (counted and (np.abs(both["value"] - both["value_run"]) > 0).any()):
            return none
        shared = pd.Series(earlier.index.isin(both["index"]))
        return shared.groupby(earlier["series"]).cummax().to_numpy()
    # With no dates to go by, it shows only where every series ends in the run's own values.
    lengths = earlier["series"].map(scored["series"].value_counts())
    last = earlier.groupby("series").cumcount(ascending=False) < lengths
    # Sums settle most runs without a sort, which saves 0.5 s a million rows.
    alike = last.sum() == len(scored) and np.isclose(
        earlier["value"][last].sum(), scored["value"].sum()
    )
    if not alike or scored["value"].nunique() < 3:
        return none
    ends, own = (
        each.sort_values(["series", "value"]).to_numpy() for each in (earlier[last], scored)
    )
    return last.to_numpy() if np.array_equal(ends, own, equal_nan=True) else none
