"""Rates and means that are read from a tally, and how sure they are."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from confcal.confidence.tally.model import Tally
from confcal.core import intervals
from confcal.core.arrays import Bools, Floats, divide
from confcal.core.estimates import Scale, Spread, spread_of

# A rate's hits and the calls they are out of, from counts with a row an outcome. Three more rows
# hold each outcome's calls at any score, for the rates that are out of those.
Rate = Callable[[Any], tuple[Any, Any]]
# How far one call at each of some scores moves a statistic, given whether it is right.
Influence = Callable[[Floats, bool], Floats]


def precision(counts: Any) -> tuple[Any, Any]:
    """Correct calls, out of all."""
    return counts[0], counts[0] + counts[1] + counts[2]


def coverage(counts: Any) -> tuple[Any, Any]:
    """Calls of every outcome, out of those at any score."""
    return counts[0] + counts[1] + counts[2], counts[3] + counts[4] + counts[5]


class Proportion(NamedTuple):
    """A rate at each of some thresholds or bands."""

    hits: Any
    n: Any
    # `intervals.cluster_moments`, where there are clusters.
    moments: Floats | None

    @property
    def value(self) -> Any:
        """The hits as a share."""
        return divide(self.hits, self.n)

    def effective(self, tail: float) -> tuple[Any, Any]:
        """The hits and calls, were they independent, that would be as informative."""
        if self.moments is None:
            return self.hits, self.n
        variance, clusters, worth = self.moments
        size = intervals.effective_size(self.value, self.n, variance, clusters, worth, tail)
        return self.value * size, size

    def bounds(self) -> tuple[Any, Any]:
        """The 95% interval."""
        return intervals.clopper_pearson(*self.effective(intervals.ALPHA / 2))


def at_gates(tally: Tally, scores: Floats, rates: Sequence[Rate]) -> list[Proportion]:
    """Each rate, among the calls that a gate at each of these ascending scores keeps."""
    counts = [*tally.kept(scores), *tally.counts]
    moments = _moments(tally, scores, rates, cumulative=True)
    return [Proportion(*rate(counts), own) for rate, own in zip(rates, moments, strict=True)]


def in_bands(tally: Tally, lows: Floats) -> Proportion:
    """The correct calls, out of those from each of the ascending `lows` up to the next."""
    [moments] = _moments(tally, lows, [precision], cumulative=False)
    return Proportion(*precision(tally.between(lows)), moments)


def _moments(
    tally: Tally, lows: Floats, rates: Sequence[Rate], *, cumulative: bool
) -> list[Floats | None]:
    if not tally.clustered:
        return [None] * len(rates)

    def summed(counts: Floats) -> Floats:
        return np.array([intervals.cluster_sums(*rate(counts)) for rate in rates])

    totals = tally.cluster_counts()
    state = np.vstack([np.zeros_like(totals), totals])
    found, sums = np.empty((len(rates), len(lows), 3, 3)), summed(state)
    for i, stretch in enumerate(tally.by_cluster(lows), start=1):
        # Visiting only the clusters that change keeps many thresholds cheap on many clusters.
        touched = np.flatnonzero(stretch.any(axis=0))
        part = state[:, touched]
        before = summed(part)
        part[:3] += stretch[:, touched]
        found[:, -i] = sums + (summed(part) - before)
        if cumulative:
            state[:, touched], sums = part, found[:, -i]
    return [intervals.cluster_moments(each) for each in found]


def by_row(influence: Influence, scores: Floats, right: Bools, wrong: Bools) -> Floats:
    """The influence of each row of a table; 0 for those that are neither right nor wrong."""
    moves = np.zeros(len(scores))
    for rows, is_right in ((right, True), (wrong, False)):
        # Searching in order saves half a second on a million rows.
        places = np.flatnonzero(rows)[np.argsort(scores[rows])]
        moves[places] = influence(scores[places], is_right)
    return moves


def mean_spread(
    tally: Tally,
    value: float,
    influence: Influence,
    scale: Scale,
    top: float = 1.0,
) -> Spread:
    """The spread of a statistic, from its calls' influences."""
    pieces = (
        (influence(scores, row == 0), sizes, clusters)
        for row, each in enumerate(tally.by_outcome)
        for scores, sizes, clusters in each.pieces()
    )
    return spread_of(value, pieces, scale, top)


def metric_rows(rows: dict[str, tuple[float, float, float]], n: int) -> dict[str, Any]:
    """Named (value, low, high) triples in the shape of a metrics table."""
    value, low, high = np.array(list(rows.values()), dtype=float).T
    sizes = np.full(len(rows), n)
    return {"metric": list(rows), "value": value, "ci_low": low, "ci_high": high, "n": sizes}
