"""The calls of a run too long to hold, kept as counts of the items that are alike."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, Generic, TypeVar

import numpy as np
import pandas as pd

from confcal.analysis.run import labelled
from confcal.analysis.spill import Bucket
from confcal.core.memory import is_memory
from confcal.tasks.task import Held, Scored, Task, UnscannableError

T = TypeVar("T")
# Counted rows go to disk once they are this many. Smaller pieces would double a scan's time.
MOST_WAITING = 500_000
# The most rows, and bytes, that are kept whole: for advice, and to be searched for a grouping.
SAMPLED, SAMPLE_BYTES = 1_000_000, 150_000_000
# They are this many stretches of each batch: neighbours stay together, and no part goes unseen.
STRETCHES = 25
# Measurements are no longer counted once that leaves this many rows, and this share of them all.
MANY_ROWS, FEW_REPEATS = 2_000_000, 0.75
# From this many rows, the repeats so far tell how many there will be.
TELLING_ROWS = 100_000


class Sum(Generic[T]):
    """Parts that add up. They are added whenever they have doubled, so the work stays linear."""

    def __init__(self, add: Callable[[list[T]], T], size: Callable[[T], int]) -> None:
        self.add, self.size = add, size
        self.parts: list[T] = []
        self.held = self.settled = 0

    def include(self, part: T) -> None:
        """Add a part."""
        self.parts.append(part)
        self.held += self.size(part)
        if self.held > 2 * self.settled:
            self.held = self.settled = self.size(self.total())

    def total(self) -> T:
        """The sum so far."""
        if len(self.parts) > 1:
            self.parts = [self.add(self.parts)]
        return self.parts[0]


class Counts:
    """Takes batches of calls, and keeps the columns that the task reads, with like rows counted.

    `rows` is about how many there will be.
    """

    def __init__(
        self,
        task: Task,
        options: Mapping[str, Any],
        rows: int,
        buckets: list[Bucket],
        unlabelled: bool,
    ) -> None:
        self.task, self.options, self.rows, self.buckets = task, options, rows, buckets
        self.kept, self.unlabelled = ["outcome", *(task.kept or ())], unlabelled
        self.whole = Sum(self._added, len)
        self.worst = Sum(lambda parts: task.worst(pd.concat(parts)), len)
        self.waiting: list[pd.DataFrame] = []
        self.stretches: list[pd.DataFrame] = []
        self.seen: pd.Index = pd.Index([], dtype="uint64")
        self.memory: dict[str, bool] = {}
        self.done, self.repeating = 0, True

    def include(self, calls: pd.DataFrame, by: list[str], cluster: str | None) -> None:
        """Count a batch, in which `by` and `cluster` are not yet read as labels."""
        memory = dict.fromkeys(filter(is_memory, calls.columns), True)
        if self.done and memory != self.memory:
            # The batches were read in different ways, of which the whole run would take one.
            raise UnscannableError
        self.memory, self.done = memory, self.done + len(calls)
        weight = calls.memory_usage().sum() / max(len(calls), 1)
        share = min(1.0, min(SAMPLED, SAMPLE_BYTES / max(weight, 1)) / max(self.rows, 1))
        # A slice, even a copied one, would keep all the batch's texts alive.
        along = np.arange(len(calls)) * STRETCHES % max(len(calls), 1)
        self.stretches.append(calls.take(np.flatnonzero(along < share * len(calls))))
        self.worst.include(self.task.worst(calls))
        if self.unlabelled:
            # With no truth these are in no figure, and would keep the rows from being alike.
            idle = {"confidence", "prediction"}.intersection(self.kept) - {*by, cluster}
            calls = calls.assign(**{x: np.nan for x in idle if calls[x].dtype == float})
        calls = labelled(calls, [name for name in (*by, cluster) if name not in self.kept])
        rows = self._narrow(calls, [cluster, *by])
        self.whole.include(self._narrow(rows, [cluster]) if by else rows)
        measured = any(each.kind == "f" for each in rows.dtypes) and not self.unlabelled
        if measured and self._hardly_repeat():
            self.repeating = False
        if by:
            self.waiting.append(labelled(rows, by))
        if sum(map(len, self.waiting)) > MOST_WAITING:
            self._put_aside(by)

    def _hardly_repeat(self) -> bool:
        """Whether counting has saved little or, as repeats grow with the rows squared, will."""
        done, distinct = self.done, self.whole.held
        if distinct > self.whole.settled:
            return False  # Repeats between the latest batches are not yet known.
        if done > TELLING_ROWS and (done - distinct) * self.rows < (1 - FEW_REPEATS) * done**2:
            return True
        return distinct > max(MANY_ROWS, FEW_REPEATS * done)

    def _narrow(self, calls: pd.DataFrame, also: Iterable[str | None]) -> pd.DataFrame:
        rows = calls[[x for x in dict.fromkeys([*self.kept, *also, "count"]) if x in calls]]
        texts = [name for name, cells in rows.items() if cells.dtype == "str"]
        return self._counted(rows.astype(dict.fromkeys(texts, "category")))

    def _counted(self, rows: pd.DataFrame) -> pd.DataFrame:
        if not self.repeating:
            return rows
        names = [name for name in rows.columns if name != "count"]
        alike = rows.assign(count=rows.get("count", 1)).groupby(names, dropna=False, sort=False)
        return alike["count"].sum().reset_index()

    def _added(self, parts: list[pd.DataFrame]) -> pd.DataFrame:
        if not (self.repeating or self.options.get("count")):
            # Where nearly every count is 1, the tables take less memory without them.
            parts = [_uncounted(part) for part in parts]
        return self._counted(_joined(parts))

    def _put_aside(self, by: list[str]) -> None:
        """Slices times pairs of classes outgrow memory, so each slice has its place on disk."""
        rows, self.waiting = _joined(self.waiting), []
        slices = pd.util.hash_pandas_object(rows[by], index=False)
        self.seen = self.seen.append(pd.Index(slices.unique()).difference(self.seen))
        places = self.seen.get_indexer(pd.Index(slices)) % len(self.buckets)
        for place in np.unique(places):
            self.buckets[place].put(rows[places == place])

    def _as_calls(self, rows: pd.DataFrame) -> pd.DataFrame:
        return rows.assign(confidence=rows.get("confidence", np.nan), **self.memory)

    def scored(self, cluster: str | None) -> Scored:
        """The whole run. This also gathers its `sample`."""
        self.sample, self.stretches = pd.concat(self.stretches), []
        calls = self._as_calls(self.whole.total())
        held = Held(calls, cluster, self.options, self.sample, self.worst.total())
        scored = self.task.reviewed(held)
        return replace(scored, calls=labelled(scored.calls, [cluster]))

    def slices(self, by: list[str], cluster: str | None) -> Iterator[pd.DataFrame]:
        """The calls of a few whole slices at a time."""
        if self.waiting:
            self._put_aside(by)
        for bucket in (each for each in self.buckets if each.pieces):
            rows = Sum(self._added, len)
            for piece in bucket:
                rows.include(piece)
            yield labelled(self._as_calls(rows.total()), [*by, cluster])


def _uncounted(rows: pd.DataFrame) -> pd.DataFrame:
    if "count" not in rows:
        return rows
    return rows.drop(columns="count").take(np.arange(len(rows)).repeat(rows["count"]))


def _joined(parts: list[pd.DataFrame]) -> pd.DataFrame:
    if any("count" in part for part in parts):
        parts = [part.assign(count=part.get("count", 1)) for part in parts]
    return pd.concat(parts, ignore_index=True)
