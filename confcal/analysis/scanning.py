"""Runs that outgrow memory: judge a batch, tally it, add it to the rest, and let it go."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any, Generic, TypeVar

import numpy as np
import pandas as pd

from confcal.analysis.run import Run, check_slices, keys, labelled
from confcal.analysis.settings import RunSettings
from confcal.confidence.mistakes import mistakes
from confcal.confidence.tally import Tally, combine
from confcal.confidence.tally.tables import Sliced, split
from confcal.core import grouping
from confcal.tasks.task import Task

log = logging.getLogger("confcal")
T = TypeVar("T")


class _Sum(Generic[T]):
    """Parts that add up. They are added whenever they have doubled, so the work stays linear."""

    def __init__(self, add: Callable[[list[T]], T], size: Callable[[T], int]) -> None:
        self.add, self.size = add, size
        self.parts: list[T] = []
        self.held = self.settled = 0

    def include(self, part: T) -> None:
        self.parts.append(part)
        self.held += self.size(part)
        if self.held > 2 * self.settled:
            self.held = self.settled = self.size(self.total())

    def total(self) -> T:
        self.parts = [self.add(self.parts)]
        return self.parts[0]


def _grouped(parts: list[pd.DataFrame]) -> pd.DataFrame:
    rows = pd.concat(parts, ignore_index=True)
    names = [name for name in rows if name != "count"]
    return rows.groupby(names, dropna=False, sort=False, as_index=False)["count"].sum()


def _condensed(calls: pd.DataFrame, names: Iterable[str | None]) -> pd.DataFrame:
    present = [name for name in dict.fromkeys(names) if name in calls]
    return _grouped([calls[present].assign(count=calls.get("count", 1))])


def scan(
    settings: RunSettings,
    task: Task,
    options: dict[str, Any],
    batches: Iterable[pd.DataFrame],
    rows: int,
) -> Run:
    """The same run as reading it whole would give, with the calls kept only as counts."""
    assert task.batch is not None
    tallies: dict[tuple[Any, ...], _Sum[Tally]] = defaultdict(
        lambda: _Sum(combine, lambda tally: sum(len(each.scores) for each in tally.by_outcome))
    )
    items, by_slice = _Sum(_grouped, len), _Sum(_grouped, len)
    worst: list[pd.DataFrame] = []
    listing: dict[str, Any] = {"n": settings.mistakes, "lower_is_surer": settings.lower_is_surer}
    judged = "correct" in task.options
    answers = ["outcome"] if judged else ["truth", "prediction", "has_truth"]
    names, done = pd.Index([], dtype="str"), 0
    for batch in batches:
        calls = task.batch(batch, **options)
        by, cluster = keys(settings, calls)
        calls = labelled(calls, [*by, cluster])
        clusters = None
        if cluster:
            grouping.cluster_codes(calls, cluster)  # Only to refuse a blank cluster.
            # Clusters keep their numbers from batch to batch.
            labels = calls[cluster].array
            names = names.append(labels.categories.difference(names))
            clusters = names.get_indexer(labels.categories)[labels.codes]
        parts = split(calls, by, clusters, -1.0 if settings.lower_is_surer else 1.0)
        rows_of_labels = parts.labels.to_numpy(dtype=object, na_value=None)
        for label, tally in zip(rows_of_labels, parts.tallies, strict=True):
            tallies[tuple(label)].include(tally)
        check_slices(len(tallies))
        items.include(_condensed(calls, [*answers, cluster]))
        if by:
            by_slice.include(_condensed(calls, [*by, cluster, "outcome"]))
        worst = [mistakes(pd.concat([*worst, mistakes(calls, **listing)]), **listing)]
        done += len(batch)
        log.info("Read %s of %s calls", f"{done:,}", f"{rows:,}")

    labels = labelled(pd.DataFrame(list(tallies), columns=by, dtype="str"), by)
    totals = [each.total() for each in tallies.values()]
    order = np.concatenate(grouping.groups(labels, by)[1]) if by else [0]
    sliced = Sliced(labels.take(order), [totals[i] for i in order]) if by else None
    again: dict[str, Any] = {
        name: options[name]
        for name in ("positive", "ignore_case", "na_is_label")
        if name in options
    }
    again |= {"count": "count"} | ({"correct": "outcome"} if judged else {})
    scored = task.examine(items.total(), cluster=cluster, **again)
    grouped = labelled(by_slice.total(), by) if by else None
    return Run(
        settings, task, scored, combine(totals), sliced, worst[0], by, cluster, True, grouped
    )
