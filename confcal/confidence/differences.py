"""Do slices differ in a rate by more than chance, and which of them fall short of the rest?"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from confcal.confidence.tally import Tally
from confcal.core import intervals
from confcal.core.arrays import Floats, divide


class Rates(NamedTuple):
    """A rate in each slice, and the evidence behind it."""

    value: Floats
    # The yes-or-no trials that it is worth, were its items independent; 0 leaves it untested.
    n: Floats
    # With clusters, a row each: its variance, how many equal clusters it has, and their size.
    clusters: Floats | None = None


def compared(rates: Rates, overlap: float) -> tuple[float, Floats]:
    """The p-value that the slices are all alike, and each one's that it is lower than the rest.

    The first adds up every slice's evidence, so it can be small when none of the others is.
    """
    tested = (rates.n > 0) & ~np.isnan(rates.value)
    if rates.clusters is not None:
        tested &= ~np.isnan(rates.clusters[0])
    lower = np.full(len(tested), np.nan)
    value, n = rates.value[tested], rates.n[tested]
    if len(value) < 2 or not value.any() or (value == 1).all():
        return np.nan, lower
    clusters = None if rates.clusters is None else rates.clusters[:, tested]
    sizes = n if clusters is None else n / _inflation(value, n, clusters)
    others, hits = sizes.sum() - sizes, value * sizes
    rest = np.clip((hits.sum() - hits) / others, 0, 1)
    tails = _tails(value, sizes, rest, clusters)
    # One slice that stands far above the others does not make each of them a weak one.
    order = np.argsort(value)
    median = value[order][sizes[order].cumsum()[:-1].searchsorted(sizes + others / 2)]
    usual = np.minimum(rest, median)
    lower[tested] = np.where(value < usual, _tails(value, sizes, usual, clusters), 1.0)
    squares = special.ndtri(tails) ** 2 @ (others / sizes.sum())
    together = special.chdtrc(max(1.0, (len(value) - 1) / overlap), squares / overlap)
    # The sum dilutes one odd slice among many, so the oddest gets half of the risk.
    return min(1.0, 2 * together, 2 * 2 * len(value) * tails.min()), lower


def _inflation(value: Floats, n: Floats, clusters: Floats) -> Floats:
    """How much clusters inflate each slice's variance: by its own showing, or as is usual.

    A slice of few clusters often lacks the rare bad one, and so looks steadier than it is.
    """
    variance, worth, size = clusters
    common = np.average(value, weights=n)
    own = variance * n / (common * (1 - common))
    correlation = divide((own - 1) @ (worth - 1), (size - 1) @ (worth - 1))
    return np.fmax(np.fmax(1, own), 1 + np.clip(correlation, 0, 1) * (size - 1))


def _tails(value: Floats, sizes: Floats, rest: Floats, clusters: Floats | None) -> Floats:
    """The chance of each rate lying so far to its side of `rest`, the other slices' rate."""
    others = sizes.sum() - sizes
    sides = np.array([value * sizes, sizes, rest * others, others])
    tails = np.minimum(0.5, intervals.p_lower(*np.where(value < rest, sides, sides[[2, 3, 0, 1]])))
    if clusters is None:
        return tails
    # The variances are only estimated: the usual one from all clusters, and its own from a few.
    own, theirs, degrees = clusters[0], rest * (1 - rest) / others, np.maximum(1, clusters[1] - 1)
    # Most clusters crowd at the nearer of 0 and 1, so there allow for one more like the rest.
    crowded = (value - rest) * (rest - 0.5) > 0
    own = own + crowded * ((value - rest) / clusters[1]) ** 2
    welch = divide((own + theirs) ** 2, own**2 / degrees + theirs**2 / (degrees.sum() - degrees))
    alone = special.stdtr(welch, -divide(abs(value - rest), np.sqrt(own + theirs)))
    return np.fmax(special.stdtr(degrees.sum(), special.ndtri(tails)), alone)


def overlap(tallies: Sequence[Tally]) -> float:
    """How many slices move as one because they share clusters that the others lack; at least 1.

    This is Box's correction to a sum of squares, were a cluster's items wholly alike.
    """
    tallies = [each for each in tallies if each.n]
    if len(tallies) < 3 or not tallies[0].clustered:
        return 1.0
    from scipy import sparse

    entries = [
        (each.sizes(), np.full(len(each.scores), row), each.clusters)
        for row, tally in enumerate(tallies)
        for each in tally.by_outcome
    ]
    sizes, rows, columns = map(np.concatenate, zip(*entries, strict=True))
    cells = sparse.csr_array((sizes.astype(float), (rows, columns)))
    cells = sparse.csr_array(cells.multiply((cells**2).sum(axis=1)[:, None] ** -0.5))
    # Either product has the same sum of squares, and the smaller is the cheaper.
    cosines = cells @ cells.T if len(tallies) < cells.shape[1] else cells.T @ cells
    means = cells @ cells.sum(axis=0) / len(tallies)
    centred = (cosines**2).sum() - 2 * len(tallies) * (means**2).sum() + means.sum() ** 2
    return max(1.0, centred / (len(tallies) - 1))
