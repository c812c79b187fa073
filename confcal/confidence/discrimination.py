"""Does a right answer outscore a wrong one? AUROC, its interval and the ROC curve."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from confcal.confidence.tally import Tally, uncertainty
from confcal.confidence.tally.tables import Calls, analysed
from confcal.core import intervals
from confcal.core.arrays import Bools, Floats, Ints, divide, inner
from confcal.core.grouping import By


@dataclass(frozen=True)
class Auroc:
    """The area, and what its interval needs."""

    value: float
    right: int
    wrong: int
    se: float = np.nan
    # With clusters: their degrees of freedom, and how much they inflate the variance.
    degrees: float | None = None
    inflation: float = 1.0

    def variance_at(self, area: float) -> float:
        """Newcombe's variance, were this the true area."""
        lean = (1 - area) / (2 - area) + area / (1 + area)
        pairs, half = self.right * self.wrong, (self.right + self.wrong) / 2
        return self.inflation * area * (1 - area) * (1 + (half - 1) * lean) / pairs

    def bounds(self) -> tuple[float, float]:
        """The outer bounds of the logit and Newcombe 95% intervals."""
        area = self.value
        if np.isnan(area * self.inflation):
            return np.nan, np.nan
        # This takes 0.15 s, which a run with no confidences is spared.
        from scipy.optimize import brentq

        degrees = min(self.right, self.wrong) - 1 if self.degrees is None else self.degrees
        t = float(intervals.t_quantile(degrees, intervals.ALPHA / 2))
        z = float(special.ndtri(intervals.ALPHA / 2)) if self.degrees is None else t

        def outside(theta: float) -> float:
            return (area - theta) ** 2 - z * z * self.variance_at(theta)

        # An area of 0 or 1 is itself a root, so the search starts just inside it.
        inside = min(max(area, 1e-15), 1 - 1e-15)
        low, high = (
            brentq(outside, inside, end, xtol=1e-14)
            if area != end and outside(inside) < 0
            else area
            for end in (0.0, 1.0)
        )
        if self.se > 0 and 0 < area < 1:
            reach = t * self.se / (area * (1 - area))
            low = min(low, special.expit(special.logit(area) - reach))
            high = max(high, special.expit(special.logit(area) + reach))
        return low, high


def auroc(tally: Tally) -> Auroc:
    """Correct against wrong calls in a two-sided tally, with DeLong's standard error."""
    m, n = int(tally.counts[0]), int(tally.counts[1])
    if not m or not n:
        return Auroc(np.nan, m, n)

    def sums(_: Floats, under: Ints) -> list[float]:
        right, wrong = under[:2].astype(float)
        moments = []
        for own, other in ((right, wrong), (wrong, right)):
            # Twice the midrank is whole; centring it on the block keeps the squares precise.
            places, sizes = other[1:] + other[:-1], own[1:] - own[:-1]
            size, total = own[-1] - own[0], inner(sizes, places)
            places -= total / max(size, 1)
            moments += [size, total, inner(sizes * places, places)]
        return moments

    blocks = np.array(tally.scan(sums)).T
    variance = 0.0
    for (sizes, totals, squares), own, other in ((blocks[:3], m, n), (blocks[3:], n, m)):
        between = inner(sizes, (totals / np.maximum(sizes, 1) - totals.sum() / own) ** 2)
        variance += divide(squares.sum() + between, 4.0 * other**2 * own * (own - 1))
    plain = Auroc(float(blocks[1].sum() / (2.0 * m * n)), m, n, float(np.sqrt(variance)))
    return _clustered(tally, plain) if tally.clustered else plain


def influence(tally: Tally, area: float, scores: Floats, right: bool) -> Floats:
    """How far one correct or wrong call at each score moves the area."""
    m, n = tally.counts[:2]
    if right:
        return (tally.by_outcome[1].midrank(scores) / n - area) / m
    return (1 - tally.by_outcome[0].midrank(scores) / m - area) / n


def auroc_influence(
    tally: Tally, area: float, scores: Floats, right: Bools, wrong: Bools
) -> Floats:
    """How far each row of the table that was tallied moves the area; 0 where that is null."""
    if np.isnan(area):
        return np.zeros(len(scores))
    return uncertainty.by_row(partial(influence, tally, area), scores, right, wrong)


def _clustered(tally: Tally, plain: Auroc) -> Auroc:
    moves = partial(influence, tally, plain.value)
    variance = uncertainty.mean_spread(tally, plain.value, moves, "real").variance
    degrees = min(map(intervals.effective_clusters, tally.cluster_counts()[:2])) - 1
    inflation = np.nan if np.isnan(variance) else np.fmax(1.0, divide(variance, plain.se**2))
    return Auroc(plain.value, plain.right, plain.wrong, np.sqrt(variance), degrees, inflation)


def auroc_row(area: Auroc) -> dict[str, Any]:
    """One row of the discrimination table."""
    low, high = area.bounds()
    row = {"auroc": area.value, "se": area.se, "ci_low": low, "ci_high": high}
    row |= {"n_correct": area.right, "n_wrong": area.wrong}
    return {name: np.array([value]) for name, value in row.items()}


def discrimination(
    calls: Calls,
    *,
    by: By = None,
    cluster: str | None = None,
    include_spurious: bool = False,
    lower_is_surer: bool | None = None,
) -> pd.DataFrame:
    """How often does a correct call outscore a wrong one, ties counting half?

    Columns: `auroc`, `se` (DeLong), `ci_low`, `ci_high`, `n_correct`, `n_wrong`. Null when
    either side is empty. A reversed confidence scores under 0.5 and is never flipped.

    >>> outcomes = ["correct", "wrong", "correct", "wrong"]
    >>> calls = pd.DataFrame({"confidence": [0.9, 0.7, 0.7, 0.2], "outcome": outcomes})
    >>> discrimination(calls)[["auroc", "n_correct", "n_wrong"]]
       auroc  n_correct  n_wrong
    0  0.875          2        2
    """

    def rows(tally: Tally) -> dict[str, Any]:
        return auroc_row(auroc(tally.two_sided(include_spurious)))

    return analysed(rows, calls, by, cluster, lower_is_surer)


def landmarks(tally: Tally, points: int) -> Floats:
    """About this many scores that trace a curve, which for a binary run has detail at any FPR."""
    scores = tally.landmarks(max(points, 4))
    negatives = Tally(tally.by_outcome[1:], tally.aside)
    if not (tally.binary and negatives.n):
        return scores
    flagged = np.geomspace(1, negatives.n, points // 4 + 1).round()
    # The loosest gate that flags no negative at all sits just above the highest of them.
    clear = tally.under(negatives.at([negatives.n - 1]), "right").sum()
    ends = tally.at([min(clear, tally.n - 1)])
    return np.unique(np.concatenate([scores, negatives.at(negatives.n - flagged), ends]))


def stations(tally: Tally, points: int | None) -> tuple[Floats, Ints]:
    """Every distinct score or only the `landmarks`, and each outcome's calls under them."""
    if points is None:
        return tally.distinct()
    scores = landmarks(tally, points)
    return scores, tally.under(scores)


def roc(
    calls: Calls,
    *,
    by: By = None,
    include_spurious: bool = False,
    points: int | None = None,
    lower_is_surer: bool | None = None,
) -> pd.DataFrame:
    """What share of correct calls (`tpr`) and of wrong ones (`fpr`) does each threshold keep?

    It runs from keeping nothing (a null `threshold`) to keeping all, through every distinct
    confidence or about `points` of them. It is empty when either side is.
    """

    def rows(tally: Tally) -> dict[str, Any]:
        tally = tally.two_sided(include_spurious)
        if not tally.counts[:2].all():
            return {name: np.empty(0) for name in ("threshold", "fpr", "tpr")}
        scores, under = stations(tally, points)
        tpr, fpr = ((tally.counts[:2, None] - under[:2]) / tally.counts[:2, None])[:, ::-1]
        return {
            "threshold": np.append(np.nan, tally.confidence(scores[::-1])),
            "fpr": np.append(0.0, fpr),
            "tpr": np.append(0.0, tpr),
        }

    return analysed(rows, calls, by, None, lower_is_surer)
