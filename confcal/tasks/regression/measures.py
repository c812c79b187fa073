"""Regression's metrics: means of the errors, plain and scaled."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from confcal.core.arrays import Bools, Floats, divide
from confcal.core.calls import MISSED, UNJUDGED, outcome_codes, weights
from confcal.core.estimates import Estimate, accuracy, ratio, share, total
from confcal.core.labels import Metric

_error = partial(Metric, rests_on="answers")
METRICS = {
    "mae": _error("Mean absolute error", "number", "lower", "How far off a prediction is."),
    "mse": _error("Mean squared error", "number", "lower", "The mean of the errors' squares."),
    "rmse": _error(
        "Root mean squared error", "number", "lower", "Like MAE, with large errors weighing more."
    ),
    "bias": _error("Bias", "number", None, "Mean of prediction minus truth; above 0 is too high."),
    "mape": _error(
        "MAPE", "percent", "lower", "Mean error as a share of the truth; undefined if one is 0."
    ),
    "mape_nonzero": _error(
        "MAPE, non-zero truths only", "percent", "lower", "MAPE without the truths that are 0."
    ),
    "mase": _error(
        "MASE",
        "number",
        "lower",
        "Error over a naive forecast's on the history, averaged over series; 1 is level with it.",
    ),
    "mase_scalable": _error(
        "MASE, scalable series only",
        "number",
        "lower",
        "MASE without the series whose history is absent, too short or unchanging.",
    ),
    "accuracy": Metric(
        "Within tolerance",
        "percent",
        "higher",
        "How often a truth is predicted closely enough.",
        average="share",
    ),
    "missed_rate": Metric(
        "No prediction",
        "percent",
        "lower",
        "How often a truth gets no prediction.",
        average="share",
    ),
}


def _mean(calls: pd.DataFrame, values: Floats, rows: Bools, weight: Any = None) -> Estimate:
    """The mean of sizes over `rows`, with no interval where its variance would overflow."""
    with np.errstate(over="ignore", invalid="ignore"):
        sums = (values, None) if weight is None else (values * weight, weight)
        mean = ratio(calls, *sums, scale="positive", counted=rows)
    # No influence is larger than the mean, and an interval takes them to the fourth power.
    if mean.value > 1e70:
        return _bare(mean.value if np.isfinite(mean.value) else np.nan, rows)
    return mean


def _bare(value: float, rows: Bools) -> Estimate:
    return Estimate(value, partial(np.zeros, len(rows)), rows, "exact")


def _undefined(calls: pd.DataFrame) -> Estimate:
    return _bare(np.nan, np.zeros(len(calls), dtype=bool))


def _relative(
    calls: pd.DataFrame, size: Floats, unit: Floats, rows: Bools, weight: Any = None
) -> tuple[Estimate, Estimate]:
    """Mean |size / unit|: null if any of `rows` has no unit, and then over those that have one."""
    parts = np.abs(unit)
    usable = rows & (parts > 0)
    with np.errstate(all="ignore"):
        mean = _mean(calls, np.divide(size, parts, out=parts), usable, weight)
    return _undefined(calls) if total(calls, rows & ~usable) else mean, mean


def estimates(calls: pd.DataFrame) -> dict[str, Estimate]:
    """Mean errors over the items with both a truth and a prediction."""
    true, error, size = (
        calls[name].to_numpy(dtype=float) for name in ("truth", "error", "absolute_error")
    )
    both = ~np.isnan(error)
    mae, mse = _mean(calls, size, both), _mean(calls, error * error, both)
    bias = ratio(calls, error, scale="real", counted=both)
    root = np.sqrt(mse.value)
    found = {
        "mae": mae,
        "mse": mse,
        "rmse": mse.through(root, 0.5 / root if root else 0.0),
        "bias": _bare(bias.value, both) if mae.scale == "exact" else replace(bias, top=np.inf),
    }
    found["mape"], found["mape_nonzero"] = _relative(calls, size, true, both)
    found["mase"] = found["mase_scalable"] = _undefined(calls)
    if "naive_error" in calls:
        weight = None
        if "series" in calls:
            # Each series weighs 1 in all, so its rows' influences sum to that of one more series.
            codes, sizes = calls["series"].astype("category").array.codes, weights(calls)
            lengths = np.bincount(codes, both if sizes is None else both * sizes)
            weight = np.nan_to_num(divide(1.0, lengths))[codes]
        naive = calls["naive_error"].to_numpy(dtype=float)
        found["mase"], found["mase_scalable"] = _relative(calls, size, naive, both, weight)
    outcomes = outcome_codes(calls)
    # Without a tolerance only the misses are judged, and they alone would make this 0.
    unruled = (both & (outcomes == UNJUDGED)).any()
    found["accuracy"] = _undefined(calls) if unruled else accuracy(calls)
    found["missed_rate"] = share(calls, outcomes == MISSED, ~np.isnan(true))
    return found
