"""Each prediction's error and its verdict within a tolerance, and the tables of those errors."""

from typing import Any

import numpy as np
import pandas as pd

from confcal.core import columns
from confcal.core.arrays import Floats, Ints
from confcal.core.blanks import Missing, settled
from confcal.core.calls import assemble, judge
from confcal.core.columns import Table
from confcal.core.errors import InputError
from confcal.core.grouping import By, per_group
from confcal.core.ids import Id, item_ids
from confcal.core.spread import Spread, spread
from confcal.tasks.regression.history import scales, series_of, values
from confcal.tasks.shared.tables import cloud, items, quantiles
from confcal.tasks.shared.truths import matched

_BINS = 40


def score(
    frame: Table,
    *,
    truth: str = "truth",
    prediction: str = "prediction",
    confidence: str | None = None,
    id: Id = None,
    count: str | None = None,
    tolerance: float | None = None,
    history: Table | None = None,
    series: str | None = None,
    season: int = 1,
    missing: Missing = (),
    na_is_label: bool = False,
) -> pd.DataFrame:
    """How far off is each prediction? Calls with `error` (prediction − truth), `absolute_error`.

    An item is correct within `tolerance`, and unjudged without one. `history` is a table in time
    order with the same `truth` and `series` columns; it adds `naive_error`, the mean error there
    of repeating the value `season` steps back. Several series are clusters to every interval.

    >>> run = pd.DataFrame({"truth": [10, 20], "prediction": [10.5, 17]})
    >>> score(run, tolerance=1)[["outcome", "error", "absolute_error"]]
       outcome  error  absolute_error
    0  correct    0.5             0.5
    1    wrong   -3.0             3.0
    """
    if tolerance is not None and not 0 <= tolerance < np.inf:
        raise InputError(f"--tolerance is the largest error allowed, from 0 up, not {tolerance:g}")
    if not (season >= 1 and season % 1 == 0):
        raise InputError(f"--season is a whole number of steps from 1 up, not {season}")
    if history is None and season != 1:
        raise InputError("--season applies to MASE, which needs --history")
    cells = [truth, prediction, confidence or "confidence"]
    frame = settled(frame, missing, na_is_label, others=cells)
    read = {"truth": columns.find(frame, truth), "prediction": columns.find(frame, prediction)}
    true, given = map(values, read.values())
    true = true if (inside := matched(frame)).all() else np.where(inside, true, np.nan)
    error = given - true
    size, answered, known = np.abs(error), ~np.isnan(given), ~np.isnan(true)
    own: dict[str, Any] = {}
    # Scaling several series as one would be wrong, so with a history `series` need not be named.
    used = series is not None or history is not None
    if used and (names := columns.optional(frame, series, "series")) is not None:
        series, own["series"] = str(names.name), series_of(names)
        ids = item_ids(frame, id, distinct=False)
        if ids is not None and ids.name == names.name:
            own, read["id"] = {"id": ids, **own}, ids
        read["series"] = names
    if tolerance is None:
        outcome = judge(answered, answered=answered, known=known & ~answered)
    else:
        # 1.1 − 1.0 is a shade over 0.1 in floats, so allow for the rounding of the two numbers.
        slack = np.finfo(float).eps * (np.abs(true) + np.abs(given)) if tolerance else 0.0
        outcome = judge(size <= tolerance + slack, answered=answered, known=known)
    # The numbers may be a view of the user's column, and would then follow their later edits.
    own |= {"truth": true.copy(), "prediction": given.copy()}
    own |= {"outcome": outcome, "error": error, "absolute_error": size}
    cut = False
    if history is not None:
        history = settled(history, missing, na_is_label, others=[truth])
        own["naive_error"], cut = scales(
            history, frame, true, truth, series, own.get("series"), int(season)
        )
    settings = {"series": "series" if "series" in own else None, "history": "cut" if cut else None}
    settings["tolerance"] = None if tolerance is None else repr(float(tolerance))
    return assemble(
        frame,
        own,
        task="regression",
        id=id,
        confidence=confidence,
        count=count,
        read=read,
        settings=settings,
    )


def scatter_scale(true: Floats, given: Floats, sizes: Ints) -> Spread:
    """One scale for truths and predictions, which ends before any that lie far beyond the rest."""
    if not len(true):
        return Spread(0, 1)
    # In a short run one item is over 2%, and must still be able to count as an outlier.
    tail = min(max(0.02, 1.25 / sizes.sum()), 0.25)
    bulk = quantiles(np.append(true, given), np.tile(sizes, 2), np.linspace(tail, 1 - tail, 200))
    scale = spread(bulk, bounded=False, crowd=0.25)
    low, high = scale.place([scale.least, scale.most])
    reach = (high - low) * (2 if scale.even else 0.5) or np.inf
    least, most = np.inf, -np.inf
    # A side at a time, since this is where a long run's memory peaks.
    for side in (true, given):
        places = scale.place(side)
        near = (places >= low - reach) & (places <= high + reach)
        least, most = side.min(initial=least, where=near), side.max(initial=most, where=near)
    return scale._replace(least=float(least), most=float(most))


def against_truth(calls: Table, *, by: By = None) -> pd.DataFrame:
    """Where do predictions leave the truth? Up to 600 points: `truth`, `prediction`, `n`.

    Neighbouring items share a point, at their mean.

    >>> against_truth(score(pd.DataFrame({"truth": [1, 1, 5], "prediction": [2, 2, 4]})))
       truth  prediction  n
    0    1.0         2.0  2
    1    5.0         4.0  1
    """

    def points(part: pd.DataFrame) -> pd.DataFrame:
        true, given, sizes = items(part, part["error"].notna().to_numpy(), "truth", "prediction")
        scale = scatter_scale(true, given, sizes)
        # Outliers on either side have a grid of their own, so that none is averaged with the rest.
        sides = [(x >= scale.least).astype(np.int8) + (x > scale.most) for x in (true, given)]
        table = cloud(true, given, sizes, 3 * sides[0] + sides[1], scale.pinned)
        return table.drop(columns="kind")

    return per_group(columns.as_frame(calls), by, points)


def residuals(calls: Table, *, by: By = None) -> pd.DataFrame:
    """How are the errors spread? A histogram of prediction − truth: `low`, `high`, `n`.

    A bin holds `low` and not `high`. Equal bins cover the middle 98% or more, and errors beyond
    them share a bin at each end, whose outer edge is null.

    >>> run = pd.DataFrame({"truth": [0, 0, 0], "prediction": [-20, 0, 20]})
    >>> residuals(score(run)).query("n > 0")
         low  high  n
    0  -22.5 -17.5  1
    4   -2.5   2.5  1
    8   17.5  22.5  1
    """

    def bins(part: pd.DataFrame) -> dict[str, Any]:
        errors, sizes = items(part, part["error"].notna().to_numpy(), "error")
        if not len(errors):
            return {"low": errors, "high": errors, "n": sizes}
        heavy = sizes if "count" in part else None
        low, high = np.quantile(errors, [0.01, 0.99], method="inverted_cdf", weights=heavy)
        wanted = np.clip(np.sqrt(sizes.sum()) * 2, 10, _BINS)
        rough = max((high - low) / wanted, max(-low, high) * 1e-6) or 1.0
        decade = 10 ** np.floor(np.log10(max(rough, 1e-300)))
        width = next(decade * step for step in (1, 2, 5, 10, 20) if decade * step >= rough)
        # Bins are centred on round numbers, so that exact predictions do not look too high.
        places = np.floor(errors / width + 0.5)
        first, last = np.floor(np.array([low, high]) / width + 0.5)
        n = np.bincount((places.clip(first - 1, last + 1) - first + 1).astype(int), sizes)
        n = np.pad(n, (0, int(last - first) + 3 - len(n))).astype(np.int64)
        edges = np.r_[np.nan, (np.arange(first, last + 2) - 0.5) * width, np.nan]
        kept = slice(0 if n[0] else 1, None if n[-1] else -1)
        return {"low": edges[:-1][kept], "high": edges[1:][kept], "n": n[kept]}

    return per_group(columns.as_frame(calls), by, bins)
