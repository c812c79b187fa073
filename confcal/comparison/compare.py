"""`cc.compare`, for calls tables and for files."""

from pathlib import Path
from typing import Any

import pandas as pd

from confcal.comparison import metrics, pairing
from confcal.comparison.analyse import analyse_change
from confcal.comparison.metrics import Gate, Release
from confcal.core import columns, grouping
from confcal.core.calls import PART_OF, outcome_codes, usual_cluster
from confcal.core.errors import InputError
from confcal.core.grouping import By
from confcal.core.memory import recall


def compare(
    old: Any,
    new: Any,
    *,
    task: str | None = None,
    by: By = None,
    cluster: str | None = None,
    threshold: float | None = None,
    lower_is_surer: bool = False,
    **options: Any,
) -> pd.DataFrame:
    """How does each figure of the new release differ from the old one's?

    Takes two calls tables, which remember their `task`, or two paths with any run settings.
    Columns: `metric`, `old`, `new`, `difference`, its 95% interval, `p_value`, `z`, `verdict` and
    `paired`. With `by` there are rows for each slice of the new run.

    >>> from confcal import calls
    >>> old = pd.DataFrame({"id": range(12), "correct": [True] * 3 + [False] * 9})
    >>> new = old.assign(correct=[True] * 11 + [False])
    >>> compare(calls(old), calls(new))[["metric", "difference", "p_value", "verdict"]].head(1)
         metric  difference   p_value verdict
    0  accuracy    0.666667  0.007812  better
    """
    if isinstance(old, str | Path):
        options |= {"task": task, "by": by, "cluster": cluster, "threshold": threshold}
        tables = analyse_change(old, new, lower_is_surer=lower_is_surer, **options)
        return tables.get("slice_comparison", tables["comparison"])
    if options:
        raise InputError(f"{next(iter(options))}= applies to files; these calls are scored already")
    old, new = columns.as_frame(old), columns.as_frame(new)
    named = {task} if task else {name for each in (old, new) if (name := recall(each, "task"))}
    if len(named) > 1:
        raise InputError(f"these calls are of different tasks ({' and '.join(sorted(named))})")
    if not named and PART_OF not in new and ("truth" in new or "der" in new):
        raise InputError("these calls no longer say their task; name it, as in task='key'")
    cluster = cluster or usual_cluster(new)
    before, after = (_release(each, [*grouping.names(by), cluster]) for each in (old, new))
    pairs = pairing.pair(before.calls, after.calls)
    how: dict[str, Any] = {"task": next(iter(named), None), "cluster": cluster}
    how["gates"] = [Gate(threshold, -1.0 if lower_is_surer else 1.0)] * 2
    if not grouping.names(by):
        return metrics.compare_releases(before, after, pairs, **how)
    if pairs.why_not:
        raise InputError(f"slices are compared on paired items, but {pairs.why_not}")
    return metrics.compare_slices(before, after, pairs, by, **how)


def _release(calls: pd.DataFrame, keys: list[str | None]) -> Release:
    """Calls as a release; words or turns alone stand for the items that they are part of."""
    outcome_codes(calls)
    if PART_OF not in calls:
        return Release(calls)
    items = calls[list(dict.fromkeys([PART_OF, *filter(None, keys)]))].drop_duplicates(PART_OF)
    return Release(items.assign(id=items[PART_OF]), calls)
