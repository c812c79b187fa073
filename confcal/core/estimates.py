"""A metric's value, and how far each item moves it.

A task states each metric once, as an `Estimate`. Intervals, clusters and paired comparisons all
follow from the per-row influences by the delta method, in time linear in the rows.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from confcal.core import columns, intervals
from confcal.core.arrays import Bools, Floats, Ints, divide, inner
from confcal.core.calls import (
    CORRECT,
    MISSED,
    SILENT,
    SPURIOUS,
    WRONG,
    outcome_codes,
    usual_cluster,
    weights,
)
from confcal.core.columns import Table
from confcal.core.grouping import By, cluster_codes, per_group

# share: a proportion of items. bounded: anything else from 0 to `top`. rate: errors per unit of
# truth, which may pass 1. part: such a rate that cannot. positive: a size of error. real: anything
# else. exact: has no interval.
Scale = Literal["share", "bounded", "rate", "part", "positive", "real", "exact"]
RATES = ("rate", "part")
SKEWED = (*RATES, "positive")
# An interval says nothing once its top is this many times the value and, for a rate, over 100%.
WIDEST_RATE, WIDEST_SIZE = 5, 100
# On fewer items or clusters, the intervals narrow enough to be given are too often the lucky ones.
FEWEST_FOR_RATE = 4


@dataclass(frozen=True)
class Estimate:
    """One metric over the rows of a calls table."""

    value: float
    # Per row, the change in value from one more item like it: 0 where the row is not counted.
    # A function puts that work off until an interval or a comparison needs it.
    moves: Floats | Callable[[], Floats]
    counted: Bools
    scale: Scale
    top: float = 1.0
    # How far a "bounded" value may fall short on average, as a mean of ratios of few items does.
    shortfall: float = 0.0
    # How many items a "bounded" value is a mean of, where that is fewer than move it.
    mean_of: int | None = None

    @cached_property
    def influence(self) -> Floats:
        """`moves`, worked out."""
        return self.moves() if callable(self.moves) else self.moves

    def through(self, value: float, slope: float) -> "Estimate":
        """The estimate of a function of this one, given that function's value and slope here."""
        return replace(self, value=value, moves=lambda: self.influence * slope)


Estimator = Callable[[pd.DataFrame], Mapping[str, Estimate]]


def total(calls: pd.DataFrame, values: ArrayLike) -> float:
    """Σ values over the items, each row counted as often as it stands for."""
    return _summed(np.asarray(values), weights(calls))


def _summed(values: Any, sizes: Ints | None) -> float:
    if sizes is not None:
        return inner(values, sizes)
    return float(np.count_nonzero(values) if values.dtype == bool else values.sum(dtype=float))


def ratio(
    calls: pd.DataFrame,
    top: ArrayLike,
    bottom: ArrayLike | None = None,
    *,
    scale: Scale,
    counted: ArrayLike = True,
) -> Estimate:
    """Σ top / Σ bottom over the counted rows; a mean where `bottom` is left out."""
    inside = np.ones(len(calls), dtype=bool) if counted is True else np.asarray(counted, dtype=bool)
    # Sparing the masks where every row counts saves a regression 0.12 s in three million rows.
    every, sizes = inside.all(), weights(calls)

    def kept(values: Any) -> Any:
        if every:
            return values
        return values & inside if values.dtype == bool else np.where(inside, values, 0.0)

    above, below = kept(np.asarray(top)), inside if bottom is None else kept(np.asarray(bottom))
    size = _summed(below, sizes)
    value = divide(_summed(above, sizes), size)

    def moves() -> Floats:
        excess = above - (value if every and bottom is None else value * below)
        excess *= divide(1.0, size)
        return excess

    return Estimate(value, moves, inside, scale)


def share(calls: pd.DataFrame, hits: ArrayLike, counted: ArrayLike = True) -> Estimate:
    """The proportion of the counted items that are hits."""
    return ratio(calls, hits, scale="share", counted=counted)


def with_truth(calls: pd.DataFrame) -> Bools:
    """The rows that have a true answer, whether or not it was given."""
    codes = outcome_codes(calls)
    return (codes <= WRONG) | (codes == MISSED)


def accuracy(calls: pd.DataFrame) -> Estimate:
    """The share of items with a true answer that got it; no answer counts against."""
    return share(calls, outcome_codes(calls) == CORRECT, with_truth(calls))


def spurious_rate(calls: pd.DataFrame) -> Estimate:
    """The share of items with no true answer that were given one."""
    codes = outcome_codes(calls)
    return share(calls, codes == SPURIOUS, (codes == SPURIOUS) | (codes == SILENT))


@dataclass(frozen=True)
class Spread:
    """An estimate reduced to what its interval needs."""

    value: float
    scale: Scale
    top: float
    n: int
    clustered: bool
    units: int
    variance: float
    degrees: float
    # The most that one item or cluster raises the value.
    largest: float = 0.0
    shortfall: float = 0.0
    mean_of: int | None = None

    def bounds(self) -> tuple[float, float]:
        """The 95% interval; null where the run cannot give one that says anything."""
        value, scale, top = self.value, self.scale, self.top
        if scale == "share" and not self.clustered:
            return intervals.clopper_pearson(np.rint(value * self.n), self.n)
        if scale == "exact" or self.units < 2 or np.isnan(value):
            return np.nan, np.nan
        still = self.variance <= (1e-12 * value) ** 2
        if scale in ("share", "bounded") or (scale in RATES and still and value <= 1):
            part = min(1.0, value / top)
            most = self.n if scale == "share" else np.inf
            variance = 0.0 if still else self.variance / top**2
            size = intervals.effective_size(part, most, variance, self.units, self.degrees + 1)
            low, high = intervals.clopper_pearson(part * size, size)
            if scale == "bounded":
                # The variance knows nothing of items at either extreme that the run lacks.
                rare = intervals.unseen(self.mean_of or self.n)
                low, high = min(low, part * (1 - rare)), max(high, part + (1 - part) * rare)
            return low * top, min(high * top + self.shortfall, top)
        if still or (scale in RATES and self.units < FEWEST_FOR_RATE):
            return np.nan, np.nan
        reach = intervals.t_quantile(self.degrees, intervals.ALPHA / 2) * np.sqrt(self.variance)
        if scale == "real":
            return value - reach, min(value + reach, top)
        # Errors are skewed: the log scale reaches further up, and never below 0. A run usually
        # lacks its share of the worst, so the top also allows for one more like the largest seen.
        down, up = np.exp(np.minimum([reach / value, (reach + self.largest) / value], 50.0))
        if up > (WIDEST_SIZE if scale == "positive" else max(WIDEST_RATE, 1 / value)):
            return np.nan, np.nan
        return value / down, min(value * up, top if scale == "part" else np.inf)


def spread(estimate: Estimate, sizes: Ints | None, clusters: Ints | None) -> Spread:
    """The spread of an estimate whose rows stand for `sizes` items in these clusters."""
    if clusters is None and (estimate.scale == "share" or np.isnan(estimate.value)):
        # An exact interval needs only the count, and a null value has no interval.
        n = int(_summed(estimate.counted, sizes))
        return Spread(estimate.value, estimate.scale, estimate.top, n, False, n, np.nan, n - 1.0)
    members = estimate.counted if sizes is None else estimate.counted * sizes
    pieces = [(estimate.influence, members, clusters)]
    found = spread_of(estimate.value, pieces, estimate.scale, estimate.top)
    return replace(found, shortfall=estimate.shortfall, mean_of=estimate.mean_of)


def spread_of(
    value: float, pieces: Iterable[tuple[Floats, Any, Ints | None]], scale: Scale, top: float = 1.0
) -> Spread:
    """Sum pieces of (influence, items counted, cluster) by cluster, or take each item alone."""
    n, second, fourth, largest = 0, 0.0, 0.0, 0.0
    sums = np.zeros((2, 0))
    for influence, members, clusters in pieces:
        n += int(_summed(members, None))
        if clusters is None:
            every = members.dtype == bool and members.all()
            squares = influence * influence
            moves = squares if every else squares * members
            second += float(moves.sum())
            fourth += 0.0 if scale == "share" else inner(moves, squares)
            if scale in SKEWED:
                largest = (influence if every else influence[members > 0]).max(initial=largest)
        else:
            moves = influence * members
            more = np.array([np.bincount(clusters, x, sums.shape[1]) for x in (moves, members)])
            sums = more + np.pad(sums, ((0, 0), (0, more.shape[1] - sums.shape[1])))
    units, degrees = n, n - 1.0
    if clustered := bool(sums.size):
        squares = sums[0] ** 2
        second, fourth, largest = float(squares.sum()), inner(squares, squares), sums[0].max()
        units, degrees = int(np.count_nonzero(sums[1])), intervals.effective_clusters(sums[1]) - 1
    if scale != "share" and second > 0:
        # Satterthwaite: a variance that rests on a few large errors has few degrees of freedom.
        unevenness = fourth / second / second - 1 / units
        degrees = min(degrees, 2 / unevenness) if unevenness > 0 else degrees
    variance = intervals.cluster_variance(second, units)
    return Spread(value, scale, top, n, clustered, units, variance, degrees, largest)


def metrics_table(
    calls: Table,
    estimator: Estimator,
    *,
    by: By = None,
    cluster: str | None = None,
    intervals: bool = True,
) -> pd.DataFrame:
    """A task's metrics with 95% intervals: `metric`, `value`, `ci_low`, `ci_high`, `n`.

    `intervals=False` leaves out those two columns, which are most of the work on a long run.
    """

    def rows(part: pd.DataFrame) -> dict[str, Any]:
        estimates, sizes = dict(estimator(part)), weights(part)
        table: dict[str, Any] = {
            "metric": list(estimates),
            "value": np.array([each.value for each in estimates.values()], dtype=float),
        }
        n = np.array([_summed(each.counted, sizes) for each in estimates.values()], dtype=np.int64)
        if intervals:
            clusters = cluster_codes(part, cluster or usual_cluster(part))
            # Each influence is let go once used, so that the next can have its memory.
            bounds = [spread(estimates.pop(x), sizes, clusters).bounds() for x in table["metric"]]
            table["ci_low"], table["ci_high"] = np.array(bounds, dtype=float).reshape(-1, 2).T
        return table | {"n": n}

    return per_group(columns.as_frame(calls), by, rows)
