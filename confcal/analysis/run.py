"""A run that has been read, scored and tallied, and the columns that slice and cluster it."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import pandas as pd

from confcal.analysis.settings import RunSettings
from confcal.confidence.tally import Tally
from confcal.confidence.tally.tables import Sliced
from confcal.core import columns, grouping
from confcal.core.calls import kept_as, usual_cluster, weights
from confcal.core.text import Finding, counted
from confcal.tasks.task import Scored, Task

if TYPE_CHECKING:
    from confcal.analysis.draft import Draft


@dataclass(frozen=True, repr=False, eq=False)
class Run:
    """A scored run. Its `tally` knows the clusters and the direction, and suits any analysis."""

    settings: RunSettings
    task: Task
    scored: Scored
    tally: Tally
    mistakes: pd.DataFrame
    by: list[str]
    cluster: str | None
    # Whether it was too long for memory, so that its calls are kept only as counts.
    scanned: bool
    sliced: Sliced | None = None
    slice_metrics: pd.DataFrame | None = None
    # What to say of a grouping that nobody named.
    grouping: Finding | None = None
    # What it was made from, since a comparison may cluster it by the other run's grouping.
    draft: "Draft | None" = None

    @property
    def in_memory(self) -> tuple[str, ...]:
        """The names that stand in the settings for tables, and are no paths."""
        return tuple(self.draft.inputs.tables) if self.draft else ()

    @property
    def calls(self) -> pd.DataFrame:
        """A row for each item. A run too long for memory has a `count` of like items a row."""
        return self.scored.calls

    @cached_property
    def gated(self) -> "Run":
        """The run in which a saved `gate` is a plain `threshold`: its score is the confidence."""
        return self.draft.gated(self) if self.draft and self.settings.gate else self

    def __repr__(self) -> str:
        words, sizes = self.scored.words, weights(self.calls)
        items = counted(len(self.calls) if sizes is None else int(sizes.sum()), words.item)
        facts = [items, f"{counted(self.tally.n, words.answer)} with a confidence"]
        facts += [f"clustered by {self.cluster!r}"] if self.cluster else []
        return f"<Run {self.settings.title!r}: {', '.join(facts)}; see .calls, .tally, .settings>"


def keys(settings: RunSettings, calls: pd.DataFrame) -> tuple[list[str], str | None]:
    """The calls' columns for `by` and `cluster`."""
    cluster = kept_as(calls, settings.cluster) if settings.cluster else usual_cluster(calls)
    by = list(dict.fromkeys(kept_as(calls, name) for name in settings.by))
    return by, None if settings.independent else cluster


def labelled(calls: pd.DataFrame, names: Iterable[str | None]) -> pd.DataFrame:
    """The calls with these columns read as labels."""
    tidied = {name: grouping.tidy(columns.find(calls, name)) for name in names if name}
    return calls.assign(**tidied)
