"""Precision against recall at every threshold, and the average precision."""

from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from confcal.confidence.discrimination import stations
from confcal.confidence.gate_sweep import rates_of, spurious_weight
from confcal.confidence.tally import Tally, uncertainty
from confcal.confidence.tally.tables import Calls, analysed
from confcal.core.arrays import Bools, Floats, divide, inner
from confcal.core.estimates import Estimate, Spread
from confcal.core.grouping import By


def precision_recall(
    calls: Calls,
    *,
    by: By = None,
    points: int | None = None,
    no_truth_share: float | None = None,
    lower_is_surer: bool | None = None,
) -> pd.DataFrame:
    """What `recall` does each `threshold` give, and at what `precision` and `fpr`?

    It runs from the strictest threshold to the loosest, through every distinct confidence or
    about `points` of them. `no_truth_share` is as for `price_gate`.

    >>> from confcal.tasks.binary import score
    >>> precision_recall(score([1, 0, 1], [0.9, 0.6, 0.3])).round(2)
       threshold  recall  precision  fpr
    0        0.9     0.5       1.00  0.0
    1        0.6     0.5       0.50  1.0
    2        0.3     1.0       0.67  1.0
    """

    def rows(tally: Tally) -> dict[str, Any]:
        scores, under = stations(tally, points)
        counts = [*(tally.counts[:, None] - under)[:, ::-1], *tally.counts]
        rates = rates_of(tally, spurious_weight(tally, no_truth_share))
        found = {name: divide(*rates[name](counts)) for name in ("recall", "precision", "fpr")}
        return {"threshold": tally.confidence(scores[::-1]), **found}

    return analysed(rows, calls, by, None, lower_is_surer)


def average_precision(tally: Tally, scores: Floats, right: Bools, erring: Bools) -> Estimate:
    """The mean, over the right answers, of the precision of a gate at each one's score.

    `scores`, `right` and `erring` describe the rows of the table that was tallied.
    """
    value, influence = _area(tally)
    moves = partial(uncertainty.by_row, influence, scores, right, erring)
    return Estimate(value, moves, right | erring, "bounded", mean_of=int(tally.counts[0]))


def average_precision_spread(tally: Tally) -> Spread:
    """The same with what its interval needs, from the tally alone."""
    found = uncertainty.mean_spread(tally, *_area(tally), "bounded")
    return replace(found, mean_of=int(tally.counts[0]))


def _area(tally: Tally) -> tuple[float, uncertainty.Influence]:
    steps, sizes, n = tally.by_outcome[0].scores, tally.by_outcome[0].sizes(), tally.counts[0]
    if not n or n == tally.n:
        return np.nan, lambda at, is_right: np.zeros(len(at))
    hits, kept = uncertainty.precision(tally.kept(steps))
    shares, pulls = hits / kept, sizes / kept
    value = inner(shares, sizes) / n

    @cache
    def changes(is_right: bool) -> Floats:
        # One more call changes the precision of every gate that keeps it.
        return np.append(0.0, (pulls * (is_right - shares)).cumsum())

    def influence(at: Floats, is_right: bool) -> Floats:
        places = steps.searchsorted(at, "right")
        moves = changes(is_right)[places]
        return (moves + shares[places - 1] - value if is_right else moves) / n

    return value, influence
