"""The estimates of a task that states none: each metric is the mean of a column of its calls."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from confcal.core import columns
from confcal.core.estimates import Estimate, accuracy, ratio, share, spurious_rate, with_truth
from confcal.core.labels import Metric
from confcal.tasks.shared.truths import matched

_OF_OUTCOMES = {"accuracy": accuracy, "spurious_rate": spurious_rate}


def column_means(calls: pd.DataFrame, metrics: Mapping[str, Metric]) -> dict[str, Estimate]:
    """An estimate of each metric."""
    return {
        name: _OF_OUTCOMES[name](calls) if name in _OF_OUTCOMES else _mean(calls, name, metric)
        for name, metric in metrics.items()
    }


def _mean(calls: pd.DataFrame, name: str, metric: Metric) -> Estimate:
    column = columns.find(calls, name)
    values = columns.numbers(column)
    counted = ~np.isnan(values) & matched(calls)
    # Otherwise a detector could raise its mean by giving no answer on the hard items.
    if metric.rests_on == "truths" and (blank := with_truth(calls) & ~counted).any():
        remedy = "score every item that has a truth, or give the Metric rests_on='answers'"
        columns.reject(column, blank, f"would drop out of the mean; {remedy}")
    if metric.average == "share":
        if (other := counted & (values != 0) & (values != 1)).any():
            columns.reject(column, other, "is neither true nor false, as a share needs")
        return share(calls, values == 1, counted)
    if metric.top is None:
        return replace(ratio(calls, values, scale="real", counted=counted), top=np.inf)
    if (outside := counted & ((values < 0) | (values > metric.top))).any():
        columns.reject(column, outside, f"is outside the metric's scale of 0 to {metric.top:g}")
    return replace(ratio(calls, values, scale="bounded", counted=counted), top=metric.top)
