"""What a task need not state: how its verdicts become calls, and how its metrics are estimated."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from confcal.core import columns
from confcal.core.blanks import Missing, settled
from confcal.core.calls import calls
from confcal.core.columns import Table
from confcal.core.errors import InputError
from confcal.core.estimates import Estimate, accuracy, ratio, share, spurious_rate, with_truth
from confcal.core.ids import Id
from confcal.core.labels import Metric
from confcal.core.memory import remember
from confcal.tasks.shared.truths import standing

if TYPE_CHECKING:
    from confcal.tasks.task import Task

_OF_OUTCOMES = {"accuracy": accuracy, "spurious_rate": spurious_rate}


def calls_from_verdicts(
    task: "Task",
    table: Table,
    *,
    confidence: str | None = None,
    has_truth: str | None = None,
    id: Id = None,
    count: str | None = None,
    blank_truth: str | None = None,
    missing: Missing = (),
    na_is_label: bool = False,
    **own: Any,
) -> pd.DataFrame:
    """Calls from a `score` that only adds columns: `correct`, and any that its metrics average."""
    roles = [role for role in ("truth", "prediction") if role in task.options]
    named = {role: own.get(role, task.options[role].default) for role in roles}
    cells = [confidence or "confidence"]
    frame = settled(table, missing, na_is_label, labels=[*named.values()], others=cells)
    sides = {role: columns.find(frame, name) for role, name in named.items()}
    scored = task.score(frame.copy(deep=False), **own | {k: x.name for k, x in sides.items()})
    if "correct" not in getattr(scored, "columns", ()) or not scored.index.equals(frame.index):
        raise InputError(f"the {task.name} task must give back every row, with a column 'correct'")
    truths = sides.get("truth", scored["correct"])
    never = np.zeros(len(frame), dtype=bool)
    blank = columns.label_codes(truths)[0] < 0 if "truth" in sides else never
    stated, none = standing(
        frame, truths, blank=blank, none=never, has_truth=has_truth, blank_truth=blank_truth
    )
    # Whatever was worked out for a row with no true answer means nothing.
    figures = [name for name in ("correct", *task.metrics) if name in scored]
    scored = scored.assign(**{name: scored[name].where(stated) for name in figures}, **sides)
    if not stated.all() or "has_truth" in scored:
        scored["has_truth"] = np.where(stated | none, stated, np.nan)
    judged = calls(scored, confidence=confidence, id=id, count=count, na_is_label=True)
    return remember(judged, task=task.name)


def column_means(table: pd.DataFrame, metrics: Mapping[str, Metric]) -> dict[str, Estimate]:
    """An estimate of each metric."""
    return {
        name: _OF_OUTCOMES[name](table) if name in _OF_OUTCOMES else _mean(table, name, metric)
        for name, metric in metrics.items()
    }


def _mean(table: pd.DataFrame, name: str, metric: Metric) -> Estimate:
    column = columns.find(table, name)
    values = columns.numbers(column)
    counted = ~np.isnan(values)
    # Otherwise a detector could raise its mean by giving no answer on the hard items.
    if metric.rests_on == "truths" and (blank := with_truth(table) & ~counted).any():
        remedy = "score every item that has a truth, or give the Metric rests_on='answers'"
        columns.reject(column, blank, f"would drop out of the mean; {remedy}")
    if metric.average == "share":
        if (other := counted & (values != 0) & (values != 1)).any():
            columns.reject(column, other, "is neither true nor false, as a share needs")
        return share(table, values == 1, counted)
    if metric.top is None:
        return replace(ratio(table, values, scale="real", counted=counted), top=np.inf)
    if (outside := counted & ((values < 0) | (values > metric.top))).any():
        columns.reject(column, outside, f"is outside the metric's scale of 0 to {metric.top:g}")
    return replace(ratio(table, values, scale="bounded", counted=counted), top=metric.top)
