"""The calls of a run too long to hold, kept as counts of the items that are alike."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Generic, TypeVar

import numpy as np
import pandas as pd

from confcal.analysis.run import labelled
from confcal.analysis.spill import Bucket
from confcal.tasks.task import Scored, Task

T = TypeVar("T")
# The options that still apply to rows whose cells have been read once.
_STILL = ("positive", "ignore_case", "na_is_label")
# Counted rows go to disk once they are this many. Smaller pieces would double a scan's time.
MOST_WAITING = 500_000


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
    """Takes batches of calls, and gives back calls with a `count` and no confidences."""

    def __init__(self, task: Task, options: Mapping[str, Any], buckets: list[Bucket]) -> None:
        self.task, self.buckets, self.whole = task, buckets, Sum(_added, len)
        self.waiting: list[pd.DataFrame] = []
        self.seen: pd.Index = pd.Index([], dtype="uint64")
        self.answers = ["outcome"] if task.judged else ["truth", "prediction", "has_truth"]
        self.options = {name: options[name] for name in _STILL if name in options}
        self.options |= {"count": "count"} | ({"correct": "outcome"} if task.judged else {})

    def include(self, calls: pd.DataFrame, by: list[str], cluster: str | None) -> None:
        """Count a batch."""
        rows = _counted(calls, [*self.answers, cluster, *by])
        self.whole.include(_counted(rows, [*self.answers, cluster]) if by else rows)
        if by:
            self.waiting.append(rows)
        if sum(map(len, self.waiting)) > MOST_WAITING:
            self._put_aside(by)

    def _put_aside(self, by: list[str]) -> None:
        """Slices times pairs of classes outgrow memory, so each slice has its place on disk."""
        rows, self.waiting = pd.concat(self.waiting, ignore_index=True), []
        slices = pd.util.hash_pandas_object(rows[by], index=False)
        self.seen = self.seen.append(pd.Index(slices.unique()).difference(self.seen))
        places = self.seen.get_indexer(pd.Index(slices)) % len(self.buckets)
        for place in np.unique(places):
            self.buckets[place].put(rows[places == place])

    def scored(self, cluster: str | None) -> Scored:
        """The whole run."""
        return self.task.examine(self.whole.total(), cluster=cluster, **self.options)

    def slices(self, by: list[str]) -> Iterator[pd.DataFrame]:
        """The calls of a few whole slices at a time."""
        assert self.task.batch is not None
        if self.waiting:
            self._put_aside(by)
        for bucket in (each for each in self.buckets if each.pieces):
            rows = Sum(_added, len)
            for piece in bucket:
                rows.include(piece)
            yield labelled(self.task.batch(rows.total(), **self.options), by)


def _added(parts: list[pd.DataFrame]) -> pd.DataFrame:
    rows = pd.concat(parts, ignore_index=True)
    names = [name for name in rows.columns if name != "count"]
    return rows.groupby(names, dropna=False, sort=False)["count"].sum().reset_index()


def _counted(calls: pd.DataFrame, names: Iterable[str | None]) -> pd.DataFrame:
    present = [name for name in dict.fromkeys(names) if name in calls]
    return _added([calls[present].assign(count=calls.get("count", 1))])
