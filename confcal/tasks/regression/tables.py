"""Regression's tables, whose size does not grow with the run."""

from typing import Any

import numpy as np
import pandas as pd

from confcal.core import columns
from confcal.core.columns import Table
from confcal.core.grouping import By, per_group
from confcal.tasks.shared.cloud import cloud, items, spans_magnitudes

_BINS = 40


def against_truth(calls: Table, *, by: By = None) -> pd.DataFrame:
    """Where do predictions leave the truth? Up to 600 points: `truth`, `prediction`, `n`.

    Neighbouring items share a point, at their mean.

    >>> from confcal.tasks.regression import score
    >>> against_truth(score(pd.DataFrame({"truth": [1, 1, 5], "prediction": [2, 2, 4]})))
       truth  prediction  n
    0    1.0         2.0  2
    1    5.0         4.0  1
    """

    def points(part: pd.DataFrame) -> pd.DataFrame:
        true, given, sizes = items(part, part["error"].notna().to_numpy(), "truth", "prediction")
        return cloud(true, given, sizes, 0, spans_magnitudes(true, given)).drop(columns="kind")

    return per_group(columns.as_frame(calls), by, points)


def residuals(calls: Table, *, by: By = None) -> pd.DataFrame:
    """How are the errors spread? A histogram of prediction − truth: `low`, `high`, `n`.

    A bin holds `low` and not `high`. Equal bins cover the middle 98% or more, and errors beyond
    them share a bin at each end, whose outer edge is null.

    >>> from confcal.tasks.regression import score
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
