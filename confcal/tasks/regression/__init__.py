"""Regression and forecasting: the size of the errors, and right within a stated tolerance."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from confcal.core import columns
from confcal.core.arrays import Bools, Floats, divide
from confcal.core.blanks import Missing, settled
from confcal.core.calls import (
    MISSED,
    UNJUDGED,
    assemble,
    judge,
    outcome_codes,
    usual_cluster,
    weights,
)
from confcal.core.errors import InputError
from confcal.core.estimates import Estimate, accuracy, metrics_table, ratio, share, total
from confcal.core.grouping import By, per_group
from confcal.core.ids import Id, item_ids
from confcal.core.labels import Metric
from confcal.tasks.regression.history import scales, series_of, values
from confcal.tasks.regression.report import against_truth, describe, exhibits, residuals
from confcal.tasks.regression.sections import SECTIONS
from confcal.tasks.shared.truths import matched
from confcal.tasks.task import Scored, Task

__all__ = ["TASK", "against_truth", "estimates", "examine", "metrics", "residuals", "score"]

METRICS = {
    "mae": Metric(
        "Mean absolute error", "number", "lower", "How far off a prediction is.", rests_on="answers"
    ),
    "mse": Metric(
        "Mean squared error",
        "number",
        "lower",
        "The mean of the errors' squares.",
        rests_on="answers",
    ),
    "rmse": Metric(
        "Root mean squared error",
        "number",
        "lower",
        "Like MAE, with large errors weighing more.",
        rests_on="answers",
    ),
    "bias": Metric(
        "Bias",
        "number",
        None,
        "Mean of prediction minus truth; above 0 is too high.",
        rests_on="answers",
    ),
    "mape": Metric(
        "MAPE",
        "percent",
        "lower",
        "Mean error as a share of the truth; undefined if one is 0.",
        rests_on="answers",
    ),
    "mape_nonzero": Metric(
        "MAPE, non-zero truths only",
        "percent",
        "lower",
        "MAPE without the truths that are 0.",
        rests_on="answers",
    ),
    "mase": Metric(
        "MASE",
        "number",
        "lower",
        "Error over a naive forecast's on the history, averaged over series; 1 is level with it.",
        rests_on="answers",
    ),
    "mase_scalable": Metric(
        "MASE, scalable series only",
        "number",
        "lower",
        "MASE without the series whose history is absent, too short or unchanging.",
        rests_on="answers",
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


def score(
    frame: Any,
    *,
    truth: str = "truth",
    prediction: str = "prediction",
    confidence: str | None = None,
    id: Id = None,
    count: str | None = None,
    tolerance: float | None = None,
    history: Any = None,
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
    for name, numbers in (("truth", true), ("prediction", given)):
        # pandas copies a shared column before either side writes to it, but not a bare array.
        same = read[name].dtype == np.float64 and inside.all()
        own[name] = read[name] if same else numbers.copy()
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


def metrics(
    calls: Any, *, by: By = None, cluster: str | None = None, intervals: bool = True
) -> pd.DataFrame:
    """How large are the errors? Each metric with its 95% interval.

    Without `cluster`, the intervals of a run or group with several series are clustered by series.

    >>> run = pd.DataFrame({"truth": [16, 26], "prediction": [15, 28]})
    >>> past = pd.DataFrame({"truth": [10, 20, 12, 22, 14, 24]})
    >>> metrics(score(run, history=past, season=2)).set_index("metric").value[["mae", "mase"]]
    metric
    mae     1.50
    mase    0.75
    Name: value, dtype: float64
    """

    def rows(part: pd.DataFrame) -> pd.DataFrame:
        return metrics_table(
            part, estimates, cluster=cluster or usual_cluster(part), intervals=intervals
        )

    return per_group(columns.as_frame(calls), by, rows)


def examine(frame: Any, *, cluster: str | None = None, **options: Any) -> Scored:
    """The calls, the predictions against the truth, and the spread of the errors."""
    return exhibits(score(frame, **options))


def _rule(options: Mapping[str, Any], scored: Scored) -> str | None:
    return f"it is off by at most {options['tolerance']:g}" if "tolerance" in options else None


TASK = Task(
    "regression",
    score,
    METRICS,
    estimator=estimates,
    examiner=examine,
    finding=describe,
    rule=_rule,
    how_to_judge="Say how close is close enough with --tolerance.",
    item_figure="absolute_error",
    error_size="absolute_error",
    sections=SECTIONS,
)
