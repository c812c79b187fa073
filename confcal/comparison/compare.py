"""`cc.compare`: the table of differences alone."""

from typing import Unpack

import pandas as pd

from confcal import tasks
from confcal.analysis.loading import AnyRun, given
from confcal.analysis.result import glossary
from confcal.analysis.settings import RunOptions, RunSettings
from confcal.comparison import metrics, pairing
from confcal.comparison.analyse import analyse_change
from confcal.comparison.figures import GatedRun
from confcal.comparison.systems import analyse_systems
from confcal.core.calls import OUTCOMES, PART_OF, direction, outcome_codes, usual_cluster
from confcal.core.errors import InputError, flag
from confcal.core.memory import recall
from confcal.tasks.task import Task

_FOR_CALLS = ("run", "task", "by", "cluster", "independent", "threshold", "lower_is_surer")


def compare(
    old: AnyRun, new: AnyRun | None = None, *more: AnyRun, **options: Unpack[RunOptions]
) -> pd.DataFrame:
    """How does each figure of the new release differ from the old one's?

    Takes two calls tables, which remember their `task`, or whatever `load` takes or gives.
    Columns: `metric`, `old`, `new`, `difference`, its 95% interval, `p_value`, `z`, `verdict` and
    `paired`. With `by` there are rows for each slice of the new run.

    Of three runs or more, or of one with `system` columns, it gives `analyse_systems`'s ranking.

    >>> from confcal import calls
    >>> old = pd.DataFrame({"id": range(12), "correct": [True] * 3 + [False] * 9})
    >>> new = old.assign(correct=[True] * 11 + [False])
    >>> compare(calls(old), calls(new))[["metric", "difference", "p_value", "verdict"]].head(1)
         metric  difference   p_value verdict
    0  accuracy    0.666667  0.007812  better
    """
    if new is None or more or options.get("system"):
        result = analyse_systems(old, *([] if new is None else [new]), *more, **options)
        return result.get("slice_systems", result["systems"])
    sides = [given(each, options) for each in (old, new)]
    settings, tables = sides[1].settings, [x.tables.get(x.settings.run) for x in sides]
    calls = [each for each in tables if each is not None and _is_calls(each, settings)]
    if not calls:
        result = analyse_change(old, new, **options)
        return result.get("slice_comparison", result["comparison"])
    if len(calls) == 1:
        raise InputError("only one of these runs is a table of calls; give both in the same form")
    for name in (name for name in settings.plain() if name not in _FOR_CALLS):
        raise InputError(f"{flag(name)} applies to raw runs; these calls are scored already")
    task = _task(calls, settings.task)
    if len({recall(each, "accept") or "none" for each in calls}) > 1:
        raise InputError("these calls were scored with different --accept; score them alike")
    usual = usual_cluster(calls[1]) or usual_cluster(calls[0])
    cluster = None if settings.independent else settings.cluster or usual
    before, after = (
        GatedRun(
            task,
            *_items_and_parts(each, [*settings.by, cluster]),
            cluster,
            settings.threshold,
            direction(each, options.get("lower_is_surer")),
        )
        for each in calls
    )
    pairs = metrics.judged_in_both(before, after, pairing.pair(before.calls, after.calls))
    if settings.by and pairs.why_not:
        raise InputError(f"slices are compared on paired items, but {pairs.why_not}")
    if settings.by:
        return metrics.by_slice(before, after, pairs, settings.by)
    table = metrics.table(metrics.changes(before, after, pairs), glossary(task))
    table.attrs["unpaired_because"] = pairs.why_not
    return table


def _is_calls(table: pd.DataFrame, settings: RunSettings) -> bool:
    """Whether a table has been scored. A raw run may have an `outcome` of its own."""
    if "outcome" not in table or settings.correct:
        return False
    return bool(recall(table, "task") or table["outcome"].head(100).isin(OUTCOMES).all())


def _task(calls: list[pd.DataFrame], named: str | None) -> Task:
    if named:
        return tasks.load(named)
    names = {name for each in calls if (name := recall(each, "task"))}
    if len(names) > 1:
        raise InputError(f"these calls are of different tasks ({' and '.join(sorted(names))})")
    # A table may come from anywhere, so what it remembers must not name code to import.
    if names - {*tasks.TASKS} or not (names or PART_OF in calls[1] or _only_verdicts(calls[1])):
        raise InputError("these calls do not say which task they are of; name it, as in task='key'")
    return tasks.load(next(iter(names), None))


def _only_verdicts(calls: pd.DataFrame) -> bool:
    return not {"truth", "der"}.intersection(calls.columns)


def _items_and_parts(
    calls: pd.DataFrame, keys: list[str | None]
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """Words or turns alone stand for the items that they are part of."""
    outcome_codes(calls)
    if PART_OF not in calls:
        return calls, None
    items = calls[list(dict.fromkeys([PART_OF, *filter(None, keys)]))].drop_duplicates(PART_OF)
    return items.assign(id=items[PART_OF]), calls
