"""Whether the labelled rows can stand for the whole run, going by their confidences."""

from typing import NamedTuple

import numpy as np

from confcal.confidence.tally import Tally
from confcal.confidence.tally.sorted_scores import SortedScores, merge
from confcal.core import intervals
from confcal.core.arrays import Floats

# A gap matters once a gate would keep this much more, or less, of the labelled rows than of all.
MARGIN = 0.05
# The chance of a false alarm, and how many quantiles are compared.
LEVEL, CUTS = 0.002, 20


class Gap(NamedTuple):
    """The shares of the labelled rows, and of the others, that are less sure than a score."""

    score: float
    labelled: float
    unlabelled: float


def _sides(tally: Tally, low: float) -> Tally:
    """A tally of two parts from `low` up: the labelled rows, and the unlabelled ones."""
    *labelled, unlabelled = (each.starting_at(low) for each in (*tally.by_outcome, *tally.ungated))
    return Tally((merge(labelled), unlabelled), tally.aside)


def _quantiles(side: SortedScores) -> Floats:
    ranks = np.linspace(0, side.n - 1, CUTS).astype(np.int64)
    return side.scores[
        ranks if side.before is None else side.before.searchsorted(ranks, "right") - 1
    ]


def _worth(sides: Tally, cuts: Floats, tail: float) -> Floats:
    """What one row counts for at each cut, given that clusters may be labelled whole."""
    totals = sides.cluster_counts()
    n, kept, variances = sides.counts[:, None], np.zeros_like(totals), []
    for stretch in sides.by_cluster(cuts):
        kept += stretch
        moves = (kept - totals * kept.sum(axis=1, keepdims=True) / n) / n
        variances.append(((moves[0] - moves[1]) ** 2).sum())
    pooled = sides.under(cuts).sum(axis=0) / sides.n
    variance = np.array(variances[::-1]) / (1 / n).sum()
    worth = min(map(intervals.effective_clusters, totals))
    return intervals.effective_size(pooled, 1.0, variance, 2, worth, tail)


def gap(tally: Tally, low: float = -np.inf, level: float = LEVEL) -> Gap | None:
    """The widest gap, among the rows that score `low` or more, that is real and that matters."""
    if not tally.ungated or tally.ungated[-1].n <= tally.ungated[-1].under(low):
        return None
    sides = _sides(tally, low)
    n = sides.counts[:, None]
    if not n.all():
        return None
    # Each side's own quantiles, since either may be too small to show among those of both.
    cuts = np.union1d(*map(_quantiles, sides.by_outcome))
    under = sides.under(cuts)
    shares = under / n
    widths = np.abs(shares[0] - under.sum(axis=0) / sides.n)
    if widths.max() <= MARGIN:
        return None
    tail = level / (2 * len(cuts))
    sizes = n * (_worth(sides, cuts, tail) if tally.clustered else 1.0)
    hits = shares * sizes
    p = intervals.p_lower(hits, sizes, hits[::-1], sizes[::-1]).min(axis=0)
    widths = np.where(p <= tail, widths, 0.0)
    at = int(widths.argmax())
    return Gap(float(cuts[at]), *shares[:, at]) if widths[at] > MARGIN else None
