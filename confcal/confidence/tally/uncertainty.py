"""How much evidence stands behind a rate or a mean that is read from a tally."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from confcal.confidence.tally import Tally
from confcal.core import intervals
from confcal.core.arrays import Floats, divide
from confcal.core.estimates import Scale, Spread, spread_of

# A rate's hits and the calls they are out of, from counts with a row per pile. Three more rows
# hold each pile's calls at any score, for the rates that are out of those.
Rate = Callable[[Any], tuple[Any, Any]]


def precision(counts: Any) -> tuple[Any, Any]:
    """Correct calls, out of all."""
    return counts[0], counts[0] + counts[1] + counts[2]


def moments(
    tally: Tally, lows: Floats, rates: Sequence[Rate], *, cumulative: bool
) -> list[Floats | None]:
    """For each rate, `cluster_moments` at each of the ascending `lows`; None without clusters.

    A rate covers the calls from one low to the next or, if cumulative, all from that low up.
    """
    if not tally.clustered:
        return [None] * len(rates)

    def summed(counts: Floats) -> Floats:
        return np.array([intervals.cluster_sums(*rate(counts)) for rate in rates])

    totals = next(tally.by_cluster(np.array([-np.inf])))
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


def effective(hits: Any, n: Any, moments: Floats | None, tail: float) -> tuple[Any, Any]:
    """The counts of independent calls that would carry the same evidence."""
    if moments is None:
        return hits, n
    share = divide(hits, n)
    size = intervals.effective_size(share, n, *moments, tail)  # type: ignore[call-arg]
    return share * size, size


def bounds(hits: Any, n: Any, moments: Floats | None) -> tuple[Any, Any]:
    """The 95% interval of hits / n."""
    return intervals.clopper_pearson(*effective(hits, n, moments, intervals.ALPHA / 2))


def mean_spread(
    tally: Tally,
    value: float,
    influence: Callable[[Floats, bool], Floats],
    scale: Scale,
    top: float = 1.0,
) -> Spread:
    """The spread of a statistic, given each call's influence from its score and if it is right."""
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
