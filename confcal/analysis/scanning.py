"""Tally a run a batch at a time. One that fits in memory is a single batch."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from confcal.analysis.counts import Counts, Sum
from confcal.analysis.run import Run, keys, labelled
from confcal.analysis.settings import RunSettings
from confcal.confidence.mistakes import mistakes
from confcal.confidence.tally import Tally, combine
from confcal.confidence.tally.tables import Sliced, split
from confcal.core import grouping
from confcal.core.arrays import Ints
from confcal.core.calls import PART_OF
from confcal.core.errors import InputError
from confcal.core.estimates import metrics_table
from confcal.core.text import Finding
from confcal.tasks.task import Scored, Task

MOST_SLICES = 5000
# With fewer items than this, words or turns are clustered in consecutive blocks instead.
FEWEST_ITEMS, BLOCKS, SHORTEST_BLOCK = 5, 40, 10


def scan(
    settings: RunSettings, task: Task, batches: Iterable[Scored], counts: Counts | None = None
) -> Run:
    """The run of these batches. A lone one is kept whole; several need `counts` to be kept in."""
    tallies: dict[tuple[Any, ...], Sum[Tally]] = defaultdict(lambda: Sum(combine, _entries))
    surest = partial(mistakes, n=settings.mistakes, lower_is_surer=settings.lower_is_surer)
    worst, numbering = Sum(lambda parts: surest(pd.concat(parts)), len), _Numbering()
    for batch in batches:
        by, cluster = keys(settings, batch.calls)
        parts = None if batch.parts is None else labelled(batch.parts, [*by, cluster])
        scored = replace(batch, calls=labelled(batch.calls, [*by, cluster]), parts=parts)
        rated = scored.calls if parts is None else parts
        if cluster or parts is None:
            clusters = numbering.of(rated, cluster) if cluster else None
        else:
            scored, clusters = _clustered_by_item(scored, parts)
        _check_slices(len(rated[by].drop_duplicates()) if by else 1)
        labels, each = split(rated, by, clusters, -1.0 if settings.lower_is_surer else 1.0)
        for label, tally in zip(
            labels.astype(object).where(labels.notna(), None).to_numpy(), each, strict=True
        ):
            tallies[tuple(label)].include(tally)
        _check_slices(len(tallies))
        worst.include(surest(rated))
        if counts:
            counts.include(batch.calls, by, cluster)
    scored = counts.scored(cluster) if counts else scored
    totals = [each.total() for each in tallies.values()]
    # With no rated rows there is no slice either.
    tally = combine(totals or split(rated, None, clusters, 1.0).tallies)
    if task.takes_reference:
        # An unjudged turn lies outside what the user chose to score; it lacks no label.
        tally = replace(tally, ungated=())
    if counts and task.tallied:
        table = _with_tallied(task.measure(scored.calls, cluster=cluster), task, [tally])
        scored = replace(scored, tables={**scored.tables, "metrics": table})
    run = Run(settings, task, scored, tally, worst.total(), by, cluster, scanned=bool(counts))
    if not by:
        return run
    labels = _in_order(pd.DataFrame(list(tallies), columns=by, dtype="str"), by)
    slices = counts.slices(by, cluster) if counts else [scored.calls]
    metrics = [metrics_table(calls, task.estimates, by=by, cluster=cluster) for calls in slices]
    stacked = pd.concat(metrics, ignore_index=True)
    stacked = _in_order(stacked, list(stacked.columns[: len(by)])).reset_index(drop=True)
    sliced = Sliced(labels.reset_index(drop=True), [totals[i] for i in labels.index])
    stacked = _with_tallied(stacked, task, sliced.tallies) if counts else stacked
    return replace(run, sliced=sliced, slice_metrics=stacked)


def _with_tallied(metrics: pd.DataFrame, task: Task, tallies: Sequence[Tally]) -> pd.DataFrame:
    """The metrics of some slices' counted calls, with those that only their tallies can give."""
    for name, spread in task.tallied.items():
        rows = [(each.value, *each.bounds(), each.n) for each in map(spread, tallies)]
        figures = pd.DataFrame(rows, columns=["value", "ci_low", "ci_high", "n"])
        metrics.loc[metrics["metric"] == name, figures.columns] = figures.set_axis(
            metrics.index[metrics["metric"] == name]
        )
    return metrics


class _Numbering:
    """Clusters keep their numbers from batch to batch."""

    def __init__(self) -> None:
        self.names: pd.Index = pd.Index([], dtype="str")

    def of(self, calls: pd.DataFrame, cluster: str) -> Ints:
        codes, labels = grouping.cluster_codes(calls, cluster), calls[cluster].cat.categories
        self.names = self.names.append(labels.difference(self.names, sort=False))
        return self.names.get_indexer(labels)[codes]


def _entries(tally: Tally) -> int:
    return sum(len(each.scores) for each in tally.by_outcome)


def _in_order(table: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    return labelled(table, by).sort_values(by, kind="stable")


def _check_slices(n: int) -> None:
    """Refuse a `by` column that is really an id or a measurement."""
    if n > MOST_SLICES:
        raise InputError(
            f"--by makes more than the limit of {MOST_SLICES:,} slices; "
            "slice by a column with fewer values"
        )


def _clustered_by_item(scored: Scored, parts: pd.DataFrame) -> tuple[Scored, Ints | None]:
    """Each word's or turn's item or, where those are few, its block, with a note that says so."""
    if parts[PART_OF].nunique() >= FEWEST_ITEMS:
        return scored, grouping.cluster_codes(parts, PART_OF)
    item, answer = scored.words.item, scored.words.answer
    if parts["confidence"].notna().any():
        note = Finding(
            "note",
            "few items",
            f"The confidence results describe only the {item}s in this run.",
            f"There are too few to generalise from, so blocks of {answer}s stand in as clusters.",
        )
        scored = replace(scored, findings=(*scored.findings, note))
    return scored, np.arange(len(parts)) // max(SHORTEST_BLOCK, len(parts) // BLOCKS)
